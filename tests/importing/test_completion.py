"""Import of stand-in weights in the layout of yuxumin/PoinTr, against what that code computed with them."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.spatial import KDTree

import zoo as package
from tests.parity import weights
from zoo.runs.folder import CONFIG, RunFolder
from zoo.tasks import LOSSES


def imported(zoo, folder, content, experiment, *options, status=0):
    torch.save(content, folder / "ckpt-best.pth")
    arguments = f"experiment={experiment}", f"weights={folder / 'ckpt-best.pth'}", f"output={folder / 'run'}"
    return zoo("import", *arguments, *options, status=status)


@pytest.fixture(scope="module", params=["pointr_pcn", "pointr_shapenet55", "adapointr_pcn", "pcn_pcn"])
def case(request, zoo, tmp_path_factory):
    name, folder = request.param, tmp_path_factory.mktemp("authors")
    content = weights.checkpoint(name) | {"metrics": {"CDL1": np.float64(7.26)}}
    imported(zoo, folder, content, name, *(["model.noise=0"] if name == "adapointr_pcn" else []))
    expected = np.load(Path(weights.__file__).with_name(f"{name}.npz"))
    yield SimpleNamespace(
        name=name,
        model=package.load(folder / "run").model,
        theirs=content["base_model"],
        loss=RunFolder(folder / "run").read(CONFIG)["loss"],
        expected=expected,
        partial=torch.from_numpy(expected["partial"]).float(),
    )
    shutil.rmtree(folder)


def test_outputs_match(case):
    with torch.no_grad():
        coarse, dense = (part.numpy() for part in case.model.eval()(case.partial))
    tolerance = np.array([1e-4, 1e-4])
    if case.name == "adapointr_pcn":  # the second cloud's queries have nearly tied scores, and so no firm order
        order = KDTree(coarse[1]).query(case.expected["coarse"][1])[1]
        coarse[1], dense[1], tolerance[1] = coarse[1, order], dense[1].reshape(512, -1)[order].reshape(-1, 3), 1e-2
    for found, expected in ((coarse, case.expected["coarse"]), (dense, case.expected["dense"])):
        assert (np.abs(found - expected).max((1, 2)) / np.abs(expected).max() < tolerance).all()


def test_loss_and_gradients_match(case):
    model, expected = case.model.train(), case.expected
    before = {name: value.clone() for name, value in model.named_buffers()}
    loss = LOSSES.create(case.loss["name"], **{k: v for k, v in case.loss.items() if k != "name"})
    value = loss(model(case.partial), {"complete": torch.from_numpy(expected["complete"]).float()})
    value.backward()
    model.load_state_dict(before, strict=False)
    assert value.item() == pytest.approx(expected["train_loss"], rel=1e-4)

    def mark(tensor):  # each stand-in tensor has its own values, which find it without the importer's table
        return tensor.detach().flatten()[:16].numpy().tobytes()

    ours = {mark(p): p.grad.norm().item() for p in model.parameters() if p.requires_grad}
    norms = np.array([ours[mark(case.theirs[f"module.{name}"])] for name in expected["grad_names"]])
    assert len(norms) == len(ours)
    assert np.linalg.norm(norms - expected["grad_norms"]) / np.linalg.norm(expected["grad_norms"]) < 2e-2


@pytest.mark.parametrize(
    ("mark", "rows", "experiment", "advice"),
    [
        ("base_model.coarse_pred.2.weight", 288, "pointr_pcn", "experiment=pointr_shapenet55"),
        ("base_model.coarse_pred.2.weight", 672, "pcn_pcn", "experiment=pointr_pcn"),
        ("base_model.coarse_pred.2.weight", 300, "pointr_pcn", "model.queries=100"),
        ("decode_head.layer.fc2.weight", 48, "adapointr_pcn", "adapointr_projected55"),
        ("mlp.4.weight", 3072, "pointr_pcn", "experiment=pcn_pcn"),
        ("mlp.4.weight", 3072, "pcn_pcn", "lacks"),
        ("other.weight", 3, "pcn_pcn", "no PoinTr, AdaPoinTr or PCN"),
    ],
)
def test_a_mismatch_names_what_fits(zoo, tmp_path, mark, rows, experiment, advice):
    assert advice in imported(zoo, tmp_path, {"base_model": {mark: torch.zeros(rows, 1)}}, experiment, status=1).err
    assert not (tmp_path / "run").exists()
