"""Reading and writing point clouds, in the format that a file's name gives."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from zoo.errors import DataError
from zoo.files import atomic
from zoo.io.arrays import read_bin, read_npy, read_npz, write_npy, write_npz
from zoo.io.checks import AnyPath, check_suffix, naming, reading
from zoo.io.cloud import Cloud
from zoo.io.colors import label_colors, to_bytes
from zoo.io.columns import Names, are_whole, plain_name
from zoo.io.las import read_las, write_las
from zoo.io.mesh_files import MESH_READERS
from zoo.io.pcd import read_pcd, write_pcd
from zoo.io.ply import read_ply, write_ply
from zoo.io.table import read_text_points, write_text_points

_TEXT = (".asc", ".csv", ".tsv", ".txt", ".xyz", ".xyzn", ".xyzrgb", ".pts")
_TABLE_READERS = {".bin": read_bin, ".npy": read_npy, ".npz": read_npz} | dict.fromkeys(_TEXT, read_text_points)
_NAMED_READERS = {".las": read_las, ".laz": read_las, ".pcd": read_pcd, ".ply": lambda path: read_ply(path, False)[0]}
_WRITERS = {
    **dict.fromkeys((".csv", ".txt", ".xyz"), write_text_points),
    ".las": write_las,
    ".laz": write_las,
    ".npy": write_npy,
    ".npz": write_npz,
    ".pcd": write_pcd,
    ".ply": write_ply,
}

POINT_SUFFIXES = frozenset({*_TABLE_READERS, *_NAMED_READERS})
POINT_OUTPUT_SUFFIXES = frozenset(_WRITERS)


def read_points(path: AnyPath, columns: Names = None) -> Cloud:
    """Read a point cloud, or the vertices of a mesh.

    Args:
        path: A file with one of `POINT_SUFFIXES` or `MESH_SUFFIXES`, in any case.
        columns: The names of a text, NumPy or .bin file's columns, such as "x,y,z,r,g,b,label"; "_" skips one.
            Formats that always name their own, such as PLY, don't use it.
    """
    with reading(path := Path(path), {*POINT_SUFFIXES, *MESH_READERS}) as suffix:
        if suffix in _TABLE_READERS:
            return _TABLE_READERS[suffix](path, columns)
        if suffix in _NAMED_READERS:
            return _NAMED_READERS[suffix](path)
        return MESH_READERS[suffix](path)[0]


def write_points(path: AnyPath, cloud: Cloud, labels: ArrayLike | None = None) -> None:
    """Write a cloud in one step.

    Args:
        path: A file with one of `POINT_OUTPUT_SUFFIXES`, in any case.
        cloud: The points. In PLY and PCD, a labelled cloud without colours gets `label_colors`.
        labels: (N,) integers, -1 for ignored points. They become the last field, `label`, in place of any other.
    """
    with naming(path := Path(path)):
        suffix = check_suffix(path, _WRITERS)
        cloud = _checked(cloud, labels)
        if labels is not None and cloud.colors is None and suffix in (".pcd", ".ply"):
            cloud.colors = label_colors(cloud.fields["label"])
        if suffix in _NAMED_READERS:
            # The headers of these formats are ASCII.
            cloud.fields = {plain_name(ascii(name)): values for name, values in cloud.fields.items()}
        with atomic(path) as draft:
            _WRITERS[suffix](draft, cloud)


def _checked(cloud: Cloud, labels: ArrayLike | None) -> Cloud:
    """A shallow copy in the documented types, with the labels among its fields."""
    pos = np.asarray(cloud.pos, np.float64)
    if pos.ndim != 2 or pos.shape[1] != 3 or not len(pos):
        raise DataError(f"the positions have shape {pos.shape}. Give (N, 3) positions, with at least one point.")
    fields = {plain_name(name): np.asarray(values) for name, values in cloud.fields.items()}
    if labels is not None:
        labels = np.asarray(labels)
        if labels.dtype.kind not in "biu" and not (labels.dtype.kind == "f" and are_whole(labels)):
            raise DataError("the labels aren't whole numbers. Give each point its class's index, or -1.")
        fields.pop("label", None)
        fields["label"] = labels.astype(np.int64)
    colors = None if cloud.colors is None else to_bytes(np.asarray(cloud.colors))
    cloud = replace(cloud, pos=pos, colors=colors, fields=fields)
    for name, values in cloud.columns().items():
        if values.shape != (len(pos),) or values.dtype.kind not in "biuf":
            raise DataError(f"{name} has shape {values.shape} for {len(pos):,} points. Give one number a point.")
    return cloud
