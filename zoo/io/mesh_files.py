"""Reading and writing meshes, in the format that a file's name gives."""

from pathlib import Path

import numpy as np

from zoo.errors import DataError
from zoo.files import atomic
from zoo.io.checks import COPY_AGAIN, AnyPath, check_suffix, naming, reading
from zoo.io.mesh import Mesh
from zoo.io.obj import obj_has_faces, read_obj, write_obj
from zoo.io.off import off_has_faces, read_off, write_off
from zoo.io.ply import ply_has_faces, read_ply, write_ply_mesh
from zoo.io.scenes import read_glb, read_stl, write_glb, write_stl

MESH_READERS = {".glb": read_glb, ".obj": read_obj, ".off": read_off, ".ply": read_ply, ".stl": read_stl}
_WRITERS = {".glb": write_glb, ".obj": write_obj, ".off": write_off, ".ply": write_ply_mesh, ".stl": write_stl}

MESH_SUFFIXES = frozenset(MESH_READERS)


def read_mesh(path: AnyPath) -> Mesh:
    """Read a GLB, OBJ, OFF, PLY or STL file as triangles. Vertices are never merged or dropped."""
    with reading(path := Path(path), MESH_SUFFIXES) as suffix:
        cloud, faces = MESH_READERS[suffix](path)
        if not len(faces):
            raise DataError("it has points but no faces. Use it as a point cloud, or export it with its surface.")
        if faces.min() < 0 or faces.max() >= len(cloud):
            raise DataError(f"a face refers to a vertex that isn't among its {len(cloud):,}. {COPY_AGAIN}")
        return Mesh(cloud.pos, faces)


def is_mesh(path: AnyPath) -> bool:
    """Whether a file has faces. PLY, OBJ and OFF files may hold a mesh or only points."""
    path = Path(path)
    if path.suffix.lower() not in MESH_SUFFIXES:
        return False
    with reading(path) as suffix:
        probe = {".obj": obj_has_faces, ".off": off_has_faces, ".ply": ply_has_faces}.get(suffix)
        return probe is None or probe(path)


def write_mesh(path: AnyPath, mesh: Mesh) -> None:
    """Write a GLB, OBJ, OFF, PLY or STL file in one step."""
    with naming(path := Path(path)):
        write = _WRITERS[check_suffix(path, _WRITERS)]
        if not len(mesh.faces):
            raise DataError("the mesh has no faces to write. Write its vertices as points instead.")
        with atomic(path) as draft:
            write(draft, Mesh(np.asarray(mesh.vertices, np.float64), np.asarray(mesh.faces, np.int64)))
