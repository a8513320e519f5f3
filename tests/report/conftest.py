import csv
import io
import json
import os
import re
import shutil
import subprocess
from html import unescape

import pytest


@pytest.fixture
def write_result(tmp_path):
    """Write a result under `runs/`. `settings` go into its config by their dotted keys."""

    def write(name, metrics=None, settings=None, data=None, **fields):
        config = {"model": {"name": fields.get("model", "net"), "width": 16}, "optimizer": {"name": "sgd", "lr": 0.1}}
        config |= {"data": {"name": "toys", "root": "data"}, "trainer": {"max_epochs": 5}, "previews": 1}
        for key, value in (settings or {}).items():
            *nodes, leaf = key.split(".")
            node = config
            for step in nodes:
                node = node.setdefault(step, {})
            node[leaf] = value
        result = {"format_version": 1, "metrics": {"oa": 0.5} if metrics is None else metrics, "config": config}
        result |= {"model": "net", "data": {"name": "Toys", "split": "", "note": ""} | (data or {}), "seed": 0}
        result |= {"split": "test", "protocol": "best on validation", "fingerprint": "f00d", "samples": 10}
        path = tmp_path / "runs" / (name if name.endswith(".json") else f"{name}/result.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(result | fields))
        return path.parent

    return write


@pytest.fixture
def compare(zoo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments, status=0: zoo("compare", *arguments, status=status)


@pytest.fixture
def records(compare):
    """The rows of the CSV form, of one kind."""

    def read(*arguments, kind="measured"):
        rows = csv.DictReader(io.StringIO(compare(*arguments, "format=csv").out))
        return [row for row in rows if row["kind"] == kind]

    return read


@pytest.fixture
def in_browser(tmp_path):
    """Open a page in Chromium with no network, and return what the body of an async function returns there."""
    if (chromium := shutil.which("chromium") or shutil.which("google-chrome")) is None:
        pytest.skip("needs Chromium")

    def run(page, script):
        watch = "<script>faults = []; onerror = (text) => faults.push(text);"
        watch += "addEventListener('securitypolicyviolation', (event) => faults.push(event.blockedURI))</script>"
        probe = f"""<script>(async () => {{ {script} }})().catch((error) => faults.push(String(error))).then((found) =>
            document.documentElement.replaceChildren("FOUND" + JSON.stringify({{found, faults}})))</script>"""
        probed = tmp_path / "probed.html"
        probed.write_text(page.read_text("utf-8").replace("<body>", f"<body>{watch}", 1) + probe, "utf-8")
        flags = ["--headless", "--no-first-run", "--disable-background-networking", "--disable-component-update"]
        flags += [
            "--disable-sync",
            "--disable-quic",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            "--window-size=1200,1600",
        ]
        flags += [
            "--enable-unsafe-swiftshader",
            "--virtual-time-budget=5000",
            f"--user-data-dir={tmp_path / 'profile'}",
        ]
        flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        done = subprocess.run([chromium, *flags, "--dump-dom", probed.as_uri()], capture_output=True, timeout=240)
        answer = json.loads(unescape(re.search(r">FOUND(.*)</html>", done.stdout.decode())[1]))
        assert answer["faults"] == []
        return answer["found"]

    return run
