"""The HDF5 files in which the shape benchmarks are passed around."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from zoo.errors import DataError


def read_hdf5(path: Path, needed: Sequence[str], optional: Sequence[str] = ()) -> dict[str, np.ndarray]:
    """Arrays with one row for each shape."""
    import h5py

    try:
        with h5py.File(path, "r", locking=False) as file:
            if missing := [key for key in needed if key not in file]:
                raise DataError(f"{path} has no array named {missing[0]}, only {', '.join(file)}. Check data.root.")
            arrays = {key: file[key][()] for key in (*needed, *optional) if key in file}
    except OSError as error:
        raise DataError(f"{path} is not a whole HDF5 file ({error}). Copy or unpack it again.") from None
    if len({len(values) for values in arrays.values()}) > 1 or not all(np.isfinite(v).all() for v in arrays.values()):
        raise DataError(f"{path} has arrays of unequal length, or values that aren't finite. Get a fresh copy.")
    return arrays
