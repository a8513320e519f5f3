"""Batches as functions of their number, so that their content doesn't depend on workers, devices or a restart."""

import os
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from lightning_fabric import Fabric
from torch import nn

from zoo import ops
from zoo.datasets import Split
from zoo.datasets.transforms import Pipeline
from zoo.tasks.base import Batch, Plan, Task
from zoo.training.config import Config
from zoo.workers import in_workers


class Piece(NamedTuple):
    """What one process takes of a step's batch in one forward pass."""

    batch: Batch
    names: list[str]


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)


@dataclass
class Loader:
    config: Config
    task: Task
    split: Split
    plan: Plan
    backend: str
    rank: int
    world: int
    workers: int
    pin: bool

    @classmethod
    def of(cls, fabric: Fabric, config: Config, task: Task, model: nn.Module, split: Split) -> "Loader":
        on_host, workers = fabric.device.type == "cpu", config.loading.num_workers
        if workers is None:  # on a CPU, workers would only take cores from the model
            cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
            workers = 0 if on_host else min(8, max(1, cores // config.training.devices - 1))
        plan = getattr(model, "plan", None) if config.training.pyramid == "loader" else None
        backend, pin = config.ops if on_host else "auto", fabric.device.type == "cuda"
        return cls(config, task, split, plan, backend, fabric.global_rank, fabric.world_size, workers, pin)

    def for_training(self, start: int, stop: int) -> Generator[Piece]:
        """This process's pieces of the steps from `start` to `stop`, `trainer.accumulate` for each."""
        pieces = self.config.training.accumulate
        return in_workers(self._training_piece, range(start * pieces, stop * pieces), self.workers, self.pin)

    def for_evaluation(self) -> Generator[tuple[Sequence[int], Batch]]:
        """This process's share of the samples, with their numbers. None is repeated or dropped."""
        pieces = self.world * self.config.training.accumulate
        size = self.task.evaluation_batch_size(max(1, self.config.loading.batch_size // pieces))
        own = range(self.rank, len(self.split), self.world)
        groups = [own[start : start + size] for start in range(0, len(own), size)]
        return in_workers(self._evaluation_batch, groups, self.workers if len(groups) > 1 else 0)

    def _training_piece(self, number: int) -> Piece:
        seed, loading, pieces = self.config.seed, self.config.loading, self.config.training.accumulate
        step, piece = divmod(number, pieces)
        count, size = len(self.split) * loading.repeat, loading.batch_size
        epoch, place = divmod(step, count // size)
        whole = _order(seed, epoch, count)[place * size : (place + 1) * size]
        augment, samples, names = Pipeline(loading.augment, pyg=True), [], []
        with ops.use_backend(self.backend):
            for draw in np.array_split(whole, self.world * pieces)[piece * self.world + self.rank].tolist():
                item, rng = self.split.items[draw % len(self.split)], np.random.default_rng([seed, epoch, draw, 1])
                samples.append(self.task.training_sample(item.load(rng), augment, rng))
                names.append(item.name)
            return Piece(self.task.collate(samples, self.plan), names)

    def _evaluation_batch(self, numbers: Sequence[int]) -> tuple[Sequence[int], Batch]:
        rngs = [self.split.rng(number) for number in numbers]
        with ops.use_backend(self.backend):
            samples = [self.split.items[number].load(rng) for number, rng in zip(numbers, rngs, strict=True)]
            return numbers, self.task.evaluation_batch(samples, rngs, self.plan)
