"""The completion datasets: the benchmarks' layouts and protocols, virtual scans, and a user's pairs."""

import json
from collections import Counter
from itertools import product

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

from tests.completion_files import CAR, CHAIR, ellipsoid, write, write_kitti, write_pcn, write_shapenet
from zoo.datasets import DATASETS
from zoo.datasets.multiview import every_view
from zoo.datasets.transforms import Pipeline
from zoo.errors import DataError


def samples(split):
    return [item.load(split.rng(i)) for i, item in enumerate(split.items)]


def test_pcn_trains_on_every_view_and_scores_the_first(tmp_path):
    data = DATASETS.create("pcn", root=str(write_pcn(tmp_path / "PCN").parent), views=2, complete_points=500)
    assert data.info.categories == ["car", "chair"]
    assert "3 test shapes instead of 1,200" in data.info.note
    assert [len(view["pos"]) for view in every_view(data.split("train").items[0])] == [40, 41]
    test = data.split("test")
    assert [(len(one.pos), len(one.complete), int(one.category)) for one in test] == [(40, 500, c) for c in (0, 0, 1)]
    assert_allclose(np.unique(test[0].complete, axis=0), np.unique(ellipsoid(5), axis=0), atol=1e-7)


@pytest.mark.parametrize("name", ["pcn", "shapenet_crops", "shapenet_projected", "kitti_cars"])
def test_a_missing_benchmark_says_where_to_get_it(tmp_path, name):
    with pytest.raises(DataError, match=r"DATASET\.md.*data\.root"):
        DATASETS.create(name, root=str(tmp_path)).split("test")


@pytest.mark.parametrize("text", ["[{", '{"taxonomy_id": 1}', '[{"test": []}]'])
def test_a_broken_list_is_named(tmp_path, text):
    (tmp_path / "PCN.json").write_text(text)
    with pytest.raises(DataError, match=r"PCN\.json is not a JSON list"):
        DATASETS.create("pcn", root=str(tmp_path)).split("test")


def test_shapenet_crops_follow_the_published_protocol(tmp_path):
    names = {"train": [f"{CAR}-a", f"{CAR}-b"], "test": [f"{CHAIR}-id-with-hyphens"]}
    data = DATASETS.create("shapenet_crops", root=str(write_shapenet(tmp_path, "ShapeNet-55", names)))
    cases = samples(data.split("test"))
    complete = cases[0]["complete"]
    assert_allclose([*complete.mean(0), np.linalg.norm(complete, axis=1).max()], [0, 0, 0, 1], atol=1e-5)
    assert data.info.categories[cases[0]["category"]] == "chair"
    expected = {
        (level, complete[np.argsort(np.linalg.norm(complete - np.array(corner), axis=1))[removed:]].tobytes())
        for level, removed in enumerate((2048, 4096, 6144))
        for corner in product((-1, 1), repeat=3)
    }
    assert len(cases) == 24
    assert {(case["difficulty"], case["pos"].tobytes()) for case in cases} == expected
    rng, (shape,) = np.random.default_rng(0), data.split("train").items
    kept = [len(shape.load(rng)["pos"]) for _ in range(40)]
    assert 2048 <= min(kept) < 3000 < 5000 < max(kept) <= 6144


def test_projected_shapenet_keeps_its_frame_and_finds_lists_beside_the_clouds(tmp_path):
    lists = "Projected_ShapeNet-Unseen21_noise"
    root = write_shapenet(tmp_path / "ShapeNet55-34", lists, {"test": [f"{CHAIR}-a-b"]}, "shapenet_pc/")
    (root / lists).rename(tmp_path / lists)
    write(root / "projected_partial_noise" / CHAIR / "a-b" / "models" / "0.pcd", ellipsoid(9, 50))
    (sample,) = samples(DATASETS.create("shapenet_projected", root=str(root), classes="unseen21").split("test"))
    assert_allclose(sample["pos"], ellipsoid(9, 50), atol=1e-7)
    assert_allclose(sample["complete"], ellipsoid(0, 8192) + 0.03, atol=1e-7)


def test_kitti_scans_are_taken_to_the_frame_of_pcn_cars(tmp_path):
    root, pcn_root = write_kitti(tmp_path / "KITTI", [ellipsoid(0, 20)]), write_pcn(tmp_path / "PCN")
    test = DATASETS.create("kitti_cars", root=str(root), pcn_root=str(pcn_root)).split("test")
    assert_allclose(test[0].pos, ellipsoid(0, 20), atol=1e-5)
    assert len(samples(test)[0]["references"]) == 6
    with pytest.raises(DataError, match=r"data\.pcn_root=nowhere"):
        DATASETS.create("kitti_cars", root=str(root), pcn_root="nowhere").split("test")


def test_the_real_split_lists_load(real_data, tmp_path):
    lists = real_data("layouts") / "completion" / "split_lists"
    pcn = DATASETS.create("pcn", root=str(lists / "PCN"))
    assert [len(pcn.sources(split, 0)) for split in ("train", "val", "test")] == [28_974, 800, 1200]
    assert Counter(source.label for source in pcn.sources("test", 0)) == dict.fromkeys(range(8), 150)
    assert len(DATASETS.create("kitti_cars", root=str(lists / "KITTI")).sources()) == 2401
    (tmp_path / "shapenet_pc").mkdir()
    for folder in (lists / "ShapeNet55-34").iterdir():
        (tmp_path / folder.name).symlink_to(folder)
    for classes, sizes, categories in (
        (55, (41_952, 10_518), 55),
        (34, (46_765, 3400), 34),
        ("unseen21", (46_765, 2305), 21),
    ):
        data = DATASETS.create("shapenet_crops", root=str(tmp_path), classes=classes)
        train, val, test = map(data.sources, ("train", "val", "test"))
        assert (len(train) + len(val), len(test), len({s.label for s in test})) == (*sizes, categories)
        assert not {s.name[9:] for s in train} & {s.name[9:] for s in val}
        assert not data.info.note
    assert len(json.loads((lists / "shapenet_synset_dict.json").read_text())) == len(data.info.categories)


@pytest.mark.parametrize("up", ["y", "z"])
def test_a_mesh_is_scanned_from_one_side_and_bad_ones_are_counted(tmp_path, caplog, up):
    (tmp_path / "test").mkdir()
    trimesh.creation.icosphere(3, radius=700).apply_translation([5e5, 4e6, 0]).export(tmp_path / "test" / "ball.obj")
    (tmp_path / "test" / "cut.off").write_text("OFF\n8 12 0\n0 0 0\n")
    (tmp_path / "test" / "needle.off").write_text("OFF\n3 1 0\n0 0 0\n1 0 0\n1 1e-6 0\n3 0 1 2\n")
    settings = {"points": 200, "complete_points": 1000, "resolution": 32, "scored_views": 3, "elevations": (30, 30)}
    scans = samples(DATASETS.create("mesh_scans", root=str(tmp_path), up=up, **settings).split("test"))
    assert all(word in caplog.text for word in ("test/cut", "test/needle", "skipped 2 of 3"))
    assert_allclose(np.linalg.norm(scans[0]["complete"], axis=1), 0.5, atol=0.005)
    assert np.abs(scans[0]["complete"].mean(0)).max() < 0.03
    towards = np.array([scan["pos"].mean(0) / np.linalg.norm(scan["pos"].mean(0)) for scan in scans])
    assert_allclose(towards[:, "xyz".index(up)], np.sin(np.radians(30)), atol=0.06)
    assert (towards @ towards.T)[np.triu_indices(3, 1)].max() < 0.5
    for scan, direction in zip(scans, towards, strict=True):
        assert scan["pos"].shape == (200, 3)
        assert_allclose(np.linalg.norm(scan["pos"], axis=1), 0.5, atol=0.005)
        assert (scan["pos"] @ direction).min() > 0


def test_pairs_match_by_name_and_keep_their_millimetres(tmp_path, caplog):
    shape, place = ellipsoid(0, 1000), np.array([5e5, 4e6, 100])
    for name in ("a", "a_2", "far", "lonely"):
        write(tmp_path / "complete" / "test" / f"{name}.ply", shape + place)
    for count, name in enumerate(("a.xyz", "a/left.pcd", "a_1.npy", "a_2.npy", "stray.npy"), 10):
        write(tmp_path / "partial" / "test" / name, shape[:count] + place)
    write(tmp_path / "partial" / "test" / "far.npy", shape)
    test = DATASETS.create("scan_pairs", root=str(tmp_path), complete_points=1000).split("test")
    sizes = {(item.name[:-2], len(one.pos)) for item, one in zip(test.items, test, strict=True)}
    assert sizes == {("test/a", 10), ("test/a", 11), ("test/a", 12), ("test/a_2", 13)}
    assert all(word in caplog.text for word in ("stray.npy", "far.npy doesn't lie on", "lonely.ply has no scan"))
    expected = (shape - (shape.min(0) + shape.max(0)) / 2) / np.ptp(shape, axis=0).max()
    assert_allclose(test[3].complete, expected, atol=1e-5)
    assert_allclose(test[3].pos, expected[:13], atol=1e-5)
    with pytest.raises(DataError, match=r"set data\.partial"):
        DATASETS.create("scan_pairs", root=str(tmp_path), partial="scans")


@pytest.mark.parametrize("method", ["farthest", "random"])
def test_resample_covers_a_sorted_cloud_and_fills_a_small_one(method):
    def resampled(pos, **settings):
        steps = {"resample": {"count": 100, "method": method, **settings}}
        return Pipeline(steps)({"pos": pos}, np.random.default_rng(0))["pos"]

    line = np.linspace((1, 1, 1), (2, 2, 2), 5000)
    assert np.histogram(resampled(line)[:, 0], 4, (1, 2))[0].min() > 15
    assert_array_equal(np.unique(resampled(line[:30]), axis=0), line[:30])
    padded = resampled(line[:30], padding="zeros")
    assert_array_equal(np.sort(padded[:30], axis=0), line[:30])
    assert_array_equal(padded[30:], np.zeros((70, 3)))
