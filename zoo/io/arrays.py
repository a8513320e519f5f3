"""Clouds stored as bare arrays: NPY, NPZ, and the float32 scans of KITTI and nuScenes."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from zoo.errors import DataError
from zoo.io.checks import check_limit
from zoo.io.cloud import AXES, CHANNELS, NORMALS, Cloud
from zoo.io.columns import Names, are_whole, cloud_from_array, cloud_from_columns, split_names

_POSITION_KEYS = ("pos", "points", "xyz", "coord", "coords", "positions", "vertices")
_TRIPLE_KEYS = dict.fromkeys(("colors", "color", "colours", "rgb"), CHANNELS) | {"normals": NORMALS, "normal": NORMALS}
_KITTI = [*AXES, "intensity"]
_NUSCENES = [*_KITTI, "ring"]


def map_npy(path: Path) -> np.ndarray:
    """The array in a file, unread. Mapping checks the header against the file's size, and never unpickles."""
    try:
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except ValueError as error:
        raise DataError(
            f"it is truncated, or isn't a plain NumPy array ({error}). Save an array of numbers with numpy.save."
        ) from error


def read_npy(path: Path, columns: Names) -> Cloud:
    return cloud_from_array(map_npy(path), columns)


def read_npz(path: Path, columns: Names) -> Cloud:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        arrays = {key.lower(): archive[key] for key in archive}
    keys = [key for key in _POSITION_KEYS if key in arrays] or [
        key for key, array in arrays.items() if key not in _TRIPLE_KEYS and array.ndim > 1 and array.shape[-1] >= 3
    ]
    if len(arrays) == 1:
        return cloud_from_array(arrays.popitem()[1], columns)
    if arrays.keys() >= set(AXES):
        named = {axis: arrays.pop(axis).ravel() for axis in AXES}
    elif len(keys) == 1:
        named = cloud_from_array(arrays.pop(keys[0]), columns).columns()
    else:
        raise DataError(f"it isn't clear which of its arrays ({', '.join(arrays)}) is the cloud. Save that one as pos.")
    count = len(named["x"])
    for key, array in arrays.items():
        if key in _TRIPLE_KEYS and array.shape in ((count, 3), (count, 4)):
            named.update(zip(_TRIPLE_KEYS[key], array.T, strict=False))
        elif array.shape in ((count,), (count, 1)):
            named[key] = array.ravel()
    return cloud_from_columns(named.items())


def read_bin(path: Path, columns: Names) -> Cloud:
    size = path.stat().st_size
    layouts = [_KITTI, _NUSCENES] if columns is None else [split_names(columns)]
    check_limit(size // (4 * len(layouts[-1])))
    values = np.fromfile(path, "<f4")
    layouts = [names for names in layouts if size % (4 * len(names)) == 0]
    if not layouts:
        raise DataError(
            f"its {size:,} bytes aren't a whole number of float32 points. If it isn't truncated, "
            "name each point's values, for example columns=x,y,z,intensity."
        )
    if columns is None:
        # One size in five suits both layouts, and other programs write .bin files too, so the values must agree.
        layouts = [names for names in layouts if _is_plausible(values[len(names) - 1 :: len(names)], names)]
    if len(layouts) != 1:
        raise DataError(
            "its values don't show whether it is a KITTI or a nuScenes scan. "
            f"Set columns={','.join(_KITTI)} or columns={','.join(_NUSCENES)}, or name its own."
        )
    return cloud_from_array(values.reshape(-1, len(layouts[0])), layouts[0])


def write_npy(path: Path, cloud: Cloud) -> None:
    # A bare array can't name its columns, so it holds only those that can be told by their place.
    labels = {name: values for name, values in cloud.fields.items() if name == "label"}
    save_npy(path, np.stack(list(replace(cloud, fields=labels).columns().values()), axis=1, dtype=np.float64))


def save_npy(path: Path, array: np.ndarray) -> None:
    # Given a path, NumPy would append .npy to one that ends in .NPY.
    with path.open("wb") as file:
        np.save(file, array)


def write_npz(path: Path, cloud: Cloud) -> None:
    triples = {"pos": cloud.pos, "colors": cloud.colors, "normals": cloud.normals}
    arrays: dict = cloud.fields | {key: values for key, values in triples.items() if values is not None}
    with path.open("wb") as file:
        np.savez(file, **arrays)


def _is_plausible(last: np.ndarray, names: list[str]) -> bool:
    """Whether each point's last value is a byte, as a ring or an intensity is, or KITTI's reflectance from 0 to 1."""
    top = 255 if are_whole(last) else 1 if names == _KITTI else -1
    return bool(((last >= 0) & (last <= top)).all())
