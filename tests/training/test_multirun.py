import os

import pytest
from joblib.externals.loky import get_reusable_executor

from tests.training.launching import RIG, ROOT, assert_identical, forked, result_of, rig, saved_step  # noqa: F401


@pytest.fixture
def importable(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)


def test_each_job_has_a_folder_and_an_early_failure_is_listed(zoo, tmp_path):
    folder = tmp_path / "odd ${name}, a=b"
    messages = zoo("train", "-m", *RIG, "data.batch_size=99,-1,6", f"output={folder}", status=1).err
    assert "Job 0 failed" in messages and "Job 1 failed" in messages and "zoo compare" in messages
    assert result_of(folder / "2")["config"]["data"]["batch_size"] == 6
    table = " ".join(zoo("compare", folder).out.split())
    assert "An epoch would be empty" in table and "data.batch_size=-1 is not valid" in table
    assert "not empty" in zoo("train", "-m", *RIG, f"output={folder}", status=1).err


@pytest.mark.parametrize("override", ["optimizer=sgd,nonsense", "seed=("])
def test_no_folder_is_left_when_composition_fails(zoo, tmp_path, override):
    zoo("train", "-m", *RIG, override, f"output={tmp_path / 'all'}", status=1)
    assert not list(tmp_path.iterdir())


def test_a_signal_ends_all_jobs_and_a_requeue_continues_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = ["train", "-m", *RIG, "loss.armed=false,true", "test=true,false"]
    assert forked(*arguments, SLURM_JOB_ID="77", TRIP="SIGTERM 6")[0] == 130
    (folder,) = tmp_path.glob("runs/multirun/*")
    assert saved_step(folder / "2") == 6 and not (folder / "3").exists()
    status, messages = forked(*arguments, SLURM_JOB_ID="77", SLURM_RESTART_COUNT="1")
    assert status == 0 and messages.count("finished already") == 2 and "from step 6" in messages
    assert_identical(folder / "2", folder / "0")
    assert_identical(folder / "3", folder / "1")


def test_joblib_runs_jobs_that_start_processes_of_their_own(zoo, tmp_path, importable):
    launcher = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
    try:
        zoo("train", "-m", *launcher, *RIG, "trainer.devices=1,2", "data.num_workers=1", f"output={tmp_path}")
    finally:
        get_reusable_executor().shutdown()
    assert [result_of(tmp_path / job)["hardware"]["processes"] for job in "01"] == [1, 2]


def test_submitit_requeues_a_job_that_has_saved(zoo, tmp_path, importable, monkeypatch):
    monkeypatch.setenv("TRIP", "SIGUSR2 6")
    zoo("train", "-m", "hydra/launcher=submitit_local", *RIG, "loss.armed=false,true", f"output={tmp_path}")
    assert "from step 6 of 12" in "".join(path.read_text() for path in tmp_path.glob(".submitit/*/*.err"))
    assert_identical(tmp_path / "1", tmp_path / "0")
