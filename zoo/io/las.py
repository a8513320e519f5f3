"""LAS and LAZ clouds."""

from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from zoo.errors import DataError
from zoo.io.checks import check_claim, check_limit
from zoo.io.cloud import AXES, CHANNELS, Cloud, Columns, as_records
from zoo.io.columns import are_whole, cloud_from_columns, plain_name

if TYPE_CHECKING:
    from laspy import LasData

_FINEST_SCALE = 1e-9
_MAX_STEPS = 2e9  # coordinates are 32-bit multiples of the scale
_MAX_NAME = 32


def read_las(path: Path) -> Cloud:
    import laspy

    with laspy.open(path) as reader:
        header = reader.header
        if header.are_points_compressed:
            check_limit(header.point_count)
        else:
            room = max(0, path.stat().st_size - header.offset_to_point_data)
            check_claim(header.point_count, room // header.point_format.size)
        las = reader.read()
    check_claim(header.point_count, len(las.points))

    columns: Columns = {axis: np.asarray(las[axis]) for axis in AXES}
    for name in las.point_format.dimension_names:
        if name not in ("X", "Y", "Z"):
            values, key = np.asarray(las[name]), plain_name(name)
            key = f"extra_{key}" if key in columns else key
            columns |= {key: values} if values.ndim == 1 else {f"{key}_{i}": v for i, v in enumerate(values.T)}
    cloud = cloud_from_columns(columns.items())
    # Many point formats have room for colours, whether or not the scanner took any.
    if cloud.colors is not None and not cloud.colors.any():
        cloud.colors = None
    cloud.las = las
    return cloud


def write_las(path: Path, cloud: Cloud) -> None:
    source = cloud.las
    if source is not None and all(np.array_equal(source[a], p) for a, p in zip(AXES, cloud.pos.T, strict=True)):
        las = _copy(source)
        _add_fields(las, {name: values for name, values in cloud.fields.items() if name == "label"})
    else:
        las = _create(cloud)
    las.write(path)


def _copy(source: "LasData") -> "LasData":
    import laspy

    header = deepcopy(source.header)
    # COPC's index holds the byte offsets of the input, which the output doesn't share.
    for records in (header.vlrs, header.evlrs or []):
        records[:] = [record for record in records if record.user_id != "copc"]
    return laspy.LasData(header, laspy.PackedPointRecord(source.points.array, header.point_format))


def _create(cloud: Cloud) -> "LasData":
    import laspy

    if invalid := np.count_nonzero(~np.isfinite(cloud.pos).all(axis=1)):
        raise DataError(f"LAS can't hold the cloud's {invalid:,} points without a position. Write PLY or PCD instead.")
    header = laspy.LasHeader(version="1.4", point_format=6 if cloud.colors is None else 7)
    header.global_encoding.wkt = True  # these formats require it, with or without a coordinate system
    header.offsets = np.round([(axis.min() + axis.max()) / 2 for axis in cloud.pos.T])
    reach = np.array([np.abs(axis - offset).max() for axis, offset in zip(cloud.pos.T, header.offsets, strict=True)])
    header.scales = 10 ** np.ceil(np.log10(np.maximum(reach / _MAX_STEPS, _FINEST_SCALE)))
    las = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(cloud), header=header))
    las.x, las.y, las.z = cloud.pos.T
    las.return_number[:] = las.number_of_returns[:] = 1  # 0 is invalid, and filters by return drop such points

    extra: Columns = {}
    for name, values in cloud.columns().items():
        if name in CHANNELS and cloud.colors is not None:
            las[name] = values.astype(np.uint16) * 257
        elif name not in las.point_format.dimension_names:
            extra |= {} if name in AXES else {name: values}
        elif _fits(las, name, values):
            las[name] = values.astype(np.asarray(las[name]).dtype)
        else:
            extra[f"extra_{name}"] = values
    _add_fields(las, extra)
    return las


def _fits(las: "LasData", name: str, values: np.ndarray) -> bool:
    """Whether a standard dimension can hold the values exactly."""
    dimension = las.point_format.dimension_by_name(name)
    return name == "gps_time" or (are_whole(values) and dimension.min <= values.min() <= values.max() <= dimension.max)


def _add_fields(las: "LasData", fields: Columns) -> None:
    """Store the fields as extra bytes, in place of any with the same names."""
    from laspy import ExtraBytesParams

    if not fields:
        return
    if stale := [name for name in las.point_format.extra_dimension_names if plain_name(name) in fields]:
        las.remove_extra_dims(stale)
    records = as_records(fields)
    las.add_extra_dims([ExtraBytesParams(name[:_MAX_NAME], records.dtype[name]) for name in fields])
    for name in fields:
        las[name[:_MAX_NAME]] = records[name]
