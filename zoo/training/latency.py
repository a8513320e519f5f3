"""How long a model takes for one sample."""

import time
from statistics import median

import torch
from torch import nn

from zoo.datasets import Split
from zoo.datasets.transforms import Pipeline
from zoo.tasks.base import Task, device_of, to_device

MOST_PASSES, ENOUGH_SECONDS = 7, 0.1


@torch.no_grad()
def latency_seconds(task: Task, model: nn.Module, split: Split) -> float:
    """The median forward pass of the split's first sample, after one to warm up. Of a scene, it takes one crop.

    The search for neighbours counts. Reading the sample, preprocessing it and moving it to the device do not.
    """
    model.eval()
    rng, device = split.rng(0), device_of(model)
    sample = task.training_sample(split.items[0].load(rng), Pipeline({}), rng)
    batch = to_device(task.collate([sample], None), device)

    def one_pass() -> float:
        start = time.perf_counter()
        task.forward(model, batch)
        torch.get_device_module(device).synchronize()
        return time.perf_counter() - start

    one_pass()
    passes = [one_pass()]
    while len(passes) < MOST_PASSES and sum(passes) < ENOUGH_SECONDS:
        passes.append(one_pass())
    return median(passes)
