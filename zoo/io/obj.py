"""OBJ meshes, with the vertices as stored: trimesh splits and reorders them by material and texture."""

from pathlib import Path

import numpy as np

from zoo.errors import DataError
from zoo.io.cloud import AXES, CHANNELS, Cloud
from zoo.io.columns import cloud_from_array
from zoo.io.mesh import Mesh
from zoo.io.polygons import not_a_face, triangulate
from zoo.io.rows import as_text, write_rows


def read_obj(path: Path) -> tuple[Cloud, np.ndarray]:
    vertices: list[list[float]] = []
    polygons: list[list[int]] = []
    with as_text(path.open("rb")) as file:
        for number, line in enumerate(file, 1):
            while line.endswith("\\\n"):
                line = f"{line[:-2]} {next(file, '')}"
            keyword, *cells = line.partition("#")[0].split() or [""]
            if keyword == "v":
                vertices.append(_parse_vertex(cells, number))
            elif keyword == "f":
                polygons.append(_parse_face(cells, number, len(vertices)))
    names = [*AXES, *CHANNELS] if all(len(vertex) == 6 for vertex in vertices) else list(AXES)
    table = np.array([vertex[: len(names)] for vertex in vertices]).reshape(-1, len(names))
    return cloud_from_array(table, names), triangulate(polygons)


def obj_has_faces(path: Path) -> bool:
    with as_text(path.open("rb")) as file:
        return any(line.lstrip().startswith(("f ", "f\t")) for line in file)


def write_obj(path: Path, mesh: Mesh) -> None:
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.write(f"# {len(mesh.vertices)} vertices, {len(mesh.faces)} faces\n")
        write_rows(file, list(mesh.vertices.T), prefix="v ")
        write_rows(file, list(mesh.faces.T + 1), prefix="f ")


def _parse_vertex(cells: list[str], number: int) -> list[float]:
    try:
        x, y, z, *color = (float(cell.replace(",", ".")) for cell in cells[:6])
    except ValueError:
        raise DataError(f"line {number} isn't a whole vertex: {' '.join(cells)[:80]!r}. Correct the line.") from None
    return [x, y, z, *color]


def _parse_face(cells: list[str], number: int, vertex_count: int) -> list[int]:
    try:
        indices = [int(cell.partition("/")[0]) for cell in cells]
    except ValueError:
        indices = []
    if len(indices) < 3:
        raise not_a_face(" ".join(["f", *cells]), number)
    # Indices count from 1, or backwards from the latest vertex.
    return [index + vertex_count if index < 0 else index - 1 for index in indices]
