"""`zoo train` and `zoo eval`: configs, the loop's options and the run folder."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
import yaml
from safetensors.torch import load_file

import zoo as package
from zoo.pictures import load_panels

DEMO = "experiment=demo_classification"


def result_of(folder):
    return json.loads((folder / "result.json").read_text())


def history_of(folder):
    return [json.loads(line) for line in (folder / "history.jsonl").read_text().splitlines()]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def train(zoo, tiny, tmp_path):
    def run(*overrides, name="run", experiment=DEMO):
        zoo("train", experiment, *tiny, *overrides, f"output={tmp_path / name}")
        return tmp_path / name

    return run


def test_help_imports_nothing_slow():
    script = "import sys, zoo.cli; zoo.cli.main(['--help']); print({'torch', 'numpy', 'hydra'} & set(sys.modules))"
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "zoo train" in out
    assert out.endswith("set()\n")


def test_list(zoo):
    out = zoo("list").out
    assert all(
        name in out for name in ("point_transformer_seg", "s3dis", "point_transformer_modelnet40", "cross_entropy")
    )


def test_the_demo_learns(zoo, tmp_path):
    zoo("train", DEMO, "data.train=320", "data.points=256", "trainer.max_epochs=4", "previews=0", f"output={tmp_path}")
    assert result_of(tmp_path)["metrics"]["oa"] > 0.6  # chance is 0.125


def test_the_run_folder_describes_itself(tiny_run):
    run = tiny_run()
    result = result_of(run)
    assert (result["format_version"], result["split"], result["samples"], result["seed"]) == (1, "test", 8, 0)
    assert result["protocol"] == "best on validation"
    assert "Generated" in result["data"]["note"]
    assert "trainer.max_steps=8" in result["overrides"]
    assert result["fingerprint"] != result["validation"]["fingerprint"]
    assert {"commit", "dirty"} == set(result["git"])
    assert result["versions"]["torch"] == torch.__version__
    assert result["metrics"]["macc"] == pytest.approx(np.mean(list(result["per_class"]["macc"].values())))
    assert [row["step"] for row in history_of(run)] == [4, 8]
    assert yaml.safe_load((run / "config.yaml").read_text())["model"]["operator"] == "vector"  # a default, filled in
    assert (run / "previews/0.png").read_bytes().startswith(b"\x89PNG")
    assert load_panels(run / "previews/0.npz")[0].pos.shape == (256, 3)


def test_the_best_checkpoint_is_chosen_on_validation(zoo, train, tmp_path):
    run = train("trainer.val_every=2", "trainer.max_steps=16", "optimizer.lr=0.03", "scheduler=constant", "data.val=24")
    best = max(reversed(history_of(run)), key=lambda row: row["val/oa"])
    assert result_of(run)["step"] == best["step"]
    for checkpoint, row in (("best", best), ("last", history_of(run)[-1])):
        zoo("eval", f"run={run}", "split=val", f"checkpoint={checkpoint}", f"output={tmp_path / checkpoint}")
        assert result_of(tmp_path / checkpoint)["metrics"]["oa"] == row["val/oa"]


@pytest.mark.parametrize("task", ["classification", "part_segmentation", "semantic_segmentation"])
def test_eval_of_a_moved_run_repeats_its_score_at_any_batch_size(zoo, tiny_run, tmp_path, task):
    run = shutil.copytree(tiny_run(task), tmp_path / "moved run (1)")
    before = contents(run)
    for size, workers in ((1, 0), (3, 1)):
        output = tmp_path / str(size)
        zoo(
            "eval",
            f"run={run}",
            f"data.batch_size={size}",
            f"data.num_workers={workers}",
            "previews=0",
            f"output={output}",
        )
        for key in ("metrics", "per_class", "fingerprint", "protocol"):
            assert result_of(output)[key] == result_of(run)[key]
    assert "inside the run" in zoo("eval", f"run={run}", f"output={run}/again", status=1).err
    assert contents(run) == before


def test_a_seed_repeats_bit_for_bit(train, tiny_run):
    expected = load_file(tiny_run() / "last.safetensors")
    same, other = (load_file(train(f"seed={seed}", name=str(seed)) / "last.safetensors") for seed in (0, 1))
    assert all(torch.equal(same[name], expected[name]) for name in expected)
    assert not torch.equal(other["stem.linear.weight"], expected["stem.linear.weight"])


def test_the_paper_protocol_trains_on_validation_data_too_and_scores_the_last_checkpoint(train):
    run = train("protocol=paper", "trainer.max_steps=null", "trainer.max_epochs=1")
    assert result_of(run)["step"] == (16 + 8) // 4
    assert result_of(run)["protocol"].startswith("last checkpoint")
    assert not (run / "best.safetensors").exists()


def test_a_tuning_run_reports_validation(train):
    assert result_of(train("test=false"))["split"] == "val"


def test_schedules_are_fractions_of_the_length(train):
    run = train("optimizer=sgd", "scheduler=step", "scheduler.drops_at=[0.5,0.75]", "trainer.val_every=1", "test=false")
    assert [row["lr"] for row in history_of(run)] == pytest.approx([0.05] * 4 + [0.005] * 2 + [0.0005] * 2)


def test_a_length_replaces_the_recipes_and_a_swapped_group_drops_its_values(zoo, tmp_path):
    data = "data=rooms", "data.train=4", "data.val=1", "data.test=1", "data.points=200"
    model = "model=pointnet2_seg", "model.width=8", "optimizer=adam", "previews=0"
    zoo("train", "experiment=point_transformer_s3dis", *data, *model, "trainer.max_epochs=1", f"output={tmp_path}")
    config = yaml.safe_load((tmp_path / "config.yaml").read_text())
    assert (config["trainer"]["max_steps"], result_of(tmp_path)["steps"]) == (None, 2)
    assert config["optimizer"] == {"name": "adam", "lr": 0.001, "decay_all": True}


@package.register_model("test_mean_point", task="classification")
class MeanPoint(torch.nn.Linear):
    """Has no batch norm, so a batch's gradient is the mean of its samples'."""

    seen = []  # noqa: RUF012

    def __init__(self, num_classes):
        super().__init__(3, num_classes)

    def forward(self, pos, features, ptr):
        self.seen.append((pos.dtype, torch.is_autocast_enabled("cpu"), package.ops.chosen_backend()))
        return super().forward(package.ops.pool(pos.abs(), ptr))


@pytest.fixture
def step_of(train):
    """The change that one step of plain SGD at rate 1 makes."""

    def weights(name, *overrides):
        model = (
            "model=point_transformer_cls_paper",
            "model.name=test_mean_point",
            "~model.depth",
            "~model.share",
            "~model.k",
        )
        sgd = "optimizer=sgd", "optimizer.lr=1", "optimizer.weight_decay=0", "scheduler=constant"
        tensors = load_file(train(*model, *sgd, *overrides, name=name) / "last.safetensors")
        return torch.cat([tensors["weight"].flatten(), tensors["bias"]])

    start = weights("start", "trainer.max_steps=0")
    return lambda name, *overrides: weights(name, "trainer.max_steps=1", *overrides) - start


def test_accumulation_keeps_the_batch_and_clipping_bounds_the_step(step_of):
    whole = step_of("whole")
    torch.testing.assert_close(step_of("pieces", "trainer.accumulate=3"), whole)
    torch.testing.assert_close(step_of("clipped", "trainer.clip_norm=0.01"), whole * 0.01 / whole.norm())


def test_mixed_precision_leaves_positions_alone_and_ops_picks_the_backend(step_of):
    MeanPoint.seen.clear()
    step_of("mixed", "trainer.precision=bf16-mixed", "ops=torch")
    assert MeanPoint.seen[0] == (torch.float32, True, "torch")
    assert set(MeanPoint.seen[1:]) == {(torch.float32, False, "torch")}  # scoring


@pytest.mark.parametrize("option", ["trainer.precision=bf16-mixed", "ops=torch", "ops=torch_cluster"])
def test_other_precisions_and_backends_start_from_the_same_loss(train, option):
    if option == "ops=torch_cluster" and "torch_cluster" not in package.ops.available_backends():
        pytest.skip("the torch_cluster backend is not installed")
    runs = train("trainer.max_steps=1", "test=false"), train("trainer.max_steps=1", "test=false", option, name="other")
    usual, other = (history_of(run)[0]["train/loss"] for run in runs)
    assert other == pytest.approx(usual, rel=0.1 if "bf16" in option else 1e-3)


@pytest.mark.parametrize(
    "sweep",
    [
        "model.k=4,8,32,64",
        "model.softmax=false,true",
        "model.position=none,absolute,attention,value",
        "model.operator=mlp,mlp_pool,scalar",
        "model=point_transformer_seg_paper,pointnet2_seg",
    ],
)
def test_each_ablation_table_is_one_command(zoo, tmp_path, sweep):
    data = "data.train=4", "data.val=1", "data.points=400", "test=false", "previews=0", "model.width=16"
    zoo(
        "train",
        "-m",
        "experiment=demo_semantic_segmentation",
        sweep,
        *data,
        "trainer.max_steps=2",
        f"output={tmp_path}",
    )
    losses = [history_of(path.parent)[-1]["train/loss"] for path in tmp_path.glob("*/result.json")]
    assert len(set(losses)) == sweep.count(",") + 1


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("trainer.max_epoch=3", "Did you mean trainer.max_epochs?"),
        ("+optimizer.lrr=1", "Did you mean optimizer.lr?"),
        ("sed=1", "Did you mean seed?"),
        ("data.batchsize=2", "Did you mean data.batch_size?"),
        ("data.augment.scael.low=1", "Did you mean data.augment.scale?"),
        ("model.position=relativ", "Did you mean relative?"),
        ("model=point_transfomer_cls", "Did you mean point_transformer_cls?"),
        ("experiment=demo_clasification", "Did you mean demo_classification?"),
        ("ops=nunba", "Did you mean numba?"),
        ("model=point_transformer_seg", "solves semantic_segmentation, but data=furniture is for classification"),
        ("model.num_classes=3", "the data needs 8"),
        ("data.batch_size=64", "An epoch would be empty: data.batch_size=64, but there are 16"),
        ("data.batch_size=0", "data.batch_size=0 is not valid"),
        ("optimizer.lr=fast", "optimizer.lr=fast is not valid"),
        ("optimizer.lr=-1", "learning rate"),
        ("trainer.accumulate=5", "too small to cut into 5"),
        ("data=modelnet40", "data.train is not a setting"),
        ("seed=1,2", "multirun"),
        ("oops", "key=value"),
    ],
)
def test_a_bad_config_gets_one_line_and_leaves_nothing(zoo, tiny, tmp_path, override, message):
    err = zoo("train", DEMO, *tiny, override, f"output={tmp_path / 'run'}", status=1).err
    assert message in err
    assert err.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_a_new_run_never_overwrites(zoo, tiny, tiny_run):
    before = contents(tiny_run())
    assert "not empty" in zoo("train", DEMO, *tiny, f"output={tiny_run()}", status=1).err
    assert contents(tiny_run()) == before


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("run.json", lambda text: text[:50], "run.json is damaged"),
        ("run.json", lambda text: text.replace(b'"format_version": 1', b'"format_version": 9'), "Upgrade"),
        ("run.json", lambda text: text.replace(b"point_transformer_cls", b"os.system"), "No model is named os.system"),
        ("run.json", lambda text: text.replace(b'"width": 16', b'"width": 32'), "don't fit"),
        ("best.safetensors", lambda content: content[:999], "best.safetensors is damaged"),
    ],
)
def test_a_damaged_run_is_named(tiny_run, tmp_path, name, change, message):
    run = shutil.copytree(tiny_run(), tmp_path / "run")
    (run / name).write_bytes(change((run / name).read_bytes()))
    with pytest.raises(package.ZooError, match=message):
        package.load(run)


def test_a_runs_plugins_are_not_imported(zoo, tiny_run, tmp_path, monkeypatch):
    run = shutil.copytree(tiny_run(), tmp_path / "run")
    (run / "named_by_run.py").touch()
    monkeypatch.syspath_prepend(run)
    (run / "config.yaml").write_text(
        (run / "config.yaml").read_text().replace("plugins: []", "plugins: [named_by_run]")
    )
    zoo("eval", f"run={run}")
    assert "named_by_run" not in sys.modules
