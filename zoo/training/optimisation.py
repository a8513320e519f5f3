"""Optimisers by name, and learning-rate schedules as functions of the run's progress from 0 to 1."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from zoo.bounds import Fraction, Positive
from zoo.errors import ConfigError, check_choice
from zoo.registry import Registry, parameters
from zoo.training.muon import Muon

OPTIMIZERS = {
    name.lower(): found
    for name, found in vars(torch.optim).items()
    if isinstance(found, type) and name not in ("Optimizer", "LBFGS", "SparseAdam")
} | {"muon": Muon}
SCHEDULES: Registry[Callable[[float, float], float]] = Registry("scheduler")


def optimizer_class(name: str) -> type[torch.optim.Optimizer]:
    check_choice("optimizer.name", name, OPTIMIZERS)
    return OPTIMIZERS[name]


def build_optimizer(node: Mapping[str, Any], model: nn.Module, fused: bool) -> torch.optim.Optimizer:
    """`node` has the arguments of torch's optimiser, its `name`, and `decay_all`: false spares norms and biases."""
    settings = dict(node)
    build, decay_all = optimizer_class(settings.pop("name")), settings.pop("decay_all")
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    if not trained:
        raise ConfigError("The model has no weights left to train. Set freeze=false, or trainer.max_steps=0.")
    groups: list[dict[str, Any]] = [{"params": [p for p in trained if decay_all or p.dim() > 1]}]
    if spared := [p for p in trained if not decay_all and p.dim() <= 1]:
        groups.append({"params": spared, "weight_decay": 0.0})
    if fused and settings.get("foreach") is None and getattr(parameters(build).get("fused"), "default", 0) is None:
        settings.setdefault("fused", True)
    try:
        return build(groups, **settings)
    except ValueError as error:
        raise ConfigError(f"optimizer: {error}. Change that setting.") from None


@SCHEDULES.register("constant")
@dataclass
class Schedule:
    """The learning rate stays, after rising from zero over the first `warmup` of the run."""

    warmup: Fraction = 0.0

    def __call__(self, progress: float, step: float = 0.0) -> float:
        """The factor for the step that starts at `progress` and is `step` of the run long."""
        return self.shape(progress) * min(1, (progress + step) / self.warmup if self.warmup else 1)

    def shape(self, progress: float) -> float:
        return 1.0


@SCHEDULES.register("step")
@dataclass
class Step(Schedule):
    """Multiply by `gamma` at each of `drops_at`."""

    drops_at: Sequence[Fraction] = (0.6, 0.8)
    gamma: Positive = 0.1

    def shape(self, progress: float) -> float:
        return self.gamma ** sum(progress >= drop for drop in self.drops_at)


@SCHEDULES.register("cosine")
@dataclass
class Cosine(Schedule):
    """Fall along half a cosine to `final` times the learning rate."""

    final: Fraction = 0.0

    def shape(self, progress: float) -> float:
        return self.final + (1 - self.final) * (1 + math.cos(math.pi * progress)) / 2


@SCHEDULES.register("exponential")
@dataclass
class Exponential(Schedule):
    """Multiply by `gamma` every so much of the run, continuously or in `stairs`, but not below `floor`."""

    gamma: Positive = 0.9
    every: Positive = 0.07
    stairs: bool = False
    floor: Fraction = 0.0

    def shape(self, progress: float) -> float:
        times = progress / self.every
        return max(self.floor, self.gamma ** (math.floor(times + 1e-9) if self.stairs else times))
