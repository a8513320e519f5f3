"""A point cloud in memory."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from laspy import LasData

AXES = ("x", "y", "z")
CHANNELS = ("red", "green", "blue")
NORMALS = ("nx", "ny", "nz")

Columns = dict[str, np.ndarray]


@dataclass(eq=False)
class Cloud:
    """Points in their file's order, units and frame. Invalid points stay in place, as NaN.

    Attributes:
        pos: (N, 3) float64.
        colors: (N, 3) uint8.
        normals: (N, 3) float32.
        fields: Every other column, (N,) each, by lower-case name.
        las: The records of the LAS file that the points came from, which a LAS output repeats.
    """

    pos: np.ndarray
    colors: np.ndarray | None = None
    normals: np.ndarray | None = None
    fields: Columns = field(default_factory=dict)
    las: "LasData | None" = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.pos)

    def columns(self) -> Columns:
        """Every value as a named (N,) column: positions, colours, normals, then the fields."""
        columns: Columns = {}
        for names, values in ((AXES, self.pos), (CHANNELS, self.colors), (NORMALS, self.normals)):
            if values is not None:
                columns.update(zip(names, values.T, strict=True))
        return columns | self.fields


def narrow_positions(pos: np.ndarray) -> np.ndarray:
    """`pos` as float32, which more programs read, unless that would move a point noticeably."""
    single = pos.astype(np.float32)
    for exact, rounded in zip(pos.T, single.T, strict=True):
        finite = np.isfinite(exact)
        if finite.any():
            # The absolute bound keeps millimetres; the relative one keeps degrees and other large units.
            tolerance = min(1e-4, 1e-5 * np.ptp(exact[finite]))
            if np.abs(exact[finite] - rounded[finite]).max() > tolerance:
                return pos
    return single


def as_records(columns: Columns) -> np.ndarray:
    """A structured array of the columns, in the number types that PLY and PCD share."""

    def storable(values: np.ndarray) -> np.dtype:
        if values.dtype.kind in "iu" and values.itemsize == 8:
            return np.dtype("<i4" if np.array_equal(values, values.astype(np.int32)) else "<f8")
        return np.dtype({"?": "u1", "e": "f4"}.get(values.dtype.char, values.dtype)).newbyteorder("<")

    return np.rec.fromarrays(list(columns.values()), dtype=[(name, storable(v)) for name, v in columns.items()])
