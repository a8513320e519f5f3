"""Each format, read back by a program that users read it with."""

import io
import json
import os
import re
import shutil
import subprocess
from contextlib import redirect_stdout

import numpy as np
import pytest
from markdown_it import MarkdownIt
from PIL import Image

from zoo.cli import main
from zoo.pictures import Panel, save_panels

ODD = r"=[b]x_1|*y* </script><img src=a onerror=b()> `c` \input{d} 5% & $e$ #f ~^ -- [g](h) _i_ {{7}}"
RED, GREEN, BLUE = np.eye(3, dtype=np.uint8) * 255


@pytest.fixture
def runs(write_result):
    """Two rows with previews and a failed run, with awkward text wherever a user's can go."""
    for name, score, color in (("low", 0.09, RED), ("high", 0.8, BLUE)):
        folder = write_result(
            name,
            {"oa": score, "macc": 1 - score},
            {"init": ODD + name},
            {"name": "ModelNet40", "split": "official", "note": ODD},
            samples=2468,
            per_class={"macc": {ODD: score, "椅子 é": 0.5}},
            details={"classes": [ODD, "椅子 é"], "confusion": [[3, 1], [0, int(100 * score)]]},
        )
        history = [json.dumps({"step": step, "train/loss": 1 / step, "val/oa": score / step}) for step in (1, 2)]
        (folder / "history.jsonl").write_text("\n".join([*history, '{"step": 3, "val']))
        pos = np.random.default_rng(0).random((200, 3)) + np.array([665_000, 5_648_000, 0])
        panels = [Panel("Truth", pos, np.tile(GREEN, (200, 1))), Panel("Prediction", pos, np.tile(color, (200, 1)))]
        save_panels(folder / "previews/0.npz", panels, {ODD: GREEN})
    (failed := folder.with_name("\x1b[2Jfailed")).mkdir()
    (failed / "config.yaml").touch()
    (failed / "error.txt").write_text(ODD)
    return folder.parent


def test_terminal_prints_text_as_it_is(runs, compare):
    out = compare("per_class=true").out
    assert out.count(ODD) == 5 and "\x1b" not in out
    assert re.findall(r"[\d.]+(?=\*)", out.partition("Published")[0]) == ["80.0", "91.0"]


def test_a_narrow_window_keeps_every_number_on_its_row(write_result, monkeypatch):
    class Window(io.StringIO):
        def isatty(self):
            return True

    for rate in (0.25, 0.75):
        folder = write_result(f"a_long_name_for_{rate}", {"oa": rate}, {"optimizer.lr": rate}, parameters=12)
    monkeypatch.setenv("COLUMNS", "60")
    with redirect_stdout(Window()) as window:
        main(["compare", str(folder.parent)])
    lines = re.sub(r"\x1b\[[\d;]*m", "", window.getvalue()).splitlines()
    at = [line.split() for line in lines].index(["1", "net", "75.0*", "1", "12"])
    assert lines[at + 1].split() == ["optimizer.lr=0.75", str(folder)]


def test_markdown_keeps_text_as_text(runs, compare):
    tokens = MarkdownIt("commonmark").enable("table").parse(compare("format=markdown", "per_class=true").out)
    spans = [token.children for token in tokens if token.type == "inline"]
    texts = ["".join(part.content for part in span if part.type == "text") for span in spans]
    assert sum(ODD in text for text in texts) == 5
    bold = [text for text, span in zip(texts, spans, strict=True) if any(p.type == "strong_open" for p in span)]
    assert bold == ["80.0", "91.0", "80.0"]
    links = {part.attrs["href"] for span in spans for part in span if part.type == "link_open"}
    assert "https://arxiv.org/abs/2012.09164" in links and "h" not in links


def test_csv_holds_no_formula(runs, records):
    assert [row["init"] for row in records()] == [f"'{ODD}high", f"'{ODD}low"]


@pytest.mark.skipif(not all(map(shutil.which, ("pdflatex", "pdftotext"))), reason="needs pdflatex and pdftotext")
def test_latex_compiles(runs, compare):
    compare("output=tables.tex", "per_class=true")
    subprocess.run(["pdflatex", "-halt-on-error", "-no-shell-escape", "tables.tex"], check=True, input=b"")
    text = subprocess.run(["pdftotext", "-layout", "tables.pdf", "-"], check=True, capture_output=True).stdout.decode()
    assert re.search(r"1 +net +80\.0 +20\.0", text) and "93.7" in text
    assert r"\input{d} 5% & $e$ #f" in text and "(U+6905)" in text


def test_the_picture_shows_the_truth_then_each_row_in_order(runs, compare):
    compare("picture=shown.png")
    pixels = np.array(Image.open("shown.png").convert("RGB"))[:350]  # above the legend
    middles = [np.nonzero((pixels == color).all(2))[1].mean() for color in (GREEN, BLUE, RED)]
    assert middles == sorted(middles)


def test_previews_of_other_samples_or_damaged_ones_are_left_out(runs, write_result, compare):
    def titles():
        err = compare("format=html").err
        data = re.search(r'id="figures" type="application/json">(.*?)</script>', (runs / "../report.html").read_text())
        return [scene["title"] for scene in json.loads(data[1])[0]["samples"][0]], err

    assert titles()[0] == ["Truth", "1. net", "2. net"]
    path = runs / "low/result.json"
    path.write_text((original := path.read_text()).replace('"previews": 1', '"previews": 3'))
    assert titles()[0] == ["Truth", "1. net"]
    path.write_text(original)
    (runs / "high/previews/0.npz").write_bytes(b"PK\x03\x04 cut")
    shown, err = titles()
    assert shown == ["Truth", "2. net"] and f"high{os.sep}previews{os.sep}0.npz" in err


def test_the_report_works_offline_in_a_browser(runs, compare, in_browser, tmp_path):
    compare("output=report.html")
    script = """
        const all = (query) => [...document.querySelectorAll(query)];
        const scores = () => [...all(".measured")[0].rows].map((row) => row.cells[2].textContent);
        const orders = [scores()];
        for (const _ of [1, 2]) all("thead th button")[2].click(), orders.push(scores());
        while (!all(".scene")[2]?.data || !all(".confusion")[0].data || !all(".curves")[1].data) {
            await new Promise((go) => setTimeout(go, 100));
        }
        const select = all("select")[0];
        select.selectedIndex = 1, select.dispatchEvent(new Event("change"));
        await Plotly.relayout(all(".scene")[0], {"scene.camera": {eye: {x: 0, y: 2, z: 0}}});
        return {
            orders,
            curves: all(".curves")[1].data.map((line) => line.y),
            confusion: all(".confusion")[0].data[0].z,
            tick: all(".confusion .ytick text")[0].textContent,
            scenes: all(".scene").map((plot) => [plot.data[0].marker.color[0], plot.layout.scene.camera.eye.y]),
            north: all(".scene")[0].data[0].y.map(Math.fround),
            canvases: all(".scene canvas").length > 0,
            texts: [all(".legend li")[0], all("section .note")[0], all("dd")[0]].map((one) => one.textContent),
            images: document.images.length,
        };"""
    found = in_browser(tmp_path / "report.html", script)
    assert found["orders"] == [["80.0", "9.0"], ["80.0", "9.0"], ["9.0", "80.0"]]
    assert found["curves"] == [[80, 40], [9, 4.5]]
    assert found["confusion"] == [[75, 25], [0, 100]]
    assert found["scenes"] == [["rgb(0,255,0)", 2], ["rgb(0,0,255)", 2], ["rgb(255,0,0)", 2]] and found["canvases"]
    north = np.random.default_rng(0).random((200, 3))[:, 1]  # in WebGL's float32, which map coordinates outgrow
    np.testing.assert_allclose(found["north"], north, atol=1e-5)
    assert found["tick"] == ODD and all(ODD in text for text in found["texts"]) and not found["images"]
