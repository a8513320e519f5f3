"""Turn a run into shipped weights: python scripts/ship.py RUN NAME DATA_ROOT.

The weights are rounded to half precision and then scored on the test split, so the stored result is theirs.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from zoo.cli import main as zoo
from zoo.runs.blueprint import Blueprint, read_weights, write_weights
from zoo.runs.folder import CONFIG, RESULT, RUN, SHIPPED, RunFolder


def without_machine_path(config: dict[str, dict[str, object]]) -> None:
    config["data"]["root"] = f"data/{Path(str(config['data']['root'])).name}"


def ship(run: RunFolder, shipped: RunFolder, root: str) -> None:
    which = Blueprint.read(run).weights
    tensors, notes = read_weights(run, which)
    halved = {name: value.half() if value.is_floating_point() else value for name, value in tensors.items()}
    if overflowing := [name for name, value in halved.items() if not value.isfinite().all()]:
        sys.exit(f"{overflowing[0]} is too large for half precision. Ship another run.")
    write_weights(shipped, which, halved, notes)
    config = run.read(CONFIG)
    without_machine_path(config)
    shipped.write(CONFIG, config)
    for name in (RUN, RESULT):  # scoring takes the training time from the result
        shutil.copyfile(run / name, shipped / name)
    with tempfile.TemporaryDirectory() as scored:
        if status := zoo(["eval", f"run={shipped.path}", f"data.root={root}", "previews=0", f"output={scored}"]):
            sys.exit(status)
        result = RunFolder(Path(scored)).read(RESULT)
    kept = run.read(RESULT)
    kept |= {key: value for key, value in result.items() if key not in ("config", "overrides", "git")}
    without_machine_path(kept["config"])
    shipped.write(RESULT, kept)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("run", "name", "data_root"):
        parser.add_argument(argument)
    given = parser.parse_args()
    ship(RunFolder.open(given.run), RunFolder(SHIPPED / given.name), given.data_root)
