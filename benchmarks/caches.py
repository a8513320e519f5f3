"""Building the caches from a folder of meshes, and opening them again: `python -m benchmarks.caches`.

The meshes are generated furniture, in OFF files. Every dataset has its default settings, and its kernels are compiled.
"""

import os
import tempfile
import time
from pathlib import Path

import numpy as np

from zoo.datasets import DATASETS
from zoo.datasets.furniture import CLASSES, make_furniture
from zoo.io import write_mesh

MESHES = 256
CASES = {"shapes": "Surface samples", "mesh_scans": "8 depth scans", "mesh_views": "24 pictures and a solid grid"}


def write_meshes(root: Path, count: int) -> Path:
    rng = np.random.default_rng(count)
    for split, size in (("train", count), ("val", len(CLASSES)), ("test", len(CLASSES))):
        for number in range(size):
            kind = CLASSES[number % len(CLASSES)]
            write_mesh(root / split / kind / f"{number}.off", make_furniture(kind, rng)[0])
    return root


def seconds_to_open(name: str, root: Path) -> float:
    start = time.perf_counter()
    DATASETS.create(name, root=str(root)).split("train")
    return time.perf_counter() - start


def main() -> None:
    print(f"| Dataset | From each of {MESHES} meshes | Building, s | Opening again, s |\n|---|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ZOO_CACHE"] = f"{folder}/cache"
        few, many = write_meshes(Path(folder, "few"), len(CLASSES)), write_meshes(Path(folder, "many"), MESHES)
        for name, content in CASES.items():
            _, built, opened = (seconds_to_open(name, root) for root in (few, many, many))
            print(f"| `{name}` | {content} | {built:.2f} | {opened:.3f} |", flush=True)


if __name__ == "__main__":
    main()
