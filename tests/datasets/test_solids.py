import numpy as np
import pytest
import trimesh

from zoo.datasets.solids import voxelise
from zoo.errors import DataError
from zoo.io import Mesh, sample_surface, write_voxels


def boxes(*bounds):
    joined = trimesh.util.concatenate([trimesh.creation.box(bounds=corners) for corners in bounds])
    return Mesh(np.array(joined.vertices), np.array(joined.faces))


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-5, 0), (37.3, 5e6)])
def test_a_box_fills_its_own_voxels_in_any_units(scale, shift):
    mesh = boxes([(0, 0, 0), (32, 16, 8)])
    expected = np.zeros((32, 32, 32), bool)
    expected[:, 8:24, 12:20] = True
    assert (voxelise(Mesh(mesh.vertices * scale + shift, mesh.faces)) == expected).all()


def test_an_asymmetric_shape_becomes_these_binvox_bytes(tmp_path):
    # Three arms from one corner: 4 voxels along x and y, 2 along z, and a stud at the end of the x arm.
    arms = [(4, 0.1, 0.1), (0.1, 4, 0.1), (0.1, 0.1, 1.8)]
    shape = boxes(*([(0, 0, 0), end] for end in arms), [(3.5, 0, 0), (3.6, 1.5, 0.1)])
    write_voxels(tmp_path / "arms.binvox", voxelise(shape, 4))
    # Centred, z starts at 1. A voxel's place is 16 x + 4 z + y: 4 to 7, then 8, then 20, 36 and 52, then 53.
    runs = [0, 4, 1, 5, 0, 11, 1, 1, 0, 15, 1, 1, 0, 15, 1, 2, 0, 10]
    assert (tmp_path / "arms.binvox").read_bytes().endswith(b"data\n" + bytes(runs))


def test_a_ball_with_a_hole_is_solid_but_for_a_shaft():
    sphere = trimesh.creation.icosphere(4)
    whole = voxelise(Mesh(sphere.vertices, sphere.faces))
    radius = np.linalg.norm(np.indices((32,) * 3) - 15.5, axis=0)
    assert whole[radius < 16.4].all() and not whole[radius > 16.9].any()
    holed = voxelise(Mesh(sphere.vertices, sphere.faces[sphere.triangles_center[:, 2] < 0.985]))
    assert 0.95 < holed.sum() / whole.sum() < 1


def test_an_open_tub_stays_hollow():
    box = boxes([(0, 0, 0), (1, 1, 1)])
    grid = voxelise(Mesh(box.vertices, box.faces[box.vertices[box.faces][..., 2].min(1) < 1]))
    assert not grid[1:-1, 1:-1, 1:].any() and grid.sum() == 32**3 - 30 * 30 * 31


def test_a_slanted_triangle_marks_the_voxels_that_its_points_fall_in():
    mesh = Mesh(np.array([[0, 0.3, 8], [8, 0, 2.2], [3.1, 8, 0], [np.nan, 0, 0]]), np.array([[0, 1, 2], [0, 1, 3]]))
    expected = np.zeros((8, 8, 8), bool)
    expected[tuple(sample_surface(mesh, 500_000, np.random.default_rng(0))[0].astype(int).T)] = True
    found = voxelise(mesh, 8)
    assert found[expected].all() and found.sum() <= expected.sum() + 2  # samples can miss a grazed corner


def test_a_mesh_without_extent_is_refused():
    with pytest.raises(DataError, match="no extent"):
        voxelise(Mesh(np.ones((3, 3)), np.array([[0, 1, 2]])))
