import os
import socket
import sys

import pytest
import torch
from safetensors.torch import load_file

from tests.training.launching import (  # noqa: F401
    PLUGIN,
    RIG,
    ROOT,
    assert_identical,
    history_of,
    install_command,
    output_of,
    result_of,
    rig,
    saved_step,
    start_program,
)

TWO = [*RIG, "trainer.devices=2"]
FEW = ["data.train=4", "data.val=3", "data.test=3", "data.batch_size=2", "trainer.max_steps=2", "previews=0"]
VIEWS = ["data.views=1", "data.scored_views=1"]
DEMOS = {
    "classification": ["experiment=demo_classification", "data.points=256"],
    "part_segmentation": ["experiment=demo_part_segmentation", "data.points=256"],
    "semantic_segmentation": ["experiment=demo_semantic_segmentation", "data.points=1024"],
    "completion": ["experiment=demo_completion", *VIEWS],
    "reconstruction": ["experiment=aan_meshes", "data=furniture_views", "model.width=0.0625", *VIEWS],
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


@pytest.fixture(scope="module")
def whole(zoo, tmp_path_factory):
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # as the programs that are compared with it have
    zoo("train", *TWO, f"output={(run := tmp_path_factory.mktemp('whole'))}")
    yield run
    torch.set_num_threads(threads)


@pytest.mark.parametrize("task", DEMOS)
def test_every_task_trains_on_two_devices_and_scores_as_on_one(zoo, tmp_path, task):
    run = tmp_path / "run"
    zoo("train", *DEMOS[task], *FEW, "trainer.devices=2", "trainer.sync_norm=true", f"output={run}")
    result = result_of(run)
    assert result["task"] == task and result["hardware"]["processes"] == 2 and result["samples"] % 2 == 1
    assert len(list(run.glob("stages/*/result.json"))) == (3 if task == "reconstruction" else 0)
    zoo("eval", f"run={run}", f"output={tmp_path / 'alone'}")
    assert result["metrics"] == pytest.approx(result_of(tmp_path / "alone")["metrics"], rel=1e-4)


def test_no_sample_is_counted_twice_or_dropped_and_one_process_writes(zoo, whole, tmp_path, monkeypatch):
    for scores in (result_of(whole), result_of(whole)["validation"]):
        assert [sum(row) for row in scores["details"]["confusion"]] == [3, 2, 2]
    assert [row["step"] for row in history_of(whole)] == [4, 8, 12]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WRITES", str(tmp_path / "writes"))
    zoo("train", *TWO, "previews=1")
    assert set((tmp_path / "writes").read_text().split()) == {"0"} and len(list(tmp_path.glob("runs/*/*"))) == 1


def test_synchronised_norms_make_two_devices_equal_one(zoo, tmp_path):
    def weights(name, *overrides):
        plain = ["model.dropout=0", "optimizer=sgd", "data.batch_size=7"]  # which two processes share unevenly
        zoo("train", *RIG, *plain, *overrides, f"output={tmp_path / name}")
        return load_file(tmp_path / name / "last.safetensors")

    one = weights("one")
    torch.testing.assert_close(weights("two", "trainer.devices=2", "trainer.sync_norm=true"), one, rtol=0, atol=1e-5)
    assert not torch.allclose(weights("apart", "trainer.devices=2")["head.2.weight"], one["head.2.weight"], atol=1e-3)


def test_three_processes_stop_together_and_resume_to_the_same_bits(zoo, tmp_path, monkeypatch):
    """With more than two, the order of a sum matters."""
    arguments = ["train", *RIG, "trainer.devices=3"]
    zoo(*arguments, f"output={tmp_path / 'whole'}")
    monkeypatch.setenv("TRIP", "SIGTERM 6 2")
    assert "saved at step 6" in zoo(*arguments, f"output={tmp_path / 'cut'}", status=130).err
    monkeypatch.delenv("TRIP")
    zoo("train", f"resume={tmp_path / 'cut'}", PLUGIN)
    assert_identical(tmp_path / "cut", tmp_path / "whole")


def test_ctrl_c_reaches_every_process_and_worker_and_the_run_saves(zoo, whole, tmp_path):
    command = [sys.executable, "-m", "zoo", "train", *TWO, "data.num_workers=1", f"output={tmp_path}"]
    output = output_of(start_program(*command, TRIP="ctrl-c 6"), status=130)
    assert output.count("Stopped and saved") == output.count("Training speck") == 1 and "Traceback" not in output
    assert saved_step(tmp_path) == 6
    zoo("train", f"resume={tmp_path}", PLUGIN)
    assert_identical(tmp_path, whole)


@pytest.mark.parametrize(
    ("trip", "override", "message"),
    [
        ("memory 6 1", "seed=0", "Out of memory. Raise trainer.accumulate"),
        ("SIGKILL 6 1", "seed=0", "killed by SIGKILL"),
        ("none 0", "data.odd=unreadable", "train/5 is unreadable"),
        ("none 0", "data.odd=nan", "train/5"),
        ("none 0", "data.batch_size=99", "An epoch would be empty"),
    ],
)
def test_one_process_s_fault_ends_all_with_its_cause(zoo, tmp_path, monkeypatch, trip, override, message):
    monkeypatch.setenv("TRIP", trip)
    error = zoo("train", *TWO, override, f"output={tmp_path / 'run'}", status=1).err
    assert message in error and len(error.splitlines()) == 1
    if trip.startswith("memory"):
        assert message in (tmp_path / "run/error.txt").read_text() and saved_step(tmp_path / "run") == 4


def assert_two_left_their_group(folder):
    """A gloo thread that outlives the interpreter aborts the process now and then, which changes its exit status."""
    assert ["gloo" in path.read_text() for path in folder.glob("threads_*")] == [False, False]


def test_two_torchrun_nodes_equal_two_devices(whole, tmp_path):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1"]
    launcher += ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    command = ["-m", "zoo", "train", *RIG, "trainer.nodes=2"]
    nodes = [start_program(*launcher, f"--node-rank={n}", *command, cwd=tmp_path, THREADS=tmp_path) for n in (0, 1)]
    assert ["Saved in" in output_of(node) for node in nodes] == [True, False]
    assert_two_left_their_group(tmp_path)
    (run,) = tmp_path.glob("runs/*/*")
    assert_identical(run, whole)


SRUN = """
export SLURM_NTASKS=2 SLURM_STEP_NUM_TASKS=2 SLURM_NNODES=2 SLURM_LOCALID=0 SLURM_NODELIST=127.0.0.1
SLURM_PROCID=1 SLURM_NODEID=1 RANK=1 "$@" &
SLURM_PROCID=0 SLURM_NODEID=0 "$@"
status=$?
wait
exit $status
"""


def slurm_job(folder, trip, status):
    """srun and scontrol are stand-ins, which set SLURM's variables for two nodes."""
    install_command(folder / "bin", "srun", SRUN)
    install_command(folder / "bin", "scontrol", 'echo scontrol "$@"')
    job = {"SLURM_JOB_ID": "77", "SLURM_JOB_NUM_NODES": "2", "SLURM_NTASKS_PER_NODE": "1", "MASTER_PORT": free_port()}
    job["PATH"] = install_command(folder / "bin", "zoo", f'exec "{sys.executable}" -m zoo "$@"')
    program = start_program(ROOT / "scripts/slurm.sh", *RIG, cwd=folder, TRIP=trip, THREADS=folder, **job)
    output = output_of(program, status)
    assert "Traceback" not in output
    assert_two_left_their_group(folder)
    return output


def test_a_slurm_job_that_fails_is_not_requeued(tmp_path):
    output = slurm_job(tmp_path, "memory 6 1", status=1)
    assert "Out of memory" in output and "Another process of this run has ended" in output and "requeue" not in output


def test_the_slurm_script_saves_and_asks_for_a_requeue(zoo, whole, tmp_path):
    assert "scontrol requeue 77" in slurm_job(tmp_path, "SIGTERM 6 1", status=130)
    (run,) = tmp_path.glob("runs/*/job77_*")
    zoo("train", f"resume={run}", PLUGIN, "trainer.nodes=1", "trainer.devices=2")
    assert_identical(run, whole)


@pytest.mark.parametrize(
    ("variables", "override", "message"),
    [
        ({}, "trainer.nodes=2", "Start one for each device"),
        ({"SLURM_STEP_NUM_TASKS": "4"}, "trainer.devices=2", "4 of this command are running"),
        ({"SLURM_STEP_NUM_TASKS": "2"}, "trainer.devices=2", "--ntasks-per-node"),
        ({"SLURM_STEP_NUM_TASKS": "2"}, "-m", "submitit_slurm"),
    ],
)
def test_a_launch_that_does_not_match_is_refused(zoo, tmp_path, monkeypatch, variables, override, message):
    monkeypatch.setattr(os, "environ", os.environ | variables)
    assert message in zoo("train", *RIG, override, f"output={tmp_path / 'run'}", status=1).err
    assert not (tmp_path / "run").exists()
