import json
import math
import signal
import sys
from statistics import fmean, median, stdev

import pytest
import torch
import yaml

from tests.training.launching import (  # noqa: F401
    RIG,
    assert_identical,
    forked,
    history_of,
    output_of,
    result_of,
    saved_step,
    start_program,
)
from zoo.sweeps.definition import Hyperband, Sweep
from zoo.sweeps.runner import gpus_of
from zoo.sweeps.search import next_trial

RATES = {"optimizer.lr": {"distribution": "log_uniform_values", "min": 1e-4, "max": 1e-1}}
VIEWS = ["data.views=1", "data.scored_views=1"]


def write_sweep(folder, parameters=RATES, **settings):
    content = {"method": "grid", "metric": {"name": "val/oa", "goal": "maximize"}, "parameters": parameters}
    content["command"] = ["${env}", "zoo", "train", *RIG, "logger=wandb", "test=true", "${args_no_hyphens}"]
    (folder / "sweep.yaml").write_text(yaml.safe_dump(content | settings, sort_keys=False))
    return folder / "sweep.yaml"


def trials_in(folder):
    return json.loads((folder / "sweep.json").read_text())["trials"]


def test_a_grid_runs_in_parallel_past_its_failures_and_ends_with_a_table(zoo, tmp_path):
    file = write_sweep(tmp_path, {"optimizer.lr": {"values": ["fast", 0.0, 0.03]}, "seed": {"min": 0, "max": 1}})
    table = zoo("sweep", file, "workers=2", f"output={(folder := tmp_path / 'all')}").out.splitlines()
    trials = trials_in(folder)
    assert [list(t["parameters"].values()) for t in trials] == [[lr, s] for lr in ("fast", 0, 0.03) for s in (0, 1)]
    assert [trial["status"] for trial in trials] == ["failed"] * 2 + ["finished"] * 4
    for trial in trials[2:]:
        result = result_of(run := folder / str(trial["number"]))
        assert result["split"] == "val" and trial["score"] == max(row["val/oa"] for row in history_of(run))
        assert result["config"]["optimizer"]["lr"] == trial["parameters"]["optimizer.lr"]
        assert result["config"]["logger"] == {"name": "local"}
    best = max(trials[2:], key=lambda trial: trial["score"])
    assert table[1].split()[:3] == [str(best["number"]), f"{best['score'] * 100:.1f}", "0.03"]
    assert "failed: optimizer.lr=fast" in table[6] and table[-1] == f"zoo eval run={folder / str(best['number'])}"
    assert zoo("compare", folder, "split=val").out.count("optimizer.lr=fast") == 2


def test_a_lagging_trial_stops_at_its_band(zoo, tmp_path):
    rule = {"type": "hyperband", "min_iter": 2, "eta": 2}
    file = write_sweep(tmp_path, {"optimizer.lr": {"values": [0.03, 0.0, 0.031]}}, early_terminate=rule)
    assert "stopped early" in zoo("sweep", file, f"output={tmp_path / 'all'}").out
    assert [trial["status"] for trial in trials_in(tmp_path / "all")] == ["finished", "stopped early", "finished"]
    assert saved_step(tmp_path / "all/1") == 8 and not (tmp_path / "all/1/result.json").exists()


def test_the_same_command_continues_after_a_kill(zoo, tmp_path, monkeypatch):
    file = write_sweep(tmp_path, {"loss.armed": {"values": [False, True]}})
    output_of(start_program(sys.executable, "-m", "zoo", "sweep", file, cwd=tmp_path, TRIP="kill-sweep 6"), -9)
    (folder,) = tmp_path.glob("runs/sweeps/*")
    assert [trial["status"] for trial in trials_in(folder)] == ["finished", "unfinished"]
    finished = (folder / "0/result.json").read_bytes()
    monkeypatch.chdir(tmp_path)
    zoo("sweep", file)
    assert "from step 4 of 12" in (folder / "logs/1.txt").read_text()
    assert (folder / "0/result.json").read_bytes() == finished
    assert_identical(folder / "1", folder / "0")
    assert "other settings" in zoo("sweep", file, "seed=5", f"output={folder}", status=1).err


def test_a_killed_trial_is_recorded_and_tried_again_next_time(zoo, tmp_path, monkeypatch):
    arguments = ["sweep", write_sweep(tmp_path, {"loss.armed": {"values": [True, False]}}), f"output={tmp_path / 'a'}"]
    with monkeypatch.context() as patch:
        patch.setenv("TRIP", f"{signal.SIGKILL.name} 6")
        assert "failed: A training process was killed by SIGKILL" in zoo(*arguments).out
    assert "failed" not in zoo(*arguments).out
    assert_identical(tmp_path / "a/0", tmp_path / "a/1")


def test_a_random_search_grows_without_repeating_itself_until_its_target(zoo, tmp_path):
    arguments = ["sweep", write_sweep(tmp_path, method="random", run_cap=1), f"output={tmp_path / 'a'}"]
    zoo(*arguments)
    zoo(*arguments, "count=2")
    rates = [trial["parameters"]["optimizer.lr"] for trial in trials_in(tmp_path / "a")]
    assert len(set(rates)) == 2 and all(1e-4 <= rate <= 1e-1 for rate in rates)
    write_sweep(tmp_path, method="random", run_cap=9, metric={"name": "val/oa", "goal": "maximize", "target": 0.1})
    zoo(*arguments)
    assert len(trials_in(tmp_path / "a")) == 2


@pytest.mark.parametrize(
    ("name", "sizes"), [("point_transformer", ["data.points=256"]), ("pointr", VIEWS), ("aan", VIEWS)]
)
def test_each_built_in_sweep_runs(zoo, tmp_path, name, sizes):
    few = ["data.train=2", "data.val=2", "data.batch_size=2", "trainer.max_steps=1", "previews=0"]
    zoo("sweep", name, "count=1", f"output={tmp_path}", *few, *sizes)
    assert trials_in(tmp_path)[0]["status"] == "finished" and result_of(tmp_path / "0")["split"] == "val"


def test_bayes_closes_in_on_the_best_value(tmp_path):
    def distances(method):
        sweep, trials = Sweep.read(write_sweep(tmp_path, method=method)), []
        for _ in range(30):
            trials.append(trial := next_trial(sweep, trials))
            trial.status, trial.score = "finished", -abs(math.log10(trial.parameters["optimizer.lr"]) + 1.5)
        return median(-trial.score for trial in trials[15:])

    assert distances("bayes") < distances("random") / 2


@pytest.mark.parametrize(
    ("node", "measure", "mean", "deviation"),
    [
        ({"min": 1, "max": 6}, float, 3.5, (35 / 12) ** 0.5),
        ({"min": 1.0, "max": 7.0}, float, 4, 3**0.5),
        ({"values": [0, 1], "probabilities": [0.9, 0.1]}, float, 0.1, 0.3),
        ({"distribution": "q_uniform", "min": 0, "max": 4, "q": 2}, float, 2, 2**0.5),
        ({"distribution": "log_uniform", "min": 1, "max": 7}, math.log, 4, 3**0.5),
        ({"distribution": "inv_log_uniform", "min": 1, "max": 7}, math.log, -4, 3**0.5),
        ({"distribution": "log_uniform_values", "min": 10, "max": 1e7}, math.log10, 4, 3**0.5),
        ({"distribution": "log_normal", "mu": 2, "sigma": 3}, math.log, 2, 3),
    ],
)
def test_distributions_have_their_textbook_moments(tmp_path, node, measure, mean, deviation):
    parameter = Sweep.read(write_sweep(tmp_path, {"x": node}, method="random")).parameters["x"]
    values = [measure(parameter.at((i + 0.5) / 1200)) for i in range(1200)]
    assert (fmean(values), stdev(values)) == pytest.approx((mean, deviation), rel=0.005)


def test_bands_lie_where_hyperband_puts_them():
    assert {Hyperband("hyperband", min_iter=3).band(n) for n in range(82)} == {0, 3, 9, 27, 81}
    assert {Hyperband("hyperband", max_iter=27, s=2).band(n) for n in range(82)} == {0, 3, 9}


@pytest.mark.parametrize(("workers", "shares"), [(2, ["4,5", "6,7"]), (5, ["4", "5", "6", "7", "4"])])
def test_workers_divide_the_visible_gpus(monkeypatch, workers, shares):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7")
    assert [gpus_of(worker, workers)["CUDA_VISIBLE_DEVICES"] for worker in range(workers)] == shares


@pytest.mark.parametrize(
    ("settings", "argument", "message"),
    [
        ({"method": "grid"}, "count=1", "has no grid"),
        ({}, "seed=1", "has no end"),
        ({}, "workers=0", "workers=0 is not valid"),
        ({}, "test=true", "test is decided by the sweep"),
        ({"run_caps": 3}, "count=1", "Did you mean run_cap?"),
        ({"metric": {"name": "test/oa"}}, "count=1", "not a validation score"),
        ({"metric": {"name": "val/oa"}}, "count=1", "Set it to maximize"),
        ({"command": ["echo", "${args_no_hyphens}"]}, "count=1", "command should be"),
        ({"parameters": {"model": {"parameters": {}}}}, "count=1", "as model.NAME"),
        ({"parameters": {"trainer.clip_norm": {"values": [1, None]}}}, "count=1", "'null'"),
        ({"early_terminate": {"type": "hyperband"}}, "count=1", "min_iter"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_trial(zoo, tmp_path, settings, argument, message):
    file = write_sweep(tmp_path, **{"method": "random"} | settings)
    assert message in zoo("sweep", file, argument, f"output={tmp_path / 'a'}", status=1).err
    assert not (tmp_path / "a").exists()


def test_a_metric_of_another_task_ends_the_sweep_and_no_folder_is_overwritten(zoo, tmp_path):
    file = write_sweep(tmp_path, method="random", run_cap=9, metric={"name": "val/cd_l1"})
    assert "Choose from: val/oa, val/macc" in zoo("sweep", file, f"output={tmp_path / 'a'}", status=1).err
    assert len(trials_in(tmp_path / "a")) == 1
    assert "not empty" in zoo("sweep", file, f"output={tmp_path}", status=1).err
