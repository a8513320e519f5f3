"""Finding a dataset's files, and dividing them into splits."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from zoo.datasets.base import SPLITS, digest_of
from zoo.datasets.cache import Source
from zoo.errors import DataError
from zoo.progress import log

T = TypeVar("T")

_SPLIT_NAMES = {"training": "train", "valid": "val", "validation": "val", "testing": "test"} | {s: s for s in SPLITS}
_LIST_FILE = re.compile(rf"(?:.*[_-])?({'|'.join(_SPLIT_NAMES)})\.(?:txt|lst|list)", re.IGNORECASE)


class Folder(NamedTuple):
    classes: list[str]  # the top subfolders that aren't splits; a file outside any has the class `all`
    splits: dict[str, list[Source]]  # named by their path within the folder, without the suffix
    division: str  # how the splits came about, for `DataInfo.split`


def locate(root: str, title: str, marks: Sequence[str], remedy: str) -> tuple[Path, str]:
    """The folder with a benchmark's files, and the first of the glob patterns `marks` that matches in it.

    That is `root` or, as left by unpacking an archive there, a folder within it.
    """
    top = Path(root).expanduser()
    for folder in (top, *sorted(top.glob("*/"))):
        for mark in marks:
            if any(folder.glob(mark)):
                return folder, mark
    raise DataError(f"data.root={root} {f'holds no {title}' if top.is_dir() else 'is not a folder'}. {remedy}")


def find_files(root: Path, suffixes: Collection[str]) -> list[Path]:
    """The files at any depth with one of these lower-case suffixes, sorted. Hidden ones are left out."""
    found, seen = [], set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        here = Path(folder)
        if (real := here.resolve()) in seen:  # a link that leads back up
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__MACOSX")))
        found += [here / name for name in names if not name.startswith(".") and Path(name).suffix.lower() in suffixes]
    return sorted(found)


def read_list(path: Path) -> list[str]:
    """The entries of a file with one name on each line."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}. The dataset needs this list: copy or unpack it again.") from None
    except UnicodeError:
        raise DataError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    entries = (line.strip().strip("\"'").replace("\\", "/") for line in lines)
    return [entry for entry in entries if entry and not entry.startswith("#")]


def hold_out(
    things: Sequence[T],
    fraction: float,
    seed: int,
    name: Callable[[T], str],
    group: Callable[[T], object] = lambda _: None,
) -> tuple[list[T], list[T]]:
    """Those kept and those held out, each in their order. Things of one name stay together.

    Each group gives up `fraction` of its names: at least one unless that is 0, and never its last.
    """
    groups: dict[object, set[str]] = defaultdict(set)
    for thing in things:
        groups[group(thing)].add(name(thing))
    held: set[str] = set()
    for names in groups.values():
        count = min(max(round(fraction * len(names)), fraction > 0), len(names) - 1)
        held.update(sorted(names, key=lambda one: digest_of([seed, one]))[:count])
    return [t for t in things if name(t) not in held], [t for t in things if name(t) in held]


def hold_out_sources(sources: Sequence[Source], fraction: float, seed: int) -> tuple[list[Source], list[Source]]:
    """`hold_out` within each class."""
    return hold_out(sources, fraction, seed, lambda source: source.name, lambda source: source.label)


def scan_folder(
    root: str, suffixes: Collection[str], split_seed: int, val_fraction: float, test_fraction: float
) -> Folder:
    """Sort a user's files into classes and splits.

    The folder keeps the `train`, `val` and `test` subfolders or list files that it has. A split that it lacks is
    held out of the training files.
    """
    top = Path(root).expanduser()
    lists = {path: match[1] for path in sorted(top.glob("*.*")) if (match := _LIST_FILE.fullmatch(path.name))}
    paths = [path for path in find_files(top, suffixes) if path not in lists]
    if not paths:
        cause = f"holds no {', '.join(sorted(suffixes))} files" if top.is_dir() else "is not a folder"
        raise DataError(f"data.root={root} {cause}. Set data.root to the folder with your files.")
    folders = {path: path.relative_to(top).parts[:-1] for path in paths}
    kinds = {path: next((f for f in folders[path] if f.lower() not in _SPLIT_NAMES), "all") for path in paths}
    if lists:
        placed = _listed(top, paths, {path: _SPLIT_NAMES[name.lower()] for path, name in lists.items()})
    else:
        placed = {p: _SPLIT_NAMES[f.lower()] for p in paths for f in folders[p][::-1] if f.lower() in _SPLIT_NAMES}
    if placed and (left := [path for path in paths if path not in placed]):
        log.warning("Left out %d files that are in no split, such as %s.", len(left), left[0])
    own = [split for split in SPLITS if split in placed.values()]
    placed = placed or dict.fromkeys(paths, "train")
    classes = sorted({kinds[path] for path in placed})
    splits: dict[str, list[Source]] = {split: [] for split in SPLITS}
    for path in sorted(placed):
        name = path.relative_to(top).with_suffix("").as_posix()
        splits[placed[path]].append(Source(name, [path], classes.index(kinds[path])))
    for split, fraction in (("test", test_fraction), ("val", val_fraction)):
        if not splits[split]:
            splits["train"], splits[split] = hold_out_sources(splits["train"], fraction, split_seed)
    return Folder(classes, splits, "the folder's own" if "test" in own else f"by shape, seed {split_seed}")


def _listed(top: Path, paths: Sequence[Path], lists: dict[Path, str]) -> dict[Path, str]:
    """Each listed file's split. An entry is a path within the folder or a file's name, with or without the suffix."""
    by_entry: dict[str, set[Path]] = defaultdict(set)
    for path in paths:
        inner = path.relative_to(top)
        for form in (inner, inner.with_suffix(""), Path(inner.name), Path(inner.stem), path.absolute()):
            by_entry[form.as_posix().casefold()].add(path)
    placed: dict[Path, str] = {}
    for listing, split in lists.items():
        for entry in read_list(listing):
            matches = by_entry.get(entry.removeprefix("./").casefold(), set())
            if len({path.with_suffix("") for path in matches}) != 1:
                cause = "several files have that name" if matches else "there is no such file"
                raise DataError(f"{listing} lists {entry}, but {cause}. Give one path within {top} on each line.")
            for path in matches:
                if placed.setdefault(path, split) != split:
                    raise DataError(f"{listing} lists {entry}, which is also in {placed[path]}. Keep it in one split.")
    return placed


def companions(folder: Folder, top: Path, suffixes: Collection[str], noun: str, remedy: str) -> dict[str, list[Path]]:
    """The files under `top` that go with each of a folder's shapes: `chair.*`, `chair_*` and `chair/*` with `chair`."""
    found: dict[str, list[Path]] = {source.name: [] for sources in folder.splits.values() for source in sources}
    strays: list[Path] = []
    for path in find_files(top, suffixes):
        name = path.relative_to(top).with_suffix("").as_posix()
        starts = [name[: match.start()] for match in re.finditer(r"[/_. -]|$", name)]
        next((found[start] for start in reversed(starts) if start in found), strays).append(path)
    if not any(found.values()):
        raise DataError(f"{top} holds no {noun} of a shape in data.root, such as {min(found)}. {remedy}")
    if strays:
        log.warning("Left out %d %ss that are named after no shape, such as %s.", len(strays), noun, strays[0])
    return found
