"""Cutting a scene into pieces that a model can take: one point in each voxel, and balls of a fixed count."""

from collections.abc import Iterator

import numpy as np

from zoo.datasets.base import Rng
from zoo.datasets.transforms.geometry import bounds
from zoo.errors import DataError

GRID_OFFSET = 0.00045  # millimetre data would otherwise lie exactly on the faces, where rounding decides


class Voxels:
    """A cloud's points, grouped by the cube that each lies in."""

    def __init__(self, pos: np.ndarray, size: float) -> None:
        low, high = bounds(pos)
        low = low.astype(np.float64) - min(GRID_OFFSET, size / 10)
        sides = np.floor((high - low) / size) + 2
        if sides.prod() >= 2**62:
            raise DataError(
                f"The cloud spans {(high - low).max():.3g}: too many voxels of {size}. Remove far outliers."
            )
        keys = np.zeros(len(pos), np.int64)
        for axis in range(3):
            keys *= int(sides[axis])
            keys += ((pos[:, axis] - low[axis]) / size).astype(np.int64)
        if sides.prod() * len(pos) < 2**62:  # NumPy sorts values several times faster than it finds their order
            keys, self.order = np.divmod(np.sort(keys * len(pos) + np.arange(len(pos))), len(pos))
        else:
            self.order = np.argsort(keys, kind="stable")
            keys = keys[self.order]
        self.starts = np.flatnonzero(np.diff(keys, prepend=-1))
        self.counts = np.diff(self.starts, append=len(pos))

    def members(self, turn: int | np.ndarray) -> np.ndarray:
        """One row from each voxel: its member number `turn`, counting round. Neighbours come out close together."""
        return self.order[self.starts + turn % self.counts]


def ball(pos: np.ndarray, centre: int, count: int) -> np.ndarray:
    """The `count` rows nearest to the row `centre`, in order."""
    if len(pos) <= count:
        return np.arange(len(pos))
    offsets = pos - pos[centre]
    return np.sort(np.argpartition(np.einsum("ij,ij->i", offsets, offsets), count - 1)[:count])


def covering_balls(pos: np.ndarray, count: int, rng: Rng) -> Iterator[tuple[np.ndarray, int]]:
    """Overlapping balls until every row is in one, each about a random row that is in none yet.

    Yields each ball's rows, and how many of them it is the first to cover.
    """
    if len(pos) <= count:
        yield np.arange(len(pos)), len(pos)
        return
    tree = None
    if len(pos) > 30 * count:  # measuring every point for every ball would be quadratic
        from scipy.spatial import KDTree

        tree = KDTree(pos, leafsize=256, balanced_tree=False)
    covered = np.zeros(len(pos), bool)
    for centres in np.array_split(rng.permutation(len(pos)), len(pos) // 4096 + 1):
        while len(centres := centres[~covered[centres]]):
            centre = centres[0]
            rows = ball(pos, centre, count) if tree is None else np.sort(np.ravel(tree.query(pos[centre], count)[1]))
            if centre not in rows:  # among more duplicates than a ball holds
                rows[0] = centre
            fresh = len(rows) - int(covered[rows].sum())
            covered[rows] = True
            yield rows, fresh
