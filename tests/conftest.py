import os
import tarfile
from importlib.util import find_spec
from pathlib import Path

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
