"""From a checkpoint and an experiment's config to a run folder."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from torch import nn

from zoo.errors import ConfigError, DataError
from zoo.importing.checkpoints import CONVERTERS, Tensors
from zoo.io.checkpoints import read_checkpoint
from zoo.runs.blueprint import write_weights
from zoo.runs.folder import CONFIG, RunFolder
from zoo.settings import checked
from zoo.training.config import Config, check_config
from zoo.training.job import make_blueprint, open_dataset


def import_run(config: Config, weights: Path, output: Path, options: Mapping[str, Any]) -> str:
    """Write the run, and return whose layout the file had. Every tensor must find its place, and every place one."""
    name = config.model["name"]
    if name not in CONVERTERS.names():
        raise ConfigError(f"There is no import for {name}, only for {', '.join(CONVERTERS.names())}.")
    convert, tensors = CONVERTERS[name].build, read_checkpoint(weights)
    try:
        tensors, source, settings = convert(
            tensors, config.model, **checked(convert, options, skip=("tensors", "model"))
        )
        raw, typed = asdict(config), [override.partition("=")[0] for override in config.overrides]
        for key, value in settings.items():
            node, setting = key.split(".")
            if not any(f"{one}.".startswith(f"{key}.") for one in typed):  # the user knows best
                raw[node][setting] = value
        config = check_config(raw)
        blueprint = make_blueprint(config, open_dataset(config)[1])
        model = blueprint.build_model()
        model.load_state_dict(_fitted(tensors, model))
    except DataError as error:
        raise DataError(f"{weights}: {error}") from None
    run = RunFolder.claim(output)
    write_weights(run, blueprint.weights, model.state_dict(), {"imported": source})
    run.write(CONFIG, asdict(config))
    blueprint.write(run)
    return source


def _fitted(tensors: Tensors, model: nn.Module) -> Tensors:
    """The tensors in the model's shapes. The authors' 1x1 convolutions are linear maps here."""
    own = model.state_dict()
    for names, fault in ((own.keys() - tensors.keys(), "lacks"), (tensors.keys() - own.keys(), "has no place for")):
        if names:
            who = "the file" if fault == "lacks" else "the model"
            raise DataError(
                f"{who} {fault} {len(names)} tensors, such as {min(names)}. Choose the experiment that fits."
            )
    for name, value in own.items():
        if tensors[name].squeeze().shape != value.squeeze().shape:
            raise DataError(
                f"{name} is {tuple(tensors[name].shape)} in the file and {tuple(value.shape)} in the model. "
                "Choose the experiment, or the model settings, that it was trained with."
            )
    return {name: tensors[name].reshape(value.shape) for name, value in own.items()}
