import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose

from zoo.datasets.rays import Camera, Scene
from zoo.errors import DataError
from zoo.io import Mesh


def ball(scale=1.0, shift=0.0):
    sphere = trimesh.creation.icosphere(4)
    return Mesh(sphere.vertices * scale + shift, np.array(sphere.faces))


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (1e6, 0), (0.5, 5e6)])
def test_a_ball_is_seen_as_a_full_disc_in_any_units(scale, shift):
    scene = Scene(ball(scale, shift))
    hits = scene.view(scene.orbit(20, 35, size=100, fill=0.8))
    rows, columns = np.mgrid[:100, :100] - 49.5
    assert hits.mask[np.hypot(rows, columns) < 39.5].all()
    assert not hits.mask[np.hypot(rows, columns) > 40.1].any()
    assert_allclose(np.linalg.norm(hits.pos - shift, axis=1), scale, rtol=2e-3)
    assert_allclose(hits.normals, (hits.pos - shift) / scale, atol=0.06)


@pytest.mark.parametrize("winding", [[0, 1, 2], [2, 1, 0]])
def test_an_open_triangle_appears_up_and_right_and_faces_the_camera(winding):
    vertices = np.array([[0.1, 0, 0.1], [1, 0, 0.1], [0.1, 0, 1], [np.nan, 0, 0]])
    mesh = Mesh(vertices, np.array([[0, 1, 3], [0, 0, 1], winding]))
    hits = Scene(mesh).view(Camera(eye=(0, -5, 0), size=40))
    assert hits.mask[:20, 20:].sum() == hits.mask.sum() > 30
    assert_allclose(hits.pos[:, 1], 0, atol=1e-5)
    assert (hits.normals == [0, -1, 0]).all() and (hits.faces == 2).all()


@pytest.mark.parametrize("up", "xyz")
def test_a_camera_overhead_sees_the_top(up):
    scene = Scene(ball())
    hits = scene.view(scene.orbit(0, 90, up, size=16))
    assert hits.mask.any() and (hits.pos[:, "xyz".index(up)] > 0).all()


def test_a_mesh_without_area_is_refused():
    with pytest.raises(DataError, match="no face with an area"):
        Scene(Mesh(np.zeros((3, 3)), np.array([[0, 1, 2]])))
