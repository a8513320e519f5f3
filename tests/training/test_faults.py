import os
import re
import signal
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from tests.training.launching import (  # noqa: F401
    PLUGIN,
    RIG,
    assert_identical,
    forked,
    outcome_of,
    pause,
    paused,
    result_of,
    rig,
    saved_step,
    start_fork,
)
from zoo import files
from zoo.datasets import cache
from zoo.training import evaluation

SHAPES = ["train", PLUGIN, "model.name=speck", "data.name=furniture", "data.points=16", "data.batch_size=4"]
SHAPES += ["data.train=4", "data.val=2", "data.test=2", "trainer.max_steps=2", "previews=0"]


def test_a_full_disk_keeps_the_last_checkpoint(tmp_path):
    status, messages = forked("train", *RIG, f"output={tmp_path / 'cut'}", TRIP="full 6")
    assert status == 1 and re.search(r"Error: Can't write \S+safetensors: .* free space", messages)
    assert saved_step(tmp_path / "cut") == 4 and not list((tmp_path / "cut").glob(".*"))
    assert forked("train", f"resume={tmp_path / 'cut'}", PLUGIN)[0] == 0
    assert forked("train", *RIG, f"output={tmp_path / 'whole'}")[0] == 0
    assert_identical(tmp_path / "cut", tmp_path / "whole")
    assert not (tmp_path / "cut/error.txt").exists()


def write_as_another_user():
    """Permissions don't bind root."""
    write = Path.write_bytes

    def write_bytes(path, content):
        os.seteuid(65534)
        try:
            return write(path, content)
        finally:
            os.seteuid(0)

    if os.geteuid() == 0:
        Path.write_bytes = write_bytes


def test_an_unwritable_folder_is_named_and_left_whole(zoo, tmp_path):
    assert forked("train", *RIG, f"output={tmp_path}", TRIP="SIGTERM 5")[0] == 130
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    tmp_path.chmod(0o555)
    status, messages = forked("train", f"resume={tmp_path}", PLUGIN, prepare=write_as_another_user)
    tmp_path.chmod(0o755)
    assert status == 1 and f"Can't write {tmp_path}" in messages and "Permission denied" in messages
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert "Can't create" in zoo("train", *RIG, f"output={tmp_path / 'run.json' / 'below'}", status=1).err


def test_a_folder_takes_one_run_and_one_job(zoo, tmp_path):
    run = tmp_path / "run"
    first = start_fork("train", *RIG, f"output={run}", TRIP="pause 6")
    with paused(first):
        assert "Another job is writing" in zoo("train", f"resume={run}", PLUGIN, status=1).err
        assert "not empty" in zoo("train", *RIG, "seed=1", f"output={run}", status=1).err
    assert outcome_of(first)[0] == 0
    assert "not empty" in zoo("train", *RIG, "seed=1", f"output={run}", status=1).err
    assert result_of(run)["seed"] == 0


def pause_before_the_first_shard():
    """With the shard written in full, and not yet in its place."""
    fsync = os.fsync

    def first(_):
        os.fsync = fsync
        pause()

    os.fsync = first


def test_two_jobs_build_one_cache_at_once_but_never_share_a_folder(zoo, tmp_path):
    place = {"ZOO_CACHE": str(tmp_path / "cache")}
    first = start_fork(*SHAPES, f"output={tmp_path / 'a'}", prepare=pause_before_the_first_shard, **place)
    with paused(first):
        assert forked(*SHAPES, f"output={tmp_path / 'b'}", **place)[0] == 0
        assert "Another job is writing" in zoo(*SHAPES, f"output={tmp_path / 'a'}", status=1).err  # it is still empty
    assert outcome_of(first)[0] == 0
    assert_identical(tmp_path / "a", tmp_path / "b")
    assert len(list((tmp_path / "cache").iterdir())) == 3


def die_in_a_shard(number):
    def write_file(path, content):
        with files.atomic(path) as draft:
            draft.write_bytes(content[: len(content) // 2])
            signal.raise_signal(number)

    cache.write_file = write_file


@pytest.mark.parametrize(("number", "status"), [(signal.SIGKILL, -9), (signal.SIGTERM, 130)])
def test_a_signal_while_the_cache_is_built_leaves_it_usable(tmp_path, number, status):
    arguments, place = [*SHAPES, f"output={tmp_path / 'run'}"], {"ZOO_CACHE": str(tmp_path / "cache")}
    assert forked(*arguments, prepare=partial(die_in_a_shard, number), **place)[0] == status
    assert forked(*arguments, **place)[0] == 0
    assert forked(*SHAPES, f"output={tmp_path / 'clean'}")[0] == 0
    assert_identical(tmp_path / "run", tmp_path / "clean")


def test_an_unwritable_cache_is_named(zoo, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ZOO_CACHE", str(tmp_path / "file"))
    assert f"Can't write {tmp_path / 'file'}" in zoo(*SHAPES, f"output={tmp_path / 'run'}", status=1).err
    assert not (tmp_path / "run").exists()


def test_a_loss_that_is_not_finite_names_its_step_and_samples(zoo, tmp_path):
    order = np.random.default_rng([1, 0]).permutation(24).reshape(4, 6).tolist()
    step, batch = next((step, batch) for step, batch in enumerate(order, 1) if 5 in batch)
    message = zoo("train", *RIG, "seed=1", "data.odd=nan", "trainer.val_every=1", f"output={tmp_path}", status=1).err
    assert f"nan at step {step}, on the samples {', '.join(f'train/{i}' for i in batch)}." in message
    assert saved_step(tmp_path) == step - 1
    assert all(value.isfinite().all() for value in load_file(tmp_path / "last.safetensors").values())
    assert f"nan at step {step}" in zoo("compare", tmp_path).out


def test_running_out_of_memory_suggests_overrides(zoo, tmp_path, monkeypatch):
    monkeypatch.setenv("TRIP", "memory 6")
    message = zoo("train", *RIG, f"output={tmp_path}", status=1).err
    assert "Out of memory" in message and "trainer.accumulate" in message and "data.batch_size" in message
    monkeypatch.delenv("TRIP")
    assert "from step 4" in zoo("train", f"resume={tmp_path}", PLUGIN, "trainer.accumulate=2").err


@pytest.mark.parametrize(("odd", "message"), [("unreadable", "train/5 is unreadable"), ("fatal", "data.num_workers")])
def test_a_loader_worker_s_fault_is_short(tmp_path, odd, message):
    status, messages = forked("train", *RIG, f"data.odd={odd}", "data.num_workers=1", f"output={tmp_path}")
    assert status == 1 and message in messages.splitlines()[-1] and "Traceback" not in messages


def test_a_bug_in_a_loader_worker_leaves_no_worker_behind(zoo, tmp_path):
    before = set(torch.multiprocessing.active_children())
    with pytest.raises(KeyError, match="train/5") as kept:
        zoo("train", *RIG, "data.odd=bug", "data.num_workers=1", f"output={tmp_path}")
    assert kept.tb and set(torch.multiprocessing.active_children()) == before
    assert "KeyError" in (tmp_path / "error.txt").read_text()


def test_a_failing_preview_does_not_end_the_run(zoo, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluation.pictures, "draw", lambda *_: 1 / 0)
    assert "No preview of test/0" in zoo("train", *RIG, "previews=1", f"output={tmp_path}").err
    assert result_of(tmp_path)["split"] == "test"
