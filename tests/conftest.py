import io
import os
import tarfile
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest
import torch

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads this once, when it is first imported

if find_spec("hypothesis"):  # tests/gpu also runs on a machine without it
    from hypothesis import HealthCheck, settings

    settings.register_profile(
        "quick", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=[*HealthCheck]
    )
    settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep parsed datasets out of the user's own cache."""
    os.environ["ZOO_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data(tmp_path_factory):
    """Return the folder of a public dataset under $ZOO_TEST_DATA, unpacking its archive once."""
    unpacked = tmp_path_factory.mktemp("real")

    def find(name):
        if "ZOO_TEST_DATA" not in os.environ:
            pytest.skip("set ZOO_TEST_DATA to test on real data")
        root = Path(os.environ["ZOO_TEST_DATA"])
        if (root / name).is_dir():
            return root / name
        if not (unpacked / name).exists():
            with tarfile.open(root / f"{name}.tar.xz") as archive:
                archive.extractall(unpacked, filter="data")
        return unpacked / name

    return find


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run_zoo(*arguments, status=0):
    """Run the command in this process, and check its exit status."""
    from zoo.cli import main

    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        outcome = Outcome(main([str(argument) for argument in arguments]), out.getvalue(), err.getvalue())
    assert outcome.status == status, outcome.err
    return outcome


@pytest.fixture(scope="session")
def zoo():
    return run_zoo


@pytest.fixture(scope="session")
def tiny():
    """Overrides with which a demo experiment on points trains in about a second."""
    data = ["data.train=16", "data.val=8", "data.test=8", "data.points=256", "data.batch_size=4"]
    return [*data, "trainer.max_steps=8", "previews=0"]


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory, tiny):
    """Return the folder of a barely trained `demo_<task>`, made once. Tests must not change it."""

    @cache
    def trained(task="classification"):
        folder = tmp_path_factory.mktemp("run") / task
        run_zoo("train", f"experiment=demo_{task}", *tiny, "previews=1", f"output={folder}")
        return folder

    return trained
