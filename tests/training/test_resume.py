import os
import signal
from functools import partial
from itertools import count
from pathlib import Path

import pytest

import zoo as package
from tests.training.launching import PLUGIN, RIG, assert_identical, forked, result_of, rig, saved_step  # noqa: F401
from zoo.training.loop import Loop


@pytest.fixture(scope="module")
def whole(zoo, tmp_path_factory):
    status, messages = forked("train", *RIG, f"output={(run := tmp_path_factory.mktemp('whole'))}")
    assert status == 0, messages
    return run


@pytest.mark.parametrize(
    ("name", "step", "workers"), [("SIGTERM", 2, (0, 0)), ("SIGINT", 6, (2, 1)), ("SIGTERM", 12, (1, 0))]
)
def test_a_signal_saves_and_the_run_resumes_to_the_same_bits(whole, tmp_path, name, step, workers):
    run = tmp_path / "a run"
    status, messages = forked("train", *RIG, f"output={run}", f"data.num_workers={workers[0]}", TRIP=f"{name} {step}")
    assert status == 130 and f"zoo train resume='{run}'" in messages and "Traceback" not in messages
    assert saved_step(run) == step and not (run / "result.json").exists() and not (run / "error.txt").exists()
    status, messages = forked("train", f"resume={run}", PLUGIN, f"data.num_workers={workers[1]}")
    assert status == 0 and f"from step {step} of 12" in messages
    assert_identical(run, whole)


def test_a_real_model_resumes_to_the_same_bits(zoo, tiny, tmp_path, monkeypatch):
    arguments = ["train", "experiment=demo_classification", *tiny, "trainer.accumulate=2", "optimizer=muon"]
    zoo(*arguments, f"output={tmp_path / 'whole'}")
    step = Loop._step
    with monkeypatch.context() as patch:
        patch.setattr(Loop, "_step", lambda loop, pieces, _: step(loop, pieces, loop.state.step == 4))
        zoo(*arguments, f"output={tmp_path / 'cut'}", status=130)
    assert saved_step(tmp_path / "cut") == 5
    zoo("train", f"resume={tmp_path / 'cut'}", "data.num_workers=1")
    assert_identical(tmp_path / "cut", tmp_path / "whole")


def die_in_write(number):
    """Leaves half of that file behind."""
    writes = count(1)

    def fsync(handle):
        if next(writes) == number:
            os.ftruncate(handle, os.fstat(handle).st_size // 2)
            signal.raise_signal(signal.SIGKILL)

    os.fsync = fsync


def test_a_kill_in_any_write_loses_nothing(whole, tmp_path):
    for number in count(1):
        run = tmp_path / str(number)
        status, _ = forked("train", *RIG, f"output={run}", prepare=partial(die_in_write, number))
        if status == 0:
            break
        assert status == -signal.SIGKILL
        if (run / "resume.pt").exists():
            __import__("tests.training.rig")
            assert package.load(run).model.head[2].out_features == 3
        again = [f"resume={run}", PLUGIN] if (run / "config.yaml").exists() else [*RIG, f"output={run}"]
        status, messages = forked("train", *again)
        assert status == 0, messages
        assert_identical(run, whole)
        assert {path.name for path in run.iterdir()} == {path.name for path in whole.iterdir()}
    assert number > 12  # the config, the description, three saves of three files or four, and the result


def test_it_also_saves_between_validations(tmp_path):
    assert forked("train", *RIG, f"output={tmp_path}", "trainer.save_minutes=1e-12", TRIP="SIGKILL 7")[0] < 0
    assert saved_step(tmp_path) == 6


@pytest.mark.parametrize("output", [[], ["output=here"]])
def test_a_requeued_slurm_job_continues(whole, tmp_path, monkeypatch, output):
    monkeypatch.chdir(tmp_path)
    assert forked("train", *RIG, *output, SLURM_JOB_ID="77", TRIP="SIGTERM 7")[0] == 130
    status, messages = forked("train", *RIG, *output, SLURM_JOB_ID="77", SLURM_RESTART_COUNT="1")
    assert status == 0 and "from step 7 of 12" in messages
    (config,) = Path().rglob("config.yaml")
    assert_identical(config.parent, whole)
    status, messages = forked("train", *RIG, *output, SLURM_JOB_ID="77", SLURM_RESTART_COUNT="2")
    assert status == 0 and "finished already" in messages


def test_the_commands_of_one_slurm_job_keep_apart(zoo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SLURM_JOB_ID", "77")
    for seed in (1, 2, 2):
        zoo("train", *RIG, f"seed={seed}")
    runs = [path.parent for path in Path().rglob("result.json")]
    assert sorted(result_of(run)["seed"] for run in runs) == [1, 2, 2]
    monkeypatch.setenv("SLURM_RESTART_COUNT", "1")
    assert "not empty" in zoo("train", *RIG, "seed=3", f"output={runs[0]}", status=1).err


def test_a_refused_resume_changes_nothing(zoo, tmp_path):
    assert forked("train", *RIG, "data.root=first", f"output={tmp_path}", TRIP="SIGTERM 5")[0] == 130
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for override, message in [("data.root=other", "data differs"), ("optimizer.lr=1", "can't change in mid-run")]:
        assert message in zoo("train", f"resume={tmp_path}", PLUGIN, override, status=1).err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    (tmp_path / "resume.pt").write_bytes(before[tmp_path / "resume.pt"][:999])
    assert "resume.pt is damaged" in zoo("train", f"resume={tmp_path}", PLUGIN, status=1).err


def test_a_resume_imports_only_the_plugins_on_the_command_line(tmp_path):
    assert forked("train", *RIG, f"output={tmp_path}", TRIP="SIGTERM 5")[0] == 130
    status, messages = forked("train", f"resume={tmp_path}")
    assert status == 1 and "No model is named speck" in messages and "plugins=" in messages
