"""The manual's examples run, and its links lead somewhere."""

import json
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("zoo/weights/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readmes_commands(zoo, tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    commands = [shlex.split(line, comments=True)[1:] for line in blocks("README.md", "sh")[1].splitlines()]
    for name, *arguments in commands:
        zoo(name, *arguments, *(tiny if name == "train" else ()))
    assert {"train", "eval", "predict", "compare"} <= {command[0] for command in commands}
    assert (tmp_path / "chair.csv").read_text().splitlines()[1].startswith("chair,")
    exec(blocks("README.md", "python")[0], {})
    for name in ("labelled.ply", "labelled_preview.png", "whole.ply", "voxels.obj", "whole.laz"):
        assert (tmp_path / name).stat().st_size > 1000


def test_the_tables_are_those_of_the_stored_results(zoo, monkeypatch):
    monkeypatch.chdir(ROOT)
    tables = (ROOT / "docs/results.md").read_text("utf-8").partition("## Tables\n\n")[2]
    assert tables == zoo("compare", "benchmarks/results", "format=markdown").out, "Run: make results"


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
