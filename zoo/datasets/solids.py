"""Solid occupancy grids from meshes, watertight or not."""

import numpy as np

from zoo.errors import DataError
from zoo.io import Mesh
from zoo.ops.backends.cpu.runtime import kernel


def voxelise(mesh: Mesh, side: int = 32) -> np.ndarray:
    """A (side, side, side) boolean grid, indexed x, y, z, with the mesh centred and its longest extent filling it.

    A voxel is occupied if a face touches it, or if such voxels hide it in all six directions along the axes. So a
    hole in the surface costs only the voxels that look straight out through it, where a flood fill would lose all.
    """
    corners = np.asarray(mesh.vertices, np.float64)[mesh.faces]
    corners = corners[np.isfinite(corners).all(axis=(1, 2))]
    if not len(corners) or not (extent := np.ptp(corners, axis=(0, 1))).any():
        raise DataError("The mesh has no extent, so it fills no voxel. Export it again with its surface.")
    centred = corners - (corners.min(axis=(0, 1)) + extent / 2)
    surface = np.zeros((side,) * 3, bool)
    # Shrunk by a hair, a face on the boundary between two voxels takes the inner one whatever the rounding.
    _mark(centred * (side * (1 - 1e-6) / extent.max()) + side / 2 * (1 + 1e-8), surface)
    solid = np.ones_like(surface)
    for axis in range(3):
        solid &= np.logical_or.accumulate(surface, axis)
        solid &= np.flip(np.logical_or.accumulate(np.flip(surface, axis), axis), axis)
    return solid


@kernel
def _mark(triangles: np.ndarray, grid: np.ndarray) -> None:
    """Mark the unit cubes that meet (F, 3, 3) triangles: those in a triangle's box that no other axis separates."""
    axes, low, high = np.zeros((10, 3)), np.empty(10), np.empty(10)
    for t in triangles:
        for a in range(3):
            b, c = (a + 1) % 3, (a + 2) % 3
            axes[0, a] = (t[1, b] - t[0, b]) * (t[2, c] - t[0, c]) - (t[1, c] - t[0, c]) * (t[2, b] - t[0, b])
            for edge in range(3):
                axes[1 + 3 * edge + a, b] = t[edge, c] - t[edge - 1, c]
                axes[1 + 3 * edge + a, c] = t[edge - 1, b] - t[edge, b]
        for n in range(10):
            u, v, w = axes[n, 0], axes[n, 1], axes[n, 2]
            low[n], high[n], reach = np.inf, -np.inf, (abs(u) + abs(v) + abs(w)) / 2
            for corner in t:
                along = u * (corner[0] - 0.5) + v * (corner[1] - 0.5) + w * (corner[2] - 0.5)
                low[n], high[n] = min(low[n], along - reach), max(high[n], along + reach)
        for x in range(int(t[:, 0].min()), int(t[:, 0].max()) + 1):
            for y in range(int(t[:, 1].min()), int(t[:, 1].max()) + 1):
                for z in range(int(t[:, 2].min()), int(t[:, 2].max()) + 1):
                    for n in range(10):
                        if not low[n] <= axes[n, 0] * x + axes[n, 1] * y + axes[n, 2] * z <= high[n]:
                            break
                    else:
                        grid[x, y, z] = True
