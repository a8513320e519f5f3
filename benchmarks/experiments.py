"""Where an experiment's time goes: `python -m benchmarks.experiments`.

Each keeps its model, preprocessing and augmentation, on generated data of its benchmark's size. There are no loader
workers, as by default on a CPU. Sampling and search count as the model's work. Scoring follows the test protocol, and
includes the metrics. A checkpoint is the weights and the optimiser's state, flushed to disk.
"""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.timing import milliseconds, race
from zoo.cli.composition import compose_plain
from zoo.datasets.transforms import Pipeline
from zoo.runs.folder import RunFolder
from zoo.tasks.base import Batch
from zoo.training.checkpoints import State, write_state
from zoo.training.config import LOADING, check_config
from zoo.training.job import Job, prepare
from zoo.training.memory import keep_freed_memory
from zoo.training.optimisation import build_optimizer

SCANS = {"name": "furniture_scans", "train": 4, "views": 1}
# Each experiment's stand-in data, and the batch size.
CASES: dict[str, tuple[dict[str, Any], int]] = {
    "point_transformer_modelnet40": ({"name": "furniture", "train": 32, "points": 2048}, 32),
    "pointnet2_modelnet40": ({"name": "furniture", "train": 32, "points": 2048}, 32),
    "point_transformer_shapenetpart": ({"name": "furniture_parts", "train": 16, "points": 2600}, 16),
    "point_transformer_s3dis": ({"name": "rooms", "train": 1, "points": 1_000_000}, 1),
    "pointr_pcn": (SCANS, 4),
    "adapointr_pcn": (SCANS, 4),
    "pcn_pcn": (SCANS, 4),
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


@torch.inference_mode()
def score(job: Job) -> None:
    task, rng = job.blueprint.task, np.random.default_rng(0)
    samples = [item.load(rng) for item in job.train.items[: job.config.loading.batch_size]]
    task.summarise(task.score(job.model, task.evaluation_batch(samples, [rng] * len(samples), None)))


def trained_state(job: Job) -> State:
    optimizer = build_optimizer(job.config.optimizer, job.model, fused=True)
    optimizer.step()
    return State(job.train.fingerprint, model=job.model.state_dict(), optimizer=optimizer.state_dict())


def main() -> None:
    keep_freed_memory()
    print("| Experiment | Batch | Loading, ms (share) | Forward and backward, ms | Scoring, ms | Checkpoint, ms |")
    print("|---|--:|--:|--:|--:|--:|")
    for experiment, (data, size) in CASES.items():
        raw = compose_plain([f"experiment={experiment}", "test=false", "trainer.validations=0"])
        kept = {key: value for key, value in raw["data"].items() if key in LOADING or "name" not in data}
        job = prepare(check_config(raw | {"data": kept | data | {"batch_size": size}}))
        waiting, working = race({"load": partial(load, job), "step": partial(step, job, load(job))}).values()
        job.model.eval()
        with tempfile.TemporaryDirectory() as folder:
            save = partial(write_state, RunFolder(Path(folder)), trained_state(job))
            others = race({"score": partial(score, job), "save": save}, least=1).values()
        loading = f"{milliseconds(waiting)} ({waiting / (waiting + working):.0%})"
        print(
            f"| `{experiment}` | {size} | {loading} | {' | '.join(map(milliseconds, (working, *others)))} |", flush=True
        )


if __name__ == "__main__":
    main()
