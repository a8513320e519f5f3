import csv

import laspy
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from zoo.io import read_image, read_points, read_voxels, write_points


@pytest.fixture
def listed(real_data):
    """The paths and manifest rows of the files in a folder of the collection."""
    root = next(real_data("formats").rglob("MANIFEST.tsv")).parent
    rows = list(csv.DictReader((root / "MANIFEST.tsv").read_text().splitlines(), delimiter="\t"))

    def select(folder):
        found = [(root / row["file"], row) for row in rows if row["file"].startswith(f"{folder}/")]
        assert found
        return found

    return select


@pytest.mark.parametrize("folder", ["bin", "las", "mesh", "pcd", "ply", "text"])
def test_clouds_have_the_listed_count_and_bounds(listed, folder):
    for path, row in listed(folder):
        pos = read_points(path).pos
        assert len(pos) == int(row["expected_count"]), path
        if row["finite_points"]:
            finite = pos[np.isfinite(pos).all(axis=1)]
            bounds = np.array([row["xyz_min"].split(), row["xyz_max"].split()], float)
            assert len(finite) == int(row["finite_points"]), path
            assert_allclose([finite.min(axis=0), finite.max(axis=0)], bounds, rtol=1e-9, atol=2e-6, err_msg=str(path))


def test_grids_have_the_listed_count(listed):
    for path, row in listed("binvox"):
        assert read_voxels(path).sum() == int(row["expected_count"]), path


def test_images_have_the_listed_size_and_stand_upright(listed):
    landscapes = []
    for path, row in listed("images"):
        image = read_image(path)
        assert sorted(image.shape[:2]) == sorted(map(int, row["expected_count"].split("x"))), path
        if "Landscape" in path.name:
            landscapes.append(image[::20, ::20].astype(int))
    assert max(np.abs(image - landscapes[0]).mean() for image in landscapes) < 5


def test_labelled_las_files_keep_their_records(listed, tmp_path):
    for path, _ in listed("las"):
        cloud = read_points(path)
        labels = np.arange(len(cloud)) % 5 - 1
        write_points(tmp_path / path.name, cloud, labels)
        before, after = laspy.read(path), laspy.read(tmp_path / path.name)
        assert_array_equal(after.label, labels)
        assert_array_equal(after.xyz, before.xyz)
        for name in before.points.array.dtype.names:
            assert_array_equal(after.points.array[name], before.points.array[name], err_msg=f"{path} {name}")
        projections = [
            [vlr.record_data_bytes() for vlr in las.vlrs if vlr.user_id == "LASF_Projection"] for las in (before, after)
        ]
        assert projections[0] == projections[1], path
