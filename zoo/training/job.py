"""From a checked config to the objects that it describes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import nn

from zoo import ops
from zoo.datasets import DATASETS, DataInfo, Dataset, Split
from zoo.datasets.base import as_split
from zoo.datasets.transforms import Pipeline
from zoo.errors import ConfigError, DataError
from zoo.models import MODELS
from zoo.registry import import_plugins, parameters
from zoo.runs.blueprint import Blueprint
from zoo.tasks import LOSSES, TASKS
from zoo.tasks.base import Loss
from zoo.training.config import Config
from zoo.training.memory import keep_freed_memory, memory_advice


@dataclass
class Job:
    config: Config
    blueprint: Blueprint
    model: nn.Module
    loss: Loss
    train: Split
    val: Split | None  # absent where the last checkpoint counts
    test: Split | None
    steps: int

    @property
    def epoch_steps(self) -> int:
        loading = self.config.loading
        return max(1, len(self.train) * loading.repeat // loading.batch_size)

    def validation_steps(self) -> set[int]:
        """After which steps to validate and save: at the end, and evenly before it."""
        trainer = self.config.training
        epochs_between = -(-self.steps // (self.epoch_steps * (trainer.validations or 50)))
        every = trainer.val_every or self.epoch_steps * max(1, epochs_between)
        return {*range(every, self.steps, every), self.steps}


@contextmanager
def working(config: Config) -> Iterator[None]:
    import_plugins(config.plugins)  # this may be a new process
    keep_freed_memory()
    with ops.use_backend(config.ops), memory_advice():
        yield


def open_dataset(config: Config) -> tuple[Dataset, DataInfo]:
    settings = config.dataset
    dataset = DATASETS.create(settings.pop("name"), **settings)
    info = dataset.info
    if info.task != config.task_name:
        raise ConfigError(f"model={config.model['name']} solves {config.task_name}, but the data is for {info.task}.")
    if (limit := config.loading.limit) is not None:
        info = replace(info, note=f"{info.note} A subset: at most {limit:,} samples of each split.".strip())
    return dataset, info


def open_split(config: Config, dataset: Dataset, name: str) -> Split:
    split = as_split(dataset.split(name), name)
    if not len(split):
        instead = {"val": ", raise data.val_fraction or set protocol=paper", "test": ", or set test=false"}.get(
            name, ""
        )
        where = config.data.get("root", config.data["name"])
        raise DataError(f"The {name} split of {where} is empty. Add samples to it{instead}.")
    return split.thinned(config.loading.limit or len(split))


def make_blueprint(config: Config, info: DataInfo) -> Blueprint:
    task = TASKS.create(info.task, info=info, preprocess=Pipeline(config.loading.preprocess), **config.task)
    takes = parameters(MODELS[config.model["name"]].build)
    sizes = {name: size for name, size in task.model_sizes().items() if name in takes}
    for name, size in sizes.items():
        if config.model.get(name, size) != size:
            raise ConfigError(f"model.{name}={config.model[name]}, but the data needs {size}. Leave it out.")
    validated = config.protocol == "validated" and config.training.validations
    return Blueprint(task, config.model | sizes, "best" if validated else "last")


def prepare(config: Config) -> Job:
    """Build everything, and so find a user's faults before the first step."""
    dataset, info = open_dataset(config)
    blueprint = make_blueprint(config, info)
    torch.manual_seed(config.seed)
    model = blueprint.build_model()
    test = open_split(config, dataset, "test") if config.test else None
    train, val = open_split(config, dataset, "train"), None
    if config.protocol == "paper":
        train += as_split(dataset.split("val"), "val").thinned(config.loading.limit or 2**62)
    elif blueprint.weights == "best":
        val = open_split(config, dataset, "val")
    supplied: dict[str, Any] = {"info": info, "train": train}
    settings = dict(config.loss)
    build_loss = LOSSES[settings.pop("name")].build
    loss = build_loss(**settings, **{name: supplied[name] for name in parameters(build_loss) if name in supplied})
    return Job(config, blueprint, model, loss, train, val, test, _steps(config, len(train)))


def _steps(config: Config, samples: int) -> int:
    trainer, loading = config.training, config.loading
    per_epoch, pieces = (
        samples * loading.repeat // loading.batch_size,
        trainer.devices * trainer.nodes * trainer.accumulate,
    )
    if not per_epoch and trainer.max_steps != 0:
        raise ConfigError(
            f"An epoch would be empty: data.batch_size={loading.batch_size}, but there are {samples} training samples. "
            f"Set data.batch_size={samples * loading.repeat} or less, or raise data.repeat."
        )
    if loading.batch_size < pieces:
        raise ConfigError(
            f"data.batch_size={loading.batch_size} is the whole batch, too small to cut into {pieces} pieces. "
            "Raise it, or lower trainer.devices or trainer.accumulate."
        )
    lengths = (trainer.max_steps, trainer.max_epochs and trainer.max_epochs * per_epoch)
    return min(length for length in lengths if length is not None)
