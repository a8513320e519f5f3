"""`zoo train`."""

import logging
import os
import sys
from collections.abc import Sequence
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

VALUE_FLAGS = ("--config-dir", "-cd", "--config-name", "-cn", "--cfg", "-c", "--package", "-p", "--info", "-i")
# What may change in mid-run: where and how fast it runs, and for how long.
RESUMABLE = ("data.root", "data.num_workers", "trainer.", "plugins", "ops", "previews", "logger")


def main(arguments: Sequence[str]) -> None:
    own, rest = take(arguments, ("resume", "output"))
    output = path_of(own.get("output"))
    if "resume" in own:
        if output is not None:
            raise ConfigError("A resumed run stays in its folder. Leave output out, or start a new one with init=RUN.")
        return resume(RunFolder.open(own["resume"]), rest)
    flagged = [a.startswith("-") or (i > 0 and rest[i - 1] in VALUE_FLAGS) for i, a in enumerate(rest)]
    flags = [argument for argument, is_flag in zip(rest, flagged, strict=True) if is_flag]
    overrides = [for_hydra(argument) for argument, is_flag in zip(rest, flagged, strict=True) if not is_flag]
    if many := bool({"-m", "--multirun"} & set(flags)) or "hydra.mode=MULTIRUN" in overrides:
        folder = RunFolder.claim(output) if output else RunFolder.fresh(Path("runs") / "multirun")
        output = folder.path.absolute()
        overrides.append(f"hydra.sweep.dir={QuotedString(str(output), Quote.single).with_quotes()}")

    def job(composed: DictConfig) -> None:
        _job(output, composed)

    # Hydra reads its arguments from sys.argv, and wants its flags apart from the overrides.
    with short_errors(), patch.object(sys, "argv", ["zoo train", *overrides, *flags]):
        hydra.main(str(CONF), "config", version_base="1.3")(job)()
    if many:
        log.info("Compare them with: zoo compare %s", output)
    return None


def _job(output: Path | None, composed: DictConfig) -> None:
    show_messages()  # a launcher may have put this job in a new process
    about = HydraConfig.get()
    raw = plain(composed, list(about.overrides.task), about.runtime.choices.get("experiment"))
    if about.mode != RunMode.MULTIRUN:
        return start(raw, output)
    try:
        return start(raw, Path(about.runtime.output_dir))
    except Interrupted as stop:  # Hydra goes on to the next job after an exception
        log.warning("%s", stop)
        raise KeyboardInterrupt from None
    except ZooError as error:
        log.error("Job %s failed: %s", about.job.num, error)
        raise


def start(raw: dict[str, Any], output: Path | None) -> None:
    from zoo.training.config import check_config
    from zoo.training.stages import stage_config

    raw["plugins"] = [raw["plugins"]] if isinstance(raw.get("plugins"), str) else raw.get("plugins") or []
    import_plugins(raw["plugins"])
    if (job := os.environ.get("SLURM_JOB_ID")) and output is None and "SLURM_RESTART_COUNT" in os.environ:
        log.warning("Job %s was requeued, but has no output=DIR to continue in. It starts again.", job)
    if "SLURM_RESTART_COUNT" in os.environ and output is not None and (output / CONFIG).exists():
        return resume(RunFolder(output), [f"plugins=[{','.join(raw['plugins'])}]"])
    stage = raw.pop("stage", None)
    config = check_config(raw)
    return _train(config if stage is None else stage_config(config, str(stage)), output, resume=False)


def resume(run: RunFolder, overrides: Sequence[str]) -> None:
    for override in overrides:
        if not key_of(override).startswith(RESUMABLE):
            raise ConfigError(f"{key_of(override)} can't change in mid-run. Start a new run with init={run.path}.")
    if (run / RESULT).exists():
        if any(key_of(override).startswith("trainer.max_") for override in overrides):
            raise ConfigError(f"{run.path} has finished and been scored. Train on with init={run.path}.")
        log.info("%s has finished already.", run.path)
        print(summary(run.read(RESULT)))
        return
    from zoo.training.config import check_config

    raw = overridden(run.read(CONFIG), overrides)
    import_plugins(raw["plugins"])
    _train(check_config(raw), run.path, resume=True)


def _train(config: Any, output: Path | None, resume: bool) -> None:
    from zoo.training.runner import train

    if isinstance(config.data.get("root"), str):  # so that the run can be resumed and scored from any folder
        config.data["root"] = str(Path(config.data["root"]).expanduser().absolute())
    path, result = train(config, output, resume)
    if log.isEnabledFor(logging.INFO):  # only in the first process
        print(f"{summary(result)}\nSaved in {path}")
