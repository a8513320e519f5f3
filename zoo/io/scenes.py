"""STL and GLB meshes, through trimesh. A file's parts are placed in its frame and joined."""

from pathlib import Path

import numpy as np

from zoo.errors import DataError
from zoo.io.checks import COPY_AGAIN
from zoo.io.cloud import Cloud
from zoo.io.columns import cloud_from_array
from zoo.io.mesh import Mesh
from zoo.io.polygons import NO_FACES


def read_scene(path: Path) -> tuple[Cloud, np.ndarray]:
    import trimesh

    kind = path.suffix.lower()[1:]
    with path.open("rb") as file:
        if kind == "glb":
            _check_uncompressed(file.read(int.from_bytes(file.read(20)[12:16], "little")))
            file.seek(0)
        scene = trimesh.load(file, kind, force="scene", process=False, skip_materials=True)
    assert isinstance(scene, trimesh.Scene)
    parts = [part for part in scene.dump() if isinstance(part, trimesh.Trimesh | trimesh.PointCloud)]
    if not parts:
        raise DataError(f"it holds no geometry, or is truncated. {COPY_AGAIN}")
    starts = np.cumsum([0, *(len(part.vertices) for part in parts[:-1])])
    faces = [getattr(part, "faces", NO_FACES) + start for part, start in zip(parts, starts, strict=True)]
    return cloud_from_array(np.concatenate([part.vertices for part in parts])), np.concatenate(faces)


def write_scene(path: Path, mesh: Mesh) -> None:
    import trimesh

    # Both formats store float32. GLB can carry the mesh's place apart, in double precision.
    is_glb = path.suffix.lower() == ".glb"
    origin = np.round(mesh.vertices.mean(axis=0), -3) if is_glb else np.zeros(3)
    scene = trimesh.Scene()
    part = trimesh.Trimesh(mesh.vertices - origin, mesh.faces, process=False)
    scene.add_geometry(part, transform=trimesh.transformations.translation_matrix(origin))
    with path.open("wb") as file:
        (scene if is_glb else part).export(file, path.suffix.lower()[1:])


def _check_uncompressed(description: bytes) -> None:
    # Without a decoder, trimesh would return every vertex at the origin.
    if b"KHR_draco_mesh_compression" in description or b"_meshopt_compression" in description:
        raise DataError("its geometry is compressed with Draco or meshopt. Export it without compression.")
