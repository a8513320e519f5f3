"""A whole run: its folder, its stages, the loop, and the one scoring of the test split."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from lightning_fabric import Fabric

from zoo.errors import DataError, Interrupted, ZooError
from zoo.progress import log
from zoo.runs.blueprint import Blueprint, read_weights
from zoo.runs.folder import CONFIG, ERROR, RESULT, STAGES, RunFolder
from zoo.training.checkpoints import State, read_state
from zoo.training.config import Config
from zoo.training.devices import first_then_others, from_first, is_echo, launch
from zoo.training.evaluation import published, scored
from zoo.training.job import Job, prepare, working
from zoo.training.loggers import logged
from zoo.training.loop import Loop, Watch
from zoo.training.memory import memory_advice
from zoo.training.places import default_parent, drafts_in, held, note_failure
from zoo.training.result import Result, protocol_of
from zoo.training.stages import stage_config
from zoo.training.transfer import for_fine_tuning, take_weights


def train(
    config: Config, output: Path | None = None, resume: bool = False, watch: Watch | None = None
) -> tuple[Path, Result]:
    """Train and score a model. `output` must be new or empty unless `resume` is set. By default it is under runs/."""
    for stage in config.stages:
        stage_config(config, stage)
    return launch(config.training, partial(_train, config, output, resume, watch))


def _train(
    config: Config, output: Path | None, resume: bool, watch: Watch | None, fabric: Fabric
) -> tuple[Path, Result]:
    with working(config), ExitStack() as stack:
        run = from_first(fabric, partial(_claim, config, output, resume, stack))
        try:
            job, state = _begin(fabric, config, run, resume)
            update = stack.enter_context(logged(config.logger if fabric.is_global_zero else {"name": "local"}, run))

            def saved() -> bool | None:
                update()
                return watch and watch()

            return run.path, _run(fabric, job, run, state, {}, saved)
        except (Interrupted, KeyboardInterrupt) as stop:
            how = f" Continue with: zoo train resume={shlex.quote(str(run.path))}" * (run / CONFIG).exists()
            raise Interrupted((str(stop) or "Stopped.") + how) from None


def _claim(config: Config, output: Path | None, resume: bool, stack: ExitStack) -> RunFolder:
    """The run's folder, which is this job's alone until `stack` closes."""
    if output is None:
        run = RunFolder.fresh(default_parent(asdict(config)))
    elif resume or 0 < len(drafts_in(output)) == len(list(output.glob("*"))):  # killed in its very first write
        run = RunFolder(output)
    else:
        run = RunFolder.claim(output)
    stack.enter_context(held(run.path))
    stack.callback(_remove_if_empty, run.path)  # as it is if a fault comes before anything is written
    for folder in (run.path, *run.path.glob(f"{STAGES}/*")):
        for draft in drafts_in(folder):
            with suppress(OSError):
                draft.unlink()
    return run


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _begin(fabric: Fabric, config: Config, run: RunFolder, resume: bool) -> tuple[Job, State | None]:
    """Find what is wrong with the config before the folder fills, or before its stored one is replaced."""
    job = first_then_others(fabric, partial(prepare, config))

    def accept() -> State | None:
        if not resume and (run / CONFIG).exists():
            raise ZooError(f"Another job has taken {run.path} in the meantime. Choose another output.")
        state = read_state(run)
        if state is None and config.init is not None:
            for_fine_tuning(job, config.init)
        if state is not None and state.fingerprint != job.train.fingerprint:
            raise DataError(
                f"The training data differs from that of {run.path}. Set data.root, or use init={run.path}."
            )
        run.write(CONFIG, asdict(config))
        (run / ERROR).unlink(missing_ok=True)
        return state

    return job, from_first(fabric, accept)


def _run(
    fabric: Fabric, job: Job, run: RunFolder, saved: State | None, stages: Mapping[str, Path], watch: Watch
) -> Result:
    config, stages = job.config, dict(stages)
    with _noting_failure(fabric, run):
        for name in config.stages:
            stages[name] = run / STAGES / name
            if not from_first(fabric, (stages[name] / RESULT).exists):
                log.info("Stage %s", name)
                folder = RunFolder(stages[name])
                stage, its_state = _begin(fabric, stage_config(config, name), folder, resume=True)
                _run(fabric, stage, folder, its_state, stages, watch)
        state = saved or from_first(fabric, partial(_first_state, job, run, stages))
        blueprint = from_first(fabric, partial(Blueprint.read, run))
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
        Loop(fabric, job, blueprint.task, run, state).fit(watch)
        return _conclude(fabric, job, blueprint, run, state)


@contextmanager
def _noting_failure(fabric: Fabric, run: RunFolder) -> Iterator[None]:
    """Any process may be the only one that knows the cause, such as a bad sample of its own."""
    try:
        with memory_advice():
            yield
    except Exception as error:
        if not isinstance(error, Interrupted) and not (fabric.world_size > 1 and is_echo(error)):
            note_failure(run, error)
        raise


def _first_state(job: Job, run: RunFolder, stages: Mapping[str, Path]) -> State:
    taken = take_weights(job, stages)
    replace(job.blueprint, task=job.blueprint.task.fitted(job.model, job.train)).write(run)
    return State(job.train.fingerprint, frozen=taken * job.config.freeze, model=job.model.state_dict())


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
        result |= scored(fabric, config, task, model, job.test, "test", checkpoint)
    stages = [
        from_first(fabric, partial(RunFolder(run / STAGES / name).read, RESULT))["time"] for name in config.stages
    ]
    times = {"train_seconds": state.seconds, "train_cpu_seconds": state.cpu_seconds}
    result["time"] = result.get("time", {}) | {key: own + sum(s[key] for s in stages) for key, own in times.items()}
    result |= {"step": weights.notes["step"], "steps": job.steps, "chosen": weights.notes.get("chosen", {})}
    return published(fabric, config, task, model, result, run, job.test or job.val)
