"""The optional Open3D, and the surface that it fits to points."""

from importlib import import_module
from typing import Any

import numpy as np

from zoo.errors import ConfigError, DataError
from zoo.io.mesh import Mesh
from zoo.io.voxels import voxel_mesh

NEIGHBOURS = 8  # the widest gap among randomly spread points is about as wide as the distance to this many
MOST_CELLS, CELLS_IN_A_GAP = 112, 4
SKIN = 0.35  # how far outside the points the surface lies, as a share of a gap


def import_open3d() -> Any:
    try:
        return import_module("open3d")
    except (ImportError, OSError) as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "open3d":
            raise ConfigError("Open3D is not installed. Add it with: pip install open3d") from None
        cause = str(error).partition("\n")[0]
        raise ConfigError(f"Open3D doesn't load ({cause}). Install the library that it lacks.") from None


def surface_of(pos: np.ndarray) -> Mesh:
    """A smooth skin just outside (N, 3) points, in their frame. It bridges gaps as wide as those between the points.

    Normals estimated from the points flip on thin or noisy parts, which Poisson's method then inflates into balloons.
    So the points are first closed into a solid, whose outside is never in doubt.
    """
    open3d = import_open3d()
    from scipy import ndimage
    from scipy.spatial import KDTree

    pos = np.unique(pos[np.isfinite(pos).all(1)].astype(np.float64), axis=0)
    if len(pos) <= NEIGHBOURS:
        raise DataError(f"{len(pos)} distinct points are too few for a surface. Save them as points instead.")
    gap = np.percentile(KDTree(pos).query(pos, [NEIGHBOURS + 1])[0], 90)
    cell = max(gap / CELLS_IN_A_GAP, np.ptp(pos, axis=0).max() / MOST_CELLS)
    reach = max(gap / cell, 2)
    corner = pos.min(0) - (margin := int(reach) + 3) * cell
    index = np.rint((pos - corner) / cell).astype(np.int64)
    empty = np.ones(index.max(0) + margin + 1, bool)
    empty[*index.T] = False
    swollen = ndimage.binary_fill_holes(ndimage.distance_transform_edt(empty) <= reach)
    solid = ndimage.distance_transform_edt(swollen) > reach - max(1, SKIN * reach)

    steps, meshes = voxel_mesh(solid), open3d.geometry.TriangleMesh
    faces = open3d.utility.Vector3iVector(steps.faces.astype(np.int32))
    rough = meshes(open3d.utility.Vector3dVector(steps.vertices - 0.5), faces).filter_smooth_taubin(10)
    oriented = open3d.geometry.PointCloud(rough.vertices)
    oriented.normals = rough.compute_vertex_normals().vertex_normals
    depth = int(np.ceil(np.log2(max(solid.shape))))
    smooth, _ = meshes.create_from_point_cloud_poisson(oriented, depth=depth, n_threads=1)  # one thread repeats exactly
    return Mesh(corner + cell * np.asarray(smooth.vertices), np.asarray(smooth.triangles, np.int64))
