"""Finding results under folders, and the runs that have none."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from zoo.errors import DataError
from zoo.report.results import Result, checked_result, place_of, read_json
from zoo.runs.folder import CONFIG, ERROR, PREVIEWS, RESULT, RESUME, RUN, STAGES


@dataclass
class Found:
    results: list[Result] = field(default_factory=list)
    problems: dict[Path, str] = field(default_factory=dict)  # the runs that have no score, with the reason
    files: set[Path] = field(default_factory=set)  # the real paths of the result files, sound or not


def find_results(places: Iterable[Path], split: str = "test") -> Found:
    """Every run at any depth, and result files under any name. Each is found once, whatever links lead to it."""
    found = Found()
    visited: set[str] = set()
    for place in places:
        if place.is_file():
            _add(found, place, split)
        elif not place.is_dir():
            raise DataError(f"{place} doesn't exist. Name run folders, folders that hold them, or result files.")
        else:
            for folder, names in _folders(place, visited, found):
                if RESULT in names:
                    _add(found, folder / RESULT, split)
                elif _is_run(folder, names):
                    found.problems[folder] = _why_unscored(folder, names)
                for name in names:
                    if name.endswith(".json") and name not in (RESULT, RUN) and _is_result(folder / name):
                        _add(found, folder / name, split)
    return found


def _folders(top: Path, visited: set[str], found: Found) -> Iterator[tuple[Path, list[str]]]:
    def unreadable(error: OSError) -> None:
        found.problems[Path(error.filename)] = f"Can't be searched: {error.strerror}. Check its permissions."

    for folder, inner, names in os.walk(top, onerror=unreadable, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            inner.clear()
            continue
        visited.add(real)
        own = (STAGES, PREVIEWS) if CONFIG in names or RESULT in names else ()
        inner[:] = sorted(name for name in inner if name not in own and not name.startswith("."))
        yield Path(folder), sorted(name for name in names if not name.startswith("."))


def _add(found: Found, file: Path, split: str) -> None:
    if (real := Path(os.path.realpath(file))) not in found.files:
        found.files.add(real)
        try:
            found.results.append(checked_result(file, read_json(file), split))
        except DataError as error:
            found.problems[place_of(file)] = str(error)


def _start(file: Path, size: int = 1 << 16) -> str:
    with suppress(OSError), file.open("rb") as stream:
        return stream.read(size).decode(errors="replace")
    return ""


def _is_result(file: Path) -> bool:
    """By its start, since a dataset's lists can be large."""
    return '"format_version"' in (start := _start(file)) and '"metrics"' in start


def _is_run(folder: Path, names: list[str]) -> bool:
    """Other programs write a config.yaml too."""
    return CONFIG in names and (RUN in names or ERROR in names or "\noverrides:" in _start(folder / CONFIG))


def _why_unscored(folder: Path, names: list[str]) -> str:
    if ERROR in names:
        return f"Failed: {' '.join(_start(folder / ERROR, 1000).split())}"
    if RESUME not in names and any(name.endswith(".safetensors") for name in names):
        return f"Not scored. Score it with: zoo eval run={folder} output=DIR"
    return f"Unfinished. Unless it is still running, continue it with: zoo train resume={folder}"
