"""Starting from another run's weights: `init` fine-tunes, and `transfer` copies named submodules strictly."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn

from zoo.errors import ConfigError
from zoo.models import create_model
from zoo.progress import log
from zoo.runs.blueprint import Blueprint, read_weights
from zoo.runs.folder import RunFolder
from zoo.training.config import Transfer
from zoo.training.job import Job

MEANINGS = {"num_classes": "classes", "num_categories": "categories", "in_features": "features"}


def take_weights(job: Job, stages: Mapping[str, Path]) -> list[str]:
    """Load what the config asks for into the job's model, and return the names of the tensors taken."""
    taken: dict[str, Tensor] = {}
    if job.config.init is not None:
        taken, replaced = for_fine_tuning(job, job.config.init)
        for meaning, layers in replaced.items():
            log.info("The %s differ from those of %s: replaced %s.", meaning, job.config.init, ", ".join(layers))
    for key, node in job.config.transfer.items():
        wanted = Transfer(**node)
        found = _under(_open(stages.get(wanted.run, wanted.run))[1], wanted.source)
        _check_fit(found, _under(job.model.state_dict(), wanted.target), f"transfer.{key} from {wanted.run}")
        taken |= {f"{wanted.target}.{name}".lstrip("."): value for name, value in found.items()}
    if job.config.freeze and not taken:
        raise ConfigError("freeze=true freezes the weights taken from another run. Add init=RUN.")
    job.model.load_state_dict(taken, strict=False)
    return list(taken)


def _open(name: str | Path) -> tuple[Blueprint, dict[str, Tensor]]:
    run = RunFolder.open(name)
    blueprint = Blueprint.read(run)
    return blueprint, read_weights(run, blueprint.weights).tensors


def _under(tensors: Mapping[str, Tensor], module: str) -> dict[str, Tensor]:
    prefix = f"{module}." if module else ""
    return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}


def for_fine_tuning(job: Job, run: str) -> tuple[dict[str, Tensor], dict[str, list[str]]]:
    """The run's tensors that suit the job's data, and the layers that don't, by what differs."""
    before, found = _open(run)
    now, own, replaced = job.blueprint, job.model.state_dict(), {}
    if before.model["name"] != now.model["name"]:
        raise ConfigError(f"init={run} holds {before.model['name']}, not {now.model['name']}. Choose that model.")
    for size, meaning in MEANINGS.items():
        if size in now.model and list(getattr(before.task.info, meaning)) != list(getattr(now.task.info, meaning)):
            replaced[meaning] = layers = sorted(_layers_sized_by(size, now, job.model))
            found, own = ({k: v for k, v in t.items() if k.rpartition(".")[0] not in layers} for t in (found, own))
    differing = [f"model.{key}={value}" for key, value in before.model.items() if now.model.get(key) != value]
    settings = " ".join(one for one in differing if one.removeprefix("model.").partition("=")[0] not in MEANINGS)
    _check_fit(found, own, f"init={run}", f"Give the model that run's settings: {settings}")
    return found, replaced


def _layers_sized_by(size: str, blueprint: Blueprint, model: nn.Module) -> set[str]:
    """Found by building the model with another size, which also works for a user's own model."""
    with torch.random.fork_rng(devices=[]):
        other = create_model(**blueprint.model | {size: blueprint.model[size] + 1}).state_dict()
    own = model.state_dict()
    return {name.rpartition(".")[0] for name in own if name not in other or other[name].shape != own[name].shape}


def _check_fit(
    found: Mapping[str, Tensor], own: Mapping[str, Tensor], what: str, remedy: str = "Give both models the same sizes"
) -> None:
    shapes = [{name: tuple(value.shape) for name, value in tensors.items()} for tensors in (found, own)]
    if not found or not own:
        raise ConfigError(f"{what} names no weights. Check its source and target.")
    for name in sorted({*found, *own}):
        there, here = (one.get(name, "absent") for one in shapes)
        if there != here:
            raise ConfigError(f"{what} doesn't fit: {name} is {there} there and {here} here. {remedy}.")
