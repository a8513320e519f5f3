"""Which rows `zoo compare` makes, and what is in them."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from zoo.report.published import benchmarks


def column(rows, key):
    return [row[key] for row in rows]


def test_seeds_make_one_row_with_mean_and_spread(write_result, records, compare):
    scores = [0.91, 0.93, 0.98]
    for seed, score in enumerate(scores):
        elsewhere = {"data.root": f"/disk{seed}", "data.num_workers": seed, "previews": seed, "logger.name": str(seed)}
        times = {"train_seconds": 600 * (seed + 1), "latency_seconds": 0.0125}
        write_result(f"s{seed}", {"oa": score}, elsewhere, seed=seed, time=times, parameters=4_854_145)
    (row,) = records()
    assert float(row["OA (%)"]) == pytest.approx(100 * np.mean(scores))
    assert float(row["OA (%) spread"]) == pytest.approx(100 * np.std(scores, ddof=1))
    assert (row["Seeds"], row["Params"], row["Training (s)"], row["Latency (s)"]) == (
        "3",
        "4854145",
        "1200.0",
        "0.0125",
    )
    assert "1 net 94.0 ± 3.6 3 4.85 M 20.0 min 12.5 ms runs/{s0,s1,s2}" in " ".join(compare().out.split())


def test_best_follows_each_metrics_direction(write_result, records):
    write_result("a", {"cd_l1": 0.009, "f_score": 0.8}, {"optimizer.lr": 1})
    write_result("b", {"cd_l1": 0.007, "f_score": 0.7}, {"optimizer.lr": 2})
    rows = records()
    assert column(rows, "CD-L1 (x1000)") == ["7.0", "9.0"]
    assert column(rows, "best in") == ["CD-L1 (x1000)", "F-Score@1%"]


@pytest.mark.parametrize(
    "other",
    [
        {"data": {"name": "Tools"}},
        {"data": {"split": "halves"}},
        {"fingerprint": "beef"},
        {"split": "val"},
        {"protocol": "last checkpoint"},
    ],
)
def test_results_that_cant_be_compared_are_never_ranked_together(write_result, records, other):
    write_result("a", {"oa": 0.5})
    write_result("b", {"oa": 0.6}, **other)
    rows = records()
    assert column(rows, "rank") == ["1", "1"] and column(rows, "best in") == ["", ""]
    assert rows[0]["table"] != rows[1]["table"]


def test_only_the_settings_that_differ_are_shown(write_result, records):
    write_result("a", {"oa": 0.9}, {"model.width": 32, "data.augment.flip": {"axes": ["x"]}})
    write_result("b", {"oa": 0.8}, {"optimizer.lr": -1e-5, "data.augment": {}})
    write_result("c", {"oa": 0.7}, {"model.depth": 3, "data.augment": {}}, model="other")
    write_result("d", {"oa": 0.6}, {"trainer.max_steps": 0, "optimizer.name": "adam"}, model="baseline")
    assert [{key: value for key, value in row.items() if "." in key and value} for row in records()] == [
        {"model.width": "32", "optimizer.lr": "0.1", "data.augment.flip": "on"},
        {"model.width": "16", "optimizer.lr": "-1e-05", "data.augment.flip": "off"},
        {"optimizer.lr": "0.1", "data.augment.flip": "off"},
        {},
    ]


def test_a_repeated_seed_never_counts_twice(write_result, records):
    write_result("old", {"oa": 0.4}, finished="2026-01-01")
    write_result("new", {"oa": 0.6}, finished="2026-02-01")
    write_result("rescored", {"oa": 0.6}, finished="2026-03-01")
    write_result("second", {"oa": 0.8}, seed=1)
    assert [(row["OA (%)"], row["runs"]) for row in records()] == [
        ("70.0", "runs/new; runs/second"),
        ("40.0", "runs/old"),
    ]


def test_split_val_takes_the_validation_scores(write_result, records):
    write_result("a", {"oa": 0.5}, validation={"metrics": {"oa": 0.75}, "split": "val", "fingerprint": "v"})
    write_result("tuned", {"oa": 0.25}, {"test": False}, split="val", fingerprint="v", seed=1)
    write_result("paper", {"oa": 0.9})
    assert [(row["OA (%)"], row["split"]) for row in records("split=val")] == [("50.0", "val")]
    assert column(records("split=val", kind="unscored"), "runs") == ["runs/paper"]


def test_notes_say_what_a_reader_must_know(write_result, compare):
    details = {"classes": ["a", "b", "c"], "classes_scored": 2}
    write_result("a", data={"note": "Generated data."}, details=details, hardware={"gpu": "H100", "processes": 2})
    assert all(part in compare().out for part in ("Generated data.", "2 of 3 classes", "Timed on 2 x H100."))
    write_result("b", settings={"optimizer.lr": 1}, hardware={"cpu": "EPYC", "threads": 4})
    assert "EPYC (4 threads)" in compare().out and "Timed on 2" not in compare().out


def test_tables_by_class_and_difficulty_come_on_request(write_result, records):
    details = {"by_difficulty": {"easy": {"cd_l2": 0.0005}}, "sample_mean": {"cd_l2": 0.004}}
    for seed, car in enumerate([0.001, 0.002]):
        write_result(f"s{seed}", {"cd_l2": 0.003}, seed=seed, per_class={"cd_l2": {"car": car}}, details=details)
    assert len(records()) == 1
    _, classes, levels = records("per_class=true")
    assert (classes["of car"], classes["of (sample mean)"], levels["of easy"]) == ("1.5", "4.0", "0.5")


def test_six_areas_give_a_pooled_row(write_result, records):
    rng, areas = np.random.default_rng(0), []
    for area in range(1, 7):
        assert area < 6 or "6-fold" not in column(records(), "data split")
        truth = rng.integers(3, size=100 * area**2)
        guess = np.where(rng.random(len(truth)) < area / 7, truth, 0)
        counts = [[int(((truth == t) & (guess == g)).sum()) for g in range(3)] for t in range(3)]
        data, details = {"name": "S3DIS", "split": f"test on Area {area}"}, {"classes": [*"abc"], "confusion": counts}
        fold = {
            "data": data,
            "details": details,
            "fingerprint": str(area),
            "samples": 45,
            "time": {"train_seconds": 10},
        }
        write_result(f"{area}", {"miou": 0.1}, {"data.test_area": area}, **fold)
        write_result(f"mixed{area}", {"miou": 0.1}, {"data.test_area": area, "optimizer.lr": area % 2}, **fold)
        areas.append((truth, guess))
    truth, guess = np.concatenate(areas, axis=1)
    iou = [((truth == c) & (guess == c)).sum() / ((truth == c) | (guess == c)).sum() for c in range(3)]
    (row,) = [row for row in records() if row["data split"] == "6-fold"]
    assert float(row["mIoU (%)"]) == pytest.approx(100 * np.mean(iou))
    assert float(row["OA (%)"]) == pytest.approx(100 * np.mean(truth == guess))
    assert row["Training (s)"] == "60.0"
    assert ("Point Transformer", "6-fold", "73.5") in [
        (row["model"], row["data split"], row["mIoU (%)"]) for row in records(kind="published")
    ]


MODELNET = {"data": {"name": "ModelNet40", "split": "official"}, "samples": 2468}


def test_published_figures_are_labelled_and_never_ranked(write_result, records, compare):
    write_result("a", {"oa": 0.80}, **MODELNET)
    write_result("b", {"oa": 0.85}, {"optimizer.lr": 1}, **MODELNET)
    assert column(records(), "best in") == ["OA (%)", ""]
    published = {row["model"]: row for row in records(kind="published")}
    paper = published["Point Transformer"]
    assert (paper["OA (%)"], paper["rank"], paper["source"]) == ("93.7", "", "https://arxiv.org/abs/2012.09164")
    assert published["PointNet"]["note"].startswith("as quoted by")
    assert compare().out.index("runs/a") < compare().out.index("Published") < compare().out.index("93.7")
    assert not records("published=false", kind="published")


@pytest.mark.parametrize(
    "other", [{"split": "val"}, {"samples": 400}, {"data": {"name": "ModelNet40", "split": "own"}}]
)
def test_published_figures_stay_with_their_own_split(write_result, records, other):
    write_result("a", **MODELNET | other)
    assert len(records()) == 1 and not records(kind="published")


def test_every_published_figure_can_be_shown(write_result, records):
    listed = [figures for benchmark in benchmarks().values() for figures in benchmark.figures]
    for number, one in enumerate(benchmarks().values()):
        metrics = {name: 0.5 for figures in one.figures for name in figures.metrics}
        write_result(str(number), metrics, data={"name": one.data, "split": one.split}, samples=one.samples)
    assert len(records(kind="published")) == len(listed)
    for figures in listed:  # a mistyped value by class would move its mean
        for name in figures.per_class.keys() & figures.metrics.keys():
            mean = np.mean([float(value) for value in figures.per_class[name].values()])
            assert mean == pytest.approx(float(figures.metrics[name]), rel=2e-3), figures.method


def test_published_figures_name_the_datasets_as_they_name_themselves():
    from zoo.datasets import DATASETS

    forms = [("modelnet40", {"normals": False}), ("s3dis", {}), ("pcn", {}), ("kitti_cars", {})]
    forms += [("shapenet_crops", {"classes": classes}) for classes in (55, 34, "unseen21")]
    forms += [("shapenet_projected", {"classes": classes}) for classes in (55, 34)]
    infos = [DATASETS.create(name, root="missing", **settings).info for name, settings in forms]
    assert {(info.name, info.split) for info in infos} <= benchmarks().keys()


def test_runs_without_a_score_are_listed_with_the_cause(write_result, records, tmp_path):
    write_result("good")
    write_result("unscored", {})
    write_result("nan", {"oa": float("nan")})
    write_result("ragged", details={"classes": ["a", "b"], "confusion": [[1, 2], [3]]})
    write_result("newer", format_version=99)
    write_result("strange", {"bleu": 0.1})
    files = {"cut/result.json": '{"format_version": 1, "met', "foreign/result.json": '{"loss": 1}'}
    files |= dict.fromkeys(["failed/config.yaml", "stopped/config.yaml"], "seed: 0\noverrides: []\n")
    files |= {"failed/error.txt": "The loss is NaN\nat step 7.", "unrelated/config.yaml": "port: 80", "list.json": "[]"}
    for name, text in files.items():
        (tmp_path / "runs" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "runs" / name).write_text(text)
    causes = {"unscored": "zoo eval", "nan": "metrics.oa", "ragged": "confusion", "newer": "Upgrade", "strange": "bleu"}
    causes |= {"cut": "result.json is damaged", "foreign": "not written by zoo", "failed": "The loss is NaN at step 7."}
    causes |= {"stopped": "zoo train resume=runs/stopped"}
    listed = {row["runs"].removeprefix("runs/"): row["note"] for row in records(kind="unscored")}
    assert listed.keys() == causes.keys() and all(causes[name] in note for name, note in listed.items())
    assert column(records(), "runs") == ["runs/good"]


def test_each_result_is_found_once_and_stages_are_not_rows(write_result, records, tmp_path):
    write_result("deep/er/lr=0.1")
    write_result("deep/er/lr=0.1/stages/vae", model="vae")
    write_result("alone.json", {"oa": 0.1}, model="other")
    (tmp_path / "runs/deep/loop").symlink_to(tmp_path / "runs")
    assert column(records("runs", "runs/deep/er/lr=0.1", "runs/alone.json"), "model") == ["net", "other"]
    assert column(records("runs"), "runs") == ["runs/deep/er/lr=0.1", "runs/alone.json"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "nowhere doesn't exist"),
        (["empty"], "no runs in empty"),
        (["formt=csv"], "Did you mean format?"),
        (["format=pdf"], "Choose from: csv, html, latex"),
        (["per_class=yes"], "per_class=yes"),
        (["output=table.pdf"], "names no format"),
        (["output=runs", "format=csv"], "is a folder"),
        (["output=runs/a/result.json", "format=csv"], "never replaced"),
        (["output=runs/a/error.txt"], "never replaced"),
        (["picture=runs/a/previews/0.png"], "never replaced"),
        (["picture=a.jpg"], "End it with .png"),
        (["picture=a.png"], "no run has previews"),
    ],
)
def test_bad_arguments_get_a_remedy(write_result, compare, tmp_path, arguments, message):
    write_result("a")
    (tmp_path / "empty").mkdir()
    assert message in compare(*arguments, status=1).err


def test_a_real_run_and_its_rescoring_are_one_row(zoo, tiny_run, records, tmp_path):
    result = json.loads((tiny_run() / "result.json").read_text())
    zoo("eval", f"run={tiny_run()}", "previews=0", f"output={tmp_path / 'again'}")
    shutil.copy(tiny_run() / "result.json", tmp_path / "alone.json")
    for places in (["alone.json"], ["again"], [tiny_run(), "again"]):
        (row,) = records(*places)
        assert float(row["OA (%)"]) == pytest.approx(100 * result["metrics"]["oa"])
        assert row["Seeds"] == "1" and float(row["Latency (s)"]) > 0


def test_compare_never_imports_torch(write_result, tmp_path):
    write_result("a")
    code = "import sys, zoo.cli; sys.modules['torch'] = None\n"
    code += "sys.exit(any(zoo.cli.main(['compare', f'output=t.{end}']) for end in 'txt md csv tex html'.split()))"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("t.*"))) == 5
