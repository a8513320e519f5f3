"""OFF meshes. ModelNet has thousands, so they go through NumPy's parser rather than a loop over lines."""

import re
from itertools import chain
from pathlib import Path

import numpy as np

from zoo.errors import DataError
from zoo.io.checks import check_claim
from zoo.io.cloud import AXES, CHANNELS, NORMALS, Cloud
from zoo.io.columns import SKIP, cloud_from_array
from zoo.io.mesh import Mesh
from zoo.io.polygons import read_polygons
from zoo.io.rows import Lines, RowParser, as_text, uncommented, write_rows

# ModelNet often has no space or line break between the keyword and the counts.
_HEADER = re.compile(r"(?:ST)?(C?)(N?)OFF\s*(\d+)\s+(\d+)(?:\s+\d+)?", re.IGNORECASE)


def read_off(path: Path) -> tuple[Cloud, np.ndarray]:
    with as_text(path.open("rb")) as file:
        lines = Lines(file)
        names, vertex_count, face_count = _read_header(lines)
        check_claim(vertex_count, path.stat().st_size // len("0 0 0\n"), "vertices")

        first = _next_line(lines)
        width = max(len(first.split()), len(AXES))
        lines = Lines(chain([first], file), lines.number - 1)
        vertices = RowParser(width).read(lines, vertex_count, "vertices")
        return cloud_from_array(vertices, (names + [SKIP] * width)[:width]), read_polygons(lines, face_count)


def off_has_faces(path: Path) -> bool:
    with as_text(path.open("rb")) as file:
        return _read_header(Lines(file))[2] > 0


def write_off(path: Path, mesh: Mesh) -> None:
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.write(f"OFF\n{len(mesh.vertices)} {len(mesh.faces)} 0\n")
        write_rows(file, list(mesh.vertices.T))
        write_rows(file, list(mesh.faces.T), prefix="3 ")


def _read_header(lines: Lines) -> tuple[list[str], int, int]:
    """The names of a vertex's values, and the counts of vertices and faces."""
    header = _next_line(lines).strip()
    if not (match := _HEADER.fullmatch(header) or _HEADER.fullmatch(f"{header} {_next_line(lines).strip()}")):
        raise DataError("it doesn't start with OFF and the counts of vertices and faces. Export it as text OFF.")
    has_colors, has_normals, vertex_count, face_count = match.groups()
    names = [*AXES, *(NORMALS if has_normals else ()), *(CHANNELS if has_colors else ())]
    return names, int(vertex_count), int(face_count)


def _next_line(lines: Lines) -> str:
    while block := lines.take(1):
        if (line := uncommented(block[0])).strip():
            return line
    return ""
