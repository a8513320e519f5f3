"""Occupancy grids, indexed x, y, z."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from zoo.errors import DataError
from zoo.files import atomic
from zoo.io.arrays import map_npy, save_npy
from zoo.io.checks import COPY_AGAIN, MAX_GRID_SIDE, AnyPath, check_suffix, naming, reading
from zoo.io.mesh import Mesh
from zoo.io.mesh_files import MESH_SUFFIXES, write_mesh
from zoo.io.polygons import triangulate

VOXEL_SUFFIXES = frozenset({".binvox", ".npy"})

_MAX_HEADER_LINES = 1000
_MAX_RUN = 255


def read_voxels(path: AnyPath) -> np.ndarray:
    """Read a binvox or NPY grid as booleans. Numbers above one half are occupied."""
    with reading(path := Path(path), VOXEL_SUFFIXES) as suffix:
        return _read_binvox(path) if suffix == ".binvox" else _occupied(map_npy(path))


def write_voxels(path: AnyPath, grid: ArrayLike) -> None:
    """Write a grid in one step, as binvox, NPY or the `voxel_mesh` in any mesh format.

    Numbers above one half are occupied. NPY keeps the values themselves, so it can hold probabilities.
    """
    with naming(path := Path(path)):
        suffix = check_suffix(path, VOXEL_SUFFIXES | MESH_SUFFIXES)
        occupied = _occupied(grid := np.asarray(grid))
        if suffix in MESH_SUFFIXES and not occupied.any():
            raise DataError("no voxel is occupied, so there is no surface to write. Write .binvox or .npy instead.")
        if suffix in VOXEL_SUFFIXES:
            with atomic(path) as draft:
                if suffix == ".npy":
                    save_npy(draft, grid)
                else:
                    draft.write_bytes(_encode_binvox(occupied))
            return
    write_mesh(path, voxel_mesh(occupied))


def voxel_mesh(grid: ArrayLike) -> Mesh:
    """The exposed faces of a grid, facing outwards and sharing vertices. Each voxel is the unit cube at its index."""
    padded = np.pad(_occupied(np.asarray(grid)), 1).astype(np.int8)
    quads = []
    for axis, step in enumerate(np.eye(3, dtype=np.int64)):
        u, v = np.roll(step, 1), np.roll(step, 2)
        anticlockwise = np.array([0 * u, u, u + v, v])
        change = np.diff(padded, axis=axis)
        for sign, corners in ((-1, anticlockwise), (1, anticlockwise[::-1])):
            quads.append((np.argwhere(change == sign) + step - 1)[:, None] + corners)
    keys = np.ravel_multi_index(tuple(np.concatenate(quads).reshape(-1, 3).T), padded.shape)
    used, index = np.unique(keys, return_inverse=True)
    vertices = np.stack(np.unravel_index(used, padded.shape), axis=1, dtype=np.float64)
    return Mesh(vertices, triangulate(index.reshape(-1, 4)))


def _occupied(grid: np.ndarray) -> np.ndarray:
    _check_shape(grid.shape)
    if grid.dtype.kind not in "biuf":
        raise DataError(f"the grid holds {grid.dtype} values. Store booleans or probabilities.")
    return grid > 0.5


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 3 or min(shape) < 1:
        raise DataError(f"the grid's shape is {shape}. Give one grid with three axes: x, y and z.")
    if max(shape) > MAX_GRID_SIDE:
        raise DataError(f"the grid's shape is {shape}, past the limit of {MAX_GRID_SIDE} a side. Use a coarser grid.")


def _read_binvox(path: Path) -> np.ndarray:
    """binvox holds pairs of a value and a run length, with y changing fastest, then z, then x."""
    header: dict[bytes, list[bytes]] = {}
    with path.open("rb") as file:
        for _ in range(_MAX_HEADER_LINES):
            key, *values = file.readline(1 << 16).split() or [b""]
            header[key] = values
            if key == b"data":
                break
        if not header.keys() >= {b"#binvox", b"dim", b"data"}:
            raise DataError(f"it has no whole binvox header, with #binvox, dim and data. {COPY_AGAIN}")
        shape = tuple(int(side) for side in header[b"dim"][:3])
        _check_shape(shape)
        body = np.fromfile(file, np.uint8)
    occupied, runs = body[: len(body) // 2 * 2].reshape(-1, 2).T
    if (total := runs.sum(dtype=np.int64)) != np.prod(shape):
        raise DataError(
            f"the header claims {np.prod(shape):,} voxels, but the file holds {total:,}, "
            f"so it is truncated or damaged. {COPY_AGAIN}"
        )
    return np.ascontiguousarray(np.repeat(occupied > 0, runs).reshape(shape).swapaxes(1, 2))


def _encode_binvox(grid: np.ndarray) -> bytes:
    stored = grid.swapaxes(1, 2)
    flat = stored.ravel()
    starts = np.flatnonzero(np.r_[True, flat[1:] != flat[:-1]])
    lengths = np.diff(starts, append=len(flat))
    pieces = -(-lengths // _MAX_RUN)
    runs = np.full(pieces.sum(), _MAX_RUN)
    runs[np.cumsum(pieces) - 1] = lengths - (pieces - 1) * _MAX_RUN
    header = f"#binvox 1\ndim {' '.join(map(str, stored.shape))}\ntranslate 0 0 0\nscale 1\ndata\n"
    return header.encode() + np.stack([np.repeat(flat[starts], pieces), runs], axis=1).astype(np.uint8).tobytes()
