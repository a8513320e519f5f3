import json

import numpy as np
import pytest
import torch
import trimesh
from PIL import Image
from safetensors.torch import load_file

import zoo
from zoo import io
from zoo.cli import main
from zoo.datasets import DATASETS, DataInfo
from zoo.datasets.multiview import every_view
from zoo.datasets.transforms import Pipeline
from zoo.datasets.transforms.images import flattened
from zoo.errors import ConfigError, DataError
from zoo.models.convolutions import Reconstruction
from zoo.tasks import TASKS
from zoo.tasks.occupancy import BLUE, PINK, Occupancy, iou
from zoo.training.loop import Loop

SIZES = {"train": 8, "val": 2, "test": 4, "views": 2, "scored_views": 1}
DATA = ["data=furniture_views", *(f"data.{key}={value}" for key, value in SIZES.items()), "data.batch_size=2"]
TINY = [*DATA, "model.width=0.0625", "model.latent=8", "previews=0", "trainer.validations=1"]
STAGED = ["experiment=aan_meshes", *TINY, "trainer.max_steps=2"]


def train(output, *overrides):
    assert main(["train", *overrides, f"output={output}"]) == 0
    return output


def result_of(run):
    return json.loads((run / "result.json").read_text())


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    return train(tmp_path_factory.mktemp("staged"), *STAGED, "previews=1")


@pytest.fixture(scope="module")
def lookup(tmp_path_factory):
    """Retrieval answers a training picture with its own grid, so it shows whether a picture arrives intact."""
    return train(tmp_path_factory.mktemp("lookup"), "model=nearest_image", *DATA, "trainer.max_steps=0", "previews=0")


@pytest.fixture(scope="module")
def views():
    return [list(every_view(item)) for item in DATASETS.create("furniture_views", **SIZES).split("train").items]


def test_iou_counts_voxels_from_the_threshold_up():
    probabilities, truth = np.float32([0.9, 0.3, 0.3, 0.1, 0.6]), np.array([True, True, False, True, False])
    assert iou(probabilities, truth, [0.05, 0.3, 0.5, 0.95]).tolist() == [3 / 5, 2 / 5, 1 / 4, 0]
    assert iou(probabilities, truth & False, [0.5, 0.95]).tolist() == [0, 1]


@pytest.mark.parametrize(("fixed", "threshold", "a", "b"), [(None, 0.3, 0.75, 1.0), (0.5, 0.5, 0.75, 0.0)])
def test_the_threshold_is_the_one_with_the_best_category_mean(fixed, threshold, a, b):
    info = DataInfo("", "reconstruction", categories=["a", "absent", "b"])
    logits = torch.tensor([[0.8, 0.1], [0.8, 0.8], [0.33, 0.1]]).logit()
    batch = {
        "image": torch.zeros(3, 1, 1, 4),
        "grid": torch.tensor([[True, False]] * 3),
        "category": torch.tensor([0, 0, 2]),
    }
    settings = {"info": info, "preprocess": Pipeline({}), "threshold": fixed}
    task = TASKS.create("reconstruction", **settings)
    records = task.score(lambda _: Reconstruction(logits), batch)
    scores = TASKS.create("reconstruction", **settings, **task.calibrate(records)).summarise(records)
    assert scores.details == {"threshold": threshold} and scores.per_class == {"iou": {"a": a, "b": b}}
    assert scores.metrics == pytest.approx({"iou": (a + b) / 2, "sample_iou": (2 * a + b) / 3})


def test_each_stage_hands_its_weights_to_the_next(tmp_path):
    run = train(tmp_path, *STAGED, "optimizer.lr=0")  # only the VAEs learn
    final = load_file(run / "best.safetensors")
    for stage, module in (("image_vae", "image_encoder"), ("voxel_vae", "voxel_decoder"), ("coarse", "transformation")):
        earlier = load_file(run / f"stages/{stage}/best.safetensors")
        shared = [name for name in earlier if name.startswith(module) and name.endswith("weight")]
        assert shared and all(torch.equal(earlier[name], final[name]) for name in shared)


def test_a_schedule_resumes_within_a_stage_to_the_same_weights(staged, tmp_path, monkeypatch):
    step = Loop._step

    def stopping(loop, pieces, stop):
        return step(loop, pieces, loop.run.path.name == "coarse" and loop.state.step == 1)

    with monkeypatch.context() as patch:
        patch.setattr(Loop, "_step", stopping)
        assert main(["train", *STAGED, f"output={tmp_path}"]) == 130
    assert main(["train", f"resume={tmp_path}"]) == 0
    torch.testing.assert_close(*(load_file(run / "best.safetensors") for run in (tmp_path, staged)), rtol=0, atol=0)


def test_a_stage_runs_alone_on_earlier_runs(staged, tmp_path):
    sources = {"encoder": "image_vae", "decoder": "voxel_vae"}
    overrides = [f"stages.coarse.transfer.{key}.run={staged}/stages/{name}" for key, name in sources.items()]
    run = train(tmp_path, *STAGED, "stage=coarse", *overrides)
    assert result_of(run)["metrics"] == result_of(staged / "stages/coarse")["metrics"]


def test_the_threshold_is_stored_with_the_weights_and_a_preview_is_drawn(staged):
    result = result_of(staged)
    assert result["split"] == "test" and result["details"]["threshold"] == result["validation"]["details"]["threshold"]
    assert zoo.load(staged).predict(np.eye(20)).threshold == result["details"]["threshold"]
    assert Image.open(staged / "previews/0.png").width == 1600
    with pytest.raises(ConfigError, match="only pretrains"):
        zoo.load(staged / "stages/voxel_vae").predict(np.eye(20))


def test_the_table_of_loss_against_sampling_is_one_command(tmp_path):
    sweep = ["-m", "experiment=3dae_shapenet", "loss=dice,simple_focal", "model.sample=false,true"]
    train(tmp_path, *sweep, *TINY, "trainer.max_steps=1", "stages=null", "transfer=null")
    configs = [result_of(run)["config"] for run in tmp_path.glob("[0-9]")]
    assert len({(config["loss"]["name"], config["model"]["sample"]) for config in configs}) == 4


def test_the_mean_shape_is_that_of_the_training_grids(tmp_path, views):
    run = train(tmp_path, "model=mean_shape", *DATA, "trainer.max_steps=0", "previews=0")
    found = zoo.load(run).predict(np.eye(20)).occupancy
    expected = np.mean([shape[0]["grid"] for shape in views], axis=0)  # mirroring moves voxels only sideways
    np.testing.assert_allclose(found.mean((0, 1)), expected.mean((0, 1)), atol=1e-5)


def test_a_picture_gives_its_shape_in_any_size_place_and_format(lookup, views, tmp_path, caplog):
    predictor = zoo.load(lookup)
    for shape in views[:4]:
        image, grid = shape[1]["image"], shape[1]["grid"]
        large = np.pad(image.repeat(3, 0).repeat(3, 1), ((10, 300), (700, 0), (0, 0)))
        busy = np.where(large[..., 3:], large, np.random.default_rng(0).integers(0, 256, large.shape, np.uint8))[
            ..., :3
        ]
        exif = Image.Exif()
        exif[0x0112] = 6
        Image.fromarray(flattened(large, (255, 255, 255))[..., :3]).rotate(90, expand=True).save(
            tmp_path / "a.jpg", exif=exif
        )
        inputs = [(image, {}), (large / 255, {}), (large[..., [0, 3]], {}), (tmp_path / "a.jpg", {})]
        for source, options in [*inputs, (busy, {"mask": large[..., 3] > 0})]:
            assert (predictor.predict(source, **options).voxels == grid).all()
    two = np.hstack([views[0][0]["image"], image])
    left, top, right, bottom = Image.fromarray(image[..., 3]).getbbox()
    assert (predictor.predict(two, box=[left + 160, top, right + 160, bottom]).voxels == grid).all()
    assert "busy background" not in caplog.text
    predictor.predict(busy)
    assert "busy background" in caplog.text


def test_predict_writes_grids_and_meshes_that_stand_as_asked(lookup, views, tmp_path):
    chair = views[3][0]
    Image.fromarray(chair["image"][..., 0]).save(tmp_path / "chair.png")
    Image.fromarray(chair["image"][..., 3]).save(tmp_path / "mask.png")
    command = ["predict", f"run={lookup}", f"input={tmp_path}/chair.png", f"mask={tmp_path}/mask.png", "threshold=0.2"]
    for name in ("a.binvox", "a.npy", "a.obj", "a.glb", "a.ply"):
        assert main([*command, f"output={tmp_path / name}"]) == 0
        if name.endswith(("binvox", "npy")):
            assert (io.read_voxels(tmp_path / name) == chair["grid"]).all()
        else:
            assert trimesh.load_mesh(tmp_path / name).volume == pytest.approx(chair["grid"].sum())
    assert main([*command, "up=y", f"output={tmp_path}/y.binvox"]) == 0
    x, y, z = np.nonzero(chair["grid"])
    assert io.read_voxels(tmp_path / "y.binvox")[x, z, 31 - y].all()  # turned, not mirrored


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (np.ones((9, 9, 3)), {}, "blank"),
        (np.ones((3, 64, 64)), {}, "channels last"),
        (np.eye(9), {"mask": np.ones((9, 8))}, "8x9, but its image is 9x9"),
        (np.eye(9), {"mask": np.zeros((9, 9))}, "marks no pixel"),
        (np.eye(9), {"box": [20, 20, 30, 30]}, "covers nothing"),
        (np.eye(9), {"box": [1, 2, 3]}, "left,top,right,bottom"),
        (np.eye(9), {"threshold": 50}, "not a probability"),
    ],
)
def test_bad_input_is_refused(lookup, source, options, message):
    with pytest.raises((ConfigError, DataError), match=message):
        zoo.load(lookup).predict(source, **options)


def test_the_picture_is_pink_where_attention_adds_voxels():
    coarse, final = np.zeros((2, 32, 32, 32), np.float32)
    coarse[0, 0, :3] = final[0, 0, 1:4] = 1
    found = Occupancy(final, 0.5, "z", np.zeros((8, 8, 3), np.uint8), coarse, np.float32([[0, 1], [0, 0]]))
    _, attention, shape = found.preview().panels
    assert shape.pos[:, 2].tolist() == [1, 2, 3] and (shape.colors == [BLUE, BLUE, PINK]).all()
    assert "1 voxels added, 1 removed" in shape.title
    assert attention.image[0, -1].sum() > attention.image[-1, 0].sum() + 200


def test_pix2vox_takes_a_vgg_trunk_from_a_file(tmp_path, capsys):
    torch.manual_seed(0)
    vgg, channels = {"classifier.0.weight": torch.ones(2, 2)}, 3
    for layer, outputs in {0: 2, 3: 2, 7: 4, 10: 4, 14: 8, 17: 8, 20: 8, 24: 16, 27: 16}.items():
        vgg |= {f"features.{layer}.weight": torch.randn(outputs, channels, 3, 3)}
        names = [
            f"{layer}.bias",
            *(f"{layer + 1}.{name}" for name in ("weight", "bias", "running_mean", "running_var")),
        ]
        vgg |= {f"features.{name}": torch.rand(channels := outputs) for name in names}
    torch.save(vgg, tmp_path / "vgg.pth")
    command = ["experiment=pix2vox_f_shapenet", *DATA, "model.width=0.125", "trainer.max_steps=1", "previews=0"]
    narrow, weights = "model.trunk_width=0.03125", f"task.trunk_weights={tmp_path}/vgg.pth"
    for number, (overrides, message) in enumerate([([narrow], "has no weights"), ([weights], "no features.0.weight")]):
        assert main(["train", *command, *overrides, f"output={tmp_path}/{number}"]) == 1
        assert message in capsys.readouterr().err
    run = train(tmp_path / "run", *command, narrow, weights)
    (tmp_path / "vgg.pth").unlink()
    stored = zoo.load(run).model.state_dict()
    assert sum(torch.equal(value, stored[name]) for name, value in vgg.items() if name in stored) == 8 * 6


def test_the_shapenet_recipe_trains_and_scores_on_real_files(real_data, tmp_path):
    root = real_data("layouts") / "shapenet_r2n2"
    sizes = ["model.width=0.0625", "model.latent=8", "data.batch_size=2", "trainer.max_steps=1", "previews=0"]
    result = result_of(train(tmp_path, "experiment=aan_shapenet", f"data.root={root}", *sizes))
    assert result["data"]["split"] == "3D-R2N2's" and result["samples"] == 2 and "subset" in result["data"]["note"]
    assert list(result["per_class"]["iou"]) == ["chair"]
