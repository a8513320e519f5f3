"""The manual's examples run, and its links lead somewhere."""

import json
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readmes_commands(zoo, tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "chair.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 2 3\nf 1 2 4\n")
    commands = [shlex.split(line, comments=True)[1:] for line in blocks("README.md", "sh")[1].splitlines()]
    for name, *arguments in commands:
        zoo(name, *arguments, *(tiny if name == "train" else ()))
    assert {"train", "eval", "predict", "compare"} <= {command[0] for command in commands}
    assert (tmp_path / "chair.csv").exists()


def test_the_ops_example():
    names = {}
    exec(blocks("docs/ops.md", "python")[0], names)
    assert [tuple(names[name].shape) for name in ("index", "picked", "distance")] == [(3000, 16), (512,), (4,)]


def test_the_plugin_example(zoo, tiny, tmp_path, monkeypatch):
    (tmp_path / "my_zoo.py").write_text(blocks("docs/extending.md", "python")[0])
    monkeypatch.syspath_prepend(tmp_path)
    zoo(*shlex.split(blocks("docs/extending.md", "sh")[0])[2:], *tiny, f"output={tmp_path}/run")
    result = json.loads((tmp_path / "run/result.json").read_text())
    assert (result["model"], result["config"]["loss"]) == ("my_pointnet", {"name": "my_margin", "margin": 1.0})
