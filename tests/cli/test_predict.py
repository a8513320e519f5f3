"""`zoo predict` and `predictor.predict` for the tasks that label points."""

import csv
import subprocess
import sys

import laspy
import numpy as np
import pytest
import torch
import trimesh
from plyfile import PlyData

import zoo as package
from zoo import ZooError
from zoo.datasets.furniture import make_furniture
from zoo.datasets.rooms import make_room
from zoo.io import Cloud, sample_surface, write_mesh, write_points

CHAIR = make_furniture("chair", np.random.default_rng(0))[0]
POS, NORMALS, _ = sample_surface(CHAIR, 1500, np.random.default_rng(0))
ROOM = make_room(np.random.default_rng(0), 6000)
SCAN = np.hstack([ROOM["pos"].astype(float).round(3), ROOM["color"]])
UTM = np.array([512_345.0, 5_412_345.0, 230.0])


@pytest.fixture(scope="module")
def classifier(tiny_run):
    return package.load(tiny_run())


@pytest.fixture(scope="module")
def segmenter(tiny_run):
    """Its weights are shaken, so that labels vary from point to point and any change of input shows."""
    predictor = package.load(tiny_run("semantic_segmentation"))
    last = predictor.model.head[-1]
    last.weight.data.normal_(generator=torch.Generator().manual_seed(0))
    seen = []
    with last.register_forward_hook(lambda *call: seen.append(call[-1])):
        predictor.predict(SCAN)
    last.bias.data -= seen[0].mean(0)
    return predictor


def save_laz(path, scan, offset=UTM):
    header = laspy.LasHeader(point_format=3, version="1.2")
    header.offsets, header.scales, header.system_identifier = offset, [0.001] * 3, "My scanner"
    las = laspy.LasData(header)
    las.x, las.y, las.z = (scan[:, :3] + offset).T
    las.red, las.green, las.blue = (scan[:, 3:6] * 257).astype(np.uint16).T
    las.intensity = np.arange(len(scan)) % 1000
    las.write(path)
    return las


def test_a_shapes_place_size_and_axis_dont_matter(classifier):
    result = classifier.predict(POS)
    assert not classifier.model.training
    assert result.label == result.classes[result.probabilities.argmax()]
    assert result.probabilities.sum() == pytest.approx(1)
    y_up = POS[:, [0, 2, 1]] * [1, 1, -1]
    for other in (
        classifier.predict(POS * 1000 + UTM),
        classifier.predict(y_up, up="Y"),
        classifier.predict(POS.tolist()),
    ):
        np.testing.assert_allclose(other.probabilities, result.probabilities, atol=1e-4)
    assert np.abs(classifier.predict(y_up).probabilities - result.probabilities).max() > 1e-4


def test_a_folder_of_shapes_gives_one_table_despite_a_bad_file(zoo, tiny_run, classifier, tmp_path):
    folder = tmp_path / "in"
    write_mesh(folder / "=chair.obj", CHAIR)
    write_points(folder / "deep/chair.xyz", Cloud(POS))
    (folder / "broken.ply").write_text("ply\n")
    err = zoo("predict", f"run={tiny_run()}", f"input={folder}", f"output={tmp_path / 'all.csv'}", status=1).err
    assert all(told in err for told in ("Assuming that z is up", "broken.ply", "1 of 3 files failed"))
    rows = list(csv.DictReader((tmp_path / "all.csv").read_text().splitlines()))
    assert [row["file"] for row in rows] == ["'=chair.obj", "deep/chair.xyz"]
    expected = classifier.predict(POS)
    assert rows[1]["label"] == expected.label
    assert float(rows[1]["p(sofa)"]) == pytest.approx(expected.probabilities[5], abs=1e-4)


def test_parts_need_a_category_and_normals(zoo, tiny_run, tmp_path):
    predictor, cloud = package.load(tiny_run("part_segmentation")), np.hstack([POS, NORMALS])
    result = predictor.predict(cloud, category="Chair")
    assert len(result.labels) == 1500
    assert all(result.classes[label].startswith("chair_") for label in result.labels)
    for source, options, message in (
        (cloud, {}, "category=NAME"),
        (POS, {"category": "chair"}, "has no normals"),
        (SCAN, {"category": "chair"}, "has no normals"),
        (cloud, {"categroy": "chair"}, "Did you mean category"),
    ):
        with pytest.raises(ZooError, match=message):
            predictor.predict(source, **options)
    write_mesh(tmp_path / "chair.stl", CHAIR)
    run = f"run={tiny_run('part_segmentation')}"
    zoo("predict", run, f"input={tmp_path}/chair.stl", f"output={tmp_path}/out", "category=chair", "preview=true")
    assert len(trimesh.load(tmp_path / "out/chair.ply").vertices) == 10_000
    assert (tmp_path / "out/chair_preview.png").stat().st_size > 5000


def test_every_point_gets_a_label_in_input_order(segmenter):
    clean = segmenter.predict(SCAN).labels
    assert np.bincount(clean).max() < 0.9 * len(clean)
    dirty = np.insert(SCAN, [0, 100, 100], [np.nan, 0, np.inf, 0, 0, 0], axis=0)
    np.testing.assert_array_equal(segmenter.predict(dirty).labels, np.insert(clean, [0, 100, 100], -1))
    assert len(segmenter.predict(SCAN[:1]).labels) == 1


@pytest.mark.parametrize("factor", [257, 1 / 255])
def test_colour_depth_doesnt_matter(segmenter, factor):
    other = segmenter.predict(SCAN * [1, 1, 1, factor, factor, factor])
    np.testing.assert_array_equal(other.labels, segmenter.predict(SCAN).labels)


def test_wrong_units_and_missing_colours_are_refused(segmenter):
    millimetres = SCAN * [1000, 1000, 1000, 1, 1, 1]
    for source, message in (
        (millimetres, r"scale=0\.001"),
        (SCAN / [1000, 1000, 1000, 1, 1, 1], "scale=1000"),
        (POS, "no colors"),
    ):
        with pytest.raises(ZooError, match=message):
            segmenter.predict(source)
    np.testing.assert_array_equal(segmenter.predict(millimetres, scale=0.001).labels, segmenter.predict(SCAN).labels)


def test_a_long_corridor_of_rooms_is_not_taken_for_millimetres(segmenter):
    rooms = np.vstack([SCAN + np.array([200 * i, 0, 0, 0, 0, 0]) for i in range(3)])
    assert segmenter.predict(rooms).labels.min() >= 0


def test_laz_at_map_coordinates_keeps_its_header_and_fields(segmenter, tmp_path):
    given = save_laz(tmp_path / "room.laz", SCAN)
    segmenter.predict(tmp_path / "room.laz").save(tmp_path / "out.laz")
    out = laspy.read(tmp_path / "out.laz")
    np.testing.assert_array_equal(out["label"], segmenter.predict(SCAN).labels)
    assert out.header.system_identifier == "My scanner"
    for field in ("X", "Y", "Z", "red", "intensity"):
        np.testing.assert_array_equal(out[field], given[field])


def test_a_real_room_as_laz_gets_the_labels_of_its_npy(segmenter, real_data, tmp_path):
    path = real_data("s3dis_rooms") / "Area_6_office_2.npy"
    save_laz(tmp_path / "room.laz", np.load(path).astype(float))
    assert (segmenter.predict(tmp_path / "room.laz").labels == segmenter.predict(path).labels).mean() >= 0.995


def test_ply_has_labels_and_their_colours(segmenter, tmp_path):
    result = segmenter.predict(SCAN + np.array([*UTM, 0, 0, 0]))
    result.save(tmp_path / "out.ply")
    vertex = PlyData.read(tmp_path / "out.ply")["vertex"]
    np.testing.assert_array_equal(vertex["label"], result.labels)
    np.testing.assert_allclose(vertex["y"], SCAN[:, 1] + UTM[1], atol=1e-4, rtol=0)
    assert len({tuple(row) for row in vertex.data[["red", "green", "blue"]]}) == len(set(result.labels))


def test_an_input_is_never_replaced(zoo, tiny_run, segmenter, tmp_path):
    path, run = tmp_path / "room.ply", f"run={tiny_run('semantic_segmentation')}"
    write_points(path, Cloud(SCAN[:, :3], ROOM["color"]))
    before = path.read_bytes()
    (tmp_path / "link.ply").symlink_to(path)
    for source, output in ((path, path), (path, tmp_path), (tmp_path, tmp_path), (path, tmp_path / "link.ply")):
        assert "never replaced" in zoo("predict", run, f"input={source}", f"output={output}", status=1).err
    with pytest.raises(ZooError, match="never replaced"):
        segmenter.predict(path).save(path)
    assert path.read_bytes() == before


def test_a_folders_results_mirror_it_and_never_collide(zoo, tiny_run, tmp_path):
    for name in ("a.ply", "a.pcd", "floor 2/b.npz"):
        write_points(tmp_path / name, Cloud(SCAN[:900, :3], ROOM["color"][:900]))
    save_laz(tmp_path / "c.LAZ", SCAN[:900])
    for _ in range(2):  # the second time, the results are not taken for inputs
        zoo("predict", f"run={tiny_run('semantic_segmentation')}", f"input={tmp_path}", f"output={tmp_path / 'out'}")
    written = {path.relative_to(tmp_path / "out").as_posix() for path in (tmp_path / "out").rglob("*.*")}
    assert written == {"a.ply.ply", "a.pcd.ply", "floor 2/b.ply", "c.laz"}


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("up=w", "up=w is not an option"),
        ("output=out.doc", "End the name with one of .csv"),
        ("input=absent.ply", "absent.ply"),
        ("run=nowhere", "nowhere is not a folder"),
        ("prevew=true", "Did you mean preview"),
        ("device=cuda:99", "device=cuda:99 can't be used"),
    ],
)
def test_bad_arguments(zoo, tiny_run, tmp_path, monkeypatch, argument, message):
    monkeypatch.chdir(tmp_path)
    np.save("chair.npy", POS)
    assert message in zoo("predict", f"run={tiny_run()}", "input=chair.npy", "output=out.csv", argument, status=1).err
    assert [path.name for path in tmp_path.iterdir()] == ["chair.npy"]


def test_prediction_needs_neither_hydra_nor_pyg_nor_fabric(tiny_run, tmp_path):
    np.save(tmp_path / "chair.npy", POS)
    slow = {"hydra", "torch_geometric", "lightning_fabric", "matplotlib", "pandas", "trimesh", "torch._dynamo"}
    script = f"import sys, zoo.cli; zoo.cli.main(); print({slow} & set(sys.modules))"
    command = [sys.executable, "-c", script, "predict", f"run={tiny_run()}", f"input={tmp_path}/chair.npy"]
    out = subprocess.run([*command, f"output={tmp_path}/out.csv"], capture_output=True, text=True, check=True).stdout
    assert out.endswith("set()\n")
    assert (tmp_path / "out.csv").read_text().startswith("class,probability\n")
