"""Running a sweep's trials, each in a process and a run folder of its own."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch

from zoo.errors import ConfigError, DataError, Interrupted, ZooError
from zoo.progress import log
from zoo.runs.folder import RESULT, RunFolder
from zoo.sweeps.definition import Sweep
from zoo.sweeps.search import Trial, lags, next_trial
from zoo.training.checkpoints import read_history
from zoo.training.places import drafts_in, held, note_failure
from zoo.training.processes import Child, Parent, ready
from zoo.training.signals import stop_requests

LEDGER, LOGS = "sweep.json", "logs"
# Trains with these arguments in this folder, or continues there, and stops when the function says so after a save.
Train = Callable[[Sequence[str], Path, Callable[[], bool]], None]


def identity(sweep: Sweep) -> dict[str, Any]:
    """What must stay the same for a sweep to continue. Its length and its target may change."""
    parameters = [[key, asdict(parameter)] for key, parameter in sweep.parameters.items()]
    return {"method": sweep.method, "metric": sweep.metric.name, "parameters": parameters, "with": sweep.arguments}


class Runner:
    """Only this process writes the ledger, which lists the trials."""

    def __init__(self, sweep: Sweep, folder: Path, train: Train) -> None:
        self.sweep, self.folder, self.train = sweep, RunFolder(folder), train
        self.trials: list[Trial] = []
        self.running: dict[Child, tuple[Trial, int]] = {}  # with the worker's number
        self.lagging: set[int] = set()

    def run(self, count: int, workers: int) -> None:
        """Go on until there are `count` trials. Unfinished and failed ones continue first, from their checkpoints."""
        if not (self.folder / LEDGER).exists() and not drafts_in(self.folder.path):
            RunFolder.claim(self.folder.path)
        with held(self.folder.path), stop_requests(self._stop) as stops:
            self._read()
            waiting = [trial for trial in self.trials if trial.status in ("unfinished", "failed")]
            try:
                while True:
                    while len(self.running) < workers and not stops and not self._on_target():
                        if not waiting and len(self.trials) >= count:
                            break
                        self._start(waiting.pop(0) if waiting else self._new_trial(), workers)
                    if stops:
                        self._stop()
                    if not self.running:
                        break
                    for child in ready(self.running):
                        self._attend(child)
            finally:
                for child in self.running:
                    child.close()
        if stops:
            raise Interrupted("Stopped and saved. The same command continues the sweep.")

    def folder_of(self, trial: Trial) -> RunFolder:
        return RunFolder(self.folder / str(trial.number))

    def _read(self) -> None:
        if (self.folder / LEDGER).exists():
            stored = self.folder.read(LEDGER)
            if stored.get("sweep") != identity(self.sweep):
                raise ConfigError(f"{self.folder.path} holds a sweep with other settings. Choose another output.")
            try:
                self.trials = [Trial(**trial) for trial in stored["trials"]]
            except (KeyError, TypeError):
                raise DataError(f"{self.folder / LEDGER} is damaged. Copy it again.") from None

    def _write(self) -> None:
        self.folder.write(LEDGER, {"sweep": identity(self.sweep), "trials": list(map(asdict, self.trials))})

    def _on_target(self) -> bool:
        target, loss = self.sweep.metric.target, self.sweep.loss
        return target is not None and any(t.score is not None and loss(t.score) <= loss(target) for t in self.trials)

    def _new_trial(self) -> Trial:
        self.trials.append(next_trial(self.sweep, self.trials))
        return self.trials[-1]

    def _start(self, trial: Trial, workers: int) -> None:
        trial.status, trial.error = "unfinished", None
        self._write()
        log.info("Trial %d starts: %s", trial.number, " ".join(trial.overrides))
        worker = min(set(range(workers)) - {worker for _, worker in self.running.values()})
        arguments = [*self.sweep.arguments, *trial.overrides, "test=false"]
        messages = self.folder / LOGS / f"{trial.number}.txt"
        function = partial(_trial, self.train, arguments, self.folder_of(trial).path, messages)
        child = Child(function, max(1, torch.get_num_threads() // workers), gpus_of(worker, workers))
        self.running[child] = trial, worker

    def _stop(self) -> None:
        for child in self.running:
            child.stop()

    def _attend(self, child: Child) -> None:
        trial, name = self.running[child][0], self.sweep.metric.name
        child.receive()
        run = self.folder_of(trial)
        history = read_history(run)
        if history and name not in history[0]:
            known = [key for key in history[0] if key.startswith("val/")]
            remedy = f"Choose from: {', '.join(known)}." if known else "Leave protocol and trainer.validations out."
            raise ConfigError(f"metric.name={name}, but trial {trial.number} has no such score. {remedy}")
        trial.scores = [row[name] for row in history]
        if child.done:
            child.close()
            del self.running[child]
            self._record(trial, run, child.outcome)
        elif lags(self.sweep, trial, self.trials):
            self.lagging.add(trial.number)
        self._write()
        if not child.done:
            child.answer(trial.number in self.lagging)

    def _record(self, trial: Trial, run: RunFolder, fault: Exception | None) -> None:
        if (run / RESULT).exists():
            score = run.read(RESULT)["metrics"][self.sweep.metric.name.removeprefix("val/")]
            trial.status, trial.score = "finished", None if math.isnan(score) else score
        elif isinstance(fault, Interrupted):
            if trial.number in self.lagging:
                scores = [score for score in trial.scores if not math.isnan(score)]
                trial.status, trial.score = "stopped early", min(scores, key=self.sweep.loss, default=None)
        else:
            trial.status, trial.error = "failed", str(fault).strip().splitlines()[-1]
            note_failure(run, ZooError(trial.error))  # which a killed process hasn't done
        score = "" if trial.score is None else f"{self.sweep.metric.name} is {trial.score:.4g}"
        log.info("Trial %d: %s. %s", trial.number, trial.status, trial.error or score)


def gpus_of(worker: int, workers: int) -> dict[str, str]:
    """The environment that gives a worker its share of the GPUs. Where there are too few, workers share them."""
    if not (count := torch.cuda.device_count()):
        return {}
    names = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(count)))).split(",")
    each = max(1, count // workers)
    return {"CUDA_VISIBLE_DEVICES": ",".join(names[(worker * each + i) % count] for i in range(each))}


def _trial(train: Train, arguments: Sequence[str], folder: Path, messages: Path, parent: Parent) -> None:
    messages.parent.mkdir(exist_ok=True)
    with messages.open("a") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    try:
        train(arguments, folder, parent.ask)
    except Exception as error:
        log.error("%s", error, exc_info=not isinstance(error, ZooError))
        raise
