"""Completion through the commands and the predictor: scores, baselines, protocols and a user's own scans."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.spatial import KDTree

import zoo as package
from tests.completion_files import CAR, CHAIR, ellipsoid, street, write, write_kitti, write_pcn, write_shapenet
from zoo import io
from zoo.datasets import DATASETS
from zoo.datasets.multiview import every_view
from zoo.errors import ConfigError, DataError
from zoo.models.completion import Completion
from zoo.pictures import load_panels
from zoo.tasks import LOSSES

SIZES = {"train": 16, "val": 8, "test": 8, "views": 3, "scored_views": 1, "points": 128, "complete_points": 512}
DEMO = ["experiment=demo_completion", *(f"data.{key}={value}" for key, value in SIZES.items())]
DEMO += ["data.preprocess.resample.count=128", "data.batch_size=4", "previews=0"]
SMALL = ["model.width=16", "model.heads=1", "model.encoder_depth=1", "model.decoder_depth=1", "model.code_width=16"]
SMALL += ["model.queries=8", "model.patch_points=4", "model.proxies=[32,16]", "data.preprocess.resample.count=64"]
SMALL += ["data.batch_size=2", "trainer.max_steps=2", "previews=0"]
UNCHANGED = ["model=input_unchanged", "trainer.max_steps=0", "previews=0"]


def trained(zoo, folder, *overrides):
    zoo("train", *overrides, f"output={folder}")
    return json.loads((folder / "result.json").read_text())


def gaps(a, b):
    return KDTree(b).query(a)[0], KDTree(a).query(b)[0]


def cd_l1(a, b):
    return sum(one.mean() for one in gaps(a, b)) / 2


def cd_l2(a, b):
    return sum((one**2).mean() for one in gaps(a, b))


def f_score(a, b):
    precision, recall = ((one < 0.01).mean() for one in gaps(a, b))
    return 2 * precision * recall / (precision + recall)


@pytest.fixture(scope="module")
def demo(zoo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "run"
    trained(zoo, folder, *DEMO, "trainer.max_steps=200", "previews=1")
    return folder


@pytest.fixture(scope="module")
def pcn_root(tmp_path_factory):
    return write_pcn(tmp_path_factory.mktemp("PCN"), views=2)


@pytest.fixture(scope="module")
def fixed_frame(zoo, pcn_root, tmp_path_factory):
    """A run like the authors': it knows one frame only, y up, and pads with zeros."""
    folder = tmp_path_factory.mktemp("fixed") / "run"
    data = f"data.root={pcn_root}", "data.views=2", "data.complete_points=300"
    trained(zoo, folder, "experiment=pointr_pcn", *data, *SMALL)
    return folder


def test_the_demo_learns_and_its_previews_show_four_clouds(zoo, demo, tmp_path):
    unchanged = trained(zoo, tmp_path / "unchanged", *DEMO, *UNCHANGED)["metrics"]
    assert json.loads((demo / "result.json").read_text())["metrics"]["cd_l2"] < 0.7 * unchanged["cd_l2"]
    assert [panel.title for panel in load_panels(demo / "previews" / "0.npz")] == ["Input", "Coarse", "Dense", "Truth"]
    table = zoo("compare", demo, tmp_path / "unchanged").out
    assert "input_unchanged" in table and "pointr" in table


def test_scores_do_not_depend_on_the_batch_size(zoo, fixed_frame, tmp_path):
    zoo("eval", f"run={fixed_frame}", "data.batch_size=1", f"output={tmp_path / 'one'}")
    first, second = (
        json.loads((run / "result.json").read_text())["metrics"] for run in (fixed_frame, tmp_path / "one")
    )
    assert second == pytest.approx(first, rel=1e-5)


def test_scores_and_both_means_match_a_kd_tree_and_padding_counts_in_the_f_score_alone(zoo, pcn_root, tmp_path):
    data = f"data.root={pcn_root}", "data.views=2", "data.complete_points=300", "data.preprocess.resample.count=64"
    result = trained(zoo, tmp_path / "run", "experiment=pointr_pcn", *data, *UNCHANGED)
    rows = []
    for synset, id_ in ((CAR, "test0"), (CAR, "test1"), (CHAIR, "test0")):
        scan = io.read_points(pcn_root / "test" / "partial" / synset / id_ / "00.pcd").pos
        truth = io.read_points(pcn_root / "test" / "complete" / synset / f"{id_}.pcd").pos
        rows.append([cd_l1(scan, truth), cd_l2(scan, truth), f_score(np.pad(scan, ((0, 24), (0, 0))), truth)])
    for name, (car, other_car, chair) in zip(("cd_l1", "cd_l2", "f_score"), np.transpose(rows), strict=True):
        assert result["per_class"][name] == pytest.approx({"car": (car + other_car) / 2, "chair": chair}, rel=1e-5)
        assert result["metrics"][name] == pytest.approx((car + other_car) / 4 + chair / 2, rel=1e-5)
        assert result["details"]["sample_mean"][name] == pytest.approx((car + other_car + chair) / 3, rel=1e-5)


def test_shapenet_reports_three_difficulties(zoo, tmp_path):
    root = write_shapenet(tmp_path, "ShapeNet-55", {"train": [f"{CAR}-a", f"{CAR}-b"], "test": [f"{CHAIR}-c"]})
    result = trained(zoo, tmp_path / "run", "experiment=pointr_shapenet55", f"data.root={root}", *UNCHANGED)
    easy, median, hard = (result["details"]["by_difficulty"][level]["cd_l2"] for level in ("easy", "median", "hard"))
    assert easy < median < hard
    assert (result["samples"], result["metrics"]["cd_l2"]) == (24, pytest.approx((easy + median + hard) / 3))


def test_the_nearest_shape_baseline_matches_a_full_search(zoo, tmp_path):
    def fitted(pos, scan):
        return (pos - (scan.min(0) + scan.max(0)) / 2) / np.ptp(scan, axis=0).max()

    trained(zoo, tmp_path / "run", *DEMO, "model=nearest_shape", "trainer.max_steps=0")
    data = DATASETS.create("furniture_scans", **SIZES, resolution=56)
    known = [view for item in data.split("train").items for view in every_view(item)]
    for scan in (sample.pos.numpy() for sample in data.split("test").thinned(3)):
        best = min(known, key=lambda view: cd_l2(fitted(view["pos"], view["pos"]), fitted(scan, scan)))
        found = package.load(tmp_path / "run").predict(scan).pos
        assert_allclose(fitted(found, scan), fitted(best["complete"], best["pos"]), atol=1e-5)


def test_kitti_fine_tunes_and_scores_fidelity_and_mmd(zoo, fixed_frame, tmp_path, monkeypatch):
    monkeypatch.setattr("zoo.datasets.kitti.POINTS", 300)
    cars = [ellipsoid(20, 30), ellipsoid(21, 50)]
    pcn_root = write_pcn(tmp_path / "PCN", views=8)
    kitti = "experiment=pointr_kitti", f"data.root={write_kitti(tmp_path / 'KITTI', cars)}", f"data.pcn_root={pcn_root}"
    references = [io.read_points(path).pos for path in pcn_root.glob(f"*/complete/{CAR}/*.pcd")]
    mmd = np.mean([min(cd_l2(car, reference) for reference in references) for car in cars])
    unchanged = trained(zoo, tmp_path / "unchanged", *kitti, *UNCHANGED, "data.preprocess.resample.count=64")
    assert unchanged["metrics"] == pytest.approx({"fidelity": 0, "mmd": mmd}, rel=1e-4)
    tuned = trained(zoo, tmp_path / "tuned", *kitti, *SMALL, f"init={fixed_frame}")
    assert tuned["metrics"]["fidelity"] == 0 < tuned["metrics"]["mmd"]
    pcn = trained(zoo, tmp_path / "pcn", *kitti, "model=pcn_small", *SMALL[-4:])
    assert pcn["metrics"]["fidelity"] > 0


def test_sparse_stages_thin_training_scans_only(fixed_frame):
    task, kept = package.load(fixed_frame).task, []
    task = type(task)(task.info, task.preprocess, sparse_stages=12)

    def spy(scans):
        kept.append(int(scans[0].any(1).sum()))
        return Completion(scans, scans)

    torch.manual_seed(0)
    for extra in [{"progress": 0.0}] * 20 + [{"progress": 0.99}] * 20 + [{}]:
        task.forward(spy, {"pos": torch.rand(1, 1000, 3) + 1} | extra)
    assert 1 <= min(kept) <= max(kept[20:40]) < 64 < 500 < max(kept[:20]) < 768 < kept[40] == 1000


def test_adapointr_trains_on_a_folder_of_pairs(zoo, tmp_path):
    for seed in range(6):
        write(tmp_path / "complete" / f"{seed}.ply", shape := ellipsoid(seed, 200 + seed) * 1000)
        write(tmp_path / "partial" / f"{seed}.xyz", shape[shape[:, 0] > 0])
    own = "experiment=pointr_pairs", "model=adapointr_small", f"data.root={tmp_path}", "data.complete_points=200"
    result = trained(zoo, tmp_path / "run", *own, *SMALL)
    assert result["samples"] == 1
    assert 0 < result["metrics"]["cd_l1"] < 0.5  # in the unit cube, not in millimetres


def test_the_loss_has_a_finite_gradient_at_zero_distance():
    truth = torch.rand(2, 50, 3)
    points = truth.clone().requires_grad_()
    loss = LOSSES.create("chamfer")(Completion(points, points), {"complete": truth})
    assert loss == 0
    assert torch.autograd.grad(loss, points)[0].eq(0).all()


@pytest.mark.parametrize("count", [20, 128, 5000])
@pytest.mark.parametrize(("scale", "shift"), [(1e-3, 0.2), (2500.0, -7.0), (3.0, np.array([5e5, 4e6, 100]))])
def test_moving_and_scaling_a_scan_moves_and_scales_its_completion(demo, count, scale, shift):
    predictor, scan = package.load(demo), ellipsoid(0, count)
    here, there = predictor.predict(scan).pos, predictor.predict(scan * scale + shift).pos
    assert cd_l1((there - shift) / scale, here) < 1e-4 * np.ptp(scan, axis=0).max()


def test_up_turns_the_scan_and_the_result_back(demo):
    predictor, scan, y_up = package.load(demo), ellipsoid(0), np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
    assert_allclose(predictor.predict(scan @ y_up, up="y").pos, predictor.predict(scan).pos @ y_up, atol=1e-5)


def test_the_command_writes_what_the_predictor_returns(zoo, demo, tmp_path):
    scan = np.vstack([ellipsoid(0, 100) + np.array([5e5, 4e6, 100]), [np.nan] * 3])
    write(tmp_path / "scan.npy", scan)
    zoo("predict", f"run={demo}", f"input={tmp_path / 'scan.npy'}", f"output={tmp_path / 'whole.pcd'}", "preview=true")
    saved = io.read_points(tmp_path / "whole.pcd").pos
    assert_allclose(saved, package.load(demo).predict(scan).pos, rtol=0, atol=1e-6)
    assert gaps(scan[:-1], saved)[0].max() < 1e-6
    assert (tmp_path / "whole_preview.png").stat().st_size > 10_000


def test_a_fixed_frame_takes_a_centre_and_scale_or_a_box(zoo, fixed_frame, tmp_path):
    predictor, scan, centre = package.load(fixed_frame), ellipsoid(0, 50), np.array([30.0, -4, 2])
    expected = predictor.predict(scan).pos
    assert len(expected) == 8 * 4 + 50  # no padding
    moved, half = scan * 7 + centre, 3.5 * np.array([2, 1, 2]) / 3  # a box whose diagonal is 7
    for options in ({"centre": centre, "scale": 7}, {"box": [*(centre - half), *(centre + half)]}):
        assert_allclose(predictor.predict(moved, **options).pos, expected * 7 + centre, atol=1e-4)
    write(tmp_path / "scan.ply", moved)
    command = "predict", f"run={fixed_frame}", f"input={tmp_path / 'scan.ply'}"
    zoo(*command, f"output={tmp_path / 'a.npy'}", "centre=[30,-4,2]", "scale=7")
    np.savetxt(tmp_path / "box.txt", [centre - half, centre + half])
    zoo(*command, f"output={tmp_path / 'b.npy'}", f"box={tmp_path / 'box.txt'}")
    for name in ("a.npy", "b.npy"):
        assert_allclose(np.load(tmp_path / name), expected * 7 + centre, atol=1e-4)
    assert "box=" in zoo(*command, f"output={tmp_path / 'c.npy'}", status=1).err


def test_eight_corners_also_give_the_heading(fixed_frame):
    predictor, car = package.load(fixed_frame), ellipsoid(0, 50)
    scan, corners = street(car * [1, 1, -1])  # which mirrors, by swapping y and z
    diagonal = np.linalg.norm([1, 0.4, 0.3])
    expected = street(predictor.predict(car, scale=diagonal).pos * [1, 1, -1])[0]
    assert_allclose(predictor.predict(scan, up="z", box=corners).pos, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("factor", "options", "error", "message"),
    [
        (1000, {}, DataError, "Say where the whole shape is"),
        (0.001, {}, DataError, "Say where the whole shape is"),
        (0, {}, DataError, "one distinct point"),
        (1, {"scale": -1}, ConfigError, "above zero"),
        (1, {"centre": [1, 2]}, ConfigError, r"\[x,y,z\]"),
        (1, {"box": [1] * 6}, ConfigError, "no size"),
        (1, {"box": [0, 0, 0, 1, 1, 1], "scale": 2}, ConfigError, "either box"),
    ],
)
def test_a_scan_that_cannot_be_placed_is_refused(fixed_frame, factor, options, error, message):
    with pytest.raises(error, match=message):
        package.load(fixed_frame).predict(ellipsoid(0) * factor, **options)


def test_weights_that_frame_a_scan_themselves_refuse_a_frame(demo):
    with pytest.raises(ConfigError, match="Drop centre, scale and box"):
        package.load(demo).predict(ellipsoid(0), scale=2)


def test_the_real_partial_scans_are_completed_in_place(real_data, demo, fixed_frame):
    paths = sorted(Path(real_data("layouts"), "completion", "partial_scans").glob("*.pcd"))
    assert [len(io.read_points(path)) for path in paths] == [753, 1511, 1193, 1715]
    for path in paths:
        for run in (demo, fixed_frame):
            assert gaps(io.read_points(path).pos, package.load(run).predict(path, up="y").pos)[0].mean() < 0.05


def test_the_norm_momentum_follows_its_schedule(zoo, tmp_path):
    def variance(name, schedule):
        settings = "trainer.max_steps=2", f"trainer.norm_momentum={schedule}", "trainer.validations=0", "test=false"
        zoo("train", *DEMO, *settings, f"output={tmp_path / name}")
        return package.load(tmp_path / name).model.embed_pos[1].running_var

    # From 1, the statistics move by the first step's momentum alone, since the second's has decayed to nothing.
    half, full = variance("half", "[0.5,0.001,0]"), variance("full", "[1,0.001,0]")
    assert_allclose(half, (1 + full) / 2, rtol=1e-5)
