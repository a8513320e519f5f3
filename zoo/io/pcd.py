"""PCD clouds, the format of the Point Cloud Library."""

import struct
from io import BytesIO
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from zoo.errors import DataError
from zoo.io.checks import COPY_AGAIN, check_claim
from zoo.io.cloud import CHANNELS, Cloud, Columns, as_records, narrow_positions
from zoo.io.columns import cloud_from_columns
from zoo.io.rows import Lines, RowParser, as_text

if TYPE_CHECKING:
    from pypcd4 import MetaData

_MAX_HEADER_LINES = 1000
_PADDING = "#"  # how pypcd4's names for the fields called "_" start
_SHIFTS = (16, 8, 0)


def read_pcd(path: Path) -> Cloud:
    with path.open("rb") as file:
        meta, header_lines = _read_header(file)
        dtype = meta.build_dtype()
        names = dtype.names or ()
        room = path.stat().st_size - file.tell()
        if meta.data == "ascii":
            check_claim(meta.points, room // len(names))
            with as_text(file) as text:
                table = RowParser(len(names)).read(Lines(text, header_lines + 1), meta.points)
            columns = {name: _typed(name, values, dtype[name]) for name, values in zip(names, table.T, strict=True)}
        elif meta.data == "binary":
            check_claim(meta.points, room // dtype.itemsize)
            records = np.fromfile(file, dtype, meta.points)
            columns = {name: records[name] for name in names}
        else:
            columns = _decompress(file.read(), meta)
    for name in [name for name in names if name.lower() in ("rgb", "rgba") and dtype[name].itemsize == 4]:
        packed = columns.pop(name).view(np.uint32)
        columns |= {key: (packed >> shift).astype(np.uint8) for key, shift in zip(CHANNELS, _SHIFTS, strict=True)}
    return cloud_from_columns(item for item in columns.items() if not item[0].startswith(_PADDING))


def write_pcd(path: Path, cloud: Cloud) -> None:
    from pypcd4 import PointCloud

    columns = Cloud(narrow_positions(cloud.pos)).columns()
    if cloud.colors is not None:
        columns["rgb"] = PointCloud.encode_rgb(cloud.colors)
    if cloud.normals is not None:
        columns.update(zip(("normal_x", "normal_y", "normal_z"), cloud.normals.T, strict=True))
    columns |= cloud.fields
    records = as_records(columns)
    types = [records.dtype[name] for name in columns]
    PointCloud.from_points([records[name] for name in columns], list(columns), types).save(path)


def _read_header(file: IO[bytes]) -> tuple["MetaData", int]:
    from pypcd4 import MetaData

    entries: dict[str, list[str]] = {}
    for number in range(1, _MAX_HEADER_LINES):
        key, *values = file.readline(1 << 16).decode("utf-8-sig", "replace").split() or [""]
        entries[key.upper()] = values
        if entries.keys() >= {"FIELDS", "SIZE", "TYPE", "WIDTH", "DATA"}:
            # pypcd4 knows only version 0.7, which differs from the earlier ones in requiring these entries.
            entries.setdefault("COUNT", ["1"] * len(entries["FIELDS"]))
            entries.setdefault("POINTS", [str(int(entries["WIDTH"][0]) * int(entries.get("HEIGHT", "1")[0]))])
            entries.pop("VERSION", None)
            return MetaData.parse_header([" ".join([key, *values]) for key, values in entries.items()]), number
    raise DataError(f"it has no whole PCD header, with FIELDS, SIZE, TYPE, WIDTH and DATA. {COPY_AGAIN}")


def _typed(name: str, values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """An ASCII column in its declared type. Floats keep every digit, unless their bits are a packed colour."""
    if name.lower() in ("rgb", "rgba") or (dtype.kind != "f" and np.isfinite(values).all()):
        return values.astype(dtype)
    return values


def _decompress(body: bytes, meta: "MetaData") -> Columns:
    from pypcd4 import PointCloud

    dtype = meta.build_dtype()
    packed_size, size = struct.unpack_from("<II", body)
    check_claim(meta.points, size // dtype.itemsize)
    if packed_size > len(body) - 8:
        raise DataError(f"its compressed points are truncated. {COPY_AGAIN}")
    standard = BytesIO(meta.compose_header().encode() + body)
    records = PointCloud.from_fileobj(standard).pc_data  # type: ignore[arg-type]
    names = iter(dtype.names or ())
    columns: Columns = {}
    for count in meta.count:
        # A field of several values is stored point by point, but pypcd4 cuts it into consecutive columns.
        group = [next(names) for _ in range(count)]
        columns.update(zip(group, np.concatenate([records[name] for name in group]).reshape(-1, count).T, strict=True))
    return columns
