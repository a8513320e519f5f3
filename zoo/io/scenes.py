"""STL and GLB meshes, through trimesh. A file's parts are placed in its frame and joined."""

from pathlib import Path

import numpy as np

from zoo.errors import DataError
from zoo.io.checks import COPY_AGAIN
from zoo.io.cloud import Cloud
from zoo.io.columns import cloud_from_array
from zoo.io.mesh import Mesh
from zoo.io.polygons import NO_FACES

_TAIL_BYTES = 4096


def read_stl(path: Path) -> tuple[Cloud, np.ndarray]:
    from trimesh.exchange.stl import load_stl

    with path.open("rb") as file:
        loaded = load_stl(file)
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        tail = file.read().lower()
    # trimesh drops a last text solid that doesn't end, and keeps those before it.
    if tail.rfind(b"endfacet") > tail.rfind(b"endsolid"):
        raise DataError(f"its last solid has no end, so it is truncated. {COPY_AGAIN}")
    solids = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    return _join([(solid["vertices"], solid["faces"]) for solid in solids])


def read_glb(path: Path) -> tuple[Cloud, np.ndarray]:
    import trimesh

    with path.open("rb") as file:
        description = file.read(min(int.from_bytes(file.read(20)[12:16], "little"), path.stat().st_size))
        # Without a decoder, trimesh would return every vertex at the origin.
        if b"KHR_draco_mesh_compression" in description or b"_meshopt_compression" in description:
            raise DataError("its geometry is compressed with Draco or meshopt. Export it without compression.")
        file.seek(0)
        scene = trimesh.load(file, "glb", force="scene", process=False, skip_materials=True)
    assert isinstance(scene, trimesh.Scene)
    parts = [part for part in scene.dump() if isinstance(part, trimesh.Trimesh | trimesh.PointCloud)]
    return _join([(part.vertices, getattr(part, "faces", NO_FACES)) for part in parts])


def write_stl(path: Path, mesh: Mesh) -> None:
    import trimesh

    with path.open("wb") as file:
        trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).export(file, "stl")


def write_glb(path: Path, mesh: Mesh) -> None:
    import trimesh

    # Vertices are float32, but a node's place is double: map coordinates go there.
    origin = np.round(np.nanmean(mesh.vertices, axis=0), -3)
    scene = trimesh.Scene()
    part = trimesh.Trimesh(mesh.vertices - origin, mesh.faces, process=False)
    scene.add_geometry(part, transform=trimesh.transformations.translation_matrix(origin))
    with path.open("wb") as file:
        scene.export(file, "glb")


def _join(parts: list[tuple[np.ndarray, np.ndarray]]) -> tuple[Cloud, np.ndarray]:
    if not parts:
        raise DataError(f"it holds no geometry, or is truncated. {COPY_AGAIN}")
    vertices, faces = zip(*parts, strict=True)
    starts = np.cumsum([0, *map(len, vertices[:-1])])
    shifted = [indices + start for indices, start in zip(faces, starts, strict=True)]
    return cloud_from_array(np.concatenate(vertices)), np.concatenate(shifted, dtype=np.int64)
