"""Pieces of the reconstruction benchmarks, generated in their published layouts."""

import numpy as np
import trimesh
from PIL import Image
from scipy.io import savemat

from zoo import io


def box(*extents):
    mesh = trimesh.creation.box(extents)
    return io.Mesh(np.array(mesh.vertices), np.array(mesh.faces))


def save_image(path, shade=0, size=(12, 12)):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.full((*size, 3), 255, np.uint8)
    pixels[2:-2, 2:-2] = shade
    Image.fromarray(pixels).save(path)


def annotate(root, name, objects):
    folder, photo = name.split("/")
    (root / "Annotations" / folder).mkdir(parents=True, exist_ok=True)
    structs = objects[0] if len(objects) == 1 else np.array(objects, object)
    savemat(root / f"Annotations/{name}.mat", {"record": {"filename": photo, "objects": structs}})
    save_image(root / f"Images/{name}.{'jpg' if 'pascal' in folder else 'JPEG'}", size=(40, 60))


def save_cads(root, kind, *meshes):
    (root / "CAD").mkdir(exist_ok=True)
    cads = [{"vertices": mesh.vertices, "faces": mesh.faces + 1} for mesh in meshes]
    savemat(root / f"CAD/{kind}.mat", {kind: np.array(cads, object)})
