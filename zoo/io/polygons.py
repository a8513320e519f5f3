"""The faces of OFF, OBJ and PLY files as triangles."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain

import numpy as np

from zoo.errors import DataError
from zoo.io.rows import Lines, uncommented

NO_FACES = np.empty((0, 3), np.int64)


def triangulate(polygons: np.ndarray | Sequence[Sequence[int]]) -> np.ndarray:
    """(F, 3) triangles, in order, that fan out from each polygon's first corner. Points and lines give none."""
    if isinstance(polygons, np.ndarray) and polygons.ndim == 2:
        if polygons.shape[1] == 3:
            return polygons.astype(np.int64)
        sizes, corners = np.full(len(polygons), polygons.shape[1]), polygons.ravel().astype(np.int64)
    else:
        sizes = np.fromiter(map(len, polygons), np.int64)
        corners = np.fromiter(chain.from_iterable(polygons), np.int64)
    first = np.repeat(np.cumsum(sizes) - sizes, sizes)
    last = np.flatnonzero(np.arange(len(corners)) - first >= 2)
    return np.stack([corners[first[last]], corners[last - 1], corners[last]], axis=1)


def read_polygons(lines: Lines, count: int, before: Sequence[bool] = ()) -> np.ndarray:
    """Triangulate `count` lines that each give a number of corners and then their indices.

    Args:
        before: For each value ahead of that number, whether it is itself a list that starts with its length.
    """

    def parse_block(block: list[str], first: int) -> tuple[np.ndarray, int]:
        if not before:
            with suppress(ValueError):
                table = np.loadtxt(block, np.int64, ndmin=2)
                if 0 <= (size := table[0, 0]) < table.shape[1] and (table[:, 0] == size).all():
                    return triangulate(table[:, 1 : size + 1]), len(table)
        numbered = enumerate(map(uncommented, block), first)
        polygons = [_parse_polygon(line, number, before) for number, line in numbered if line.strip()]
        return triangulate(polygons), len(polygons)

    return np.concatenate([NO_FACES, *lines.parse(parse_block, count, "faces")])


def _parse_polygon(line: str, number: int, before: Sequence[bool]) -> list[int]:
    cells = line.split()
    with suppress(ValueError, IndexError):
        for is_list in before:
            cells = cells[1 + (int(cells[0]) if is_list else 0) :]
        size = int(cells[0])
        if 0 <= size < len(cells):
            return [int(cell) for cell in cells[1 : size + 1]]
    raise not_a_face(line, number)


def not_a_face(line: str, number: int) -> DataError:
    return DataError(
        f"line {number} isn't a whole face: {line.strip()[:80]!r}. "
        "Correct the line; if it is the last, the file may be truncated."
    )
