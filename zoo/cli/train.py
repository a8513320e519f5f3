"""`zoo train`."""

import logging
import os
import shlex
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.types import RunMode
from omegaconf import DictConfig

from zoo.cli.arguments import CONF, key_of, path_of, take
from zoo.cli.composition import for_hydra, overridden, plain, short_errors
from zoo.errors import ConfigError, Interrupted, ZooError
from zoo.progress import log, show_messages
from zoo.registry import import_plugins
from zoo.report.summary import summary
from zoo.runs.folder import CONFIG, RESULT, RunFolder
from zoo.training import places

VALUE_FLAGS = ("--config-dir", "-cd", "--config-name", "-cn", "--cfg", "-c", "--package", "-p", "--info", "-i")
MULTIRUN = {"-m", "--multirun", "hydra.mode=MULTIRUN"}
OVERVIEW = "multirun.yaml"  # which Hydra writes
# What may change in mid-run: where and how fast it runs, and for how long.
RESUMABLE = ("data.root", "data.num_workers", "trainer.", "plugins", "ops", "previews", "logger")


@dataclass
class Request:
    """What a job is told beside its config."""

    output: Path | None
    member: bool = False  # of a multirun or sweep, whose folder it continues in and whose table lists its failure
    watch: Callable[[], bool | None] | None = None


def main(arguments: Sequence[str]) -> None:
    if places.processes_started() > 1:
        os.environ.update(places.quiet_torch())
    own, rest = take(arguments, ("resume", "output"))
    output = path_of(own.get("output"))
    if "resume" in own:
        if output is not None:
            raise ConfigError("A resumed run stays in its folder. Leave output out, or start a new one with init=RUN.")
        resume(RunFolder.open(own["resume"]), rest)
    elif MULTIRUN & set(rest):
        _multirun(rest, output)
    else:
        through_hydra(rest, Request(output))


def through_hydra(arguments: Sequence[str], request: Request) -> None:
    flagged = [a.startswith("-") or (i > 0 and arguments[i - 1] in VALUE_FLAGS) for i, a in enumerate(arguments)]
    flags = [argument for argument, is_flag in zip(arguments, flagged, strict=True) if is_flag]
    overrides = [for_hydra(argument) for argument, is_flag in zip(arguments, flagged, strict=True) if not is_flag]

    faults: list[ZooError] = []

    def job(composed: DictConfig) -> None:
        try:
            _job(request, composed)
        except ZooError as error:
            if HydraConfig.get().mode == RunMode.MULTIRUN:
                raise
            faults.append(error)  # raised through Hydra, it would come with a line of Hydra's own

    # Hydra reads its arguments from sys.argv, and wants its flags apart from the overrides.
    with short_errors(), patch.object(sys, "argv", ["zoo train", *overrides, *flags]):
        hydra.main(str(CONF), "config", version_base="1.3")(job)()
    if faults:
        raise faults[0]


def _multirun(arguments: Sequence[str], output: Path | None) -> None:
    if places.processes_started() > 1:
        raise ConfigError("-m can't run under torchrun or srun. Start it once, with hydra/launcher=submitit_slurm.")
    parent = Path("runs") / "multirun"
    output = output or places.job_folder(parent, arguments)
    if not (output and places.restarted() and (output / OVERVIEW).exists()):
        output = (RunFolder.claim(output) if output else RunFolder.fresh(parent)).path
    quoted = QuotedString(str(output.absolute()).replace("${", r"\${"), Quote.single).with_quotes()
    try:
        through_hydra([*arguments, f"hydra.sweep.dir={quoted}"], Request(None, member=True))
    except Exception as error:
        if not type(error).__module__.startswith(("submitit", "joblib")):
            raise
        cause = str(error).partition("\n")[0].rstrip(".: ")
        raise ZooError(f"A job ended without a result: {cause}. Continue it with zoo train resume=DIR.") from None
    finally:
        if any(path.name != OVERVIEW for path in output.glob("*")):
            log.info("Compare them with: zoo compare %s", shlex.quote(str(output)))
        else:  # no job has started
            with suppress(OSError):
                (output / OVERVIEW).unlink(missing_ok=True)
                output.rmdir()


def _job(request: Request, composed: DictConfig) -> None:
    show_messages()  # a launcher may have put this job in a new process
    about = HydraConfig.get()
    many = about.mode == RunMode.MULTIRUN
    output = Path(about.sweep.dir, str(about.sweep.subdir)) if many else request.output
    raw = {"experiment": about.runtime.choices.get("experiment"), "overrides": list(about.overrides.task)}
    try:
        _check_own_configs(about.runtime)
        with short_errors():
            raw = plain(composed, list(about.overrides.task), about.runtime.choices.get("experiment"))
        _start(dict(raw), Request(output, request.member, request.watch))
    except Interrupted as stop:
        if not many:
            raise
        log.warning("%s", stop)
        raise KeyboardInterrupt from None  # after an exception, Hydra would go on to the next job
    except Exception as error:
        if many:
            log.error("Job %s failed: %s", about.job.num, error)
        if request.member and output is not None and not (output / CONFIG).exists():
            with suppress(ZooError):
                RunFolder(output).write(CONFIG, raw)
            places.note_failure(RunFolder(output), error)
        raise


def _check_own_configs(runtime: Any) -> None:
    """Hydra would silently take the built-in one."""
    for source in (source for source in runtime.config_sources if source.provider == "command-line"):
        for file in (f"{group}/{choice}.yaml" for group, choice in runtime.choices.items()):
            own = Path(source.path) / file
            if own.is_file() and (CONF / file).is_file() and not own.samefile(CONF / file):
                raise ConfigError(f"{own} is hidden by the built-in config of that name. Rename it.")


def _start(raw: dict[str, Any], request: Request) -> None:
    from zoo.training.config import check_config
    from zoo.training.stages import stage_config

    raw["plugins"] = [raw["plugins"]] if isinstance(raw.get("plugins"), str) else raw.get("plugins") or []
    import_plugins(raw["plugins"])
    stage = raw.pop("stage", None)
    config = check_config(raw)
    config = config if stage is None else stage_config(config, str(stage))
    output = request.output or places.job_folder(places.default_parent(raw), config.overrides)
    again = (
        output is not None and (request.member or places.restarted()) and places.begun_with(output, config.overrides)
    )
    if not (again and output and _finished(RunFolder(output))):
        _train(config, output, again, request.watch)


def _finished(run: RunFolder) -> bool:
    if finished := (run / RESULT).exists():
        log.info("%s has finished already.", run.path)
        print(summary(run.read(RESULT)))
    return finished


def resume(run: RunFolder, overrides: Sequence[str]) -> None:
    for override in overrides:
        if not key_of(override).startswith(RESUMABLE):
            raise ConfigError(f"{key_of(override)} can't change in mid-run. Start a new run with init={run.path}.")
    if (run / RESULT).exists() and any(key_of(override).startswith("trainer.max_") for override in overrides):
        raise ConfigError(f"{run.path} has finished and been scored. Train on with init={run.path}.")
    if _finished(run):
        return
    from zoo.training.config import check_config

    raw = overridden(run.read(CONFIG), overrides)
    import_plugins(raw["plugins"])
    _train(check_config(raw), run.path, resume=True)


def _train(config: Any, output: Path | None, resume: bool, watch: Callable[[], bool | None] | None = None) -> None:
    from zoo.training.runner import train

    if isinstance(config.data.get("root"), str):  # so that the run can be resumed and scored from any folder
        config.data["root"] = str(Path(config.data["root"]).expanduser().absolute())
    path, result = train(config, output, resume, watch)
    if log.isEnabledFor(logging.INFO):  # only in the first process
        print(f"{summary(result)}\nSaved in {path}")
