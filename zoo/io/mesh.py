"""A triangle mesh in memory, and points on its surface."""

from dataclasses import dataclass

import numpy as np

from zoo.errors import DataError


@dataclass(eq=False)
class Mesh:
    """Triangles in their file's units and frame.

    Attributes:
        vertices: (V, 3) float64.
        faces: (F, 3) int64 rows of `vertices`, anticlockwise seen from outside.
    """

    vertices: np.ndarray
    faces: np.ndarray


def sample_surface(mesh: Mesh, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw points uniformly over the area of a mesh. Faces with an invalid corner are passed over.

    Returns:
        (count, 3) float64 positions, their faces' (count, 3) float32 unit normals, and those faces' (count,) indices.
    """
    a, b, c = np.asarray(mesh.vertices, np.float64)[mesh.faces.T]
    with np.errstate(invalid="ignore"):
        ab, ac = b - a, c - a
        cross = np.cross(ab, ac)
    areas = np.nan_to_num(np.linalg.norm(cross, axis=1), posinf=0.0)
    if not areas.any():
        raise DataError(
            f"The mesh has no area: none of its {len(areas)} faces spans a triangle. Export it again with its surface."
        )
    face = rng.choice(len(areas), count, p=areas / areas.sum())
    weights = rng.random((2, count, 1))
    # Folding the far half of the parallelogram back keeps the density uniform.
    u, v = np.where(weights.sum(axis=0) > 1, 1 - weights, weights)
    return a[face] + u * ab[face] + v * ac[face], (cross[face] / areas[face, None]).astype(np.float32), face
