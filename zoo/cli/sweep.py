"""`zoo sweep`."""

import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from zoo.bounds import Count
from zoo.cli.arguments import CONF, key_of, path_of, take
from zoo.cli.train import MULTIRUN, Request, through_hydra
from zoo.errors import ConfigError, ZooError, suggest
from zoo.metrics import METRICS
from zoo.settings import checked
from zoo.sweeps.definition import FIXED, Sweep
from zoo.training.places import short_name

if TYPE_CHECKING:
    from zoo.sweeps.runner import Runner


def main(arguments: Sequence[str]) -> None:
    own, rest = take(arguments, ("output", "workers", "count"))
    path = _file(rest[0] if rest else "")
    sweep = Sweep.read(path)
    sweep.arguments = _arguments(sweep, rest[1:])
    output = path_of(own.pop("output", None))
    sizes = checked(_sizes, own)
    limits = [sizes["count"] or sweep.run_cap, len(sweep.grid()) if sweep.method == "grid" else None]
    if not any(limits):
        raise ConfigError(f"method={sweep.method} has no end. Add count=N, or run_cap to {path}.")

    from zoo.sweeps.runner import Runner, identity

    runner = Runner(sweep, output or Path("runs") / "sweeps" / f"{path.stem}_{short_name(identity(sweep))}", _train)
    runner.run(min(filter(None, limits)), sizes["workers"])
    _report(runner)


def _sizes(workers: Count = 1, count: Count | None = None) -> None:
    """The command's own numbers."""


def _file(name: str) -> Path:
    shipped = {path.stem: path for path in (CONF / "sweep").glob("*.yaml")}
    if (path := shipped.get(name, Path(name).expanduser())).is_file():
        return path
    cause = f"{name} is not a file" if name and "=" not in name else "No sweep is named"
    raise ConfigError(f"{cause}. Give a YAML file first, or a built-in sweep. {suggest(name, shipped)}")


def _arguments(sweep: Sweep, given: Sequence[str]) -> list[str]:
    """The command line replaces the file's overrides. The file's logger is for W&B's agent."""
    keys = {key_of(argument) for argument in given if "=" in argument}
    if fixed := keys & {*FIXED, *sweep.parameters} or MULTIRUN & {*given, *sweep.arguments}:
        raise ConfigError(f"{min(fixed)} is decided by the sweep. Leave it out, or change the file.")
    replaced = {*keys, *FIXED, *sweep.parameters}
    kept = [one for one in sweep.arguments if key_of(one) not in replaced and not key_of(one).startswith("logger")]
    return [*kept, *([] if "logger" in keys else ["logger=local"]), *given]


def _train(arguments: Sequence[str], folder: Path, watch: Callable[[], bool]) -> None:
    through_hydra(arguments, Request(folder, member=True, watch=watch))


def _report(runner: "Runner") -> None:
    sweep, metric = runner.sweep, METRICS[runner.sweep.metric.name.removeprefix("val/")]
    trials = sorted(runner.trials, key=lambda t: (t.score is None, t.status != "finished", sweep.loss(t.score or 0)))
    rows = [["Trial", f"Validation {metric.title}", *sweep.parameters, "Status"]]
    for trial in trials:
        score = "" if trial.score is None else metric.show(trial.score)
        status = ": ".join(filter(None, (trial.status, trial.error)))
        rows.append([str(trial.number), score, *map(str, trial.parameters.values()), status])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
    if trials[0].score is None:
        raise ZooError(f"No trial has a score. Their messages are in {runner.folder / 'logs'}.")
    print(f"\nThe best is in {runner.folder_of(trials[0]).path}. Score it on the test split, once, with:")
    print(shlex.join(["zoo", "eval", f"run={runner.folder_of(trials[0]).path}"]))
