"""Schedules of several stages. Each earlier stage is a run of its own, whose config is the main one with changes."""

import math
from dataclasses import asdict
from typing import Any

from zoo.errors import ConfigError, check_choice
from zoo.registry import parameters
from zoo.settings import as_node
from zoo.training.config import LOADING, Config, Node, builder_of, check_config


def stage_config(config: Config, name: str) -> Config:
    """A stage's `length` is a multiple of the main run's. Its other keys are merged over the main config's."""
    check_choice("stage", name, config.stages)
    changes = dict(config.stages[name])
    length = changes.pop("length", 1)
    if not isinstance(length, int | float) or not 0 < length < math.inf or not name.isidentifier():
        raise ConfigError(f"stages.{name} needs a name of letters and digits, and a positive number as its length.")
    raw: Node = asdict(config) | {"stages": {}, "transfer": {}, "init": None, "freeze": False, "test": False}
    for key in ("max_epochs", "max_steps"):
        if raw["trainer"][key]:
            raw["trainer"][key] = max(1, round(raw["trainer"][key] * length))
    for key, value in changes.items():
        base = raw.get(key)
        if isinstance(base, dict) and "name" in base and key != "logger":
            base = _inherited(key, base, (base | as_node(value, f"stages.{name}.{key}"))["name"])
        raw[key] = merged(base, value)
    try:
        return check_config(raw)
    except ConfigError as error:
        raise ConfigError(f"In stages.{name}: {error}") from None


def merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: merged(base.get(key), value) for key, value in changes.items()}


def _inherited(key: str, node: Node, name: str) -> Node:
    """The settings of `node` that its namesake, or its replacement `name`, also takes."""
    if name == node["name"]:
        return node
    known = {*parameters(builder_of(key, name)), *(LOADING if key == "data" else ())}
    return {setting: value for setting, value in node.items() if setting in known}
