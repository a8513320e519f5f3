"""PLY clouds and meshes. plyfile reads the binary ones; its loop over ASCII values is too slow for scans."""

import shutil
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

import numpy as np

from zoo.errors import DataError
from zoo.io.checks import COPY_AGAIN, check_claim
from zoo.io.cloud import AXES, CHANNELS, Cloud, as_records, narrow_positions
from zoo.io.columns import cloud_from_array, cloud_from_columns
from zoo.io.mesh import Mesh
from zoo.io.polygons import NO_FACES, read_polygons, triangulate
from zoo.io.rows import Lines, RowParser, as_text

_CORNERS = ("vertex_indices", "vertex_index")
_MAX_HEADER_LINES = 10_000


@dataclass
class _Element:
    count: int
    is_list: dict[str, bool] = field(default_factory=dict)

    @property
    def corners(self) -> str | None:
        return next((name for name in _CORNERS if self.is_list.get(name)), None)


@dataclass
class _Header:
    lines: list[bytes]
    elements: dict[str, _Element]
    is_ascii: bool


def read_ply(path: Path, with_faces: bool = True) -> tuple[Cloud, np.ndarray]:
    with path.open("rb") as file:
        header = _read_header(file)
        room = path.stat().st_size - file.tell()
        for name, element in header.elements.items():
            check_claim(element.count, room // max(1, len(element.is_list)), f"{name} records")
        return (_read_ascii if header.is_ascii else _read_binary)(file, header, with_faces)


def ply_has_faces(path: Path) -> bool:
    with path.open("rb") as file:
        return _read_header(file).elements.get("face", _Element(0)).count > 0


def write_ply(path: Path, cloud: Cloud, faces: np.ndarray | None = None) -> None:
    from plyfile import PlyData, PlyElement

    elements = [PlyElement.describe(as_records(replace(cloud, pos=narrow_positions(cloud.pos)).columns()), "vertex")]
    if faces is not None:
        elements.append(PlyElement.describe(np.rec.fromarrays([faces], dtype=[(_CORNERS[0], "<i4", 3)]), "face"))
    PlyData(elements, byte_order="<").write(str(path))


def write_ply_mesh(path: Path, mesh: Mesh) -> None:
    write_ply(path, Cloud(mesh.vertices), mesh.faces)


def _read_header(file: IO[bytes]) -> _Header:
    header = _Header([], {}, is_ascii=False)
    element = _Element(0)
    while len(header.lines) < _MAX_HEADER_LINES and (line := file.readline(1 << 16)):
        header.lines.append(line)
        match line.decode("utf-8-sig", "replace").split():
            case ["format", encoding, *_]:
                header.is_ascii = encoding == "ascii"
            case ["element", name, count]:
                element = header.elements[name] = _Element(int(count))
            case ["property", kind, *_, name]:
                element.is_list[name] = kind == "list"
            case ["end_header"] if "vertex" in header.elements:
                return header
    raise DataError(f"it has no whole PLY header that lists vertices. {COPY_AGAIN}")


def _read_ascii(file: IO[bytes], header: _Header, with_faces: bool) -> tuple[Cloud, np.ndarray]:
    faces = NO_FACES
    with as_text(file) as text:
        lines = Lines(text, len(header.lines) + 1)
        for name, element in header.elements.items():
            properties = element.is_list
            if name == "vertex":
                if any(properties.values()):
                    raise DataError("its vertices have list properties. Export it as binary PLY, or without them.")
                cloud = cloud_from_array(RowParser(len(properties)).read(lines, element.count), list(properties))
            elif name == "face" and with_faces and element.corners:
                before = list(properties.values())[: list(properties).index(element.corners)]
                faces = read_polygons(lines, element.count, before)
            else:
                check_claim(element.count, len(lines.take(element.count)), f"{name} records")
    return cloud, faces


def _read_binary(file: IO[bytes], header: _Header, with_faces: bool) -> tuple[Cloud, np.ndarray]:
    kept = [line for line in header.lines if line.isascii() or not line.startswith((b"comment", b"obj_info"))]
    standard = [line.replace(b"property bool ", b"property uchar ") for line in kept]
    if standard != header.lines:
        # plyfile refuses accents in comments and the bool type, and is quick only on a file that it can map.
        with tempfile.TemporaryFile() as repaired:
            repaired.writelines(standard)
            shutil.copyfileobj(file, repaired)
            return _read_binary(repaired, replace(header, lines=standard), with_faces)

    elements = _map_elements(file)
    vertices = elements["vertex"]
    # Some writers declare a colour's byte as signed.
    signed = {name for name in CHANNELS if name in header.elements["vertex"].is_list and vertices[name].dtype == "i1"}
    cloud = cloud_from_columns(
        (name, vertices[name].view("u1") if name in signed else vertices[name]) for name in vertices.dtype.names or AXES
    )
    corners = header.elements.get("face", _Element(0)).corners
    return cloud, triangulate(elements["face"][corners]) if with_faces and corners else NO_FACES


def _map_elements(file: IO[bytes]) -> dict[str, np.ndarray]:
    from plyfile import PlyData, PlyElementParseError

    def read(lengths: dict[str, int]) -> dict[str, np.ndarray]:
        file.seek(0)
        return {element.name: np.asarray(element.data) for element in PlyData.read(file, "r", {"face": lengths})}

    try:
        # Faces known to be triangles are mapped at once; others are read one by one.
        return read(dict.fromkeys(_CORNERS, 3) | {"texcoord": 6})
    except PlyElementParseError as error:
        if error.element.name == "face":
            return read({})
        check_claim(error.element.count, error.row, f"{error.element.name} records")
        raise
