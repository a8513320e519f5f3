"""Ways to run the command on rig.py, and to compare what it has written."""

import io
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, redirect_stderr, suppress
from functools import partial
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from zoo.cli import main, train  # noqa: F401
from zoo.datasets import DATASETS
from zoo.models import MODELS
from zoo.tasks import LOSSES
from zoo.training.processes import PRELOADED, Child, ready

PRELOADED.append(__name__)  # with Hydra and pytest, which each fork would import again
ROOT = Path(__file__).parents[2]
PLUGIN = "plugins=[tests.training.rig]"
# Three epochs of four steps, with a validation after each.
RIG = [PLUGIN, "model.name=speck", "data.name=blobs", "loss.name=tripwire", "data.batch_size=6", "previews=0"]
RIG += ["trainer.max_steps=12", "optimizer.lr=0.03", "data.augment.shift.distance=0.1"]


@pytest.fixture(scope="module", autouse=True)
def rig():
    """Keeps the rig's names away from other modules' tests. Import it to use it."""
    with pytest.MonkeyPatch.context() as patch:
        for registry in (MODELS, DATASETS, LOSSES):
            patch.setattr(registry, "_entries", dict(registry._entries))
        for name in [name for name in os.environ if name.startswith(("SLURM_", "WANDB_"))]:
            patch.delenv(name)
        yield
        sys.modules.pop("tests.training.rig", None)


_parents = []


def pause():
    """In a fork: wait for the end of the test's `paused` block."""
    _parents[0].ask()


@contextmanager
def paused(child):
    ready([child])
    child.receive()
    assert not child.done, child.outcome
    try:
        yield
    finally:
        child.answer(None)


def _command(arguments, prepare, parent):
    _parents.append(parent)
    if prepare:
        prepare()
    with redirect_stderr(io.StringIO()) as err:
        return main(arguments), err.getvalue()


def start_fork(*arguments, prepare=None, **environment):
    """The command in a process of its own that has its imports done already."""
    return Child(partial(_command, list(map(str, arguments)), prepare), 1, environment)


def outcome_of(child):
    """The exit status and the messages."""
    ready([child])
    child.receive()
    child.close()
    if isinstance(child.outcome, RuntimeError):
        raise child.outcome
    return child.outcome if isinstance(child.outcome, tuple) else (child.process.exitcode, "")


def forked(*arguments, **settings):
    return outcome_of(start_fork(*arguments, **settings))


def start_program(*command, cwd=None, **environment):
    """In a process group of its own, as a shell would start it."""
    variables = os.environ | {"PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"} | environment
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(list(map(str, command)), cwd=cwd, env=variables, start_new_session=True, text=True, **pipes)


def output_of(program, status=0):
    """Returns only once every process that it has started has ended too, since they share its output."""
    try:
        output = program.communicate(timeout=500)[0]
    finally:
        with suppress(ProcessLookupError):
            os.killpg(program.pid, signal.SIGKILL)
    assert program.returncode == status, output
    return output


def install_command(folder, name, script):
    """A PATH on which `name` is this shell script."""
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/usr/bin/env bash\n{script}\n")
    (folder / name).chmod(0o755)
    return f"{folder}{os.pathsep}{os.environ['PATH']}"


def result_of(run):
    return json.loads((run / "result.json").read_text())


def history_of(run):
    """Without the clock's readings."""
    return [json.loads(line) | {"seconds": 0} for line in (run / "history.jsonl").read_text().splitlines()]


def saved_step(run):
    return torch.load(run / "resume.pt")["step"]


def assert_identical(run, other):
    for name in ("best.safetensors", "last.safetensors"):
        torch.testing.assert_close(load_file(run / name), load_file(other / name), rtol=0, atol=0)
    assert history_of(run) == history_of(other) and result_of(run)["metrics"] == result_of(other)["metrics"]
