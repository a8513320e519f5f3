"""Scoring a model on a split, drawing what it predicts, and writing both down."""

import logging
import time
from contextlib import closing
from dataclasses import asdict
from functools import partial
from itertools import chain

import torch
from lightning_fabric import Fabric
from torch import nn

from zoo import pictures
from zoo.datasets import Split
from zoo.progress import log, progress
from zoo.runs.folder import PREVIEWS, RESULT, RunFolder
from zoo.tasks.base import Record, Task, to_device
from zoo.training.batches import Loader
from zoo.training.config import Config
from zoo.training.devices import from_first, gathered
from zoo.training.latency import latency_seconds
from zoo.training.result import Result, describe_run, protocol_of


@torch.no_grad()
def score_split(fabric: Fabric, config: Config, task: Task, model: nn.Module, split: Split) -> list[Record]:
    """Every sample's record, in the split's order, on every process. Always in float32."""
    model.eval()
    loader = Loader.of(fabric, config, task, model, split)
    records: list[tuple[int, Record]] = []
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


def scored(
    fabric: Fabric, config: Config, task: Task, model: nn.Module, split: Split, name: str, checkpoint: str
) -> Result:
    start = time.perf_counter()
    scores = task.summarise(score_split(fabric, config, task, model, split))
    what = {"split": name, "protocol": protocol_of(checkpoint, task.protocol), "fingerprint": split.fingerprint}
    return asdict(scores) | what | {"samples": len(split), "time": {"score_seconds": time.perf_counter() - start}}


def published(
    fabric: Fabric,
    config: Config,
    task: Task,
    model: nn.Module,
    result: Result,
    folder: RunFolder | None,
    shown: Split | None,
) -> Result:
    """The whole result, written with its previews where there is a folder."""
    result = result | describe_run(config, task.info, model, fabric.world_size)
    if shown is not None:
        result["time"]["latency_seconds"] = from_first(fabric, partial(latency_seconds, task, model, shown))
    if folder is not None:
        from_first(fabric, partial(folder.write, RESULT, result))
        if fabric.is_global_zero and shown is not None:
            write_previews(folder, task, model, shown, config.previews)
    return result
