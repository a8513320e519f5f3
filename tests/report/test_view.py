"""`zoo view`, and the surface that Open3D fits to a completion."""

import base64
import json
import re
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import trimesh

from zoo import io
from zoo.io.surface import surface_of
from zoo.tasks.completion.task import CompletedCloud

needs_open3d = pytest.mark.skipif(find_spec("open3d") is None, reason="needs Open3D")
UTM = np.array([665_000.0, 5_648_000.0, 240.0])


@pytest.fixture
def view(zoo, tmp_path, monkeypatch):
    """Run the command on a machine with no display, and return the shape on its page."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "open3d", None)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)

    def run(name, *arguments):
        zoo("view", name, *arguments)
        scene = re.search(r'id="scene" type="application/json">(.*?)</script>', Path(f"{name}.html").read_text("utf-8"))
        (shape,) = json.loads(scene[1])["shapes"]
        for key, kind in {"pos": "<f4", "colors": "u1", "faces": "<u4"}.items():
            if key in shape:
                shape[key] = np.frombuffer(base64.b64decode(shape[key]), kind).reshape(-1, 3)
        return shape | {"pos": shape["pos"] + np.array(shape["origin"])}

    return run


@pytest.fixture
def scan(tmp_path):
    rng = np.random.default_rng(0)
    pos, colors = UTM + rng.integers(0, 20_000, (50, 3)) / 1000, rng.integers(0, 256, (50, 3), dtype=np.uint8)
    cloud = io.Cloud(pos, colors, fields={"intensity": np.linspace(0, 1, 50)})
    io.write_points(tmp_path / "scan.ply", cloud, np.arange(50) % 2)
    return cloud


def test_a_scan_keeps_its_millimetres_and_is_coloured_as_asked(view, scan):
    shape = view("scan.ply")
    np.testing.assert_allclose(shape["pos"], scan.pos, rtol=0, atol=1e-5)
    np.testing.assert_array_equal(shape["colors"], io.label_colors(np.arange(50) % 2))
    np.testing.assert_array_equal(view("scan.ply", "color=rgb")["colors"], scan.colors)
    assert (np.diff(view("scan.ply", "color=intensity")["colors"][:, 1].astype(int)) >= 0).all()  # viridis gains green


def test_invalid_points_are_left_out_and_a_large_cloud_is_thinned(view, monkeypatch):
    monkeypatch.setattr("zoo.report.viewing.MOST_ON_A_PAGE", 20)
    np.save("holes.npy", np.where(np.arange(90)[:, None] % 2, np.nan, np.random.default_rng(0).random((90, 3))))
    pos = view("holes.npy")["pos"]
    assert pos.shape == (20, 3) and np.isfinite(pos).all()


def test_a_mesh_is_stood_up_without_mirroring(view):
    trimesh.creation.box([1, 5, 2]).export("box.stl")
    shape = view("box.stl", "up=y")
    shown = trimesh.Trimesh(shape["pos"], shape["faces"])
    assert shown.extents[2] == 5 and shown.volume == pytest.approx(10)


@pytest.mark.parametrize("name", ["grid.binvox", "grid.npy"])
def test_a_grid_is_shown_as_its_cubes(view, name):
    grid = np.zeros((8, 8, 8))
    grid[1:3, 2:5, 1:7] = 0.9
    io.write_voxels(name, grid)
    shape = view(name)
    assert trimesh.Trimesh(shape["pos"], shape["faces"]).volume == pytest.approx(36)


def test_a_display_without_open3d_gets_a_page_and_the_reason(view, zoo, scan, monkeypatch):
    monkeypatch.setenv("DISPLAY", ":99")
    assert "pip install open3d" in zoo("view", "scan.ply").err
    assert Path("scan.ply.html").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "takes one file"),
        (["missing.ply"], "missing.ply: there is no such file"),
        (["scan.ply", "output=scan.ply"], "End it with .html"),
        (["scan.ply", "color=intensty"], "Did you mean intensity?"),
        (["scan.ply", "up=w"], "up=w"),
        (["empty.binvox"], "no occupied voxel"),
        (["empty.binvox", "color=rgb"], "is for point clouds"),
    ],
)
def test_bad_input_gets_a_remedy(view, zoo, scan, arguments, message):
    io.write_voxels("empty.binvox", np.zeros((4, 4, 4)))
    assert message in zoo("view", *arguments, status=1).err


def test_without_open3d_a_mesh_is_refused_by_name(view):
    with pytest.raises(ValueError, match="pip install open3d"):
        CompletedCloud(*[np.eye(3)] * 3, "z").save("chair.obj")
    assert not Path("chair.obj").exists()


@needs_open3d
def test_a_completion_is_saved_as_a_closed_mesh_in_its_own_frame(tmp_path):
    torus = trimesh.creation.torus(3, 1)
    pos = trimesh.sample.sample_surface(torus, 1500, seed=0)[0] + UTM
    CompletedCloud(pos, pos, pos, "z").save(tmp_path / "ring.obj")
    mesh = trimesh.load(tmp_path / "ring.obj", process=False).apply_translation(-UTM)
    x, y, z = mesh.vertices.T
    assert mesh.is_watertight and mesh.euler_number == 0 and mesh.volume > 0
    assert np.abs(np.hypot(np.hypot(x, y) - 3, z) - 1).max() < 0.35


@needs_open3d
def test_too_few_points_make_no_surface():
    with pytest.raises(ValueError, match="3 distinct points are too few"):
        surface_of(np.tile(np.eye(3), (100, 1)))
