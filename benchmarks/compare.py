"""Time `zoo compare` over many runs, as a new process each time: python -m benchmarks.compare [--runs N]."""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import race
from zoo.cli import main as zoo
from zoo.metrics import scores_of_counts
from zoo.runs.folder import RESULT, RunFolder

CLASSES = [f"class {number}" for number in range(40)]  # as many as ModelNet40 has
TINY = ("data.train=16", "data.val=8", "data.test=8", "data.batch_size=4", "trainer.max_steps=2", "previews=0")


def write_sweep(folder: Path, model: RunFolder, runs: int) -> None:
    """Copies of a real result, with random scores. Each has its own config, and so its own row: the slowest case."""
    rng, result = np.random.default_rng(0), model.read(RESULT)
    for number in range(runs):
        scores = scores_of_counts(rng.poisson(0.2 + 50 * np.eye(len(CLASSES))), CLASSES, iou=False)
        result["config"]["optimizer"] |= {"lr": 10 ** rng.uniform(-4, -1), "weight_decay": rng.random()}
        RunFolder(folder / str(number)).write(RESULT, result | scores | {"validation": result["validation"] | scores})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as name:
        model, sweep = Path(name, "model"), Path(name, "sweep")
        zoo(["train", "experiment=demo_classification", *TINY, f"output={model}"])
        write_sweep(sweep, RunFolder(model), runs)
        run = partial(subprocess.run, check=True, capture_output=True)
        command = [sys.executable, "-m", "zoo", "compare", str(sweep)]
        contenders = {
            form: partial(run, [*command, f"format={form}"]) for form in ("terminal", "markdown", "csv", "latex")
        }
        contenders["html"] = partial(run, [*command, f"output={name}/report.html"])
        print(f"\n{runs:,} runs\n\n| Format | Seconds |\n|---|---:|")
        for form, milliseconds in race(contenders, seconds=0.001).items():
            print(f"| {form} | {milliseconds / 1000:.2f} |")


if __name__ == "__main__":
    main()
