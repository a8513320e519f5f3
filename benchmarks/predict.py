"""`zoo predict` from end to end: `python -m benchmarks.predict RUN`, with a run that labels coloured scenes.

The scans are a grid of generated rooms at map coordinates, read from and written to LAZ. Linux only.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.files import UTM_ORIGIN
from zoo.datasets.rooms import make_room
from zoo.io import Cloud, write_points

ROOM_POINTS = 250_000


def write_scan(path: Path, count: int) -> None:
    rng, each = np.random.default_rng(0), min(count, ROOM_POINTS)
    rooms = [make_room(rng, each) for _ in range(count // each)]
    pos = [room["pos"] + np.array(UTM_ORIGIN) + [i % 7 * 5.5, i // 7 * 5.5, 0] for i, room in enumerate(rooms)]
    write_points(path, Cloud(np.concatenate(pos), np.concatenate([room["color"] for room in rooms])))


def measure(*arguments: str) -> tuple[float, float]:
    """Seconds and peak megabytes of one Python command."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - start, usage.ru_maxrss / 1000


def main() -> None:
    print("| Command | Seconds | Peak MB |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        scan = Path(folder) / "scan.laz"
        predict = "-m", "zoo", "predict", f"run={sys.argv[1]}", f"input={scan}", f"output={folder}/out.laz"
        for count, repeats in ((0, 5), (2000, 5), (1_000_000, 1), (10_000_000, 1)):
            if count:  # in a child, since a process inherits its parent's peak
                measure("-c", f"from benchmarks.predict import *; write_scan(Path({str(scan)!r}), {count})")
            runs = [measure(*predict) if count else measure("-c", "import torch") for _ in range(repeats)]
            seconds, peak = map(statistics.median, zip(*runs, strict=True))
            title = f"`zoo predict`, {count:,} points" if count else "`import torch`"
            print(f"| {title} | {seconds:.2f} | {peak:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
