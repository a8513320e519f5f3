"""From Hydra's overrides to a checked config."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from zoo.cli.arguments import CONF, key_of
from zoo.errors import ConfigError, suggest
from zoo.runs.folder import RUN, SIZES, RunFolder

GROUPS = ("model", "data", "loss", "optimizer", "scheduler", "trainer", "logger")
LENGTHS = ("max_epochs", "max_steps")
PATHS = ("data.root", "init")


def for_hydra(override: str) -> str:
    """The override as Hydra must see it.

    Any setting may be given, whether or not a YAML file lists it. Misspelt ones are caught afterwards, against the
    signatures, which know the valid names.
    """
    key, equals, value = override.partition("=")
    if not equals or key.startswith("~") or key_of(key).startswith("hydra"):
        return override
    key = key_of(key)
    if key in (*GROUPS, "experiment"):
        return f"{key}={value}"
    if key in PATHS and value[:1] not in "'\"" and (Path(value).expanduser().exists() or not _parses(override)):
        value = QuotedString(value, Quote.single).with_quotes()
    return f"++{key}={value}"


def _parses(override: str) -> bool:
    try:
        OverridesParser.create().parse_override(override)
    except HydraException:
        return False
    return True


@contextmanager
def short_errors() -> Iterator[None]:
    """Turn Hydra's and OmegaConf's faults into ours."""
    os.environ["HYDRA_FULL_ERROR"] = "1"  # or Hydra would print them itself, and exit
    try:
        yield
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        raise ConfigError(f"{group or 'config'}={name} doesn't exist. {suggest(name, error.options or ())}") from None
    except (HydraException, OmegaConfBaseException) as error:
        if ambiguous := re.match(r"Ambiguous value for argument '\+*(.*)'", str(error)):
            raise ConfigError(f"{ambiguous[1]} has commas. Add -m for a multirun, or write a list as [a,b].") from None
        lines = [line.strip() for line in f"{error}\n{error.__cause__ or ''}".splitlines()]
        told = [line for line in lines if line and not line.startswith(("See https", "full_key", "object_type"))]
        raise ConfigError(
            f"{' '.join(told[:3])} (An override is key=value. Quote odd values: \"key='a=b'\".)"
        ) from None


def plain(composed: DictConfig, overrides: Sequence[str], experiment: str | None) -> dict[str, Any]:
    """A composed config as plain data, after the rules that Hydra doesn't have. Hydra must be initialised."""
    keys = [key_of(override) for override in overrides]
    if experiment is not None and (swapped := [group for group in GROUPS if group in keys]):
        # An experiment's values suit its own choice in each group: its momentum is no use to optimizer=adamw.
        own = compose("config", [f"experiment={experiment}"], return_hydra_config=True).hydra.runtime.choices
        typed = {key: override.partition("=")[2] for key, override in zip(keys, overrides, strict=True)}
        for group in swapped:
            if typed[group] != own[group] and group not in ("trainer", "logger"):
                alone = [o for key, o in zip(keys, overrides, strict=True) if key.partition(".")[0] == group]
                composed[group] = compose("config", alone)[group]
    raw: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=False)
    replace_length(raw, keys)
    if raw.get("init"):
        _follow_init(raw, keys)
    for node in (raw.get("data"), raw.get("model")):
        for key in [key for key, value in node.items() if value == "???"] if isinstance(node, dict) else ():
            del node[key]
    return raw | {"experiment": experiment, "overrides": [override.removeprefix("++") for override in overrides]}


def _follow_init(raw: dict[str, Any], keys: Sequence[str]) -> None:
    """Fine-tuning takes the model from the run, and needs none of the recipe's pretraining. Typed settings stay."""
    if "model" not in keys:
        stored = RunFolder.open(str(raw["init"])).read(RUN).get("model", {})
        typed = {name: value for name, value in (raw.get("model") or {}).items() if f"model.{name}" in keys}
        raw["model"] = {name: value for name, value in stored.items() if name not in SIZES} | typed
    for node in ("stages", "transfer"):
        if not any(key.partition(".")[0] == node for key in keys):
            raw[node] = {}


def replace_length(raw: dict[str, Any], keys: Sequence[str]) -> None:
    """A length that the user gives replaces the recipe's, whichever unit that is in."""
    given = [name for name in LENGTHS if f"trainer.{name}" in keys and raw["trainer"].get(name) is not None]
    if given:
        raw["trainer"] |= {name: None for name in LENGTHS if name not in given}


def compose_plain(overrides: Sequence[str]) -> dict[str, Any]:
    """Compose one config outside a Hydra job."""
    overrides = [for_hydra(override) for override in overrides]
    experiment = next((o.partition("=")[2] for o in reversed(overrides) if key_of(o) == "experiment"), None)
    with short_errors(), initialize_config_dir(str(CONF), version_base="1.3"):
        return plain(compose("config", overrides), overrides, experiment)


def overridden(stored: dict[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    """A run's stored config with overrides set in it. Nothing in it is interpolated, and its plugins are dropped."""
    raw: dict[str, Any] = stored | {"plugins": [], "overrides": [*stored.get("overrides", ()), *overrides]}
    for override in overrides:
        key = key_of(override)
        if key in GROUPS and key != "trainer":
            raw[key] = compose_plain([override])[key]
            continue
        with short_errors():
            parsed = OverridesParser.create().parse_override(for_hydra(override))
        if parsed.is_sweep_override():
            raise ConfigError(f"{override} is a sweep, which only zoo train -m runs. Write a list as [a,b].")
        *parents, last = key.split(".")
        node = raw
        for name in parents:
            node[name] = dict(node[name]) if isinstance(node.get(name), dict) else {}
            node = node[name]
        node[last] = None if parsed.is_delete() else parsed.value()
    replace_length(raw, [key_of(override) for override in overrides])
    return raw
