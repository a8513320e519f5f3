"""Scoring a finished run again, for `zoo eval`."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from lightning_fabric import Fabric

from zoo.datasets import Split
from zoo.runs.blueprint import Blueprint, read_weights
from zoo.runs.folder import CONFIG, RESULT, RunFolder
from zoo.tasks import Task
from zoo.training.config import Config
from zoo.training.devices import first_then_others, from_first, launch
from zoo.training.evaluation import published, scored
from zoo.training.job import open_dataset, open_split, working
from zoo.training.result import Result, as_trained


def evaluate(config: Config, run: RunFolder, split: str, checkpoint: str | None, output: Path | None) -> Result:
    """Score a run's weights on one split of the data that `config` names. Only `output` is written to."""
    return launch(config.training, partial(_evaluate, config, run, split, checkpoint, output))


def _evaluate(
    config: Config, run: RunFolder, name: str, checkpoint: str | None, output: Path | None, fabric: Fabric
) -> Result:
    with working(config):
        blueprint = Blueprint.read(run)
        weights = read_weights(run, checkpoint or blueprint.weights)
        task, model = blueprint.restore(weights, run.path)
        asked = {key: value for key, value in config.task.items() if _overridden(config, f"task.{key}")}

        def opened() -> tuple[Task, Split]:
            dataset, info = open_dataset(config)
            return replace(task, **asked).for_data(info, open_split(config, dataset, name))

        task, split = first_then_others(fabric, opened)
        folder = None if output is None else from_first(fabric, partial(RunFolder.claim, output))
        kind = "validated" if (checkpoint or blueprint.weights) == "best" else "unvalidated"
        kind = "imported" if "imported" in weights.notes else "paper" if config.protocol == "paper" else kind
        result = scored(fabric, config, task, model.to(fabric.device), split, name, kind)
        result |= {"step": weights.notes.get("step"), "chosen": weights.notes.get("chosen", {})}
        if (run / RESULT).exists():
            result["time"] = run.read(RESULT)["time"] | result["time"]
        return published(fabric, as_trained(config, run.read(CONFIG)), task, model, result, folder, split)


def _overridden(config: Config, key: str) -> bool:
    return any(override.lstrip("+").partition("=")[0] == key for override in config.overrides)
