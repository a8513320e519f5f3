"""Scoring a model on a split, and drawing what it predicts."""

import logging
from contextlib import closing
from itertools import chain

import torch
from lightning_fabric import Fabric
from torch import nn

from zoo import pictures
from zoo.datasets import Split
from zoo.progress import log, progress
from zoo.runs.folder import PREVIEWS, RunFolder
from zoo.tasks.base import Record, Task, to_device
from zoo.training.batches import Loader
from zoo.training.config import Config
from zoo.training.devices import gathered


@torch.no_grad()
def score_split(fabric: Fabric, config: Config, task: Task, model: nn.Module, split: Split) -> list[Record]:
    """Every sample's record, in the split's order, on every process. Always in float32."""
    model.eval()
    loader, records = Loader.of(fabric, config, task, model, split), []
    with progress("Scoring", len(split)) as advance, closing(loader.for_evaluation()) as batches:
        for numbers, batch in batches:
            records += zip(numbers, task.score(model, to_device(batch, fabric.device)), strict=True)
            advance(len(numbers) * fabric.world_size)
    return [record for _, record in sorted(chain(*gathered(fabric, records)), key=lambda pair: pair[0])]


@torch.no_grad()
def write_previews(run: RunFolder, task: Task, model: nn.Module, split: Split, count: int) -> None:
    """Of evenly spaced samples, which are the same for every run on this data. A failure doesn't end the run."""
    some = split.thinned(count)
    for number, item in enumerate(some.items):
        try:
            rng = some.rng(number)
            preview = task.preview(model, item.load(rng), rng)
            pictures.draw(run / PREVIEWS / f"{number}.png", [preview.panels], preview.legend)
            pictures.save_panels(run / PREVIEWS / f"{number}.npz", preview.panels, preview.legend)
        except Exception as error:
            log.warning("No preview of %s: %s", item.name, error, exc_info=log.isEnabledFor(logging.DEBUG))
