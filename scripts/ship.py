"""Turn a run into shipped weights: python scripts/ship.py RUN NAME DATA_ROOT.

The weights are rounded to half precision and then scored on the test split, so the stored result is theirs. It also
replaces NAME's row in benchmarks/results. Nothing is replaced unless the scoring succeeds.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from zoo.cli import main as zoo
from zoo.runs.blueprint import Blueprint, read_weights, write_weights
from zoo.runs.folder import CONFIG, RESULT, RUN, SHIPPED, RunFolder

RESULTS = Path(__file__).parents[1] / "benchmarks/results"


def without_machine_path(config: dict[str, Any]) -> dict[str, Any]:
    short = f"data/{Path(config['data']['root']).name}"
    overrides = [f"data.root={short}" if one.startswith("data.root=") else one for one in config["overrides"]]
    return config | {"data": config["data"] | {"root": short}, "overrides": overrides}


def halve(run: RunFolder, draft: RunFolder) -> None:
    which = Blueprint.read(run).weights
    tensors, notes = read_weights(run, which)
    halved = {name: value.half() if value.is_floating_point() else value for name, value in tensors.items()}
    if overflowing := [name for name, value in halved.items() if not value.isfinite().all()]:
        sys.exit(f"{overflowing[0]} is too large for half precision. Ship another run.")
    write_weights(draft, which, halved, notes)
    draft.write(CONFIG, without_machine_path(run.read(CONFIG)))
    for name in (RUN, RESULT):  # scoring takes the training time from the result
        shutil.copyfile(run / name, draft / name)


def ship(run: RunFolder, shipped: Path, root: str, results: Path = RESULTS) -> None:
    with tempfile.TemporaryDirectory() as folder:
        draft, scored = RunFolder(Path(folder, "draft")), RunFolder(Path(folder, "scored"))
        halve(run, draft)
        if status := zoo(["eval", f"run={draft.path}", f"data.root={root}", "previews=0", f"output={scored.path}"]):
            sys.exit(status)
        trained, config = run.read(RESULT), draft.read(CONFIG)
        settings = trained["config"] | {"data": config["data"]}
        origin = {"git": trained["git"], "overrides": config["overrides"], "config": settings}
        draft.write(RESULT, trained | scored.read(RESULT) | origin)
        shutil.copytree(draft.path, shipped, dirs_exist_ok=True)
    for row in results.glob(f"*/{shipped.name}.json"):
        shutil.copyfile(shipped / RESULT, row)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("run", "name", "data_root"):
        parser.add_argument(argument)
    given = parser.parse_args()
    ship(RunFolder.open(given.run), SHIPPED / given.name, given.data_root)
