"""Time writing and reading a labelled, coloured scan in each format: python -m benchmarks.files [--points N]."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from zoo.io import POINT_OUTPUT_SUFFIXES, Cloud, read_points, write_points

UTM_ORIGIN = (665_000.0, 5_648_000.0, 240.0)


def make_scan(count: int) -> tuple[Cloud, np.ndarray]:
    """Random millimetre points at map coordinates, and labels. They compress worse than a real scan."""
    rng = np.random.default_rng(0)
    pos = rng.integers(0, 100_000, (count, 3)) / 1000 + UTM_ORIGIN
    return Cloud(pos, rng.integers(0, 256, (count, 3), dtype=np.uint8)), rng.integers(0, 13, count)


def seconds(function: Callable[..., object], *args: Any) -> float:
    start = time.perf_counter()
    function(*args)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=10_000_000)
    scan = make_scan(parser.parse_args().points)
    print(f"{len(scan[0]):,} points\n\n| Format | Write (s) | Read (s) | Size (MB) |\n|---|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        # .txt is .xyz under another name.
        for suffix in sorted(POINT_OUTPUT_SUFFIXES - {".txt"}):
            path = Path(folder) / f"scan{suffix}"
            write_points(path, *make_scan(10))  # imports the format's library
            write, read = seconds(write_points, path, *scan), seconds(read_points, path)
            print(f"| `{suffix}` | {write:.2f} | {read:.2f} | {path.stat().st_size / 1e6:.0f} |", flush=True)
            path.unlink()


if __name__ == "__main__":
    main()
