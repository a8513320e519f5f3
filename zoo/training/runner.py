"""A whole run: its folder, its stages, the loop, and the one scoring of the test split."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from lightning_fabric import Fabric
from torch import nn

from zoo import ops
from zoo.datasets import Split
from zoo.errors import DataError, Interrupted, ZooError
from zoo.files import write_file
from zoo.progress import log
from zoo.registry import import_plugins
from zoo.runs.blueprint import Blueprint, read_weights
from zoo.runs.folder import CONFIG, ERROR, RESULT, STAGES, RunFolder
from zoo.tasks import Task
from zoo.training.checkpoints import State, read_state
from zoo.training.config import Config
from zoo.training.devices import from_first, launch
from zoo.training.evaluation import score_split, write_previews
from zoo.training.job import Job, open_dataset, open_split, prepare
from zoo.training.latency import latency_seconds
from zoo.training.loop import Loop
from zoo.training.memory import keep_freed_memory, memory_advice
from zoo.training.result import as_trained, describe_run, protocol_of
from zoo.training.stages import stage_config
from zoo.training.transfer import take_weights

Result = dict[str, Any]


def train(config: Config, output: Path | None = None, resume: bool = False) -> tuple[Path, Result]:
    """Train and score a model. `output` must be new or empty unless `resume` is set. By default it is under runs/."""
    for stage in config.stages:
        stage_config(config, stage)
    return launch(config.training, partial(_train, config, output, resume))


def evaluate(config: Config, run: RunFolder, split: str, checkpoint: str | None, output: Path | None) -> Result:
    """Score a run's weights on one split of the data that `config` names. Only `output` is written to."""
    return launch(config.training, partial(_evaluate, config, run, split, checkpoint, output))


@contextmanager
def _working(config: Config) -> Iterator[None]:
    import_plugins(config.plugins)  # this may be a new process
    keep_freed_memory()
    with ops.use_backend(config.ops), memory_advice():
        yield


def _train(config: Config, output: Path | None, resume: bool, fabric: Fabric) -> tuple[Path, Result]:
    def claim() -> RunFolder:
        if output is None:
            return RunFolder.fresh(
                Path("runs") / (config.experiment or f"{config.model['name']}_{config.data['name']}")
            )
        return RunFolder(output) if resume else RunFolder.claim(output)

    with _working(config):
        run = from_first(fabric, claim)
        try:
            return run.path, _run(fabric, config, run, {})
        except BaseException:
            with suppress(OSError):
                run.path.rmdir()  # if the fault came before anything was written
            raise


def _run(fabric: Fabric, config: Config, run: RunFolder, stages: Mapping[str, Path]) -> Result:
    with fabric.rank_zero_first():  # which builds the caches
        job = prepare(config)
    if config.init is not None:
        take_weights(replace(job, config=replace(config, transfer={})), {})  # a misfit shows before the folder fills
    from_first(fabric, lambda: run.write(CONFIG, asdict(config)))
    with _noting_failure(fabric, run):
        stages = dict(stages)
        for name in config.stages:
            stages[name] = run / STAGES / name
            if not from_first(fabric, (stages[name] / RESULT).exists):
                log.info("Stage %s", name)
                _run(fabric, stage_config(config, name), RunFolder(stages[name]), stages)
        state, blueprint = from_first(fabric, partial(_starting_point, job, run, stages))
        for name, parameter in job.model.named_parameters():
            parameter.requires_grad &= name not in state.frozen
        log.info(
            "Training %s on %s, from step %d of %d, in %s",
            config.model["name"],
            blueprint.task.info.name,
            state.step,
            job.steps,
            run.path,
        )
        Loop(fabric, job, blueprint.task, run, state).fit()
        return _conclude(fabric, job, blueprint, run, state)


@contextmanager
def _noting_failure(fabric: Fabric, run: RunFolder) -> Iterator[None]:
    """So that tables can list a failed run with its cause."""
    if fabric.is_global_zero:
        with suppress(OSError):
            (run / ERROR).unlink()
    try:
        with memory_advice():
            yield
    except Exception as error:
        if fabric.is_global_zero and not isinstance(error, Interrupted):
            with suppress(ZooError):
                write_file(run / ERROR, f"{error if isinstance(error, ZooError) else repr(error)}\n")
        raise


def _starting_point(job: Job, run: RunFolder, stages: Mapping[str, Path]) -> tuple[State, Blueprint]:
    if (state := read_state(run)) is not None:
        if state.fingerprint != job.train.fingerprint:
            raise DataError(
                f"The training data differs from that of {run.path}. Set data.root, or use init={run.path}."
            )
        return state, Blueprint.read(run)
    taken = take_weights(job, stages)
    blueprint = replace(job.blueprint, task=job.blueprint.task.fitted(job.model, job.train))
    blueprint.write(run)
    return State(job.train.fingerprint, frozen=taken * job.config.freeze, model=job.model.state_dict()), blueprint


def _conclude(fabric: Fabric, job: Job, blueprint: Blueprint, run: RunFolder, state: State) -> Result:
    config = job.config
    weights = from_first(fabric, lambda: read_weights(run, blueprint.weights))
    task, model = blueprint.restore(weights, run.path)
    model.to(fabric.device)
    checkpoint = "unvalidated" if job.val is None and config.protocol == "validated" else config.protocol
    result: Result = {"split": None, "protocol": protocol_of(checkpoint, ""), "metrics": {}}
    if job.val is not None:
        scores = weights.notes["validation"]
        result = scores | {"split": "val", "protocol": protocol_of(checkpoint, scores["protocol"])}
        result |= {"fingerprint": job.val.fingerprint, "samples": len(job.val)}
        result["validation"] = dict(result)
    if job.test is not None:
        result |= _scored(fabric, config, task, model, job.test, "test", checkpoint)
    stages = [
        from_first(fabric, partial(RunFolder(run / STAGES / name).read, RESULT))["time"] for name in config.stages
    ]
    times = {"train_seconds": state.seconds, "train_cpu_seconds": state.cpu_seconds}
    result["time"] = result.get("time", {}) | {key: own + sum(s[key] for s in stages) for key, own in times.items()}
    result |= {"step": weights.notes["step"], "steps": job.steps, "chosen": weights.notes.get("chosen", {})}
    return _published(fabric, config, task, model, result, run, job.test or job.val)


def _evaluate(
    config: Config, run: RunFolder, name: str, checkpoint: str | None, output: Path | None, fabric: Fabric
) -> Result:
    with _working(config):
        blueprint = Blueprint.read(run)
        weights = read_weights(run, checkpoint or blueprint.weights)
        task, model = blueprint.restore(weights, run.path)
        asked = {key: value for key, value in config.task.items() if _overridden(config, f"task.{key}")}
        with fabric.rank_zero_first():
            dataset, info = open_dataset(config)
            task, split = replace(task, **asked).for_data(info, open_split(config, dataset, name))
        folder = None if output is None else from_first(fabric, partial(RunFolder.claim, output))
        kind = "validated" if (checkpoint or blueprint.weights) == "best" else "unvalidated"
        kind = "imported" if "imported" in weights.notes else "paper" if config.protocol == "paper" else kind
        result = _scored(fabric, config, task, model.to(fabric.device), split, name, kind)
        result |= {"step": weights.notes.get("step"), "chosen": weights.notes.get("chosen", {})}
        if (run / RESULT).exists():
            result["time"] = run.read(RESULT)["time"] | result["time"]
        return _published(fabric, as_trained(config, run.read(CONFIG)), task, model, result, folder, split)


def _overridden(config: Config, key: str) -> bool:
    return any(override.lstrip("+").partition("=")[0] == key for override in config.overrides)


def _scored(
    fabric: Fabric, config: Config, task: Task, model: nn.Module, split: Split, name: str, checkpoint: str
) -> Result:
    start = time.perf_counter()
    scores = task.summarise(score_split(fabric, config, task, model, split))
    what = {"split": name, "protocol": protocol_of(checkpoint, task.protocol), "fingerprint": split.fingerprint}
    return asdict(scores) | what | {"samples": len(split), "time": {"score_seconds": time.perf_counter() - start}}


def _published(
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
