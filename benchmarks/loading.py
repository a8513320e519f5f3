"""The share of a training step that goes to its data: `python -m benchmarks.loading`.

Each experiment keeps its model, preprocessing and augmentation, on generated data of its benchmark's size. There are no
loader workers, as by default on a CPU. Sampling and search count as the model's work.
"""

from functools import partial

import numpy as np

from benchmarks.timing import milliseconds, race
from zoo.cli.composition import compose_plain
from zoo.datasets.transforms import Pipeline
from zoo.tasks.base import Batch
from zoo.training.config import LOADING, check_config
from zoo.training.job import Job, prepare
from zoo.training.memory import keep_freed_memory

# Each experiment's stand-in data, and the batch size.
CASES: dict[str, tuple[dict[str, object], int]] = {
    "point_transformer_modelnet40": ({"name": "furniture", "train": 32, "points": 2048}, 32),
    "pointnet2_modelnet40": ({"name": "furniture", "train": 32, "points": 2048}, 32),
    "point_transformer_shapenetpart": ({"name": "furniture_parts", "train": 16, "points": 2600}, 16),
    "point_transformer_s3dis": ({"name": "rooms", "train": 1, "points": 1_000_000}, 1),
    "furniture_reconstructor": ({"name": "furniture_views", "train": 16}, 16),
    "demo_completion": ({"train": 16}, 16),
    "demo_reconstruction": ({"train": 16}, 16),
}


def load(job: Job) -> Batch:
    task, augment, rng = job.blueprint.task, Pipeline(job.config.loading.augment), np.random.default_rng(0)
    items = job.train.items[: job.config.loading.batch_size]
    return task.collate([task.training_sample(item.load(rng), augment, rng) for item in items], None) | {
        "progress": 0.5
    }


def step(job: Job, batch: Batch) -> None:
    job.loss(job.blueprint.task.forward(job.model, batch), batch).backward()


def main() -> None:
    keep_freed_memory()
    print("| Experiment | Batch | Loading, ms | Forward and backward, ms | Loading's share |\n|---|--:|--:|--:|--:|")
    for experiment, (data, size) in CASES.items():
        raw = compose_plain([f"experiment={experiment}", "test=false", "trainer.validations=0"])
        kept = {key: value for key, value in raw["data"].items() if key in LOADING or "name" not in data}
        job = prepare(check_config(raw | {"data": kept | data | {"batch_size": size}}))
        waiting, working = race({"load": partial(load, job), "step": partial(step, job, load(job))}).values()
        share = waiting / (waiting + working)
        print(
            f"| `{experiment}` | {size} | {milliseconds(waiting)} | {milliseconds(working)} | {share:.0%} |", flush=True
        )


if __name__ == "__main__":
    main()
