"""The table scripts run against a stand-in for `zoo` that notes its arguments. Each training must be a valid config."""

import os
import subprocess
from itertools import product
from pathlib import Path

import pytest

from tests.training.launching import install_command
from zoo.cli.composition import compose_plain
from zoo.training.config import check_config

SCRIPTS = sorted((Path(__file__).parents[1] / "scripts/tables").glob("*.sh"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_a_table_script_asks_for_valid_runs(script, tmp_path):
    path = install_command(tmp_path, "zoo", 'echo "$@"')
    noted = subprocess.check_output([script, "trainer.devices=2"], env=os.environ | {"PATH": path}, text=True)
    *commands, last = (line.split() for line in noted.splitlines())
    assert commands and last == ["compare", f"runs/tables/{script.stem}"]
    for _, *arguments in (command for command in commands if command[0] == "train"):
        pairs = [one.split("=") for one in arguments if not one.startswith(("-m", "output=", "init="))]
        swept = [[f"{key}={value}" for value in values.split(",")] for key, values in pairs]
        configs = [check_config(compose_plain(overrides)) for overrides in product(*swept)]
        assert (len(configs) > 1) == ("-m" in arguments)
        assert all(config.trainer["devices"] == 2 for config in configs)
