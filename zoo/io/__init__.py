"""Files to arrays and back: points, meshes, voxels and images.

A format's library is imported when the first such file is opened, so importing this package costs no more than NumPy.
"""

from zoo.io.checks import MAX_GRID_SIDE, MAX_PIXELS, MAX_POINTS
from zoo.io.cloud import Cloud
from zoo.io.colors import label_colors
from zoo.io.columns import as_cloud
from zoo.io.images import IMAGE_SUFFIXES, read_image
from zoo.io.mesh import Mesh, sample_surface
from zoo.io.mesh_files import MESH_SUFFIXES, is_mesh, read_mesh, write_mesh
from zoo.io.point_files import POINT_OUTPUT_SUFFIXES, POINT_SUFFIXES, read_points, write_points
from zoo.io.table import read_table
from zoo.io.voxels import VOXEL_SUFFIXES, read_voxels, voxel_mesh, write_voxels

__all__ = [
    "IMAGE_SUFFIXES",
    "MAX_GRID_SIDE",
    "MAX_PIXELS",
    "MAX_POINTS",
    "MESH_SUFFIXES",
    "POINT_OUTPUT_SUFFIXES",
    "POINT_SUFFIXES",
    "VOXEL_SUFFIXES",
    "Cloud",
    "Mesh",
    "as_cloud",
    "is_mesh",
    "label_colors",
    "read_image",
    "read_mesh",
    "read_points",
    "read_table",
    "read_voxels",
    "sample_surface",
    "voxel_mesh",
    "write_mesh",
    "write_points",
    "write_voxels",
]
