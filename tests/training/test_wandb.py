import json
import os
import shutil
import struct
import sys

import numpy as np
import pytest
import yaml

import zoo as package
from tests.training.launching import (  # noqa: F401
    PLUGIN,
    RIG,
    ROOT,
    forked,
    history_of,
    install_command,
    output_of,
    result_of,
    rig,
    start_program,
)
from tests.training.wandb_server import StandIn

LOGGED = [*RIG, "logger=wandb"]


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Every test has it, so that no client can reach another."""
    server = StandIn()
    variables = {"BASE_URL": server.url, "API_KEY": "0" * 40, "ERROR_REPORTING": "false", "X_DISABLE_STATS": "true"}
    variables |= {f"{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "CACHE", "DATA")}
    for name, value in variables.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    monkeypatch.chdir(tmp_path)
    yield server
    server.shutdown()
    server.server_close()


def records_of(run):
    """An offline run's journal is a LevelDB log of protocol buffers."""
    from wandb.proto.wandb_internal_pb2 import Record

    content, pending = next(run.glob("wandb/offline-*/*.wandb")).read_bytes(), b""
    for start in range(0, len(content), 32768):
        block, at = content[start : start + 32768], 0 if start else 7
        while at + 7 <= len(block):
            size, kind = struct.unpack_from("<HB", block, at + 4)
            pending, at = pending + block[at + 7 : at + 7 + size], at + 7 + size
            if kind in (1, 4):  # whole, or a last part
                yield Record.FromString(pending)
                pending = b""


def values_of(items):
    return {".".join(item.nested_key) or item.key: json.loads(item.value_json) for item in items}


def test_an_offline_run_holds_config_curves_tables_previews_and_a_model(server, tmp_path):
    run, stage = tmp_path / "run", "stages.warm.length=0.5"
    assert forked("train", *LOGGED, "logger.mode=offline", "previews=1", stage, f"output={run}")[0] == 0
    records, result = list(records_of(run)), result_of(run)
    assert values_of(next(r.run for r in records if r.HasField("run")).config.update)["cfg"]["optimizer"]["lr"] == 0.03
    rows = [values_of(record.history.item) for record in records if record.HasField("history")]
    for prefix, folder in (("", run), ("warm/", run / "stages/warm")):
        curve = [(row[f"{prefix}step"], row[f"{prefix}train/loss"]) for row in rows if f"{prefix}train/loss" in row]
        assert curve == [(row["step"], row["train/loss"]) for row in history_of(folder)]
    (media,) = run.glob("wandb/offline-*/files/media")
    table = json.loads(next(media.rglob("test*.table.json")).read_text())
    assert dict(table["data"]) == result["per_class"][table["columns"][1]] and list(media.rglob("*.png"))
    points = np.array(json.loads(next(media.rglob("*.pts.json")).read_text()))
    np.testing.assert_allclose(points[:, :3], np.load(run / "previews/0.npz")["0/pos"])

    (artifact,) = (record.artifact for record in records if record.artifact.type == "model")
    (tmp_path / "download").mkdir()
    for entry in artifact.manifest.contents:
        shutil.copy(entry.local_path, tmp_path / "download" / entry.path)
    __import__("tests.training.rig")
    expected, found = (package.load(at).predict(points[:, :3]).probabilities for at in (run, tmp_path / "download"))
    assert (found == expected).all() and not server.operations


def test_a_resumed_run_continues_its_wandb_run(server, tmp_path):
    run = tmp_path / "run"
    assert forked("train", *LOGGED, "logger.artifact=false", f"output={run}", TRIP="SIGTERM 6")[0] == 130
    status, messages = forked("train", f"resume={run}", PLUGIN)
    assert status == 0 and "failed" not in messages
    (remote,) = server.runs.values()
    curve = [(row["_step"], row["step"], row["val/oa"]) for row in remote["history"].values() if "val/oa" in row]
    assert curve == [(i, row["step"], row["val/oa"]) for i, row in enumerate(history_of(run))]
    assert remote["exits"] == [255, 0] and remote["summary"]["test/oa"] == result_of(run)["metrics"]["oa"]


def break_the_client():
    import wandb

    wandb.Run.log = lambda *_: 1 / 0


def test_a_failing_logger_never_ends_a_run(server, tmp_path):
    broken = forked("train", *LOGGED, "logger.mode=offline", "output=a", prepare=break_the_client)
    without_a_key = forked("train", *LOGGED, "output=b", WANDB_API_KEY="", NETRC=os.devnull)
    for name, (status, messages) in zip("ab", (broken, without_a_key), strict=True):
        assert status == 0 and "logger=wandb failed" in messages and result_of(tmp_path / name)["split"] == "test"


def test_the_default_is_local_and_settings_are_checked(zoo, server, tmp_path):
    zoo("train", *RIG, "output=a")
    assert not server.operations and not list(tmp_path.rglob("wandb*"))
    assert "Did you mean logger.project?" in zoo("train", *LOGGED, "logger.projet=x", status=1).err
    assert "logger.project is not a setting" in zoo("train", *RIG, "logger.project=x", status=1).err


def test_the_built_in_sweeps_run_under_the_real_agent(server, tmp_path):
    """The files differ only in values, and test_sweep.py trains each. So one goes through the slow agent."""
    wandb, path = [sys.executable, "-m", "wandb"], ROOT / "conf/sweep/point_transformer.yaml"
    output_of(start_program(*wandb, "sweep", "--project", "zoo3d", path))
    file = yaml.safe_load(server.sweep)
    values = {key: node.get("values", [node.get("max")])[-1] for key, node in file["parameters"].items()}
    server.trials.append(
        {"type": "run", "run_id": "t1", "program": "", "args": {k: {"value": v} for k, v in values.items()}}
    )
    few = (
        "data.train=2 data.val=2 data.points=256 data.batch_size=2 trainer.max_steps=2 previews=0 logger.artifact=false"
    )
    found = install_command(tmp_path / "bin", "zoo", f'exec "{sys.executable}" -m zoo "$@" {few}')
    output = output_of(start_program(*wandb, "agent", "--count=1", "team/zoo3d/s1", PATH=found))
    assert list(server.runs) == ["t1"], output
    remote, result = server.runs["t1"], result_of(next(tmp_path.glob("runs/*/*")))
    assert result["split"] == "val" and remote["summary"][file["metric"]["name"]] == result["metrics"]["oa"]
    assert remote["sweep"] == "s1" and remote["exits"] == [0] and values.items() <= remote["config"].items()
    assert remote["config"]["cfg"]["model"]["dropout"] == values["model.dropout"]
