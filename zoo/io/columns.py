"""What a table's columns mean: by their names, or by their values where they have none."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from zoo.errors import DataError
from zoo.io.checks import check_limit, naming
from zoo.io.cloud import AXES, CHANNELS, NORMALS, Cloud
from zoo.io.colors import full_scale, to_bytes

Names = str | Sequence[str] | None

SKIP = "_"

_SPELLINGS = {
    AXES: [AXES, ("easting", "northing", "elevation"), ("points_0", "points_1", "points_2")],
    CHANNELS: [CHANNELS, ("r", "g", "b"), ("rf", "gf", "bf"), ("diffuse_red", "diffuse_green", "diffuse_blue")],
    NORMALS: [NORMALS, ("normal_x", "normal_y", "normal_z"), ("normalx", "normaly", "normalz")],
}
KNOWN_NAMES = frozenset(name for spellings in _SPELLINGS.values() for triple in spellings for name in triple)
UNIT = re.compile(r"\s*(\(\D.*?\)|\[\D.*?\])")

_SAMPLE_ROWS = 50_000
_FEW_CLASSES = 64


def plain_name(name: str) -> str:
    """A column's name in lower case, without its unit, punctuation or CloudCompare's `scalar_` prefix."""
    return re.sub(r"\W+", "_", UNIT.sub("", name).lower()).strip("_").removeprefix("scalar_") or SKIP


def split_names(columns: str | Sequence[str]) -> list[str]:
    return re.split(r"\s*[,\s]\s*", columns.strip()) if isinstance(columns, str) else list(columns)


def as_cloud(array: ArrayLike, columns: Names = None) -> Cloud:
    """Read an (N, C) or structured array by the same rules as a file.

    Args:
        array: One row a point.
        columns: The columns' names, such as "x,y,z,r,g,b,label"; "_" skips one. Inferred from the values if omitted.
    """
    with naming("The array"):
        try:
            array = np.asarray(array)
        except (ValueError, TypeError, RuntimeError) as error:
            raise DataError(f"it isn't a table of numbers ({error}). Pass an (N, 3) NumPy array.") from error
        return cloud_from_array(array, columns)


def cloud_from_array(array: np.ndarray, columns: Names = None) -> Cloud:
    if array.dtype.names:
        return cloud_from_columns((name, array[name].ravel()) for name in array.dtype.names)
    if array.ndim == 3 and len(array) == 1:
        array = array[0]
    if array.dtype.kind not in "iuf":
        raise DataError(f"it holds {array.dtype} values. Store the points as numbers.")
    if array.ndim != 2 or array.shape[1] < 3:
        raise DataError(f"its shape is {array.shape}. Give one cloud, with a row of x, y, z for each point.")
    _check_size(len(array))
    if columns is None and array.shape[1] > max(len(array), 32):
        raise DataError(f"its shape is {array.shape}, which looks like a column for each point. Transpose it.")
    names = infer_names(array) if columns is None else split_names(columns)
    if len(names) != array.shape[1]:
        raise DataError(
            f"it has {array.shape[1]} columns, but {len(names)} names ({','.join(names)}). "
            f"Set columns= to one name for each, with {SKIP} for any to skip."
        )
    return cloud_from_columns(zip(names, array.T, strict=True))


def cloud_from_columns(columns: Iterable[tuple[str, np.ndarray]]) -> Cloud:
    """Sort named (N,) columns into positions, colours, normals and fields. The cloud owns all of its arrays."""
    rest: dict[str, np.ndarray] = {}
    for given, values in columns:
        if (name := plain_name(given)) in rest:
            raise DataError(f"two columns are named {name}. Rename one, in the file or with columns=.")
        if name != SKIP and values.dtype.kind in "biuf":
            rest[name] = values

    def take(triple: tuple[str, str, str], dtype: type | None = None) -> np.ndarray | None:
        for names in _SPELLINGS[triple]:
            if all(name in rest for name in names):
                return np.stack([rest.pop(name) for name in names], axis=1, dtype=dtype)
        return None

    pos = take(AXES, np.float64)
    if pos is None:
        raise DataError(
            f"its columns of numbers ({', '.join(rest)}) don't include x, y and z. "
            "Rename them, or for a table name them all in order, as in columns=x,y,z,label."
        )
    _check_size(len(pos))
    colors, normals = take(CHANNELS), take(NORMALS, np.float32)
    fields = {name: np.array(values, values.dtype.newbyteorder("=")) for name, values in rest.items()}
    return Cloud(pos, None if colors is None else to_bytes(colors), normals, fields)


def infer_names(table: np.ndarray) -> list[str]:
    """Name the columns of an (N, C) table: x, y, z, any normals and colours, and `column_<number>` for the rest."""
    width = table.shape[1]
    names = [*AXES, *(f"column_{number}" for number in range(4, width + 1))]
    if width == 3:
        return names
    if len(table) >= 8 and table[0, 0] in (0, 1) and (np.diff(table[:, 0]) == 1).all():
        raise _ambiguous("the first column may be x or a row number", ["_", *AXES, *names[4:]])

    sample = np.array(table[:: len(table) // _SAMPLE_ROWS + 1].T, np.float64, order="C")
    starts = list(range(3, width - 2))
    normal = next((start for start in starts if _are_normals(sample[start : start + 3])), None)
    if normal is not None:
        names[normal : normal + 3] = NORMALS
        starts = [start for start in starts if abs(start - normal) >= 3]

    fits = [start for start in starts if _are_colors(sample[start : start + 3])]
    if width == 6 and starts and not fits:
        raise _ambiguous("columns 4 to 6 are neither unit normals nor colours", [*AXES, *NORMALS])
    if fits:
        first = fits[0]
        names[first : first + 3] = "rgb"
        if len(fits) > 1 and not _are_labels(sample[first + 3]):
            raise _ambiguous(f"the colours may start at column {first + 1} or {fits[1] + 1}", names)
    return names


def are_whole(values: np.ndarray) -> bool:
    return bool((values == np.rint(values)).all())


def _are_normals(triple: np.ndarray) -> bool:
    lengths = np.sqrt(np.square(triple).sum(axis=0))
    # Estimators leave zero or NaN where they fail.
    lengths = lengths[lengths > 0]
    return len(lengths) > 0 and bool(np.mean(np.abs(lengths - 1) < 0.02) > 0.95)


def _are_colors(triple: np.ndarray) -> bool:
    # A channel of only zeros and ones suits any scale.
    scales = {full_scale(channel) for channel in triple if not np.isin(channel, (0, 1)).all()}
    return len(scales) <= 1 and None not in scales


def _are_labels(values: np.ndarray) -> bool:
    """Whether a column is more like labels, or a constant alpha, than a channel of colour."""
    values = values[np.isfinite(values)]
    return are_whole(values) and bool((values < _FEW_CLASSES).all() or np.ptp(values) == 0)


def _ambiguous(cause: str, example: list[str]) -> DataError:
    return DataError(f"{cause}. Name the columns in order, for example columns={','.join(example)}.")


def _check_size(count: int) -> None:
    if not count:
        raise DataError("it holds no points. Export it again with some.")
    check_limit(count)
