import numpy as np
import pytest
import trimesh
from numpy.testing import assert_array_equal

from zoo.errors import DataError
from zoo.io import read_voxels, voxel_mesh, write_voxels

HEADER = b"#binvox 1\ndim 3 3 3\ntranslate 0 0 0\nscale 1\ndata\n"
# A voxel's place in the file is 9x + 3z + y: these runs fill places 1, 2, 3 and 18.
RUNS = bytes([0, 1, 1, 3, 0, 14, 1, 1, 0, 8])
FILLED = [[0, 0, 1], [0, 1, 0], [0, 2, 0], [2, 0, 0]]


def test_binvox_axis_order_matches_known_bytes(tmp_path):
    (tmp_path / "known.binvox").write_bytes(HEADER + RUNS)
    grid = read_voxels(tmp_path / "known.binvox")
    assert grid.dtype == bool
    assert np.argwhere(grid).tolist() == FILLED
    write_voxels(tmp_path / "ours.binvox", grid * 0.6 + 0.2)
    assert (tmp_path / "ours.binvox").read_bytes() == HEADER + RUNS


def test_binvox_with_comments_empty_runs_and_other_values(tmp_path):
    header = b"#binvox 2\r\n# a comment\r\n\r\n dim 3 3 3\t\r\ndata\r\n"
    (tmp_path / "a.BINVOX").write_bytes(header + bytes([1, 0, 0, 1, 7, 3]) + RUNS[4:])
    assert np.argwhere(read_voxels(tmp_path / "a.BINVOX")).tolist() == FILLED


@pytest.mark.parametrize("suffix", [".binvox", ".NPY"])
@pytest.mark.parametrize("shape", [(32, 32, 32), (3, 17, 5)])
@pytest.mark.parametrize("density", [0, 0.002, 0.5, 1])
def test_grids_survive_a_file(tmp_path, suffix, shape, density):
    grid = np.random.default_rng(0).random(shape) < density
    write_voxels(tmp_path / f"a{suffix}", grid)
    assert_array_equal(read_voxels(tmp_path / f"a{suffix}"), grid, strict=True)


def test_trimesh_reads_our_binvox(tmp_path):
    grid = np.random.default_rng(0).random((16, 16, 16)) < 0.003
    write_voxels(tmp_path / "a.binvox", grid)
    assert_array_equal(trimesh.load(tmp_path / "a.binvox").matrix, grid)


@pytest.mark.parametrize("suffix", [".obj", ".glb", ".ply"])
def test_a_grids_mesh_is_its_closed_outer_surface(tmp_path, suffix):
    grid = np.zeros((4, 5, 6), bool)
    grid[:2, 1:4, 2:] = True
    write_voxels(tmp_path / f"a{suffix}", grid)
    mesh = trimesh.load(tmp_path / f"a{suffix}", force="mesh", process=False)
    assert mesh.is_watertight
    assert (mesh.volume, mesh.area, len(mesh.vertices)) == pytest.approx((24, 52, 54))
    assert mesh.bounds.tolist() == [[0, 1, 2], [2, 4, 6]]


def test_any_grids_mesh_encloses_its_voxels():
    grid = np.random.default_rng(0).random((6, 7, 8)) < 0.4
    mesh = voxel_mesh(grid)
    assert trimesh.Trimesh(mesh.vertices, mesh.faces).volume == pytest.approx(grid.sum())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + RUNS[:-1], "claims 27 voxels, but the file holds 19"),
        (HEADER + RUNS + RUNS, "holds 54"),
        (HEADER.replace(b"3 3 3", b"9999 9999 9999") + RUNS, "past the limit"),
        (HEADER[:20], "no whole binvox header"),
    ],
)
def test_a_faulty_binvox_is_refused(tmp_path, content, message):
    (tmp_path / "a.binvox").write_bytes(content)
    with pytest.raises(DataError, match=rf"a\.binvox: .*{message}"):
        read_voxels(tmp_path / "a.binvox")


@pytest.mark.parametrize(
    ("name", "shape", "message"), [("a.binvox", (1, 4, 4, 4), "three axes"), ("a.obj", (4, 4, 4), "no voxel")]
)
def test_a_grid_that_cant_be_written_is_refused(tmp_path, name, shape, message):
    with pytest.raises(DataError, match=message):
        write_voxels(tmp_path / name, np.zeros(shape))
    assert not any(tmp_path.iterdir())
