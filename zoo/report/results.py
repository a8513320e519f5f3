"""Finding runs, and reading their results."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from zoo.errors import DataError
from zoo.runs.folder import CONFIG, ERROR, PREVIEWS, RESULT, STAGES, RunFolder


class Found(NamedTuple):
    results: dict[Path, dict[str, Any]]
    problems: dict[Path, str]  # the runs that have no score, with the reason


def find_results(folders: Iterable[Path], split: str) -> Found:
    """Every run at any depth. `split=val` takes each one's validation scores."""
    found, seen = Found({}, {}), set()
    for top in folders:
        if not top.is_dir():
            raise DataError(f"{top} is not a folder. Name run folders, or folders that hold them.")
        for folder, subfolders, names in os.walk(top):
            subfolders.sort()
            if (RESULT in names or CONFIG in names) and (real := os.path.realpath(folder)) not in seen:
                seen.add(real)
                subfolders[:] = [name for name in subfolders if name not in (STAGES, PREVIEWS)]
                try:
                    found.results[Path(folder)] = _result(RunFolder(Path(folder)), names, split)
                except DataError as error:
                    found.problems[Path(folder)] = str(error)
    return found


def _result(run: RunFolder, names: list[str], split: str) -> dict[str, Any]:
    if RESULT not in names:
        failure = (run / ERROR).read_text("utf-8", "replace").strip() if ERROR in names else ""
        raise DataError(f"failed: {failure}" if failure else "unfinished, or not yet scored")
    result = run.read(RESULT)
    if split == "val":
        result |= result.get("validation", {})
    if not result.get("metrics") or (split == "val" and result["split"] != "val"):
        raise DataError(f"has no {'validation ' * (split == 'val')}score")
    return result
