import subprocess
import sys
import zipfile

from tests.training.launching import ROOT, output_of, result_of, start_program

MODULE = """
import sys
import torch
import zoo

print("zoo is", zoo.__file__)


@zoo.register_model("centroid", task="classification")
class Centroid(torch.nn.Linear):
    def __init__(self, num_classes: int, gain: float = 1.0):
        super().__init__(3, num_classes)
        self.gain = gain

    def forward(self, pos, features, ptr):
        return super().forward(pos.view(len(ptr) - 1, -1, 3).mean(1)) * self.gain


@zoo.register_loss("constant", task="classification")
class Constant:
    def __init__(self, value: float):
        self.value = value

    def __call__(self, logits, batch):
        assert not {"wandb", "optuna", "submitit", "joblib"} & set(sys.modules), "imported without need"
        return logits.sum() * 0 + self.value
"""
CONFIGS = {
    "model/centroid": "{name: centroid, gain: 2.0}",
    "loss/constant": "{name: constant, value: 1.0}",
    "experiment/mine": """# @package _global_
defaults: [override /model: centroid, override /data: furniture, override /loss: constant]
plugins: [mine]
data: {train: 4, val: 2, test: 2, points: 32, batch_size: 4}
trainer: {max_steps: 1}
previews: 0
""",
}


def test_a_user_s_configs_model_and_loss_work_with_the_wheel(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")
    assert (site / "zoo/conf/sweep/pointr.yaml").is_file()
    for name, text in CONFIGS.items():
        (path := tmp_path / f"project/settings/{name}.yaml").parent.mkdir(parents=True)
        path.write_text(text)
    (tmp_path / "project/mine.py").write_text(MODULE)
    command = [sys.executable, "-m", "zoo", "train", "-m", "--config-dir", "settings", "experiment=mine", "output=all"]
    output = output_of(start_program(*command, "loss.value=3,5", cwd=tmp_path / "project", PYTHONPATH=str(site)))
    assert f"zoo is {site}" in output and "loss 3," in output and "loss 5," in output
    assert result_of(tmp_path / "project/all/1")["config"]["model"] == {"name": "centroid", "gain": 2.0}


def test_a_config_that_a_built_in_one_would_hide_is_refused(zoo, tmp_path):
    (tmp_path / "optimizer").mkdir()
    (tmp_path / "optimizer/adamw.yaml").write_text("{name: adamw, lr: 1.0}")
    arguments = ["experiment=demo_classification", "--config-dir", tmp_path, f"output={tmp_path / 'run'}"]
    assert "adamw.yaml is hidden by the built-in" in zoo("train", *arguments, status=1).err
