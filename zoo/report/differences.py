"""The settings that tell rows apart."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

Config = dict[str, Any]

# These say where a run's files were, or what else it wrote. They don't change a score.
INCIDENTAL = ("data.root", "data.num_workers", "trainer.save_minutes", "previews", "logger", "plugins", "test")
SCHEDULE = ("stages", "transfer")
# These mean nothing for a model that made no step, such as a retrieval baseline or imported weights.
TRAINING = ("optimizer", "scheduler", "loss", "trainer", *SCHEDULE, "data.augment", "data.batch_size", "data.repeat")
_ABSENT = object()


def without(config: Config, keys: Collection[str]) -> Config:
    """A copy without these keys, which are at most two deep."""
    kept = dict(config)
    for key in keys:
        node, _, leaf = key.partition(".")
        if not leaf:
            kept.pop(node, None)
        elif isinstance(kept.get(node), dict):
            kept[node] = {name: value for name, value in kept[node].items() if name != leaf}
    return kept


def identity(config: Config) -> str:
    """Equal for the runs that differ only in their seed. The order of transforms counts."""
    config = without(config, INCIDENTAL)
    data = config.get("data")
    order = [list(steps) for steps in data.values() if isinstance(steps, dict)] if isinstance(data, dict) else []
    return json.dumps([config, sorted(order)], sort_keys=True)


def differences(configs: Sequence[Config]) -> list[dict[str, str]]:
    """For each config, its values by dotted key wherever the configs differ, apart from the model's name.

    A node's settings are compared only among the nodes of one name: `model.depth` says nothing beside another model.
    """
    every = {
        row: without(config, [*INCIDENTAL, *(key for key in SCHEDULE if not config.get(key))])
        for row, config in enumerate(configs)
    }
    trained = {row: config for row, config in every.items() if not _is_untrained(config)}
    found: list[dict[str, str]] = [{} for _ in configs]
    for compared in ({row: without(config, TRAINING) for row, config in every.items()}, trained):
        for row, key, value in _differing("", compared):
            if key != "model.name":
                found[row][key] = value
    return found


def _is_untrained(config: Config) -> bool:
    return isinstance(trainer := config.get("trainer"), dict) and trainer.get("max_steps") == 0


def _differing(key: str, values: Mapping[int, Any]) -> Iterator[tuple[int, str, str]]:
    if _all_equal(values.values()):
        return
    nodes = {row: value for row, value in values.items() if isinstance(value, dict)}
    if len(nodes) < len(values):
        yield from ((row, key, _text(value)) for row, value in values.items())
    prefix = f"{key}." if key else ""
    namesakes: dict[str, dict[int, Config]] = defaultdict(dict)
    for row, node in nodes.items():
        namesakes[str(node.get("name"))][row] = node
    if len(namesakes) > 1:
        yield from ((row, f"{prefix}name", _text(node.get("name"))) for row, node in nodes.items())
    for group in namesakes.values():
        for name in dict.fromkeys(name for node in group.values() for name in node):
            yield from _differing(prefix + name, {row: node.get(name, _ABSENT) for row, node in group.items()})


def _all_equal(values: Collection[Any]) -> bool:
    first = next(iter(values), None)
    return all(value == first for value in values)


def _text(value: Any) -> str:
    if value is _ABSENT or isinstance(value, dict):
        return "off" if value is _ABSENT else "on"
    if isinstance(value, float):
        return short if float(short := f"{value:g}") == value else repr(value)
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)
