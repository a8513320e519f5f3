"""scripts/ship.py, on a short run over a folder of clouds."""

import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from scripts.ship import ship
from zoo.io import Cloud, write_points
from zoo.runs.folder import RunFolder


@pytest.fixture(scope="module")
def trained(zoo, tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("private") / "boxes", np.random.default_rng(0)
    for number in range(10):
        kind, size = [("flat", [1, 1, 0.1]), ("tall", [0.2, 0.2, 1])][number % 2]
        write_points(root / kind / f"{number}.ply", Cloud(rng.random((300, 3)) * size))
    small = "data.batch_size=4", "trainer.max_steps=2", "previews=0", "model.width=16", "model.share=4"
    zoo("train", "experiment=point_transformer_shapes", f"data.root={root}", *small, f"output={root.parent / 'run'}")
    return RunFolder(root.parent / "run"), root


def test_shipped_weights_are_halved_scored_and_name_no_local_folder(zoo, trained, tmp_path):
    run, root = trained
    (row := tmp_path / "results/table/boxer.json").parent.mkdir(parents=True)
    row.touch()
    ship(run, shipped := tmp_path / "boxer", str(root), tmp_path / "results")
    full = load_file(run.weights("best"))
    halved = {name: value.half() if value.is_floating_point() else value for name, value in full.items()}
    torch.testing.assert_close(load_file(shipped / "best.safetensors"), halved, rtol=0, atol=0)
    assert not any(root.parent.name.encode() in path.read_bytes() for path in shipped.iterdir())
    zoo("eval", f"run={shipped}", f"data.root={root}", "previews=0", f"output={tmp_path / 'again'}")
    stored = json.loads(row.read_text())
    assert stored == RunFolder(shipped).read("result.json")
    assert stored["metrics"] == RunFolder(tmp_path / "again").read("result.json")["metrics"]
    assert stored["time"]["train_seconds"] == run.read("result.json")["time"]["train_seconds"]


def test_a_failed_scoring_replaces_nothing(trained, tmp_path):
    (tmp_path / "best.safetensors").write_text("earlier")
    with pytest.raises(SystemExit):
        ship(trained[0], tmp_path, str(tmp_path / "missing"), tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
