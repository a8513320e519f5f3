"""Transforms by name. Training and prediction build the same pipeline from the same plain data."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from zoo.datasets.base import Rng, Sample, from_data, to_data
from zoo.errors import ConfigError, suggest
from zoo.registry import F, Registry

Transform = Callable[[Sample, Rng], Sample]
Steps = Mapping[str, Mapping[str, Any]]

TRANSFORMS: Registry[Transform] = Registry("transform")


def register_transform(name: str) -> Callable[[F], F]:
    """Decorate a class whose instances map `(sample, rng)` to a new sample."""
    return TRANSFORMS.register(name)


class Pipeline:
    """Runs `steps`, names with their settings, in order. With `pyg`, a name with a capital is a PyG transform."""

    def __init__(self, steps: Steps, pyg: bool = False) -> None:
        self.steps = {name: dict(settings) for name, settings in steps.items()}
        self.transforms = [
            FromPyG(pyg_transform(name)(**settings))
            if pyg and name[:1].isupper()
            else TRANSFORMS.create(name, **settings)
            for name, settings in steps.items()
        ]

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        for transform in self.transforms:
            sample = transform(sample, rng)
        return sample


def pyg_transform(name: str) -> Any:
    from torch_geometric import transforms

    if name not in transforms.__all__:
        raise ConfigError(f"PyG has no transform named {name}. {suggest(name, transforms.__all__)}")
    return getattr(transforms, name)


@dataclass
class FromPyG:
    """PyG draws from the global generators, so they are seeded from the sample's for the call and then put back."""

    transform: Any

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        seed, before = int(rng.integers(2**32)), (random.getstate(), np.random.get_state())
        with torch.random.fork_rng(devices=[]):
            for reseed in (torch.default_generator.manual_seed, random.seed, np.random.seed):
                reseed(seed)
            data = self.transform(to_data(sample))
        random.setstate(before[0])
        np.random.set_state(before[1])
        return from_data(data)
