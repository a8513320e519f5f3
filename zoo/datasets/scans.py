"""Shapes with several partial scans each, as the cache holds them.

A loaded sample has `pos`, one scan; `complete`, the whole surface in the same frame; and `category`.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from zoo.datasets.base import Rng, Sample
from zoo.datasets.clouds import cloud_sample, read_shape
from zoo.datasets.multiview import pick_view
from zoo.io.columns import Names

DIFFICULTIES = ("easy", "median", "hard")  # what a sample's `difficulty` counts, where it has one


def read_positions(path: Path, rng: Rng, columns: Names = None) -> np.ndarray:
    """A file's valid points, in float64."""
    return cloud_sample(read_shape(path, rng, columns), (), path)["pos"]


def exactly(count: int, pos: np.ndarray, rng: Rng) -> np.ndarray:
    """A random `count` of the points, repeating them where there are fewer."""
    return pos if len(pos) == count else pos[np.resize(rng.permutation(len(pos)), count)]


def pack_scans(complete: np.ndarray, scans: Sequence[np.ndarray], category: int) -> Sample:
    return {
        "complete": complete.astype(np.float32),
        "scans": np.concatenate(scans, dtype=np.float32),
        "ends": np.cumsum([0, *map(len, scans)]),
        "category": category,
    }


def pick_scan(view: int | None, packed: Sample, rng: Rng) -> Sample:
    """One of a shape's scans, or a random one. Views count round."""
    ends = packed["ends"]
    view = pick_view(len(ends) - 1, rng) if view is None else view % (len(ends) - 1)
    scan = packed["scans"][ends[view] : ends[view + 1]]
    return {"pos": scan, "complete": packed["complete"], "category": packed["category"]}
