"""Parsing files once. The cache is a folder of shards, each written whole and named by what went into it.

So a build resumes after an interruption, two jobs can build at once, and an edited file is parsed again.
"""

import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from platformdirs import user_cache_path
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from zoo.datasets.base import Item, Rng, Sample, Split, digest_of
from zoo.errors import DataError
from zoo.files import write_file
from zoo.progress import log, progress
from zoo.workers import in_workers, lost_workers


class Source(NamedTuple):
    """What one sample is made from."""

    name: str
    paths: Sequence[Path] = ()
    label: int = 0  # the position of its class or category


def cache_folder() -> Path:
    return Path(os.environ.get("ZOO_CACHE") or user_cache_path("zoo3d"))


def cached(
    title: str,
    sources: Sequence[Source],
    parse: Callable[..., Sample],
    settings: Mapping[str, Any] | None = None,
    *,
    version: int = 1,
    shard: int = 64,
    skip_bad: bool = False,
) -> Split:
    """The samples `parse(source, **settings)`, built in parallel where the cache lacks them.

    Args:
        title: For the progress bar.
        sources: One for each sample.
        parse: A module-level function.
        settings: Plain data.
        version: Raise it when `parse` changes its output.
        shard: Samples in a file. They are in memory together while it is built.
        skip_bad: Name, skip and count the sources that raise `DataError`, instead of stopping.
    """
    settings = dict(settings or {})
    recipe = [parse.__qualname__, version, settings]
    jobs = []
    for start in range(0, len(sources), shard):
        some = sources[start : start + shard]
        key = digest_of([parse.__module__, recipe, skip_bad, [[s.name, s.label, *map(_stamp, s.paths)] for s in some]])
        jobs.append((cache_folder() / f"{key}.safetensors", some))
    if missing := [job for job in jobs if not _is_whole(job[0])]:
        threads = torch.get_num_threads()
        build = partial(_build, partial(parse, **settings), recipe, skip_bad)
        done = len(sources) - sum(len(some) for _, some in missing)
        remedy = "Run it again with OMP_NUM_THREADS=1: one process then builds the rest of the cache."
        with lost_workers(remedy), progress(title, len(sources), done) as advance:
            for count in in_workers(build, missing, threads if min(threads, len(missing)) > 1 else 0):
                advance(count)
    items = []
    for path, some in jobs:
        for row, (source, entry) in enumerate(zip(some, json.loads(_opened(path).metadata()["rows"]), strict=True)):
            if "error" in entry:
                log.warning("Skipped %s: %s", source.name, entry["error"])
            else:
                items.append(Item(source.name, entry["digest"], partial(_load, path, row, tuple(entry["keys"]))))
    if len(items) < len(sources):
        log.warning("%s: skipped %d of %d that can't be read.", title, len(sources) - len(items), len(sources))
    return Split(items)


def _stamp(path: Path) -> list[Any]:
    try:
        status = path.stat()
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}. The dataset needs this file: copy or unpack it again.") from None
    # A file that was skipped for its permissions is tried again once they are mended.
    access = status.st_mode, status.st_uid, status.st_gid
    return [os.path.abspath(path), status.st_size, status.st_mtime_ns, *access]  # noqa: PTH100 (resolve is slow)


def _build(parse: Callable[[Source], Sample], recipe: Any, skip_bad: bool, job: tuple[Path, Sequence[Source]]) -> int:
    path, sources = job
    arrays: dict[str, np.ndarray] = {}
    rows: list[dict[str, Any]] = []
    for row, source in enumerate(sources):
        try:
            sample = parse(source)
        except DataError as error:
            if not skip_bad:
                raise
            rows.append({"error": str(error)})
            continue
        arrays |= {f"{row}/{key}": np.array(value, order="C") for key, value in sample.items()}
        # Of the files rather than the arrays, whose last bits may differ between machines.
        digest = digest_of([recipe, source.label, [_content(file) for file in source.paths] or source.name])
        rows.append({"digest": digest, "keys": list(sample)})
    write_file(path, save(arrays, {"rows": json.dumps(rows)}))
    return len(sources)


def _content(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=8192)
def _opened(path: Path) -> Any:
    return safe_open(path, "np")


def _is_whole(path: Path) -> bool:
    try:
        return path.is_file() and _opened(path) is not None
    except SafetensorError:
        return False


def _load(path: Path, row: int, keys: Sequence[str], _: Rng) -> Sample:
    shard = _opened(path)
    return {key: shard.get_tensor(f"{row}/{key}") for key in keys}
