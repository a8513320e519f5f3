"""Training on a user's own folders, and fine-tuning."""

import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import zoo as package
from zoo.datasets.furniture import make_furniture
from zoo.datasets.rooms import make_room
from zoo.io import Cloud, sample_surface, write_mesh, write_points

SHORT = "trainer.max_steps=2", "previews=0", "model.width=16", "model.share=4"


def result_of(folder):
    return json.loads((folder / "result.json").read_text())


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("data") / "my shapes (Größe)", np.random.default_rng(0)
    for kind in ("lamp", "sofa", "table"):
        for number, suffix in enumerate(("obj", "STL", "ply", "csv", "npy")):
            mesh, path = make_furniture(kind, rng)[0], root / kind / f"{number}.{suffix}"
            write_mesh(path, mesh) if number < 2 else write_points(path, Cloud(sample_surface(mesh, 300, rng)[0] + 1e6))
    return root


def test_class_folders_of_clouds_and_meshes(zoo, shapes, tmp_path):
    zoo(
        "train",
        "experiment=point_transformer_shapes",
        f"data.root={shapes}",
        "data.batch_size=4",
        *SHORT,
        f"output={tmp_path}",
    )
    result = result_of(tmp_path)
    assert (result["data"]["name"], result["samples"]) == ("my shapes (Größe)", 3)
    assert list(package.load(tmp_path).predict(shapes / "lamp/0.obj").classes) == ["lamp", "sofa", "table"]


def test_eval_matches_another_folders_classes_by_name(zoo, shapes, tiny_run, tmp_path):
    zoo("eval", f"run={tiny_run()}", "data=shapes", f"data.root={shapes}", "previews=0", f"output={tmp_path}")
    assert np.sum(result_of(tmp_path)["details"]["confusion"], 1).tolist() == [0, 0, 0, 0, 1, 1, 0, 1]


def test_fine_tuning_replaces_the_head_and_can_freeze_the_rest(zoo, shapes, tiny_run, tmp_path):
    start = "experiment=point_transformer_shapes", f"data.root={shapes}", "data.batch_size=4", f"init={tiny_run()}"
    err = zoo("train", *start, "freeze=true", "trainer.max_steps=2", "previews=0", f"output={tmp_path}").err
    assert err.count("replaced head.4") == 1
    before, after = load_file(tiny_run() / "best.safetensors"), load_file(tmp_path / "last.safetensors")
    assert [name for name in after if not torch.equal(before[name], after[name])] == ["head.4.bias", "head.4.weight"]
    err = zoo("train", *start, "model.width=32", f"output={tmp_path / 'wide'}", status=1).err
    assert "model.width=16" in err


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    """Ids are ten times the built-in classes, plus 5. The intensity gives them away."""
    root, rng = tmp_path_factory.mktemp("scans"), np.random.default_rng(0)
    for name in ("train/a.laz", "train/b.ply", "val/c.csv", "test/d.pcd"):
        room = make_room(rng, 1500)
        ids = room["y"].clip(0, 3) * 10 + 5
        fields = {"Kind": ids, "intensity": (ids * 1000 + rng.integers(500, size=1500)).astype(np.uint16)}
        write_points(root / name, Cloud(room["pos"] + np.array([5e5, 5e6, 0]), fields=fields))
    return root


def test_labelled_scans_with_their_own_ids_and_fields(zoo, scans, tmp_path):
    data = f"data.root={scans}", "data.label=kind", "data.features=[intensity]", "data.ignore=[5]"
    settings = (
        "loss.class_weights={35:2}",
        "trainer.max_steps=70",
        "optimizer.lr=0.02",
        "data.batch_size=2",
        "task.max_points=400",
    )
    zoo("train", "experiment=point_transformer_scans", *data, *SHORT, *settings, f"output={tmp_path}")
    assert list(result_of(tmp_path)["per_class"]["miou"]) == ["15", "25", "35"]
    truth = package.io.read_points(scans / "test/d.pcd").fields["kind"]
    labels = package.load(tmp_path).predict(scans / "test/d.pcd").labels
    assert (labels == truth)[truth != 5].mean() == pytest.approx(result_of(tmp_path)["metrics"]["oa"], abs=0.005)
    assert result_of(tmp_path)["metrics"]["miou"] > 0.7


def test_fine_tuning_replaces_the_input_layer_for_other_features(zoo, scans, tiny_run, tmp_path):
    data = f"data.root={scans}", "data.label=kind", "data.classes={15:floor,25:wall}"
    init = f"init={tiny_run('semantic_segmentation')}"
    err = zoo("train", "experiment=point_transformer_scans", *data, init, *SHORT, f"output={tmp_path}").err
    assert "The features differ" in err and "replaced stem.linear" in err and "replaced head.2" in err
    assert list(result_of(tmp_path)["per_class"]["miou"]) == ["floor", "wall"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["data.label=knid"], "has no field knid. Did you mean kind?"),
        (["data.label=kind", "data.features=[color]"], "has no colors"),
        (["data.label=kind", "data.features=[Kind]"], "which is the label"),
        (["data.label=intensity"], "classes. Choose a field with 1 to 1,000 ids"),
        (["data.root=absent"], "is not a folder"),
    ],
)
def test_faults_in_scans_are_named(zoo, scans, tmp_path, overrides, message):
    command = "train", "experiment=point_transformer_scans", f"data.root={scans}", f"output={tmp_path}"
    assert message in zoo(*command, *overrides, status=1).err


def test_a_pyg_dataset_and_transform_by_name(zoo, tmp_path):
    rng = np.random.default_rng(0)
    for name in [
        f"{kind}/{split}/{kind}_{i}" for kind in ("bed", "lamp") for split in ("train", "test") for i in range(3)
    ]:
        write_mesh(tmp_path / f"data/raw/{name}.off", make_furniture(name.split("/")[0], rng)[0])
    for kind in ("bathtub", "chair", "desk", "dresser", "monitor", "night_stand", "sofa", "table", "toilet"):
        (tmp_path / "data/raw" / kind).mkdir()  # with every folder there, PyG downloads nothing
    data = "data=pyg", "data.dataset=ModelNet", f"data.root={tmp_path}/data", "data.pre_transform.SamplePoints.num=64"
    augment = "data.augment.RandomRotate={degrees:10,axis:2}"
    zoo(
        "train", "experiment=demo_classification", *data, augment, "data.batch_size=2", *SHORT, f"output={tmp_path}/run"
    )
    assert result_of(tmp_path / "run")["samples"] == 6
