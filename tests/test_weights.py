"""The shipped weights: their size, their cards, and that their scores repeat."""

import json
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import zoo as package
from zoo.metrics import METRICS
from zoo.runs.folder import SHIPPED, shipped_names

ROOT = Path(__file__).parents[1]
DATA = {
    "furniture_completer": "modelnet10_meshes",
    "furniture_reconstructor": "modelnet10_meshes",
    "modelnet40_classifier": "modelnet40_1024",
    "office_segmenter": "s3dis_rooms",
}


def stored(name):
    return json.loads((SHIPPED / name / "result.json").read_text())


def test_all_are_listed_and_small(zoo):
    assert shipped_names() == list(DATA)
    assert all(name in zoo("list").out.partition("Shipped weights")[2] for name in DATA)
    assert sum(path.stat().st_size for path in SHIPPED.glob("*/*")) < 30e6


@pytest.mark.parametrize("name", DATA)
def test_half_precision_weights_load_as_single(name):
    assert {value.dtype for value in load_file(SHIPPED / name / "best.safetensors").values()} <= {
        torch.half,
        torch.long,
    }
    assert {weight.dtype for weight in package.load(name).model.parameters()} == {torch.float32}


@pytest.mark.parametrize("name", DATA)
def test_the_card_the_readme_and_the_tables_give_the_stored_score(name):
    metric, value = next(iter(stored(name)["metrics"].items()))
    for page in (SHIPPED / name / "README.md", ROOT / "README.md"):
        assert METRICS[metric].show(value) in page.read_text("utf-8")
    (copy,) = ROOT.glob(f"benchmarks/results/*/{name}.json")
    assert json.loads(copy.read_text()) == stored(name)


@pytest.mark.parametrize("name", DATA)
def test_zoo_eval_repeats_the_score(zoo, real_data, tmp_path, name):
    settings = f"data.root={real_data(DATA[name])}", "data.batch_size=37", "previews=0"
    zoo("eval", f"run={name}", *settings, f"output={tmp_path}")
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["fingerprint"] == stored(name)["fingerprint"]
    assert result["metrics"] == pytest.approx(stored(name)["metrics"], rel=2e-3)  # another processor rounds otherwise
