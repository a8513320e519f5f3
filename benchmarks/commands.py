"""Whole commands, start-up included: `python -m benchmarks.commands`. Linux only.

The model is Point Transformer at depth 50 with the S3DIS settings. The scans are a grid of generated rooms at map
coordinates, read from and written to LAZ.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOM_POINTS = 250_000


def write_scan(path: Path, count: int) -> None:
    # A child's peak memory starts at its parent's, so only the child that writes may import torch.
    import numpy as np

    from benchmarks.files import UTM_ORIGIN
    from zoo.datasets.rooms import make_room
    from zoo.io import Cloud, write_points

    rng, each = np.random.default_rng(0), min(count, ROOM_POINTS)
    rooms = [make_room(rng, each) for _ in range(count // each)]
    pos = [room["pos"] + np.array(UTM_ORIGIN) + [i % 7 * 5.5, i // 7 * 5.5, 0] for i, room in enumerate(rooms)]
    write_points(path, Cloud(np.concatenate(pos), np.concatenate([room["color"] for room in rooms])))


def measure(*arguments: str, **environment: str) -> tuple[float, float]:
    """Seconds and peak megabytes of one Python command."""
    start, command = time.perf_counter(), [sys.executable, *arguments]
    child = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=os.environ | environment
    )
    _, child.returncode, usage = os.wait4(child.pid, 0)
    assert child.returncode == 0, arguments
    return time.perf_counter() - start, usage.ru_maxrss / 1000


def report(title: str, *arguments: str, repeats: int = 1, **environment: str) -> None:
    runs = [measure(*arguments, **environment) for _ in range(repeats)]
    seconds, peak = map(statistics.median, zip(*runs, strict=True))
    print(f"| {title} | {seconds:.2f} | {peak:,.0f} |", flush=True)


def main() -> None:
    print("| Command | Seconds | Peak MB |\n|---|--:|--:|")
    report("`zoo --help`", "-m", "zoo", "--help", repeats=5)
    report("`import torch`", "-c", "import torch", repeats=5)
    with tempfile.TemporaryDirectory() as folder:
        caches = {"NUMBA_CACHE_DIR": f"{folder}/kernels", "ZOO_CACHE": f"{folder}/data"}
        data = "data=rooms", "data.train=2", "data.val=1", "data.test=1", "previews=0"
        train = "-m", "zoo", "train", "experiment=point_transformer_s3dis", *data, "trainer.max_steps=1"
        for name, title in (("first", "compiling its kernels"), ("second", "with cached kernels")):
            report(f"`zoo train` for one step, {title}", *train, f"output={folder}/{name}", repeats=1, **caches)
        predict = "-m", "zoo", "predict", f"run={folder}/first", f"input={folder}/in.laz", f"output={folder}/out.laz"
        for count, repeats in ((2000, 5), (1_000_000, 1), (10_000_000, 1)):
            measure("-c", f"from benchmarks.commands import *; write_scan(Path({folder!r}) / 'in.laz', {count})")
            report(f"`zoo predict`, {count:,} points", *predict, repeats=repeats, **caches)


if __name__ == "__main__":
    main()
