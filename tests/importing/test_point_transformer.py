"""Import of stand-in weights in the authors' layouts, against what their own code computed with them."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
import torch

import zoo as package
from tests.parity import weights

CASE = "point_transformer_s3dis"
EXPECTED = np.load(Path(weights.__file__).with_name(f"{CASE}.npz"))


def given(*names):
    tensors = [torch.from_numpy(EXPECTED[name]) for name in names]
    return [tensor.float() if tensor.is_floating_point() else tensor for tensor in tensors]


def imported(zoo, folder, content, *options, experiment=CASE, status=0):
    torch.save(content, folder / "model_best.pth")
    arguments = f"experiment={experiment}", f"weights={folder / 'model_best.pth'}", f"output={folder / 'run'}"
    return zoo("import", *arguments, *options, status=status)


def as_pointcept(tensors):
    return {f"backbone.{name.replace('transformer2', 'transformer')}": value for name, value in tensors.items()}


@pytest.fixture(scope="module")
def run(zoo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("postech")
    imported(zoo, folder, weights.checkpoint(CASE) | {"best_iou": np.float64(0.7)})
    return folder / "run"


@pytest.mark.parametrize("backend", ["numba", "torch"])
@pytest.mark.parametrize("size", ["", "small_"])
def test_outputs_match(run, backend, size):
    with torch.no_grad(), package.ops.use_backend(backend):
        logits = package.load(run).model(*given(f"{size}pos", f"{size}features", f"{size}ptr")).numpy()
    expected = EXPECTED[f"{size}logits"]
    assert np.abs(logits - expected).max() / np.abs(expected).max() < 1e-4


@pytest.mark.parametrize("backend", ["numba", "torch"])
def test_loss_and_gradients_match(run, backend):
    model = package.load(run).model.train()
    with package.ops.use_backend(backend):
        loss = torch.nn.functional.cross_entropy(model(*given("pos", "features", "ptr")), *given("labels"))
        loss.backward()
    assert loss.item() == pytest.approx(EXPECTED["train_loss"], rel=1e-4)
    # Every stand-in tensor has its own values, which find it under our name without the importer's table.
    ours = {value.detach().numpy().tobytes(): value.grad.norm().item() for value in model.parameters()}
    theirs = weights.state_dict(CASE)
    norms = np.array([ours[theirs[name].numpy().tobytes()] for name in EXPECTED["grad_names"]])
    assert len(norms) == len(ours)
    assert np.linalg.norm(norms - EXPECTED["grad_norms"]) / np.linalg.norm(EXPECTED["grad_norms"]) < 2e-2


def test_postech_preprocessing_is_stored(run):
    task = package.load(run).task
    assert task.preprocess.steps == {"origin": {"at": "corner"}}
    assert (task.voxel_size, task.max_points, task.votes, task.info.classes[7]) == (0.04, 80_000, "logits", "table")


def test_pointcept_must_say_how_it_scaled_colours(zoo, tmp_path):
    content = {"state_dict": as_pointcept(weights.state_dict(CASE))}
    assert "colors=signed or colors=unit" in imported(zoo, tmp_path, content, status=1).err
    imported(zoo, tmp_path, content, "colors=signed")
    predictor, seen = package.load(tmp_path / "run"), []
    predictor.model.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs))
    predictor.predict(np.array([[10, 20, 5, 0, 255, 51], [12, 24, 8, 255, 0, 204]]))
    np.testing.assert_allclose(seen[0], [[-1, -2, 0], [1, 2, 3]])
    np.testing.assert_allclose(seen[1], [[-1, 1, -0.6], [1, -1, 0.6]], atol=1e-6)
    assert predictor.model.plan.padding == "zero"


def test_depth_is_read_from_the_file(zoo, tmp_path):
    shallow = {k: v for k, v in weights.state_dict(CASE).items() if not re.match(r"enc\d\.[2-9]", k)}
    imported(zoo, tmp_path, {"state_dict": shallow})
    assert sum(p.numel() for p in package.load(tmp_path / "run").model.parameters()) == 4_854_145


def test_pointcept_classifier_without_attention(zoo, tmp_path):
    tensors = {k: v for k, v in weights.state_dict(CASE).items() if re.match(r"enc\d\.0", k)}
    layers = [torch.nn.Linear(512, 256), torch.nn.BatchNorm1d(256), torch.nn.ReLU(), torch.nn.Dropout()]
    layers += [torch.nn.Linear(256, 128), torch.nn.BatchNorm1d(128), torch.nn.ReLU(), torch.nn.Dropout()]
    head = torch.nn.Sequential(*layers, torch.nn.Linear(128, 40)).eval()
    content = {"state_dict": as_pointcept(tensors | head.state_dict(prefix="cls."))}
    imported(zoo, tmp_path, content, experiment="point_transformer_modelnet40")
    model, x = package.load(tmp_path / "run").model, torch.randn(3, 512)
    assert sum(p.numel() for p in model.parameters()) == 349_288
    torch.testing.assert_close(model.head(x), head(x))


def test_pointcept_part_segmenter(zoo, tmp_path):
    tensors = {k: v for k, v in weights.state_dict(CASE).items() if not re.match(r"enc\d\.[2-9]", k)}
    for name, shape in {"dec5.0.linear1.0": (512, 2048), "dec5.0.linear3.0": (1024, 16), "cls.3": (50, 32)}.items():
        tensors |= torch.nn.Linear(*shape[::-1]).state_dict(prefix=f"{name}.")
    imported(zoo, tmp_path, {"state_dict": as_pointcept(tensors)}, experiment="point_transformer_shapenetpart")
    assert sum(p.numel() for p in package.load(tmp_path / "run").model.parameters()) == 5_397_062


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tensors: tensors.pop("enc3.2.bn1.bias"), "lacks 1 tensors"),
        (lambda tensors: tensors.update(extra=torch.ones(1)), "no place for 1 tensors, such as extra"),
        (lambda tensors: tensors.update({"cls.3.bias": torch.ones(20)}), "(20,) in the file and (13,) in the model"),
    ],
)
def test_import_is_strict(zoo, tmp_path, change, message):
    tensors = weights.state_dict(CASE)
    change(tensors)
    assert message in imported(zoo, tmp_path, {"state_dict": tensors}, status=1).err
    assert not (tmp_path / "run").exists()


def test_loading_runs_no_code(zoo, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    assert "model_best.pth" in imported(zoo, tmp_path, {"state_dict": {}, "hook": MakesFolder()}, status=1).err
    assert not (tmp_path / "made").exists()
