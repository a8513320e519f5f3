"""A plugin with a model that trains in milliseconds, and a loss that sets off the fault named by $TRIP."""

import atexit
import os
import resource
import signal
import sys
import threading
import time
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import torch
from torch import nn

import zoo
from zoo.datasets.base import DataInfo, Dataset, Item, Split, rng_for
from zoo.errors import DataError
from zoo.models.layers import Norm


@zoo.register_model("speck", task="classification")
class Speck(nn.Module):
    """It has both kinds of batch norm, and weights that get no gradient."""

    def __init__(self, num_classes: int, dropout: float = 0.3):
        super().__init__()
        self.points = nn.Sequential(nn.Linear(3, 8, bias=False), nn.BatchNorm1d(8), nn.Tanh())
        self.head = nn.Sequential(Norm(8), nn.Dropout(dropout), nn.Linear(8, num_classes))
        self.unused = nn.Linear(1, 1)

    def forward(self, pos, features, ptr):
        return self.head(self.points(pos).view(len(ptr) - 1, -1, 8).mean(1))


def load(name, label, odd, rng):
    if odd == "unreadable":
        raise DataError(f"{name} is unreadable. Replace it.")
    if odd == "bug":
        raise KeyError(name)
    if odd == "fatal":
        os.kill(os.getpid(), signal.SIGKILL)
    pos = rng_for(name).normal(size=(16, 3)) + np.eye(3)[label] + (np.nan if odd == "nan" else 0)
    return {"pos": pos.astype(np.float32), "y": label}


@zoo.register_dataset("blobs", task="classification")
class Blobs(Dataset):
    """24 training samples, of which `train/5` may be odd, and 7 in each other split."""

    info = DataInfo("Blobs", "classification", ("x", "y", "z"))

    def __init__(self, odd: str | None = None, root: str = ""):
        self.odd, self.root = odd, Path(root).name

    def split(self, name):
        names = [f"{name}/{i}" for i in range(24 if name == "train" else 7)]
        return Split(
            Item(one, self.root + one, partial(load, one, i % 3, self.odd if one == "train/5" else None))
            for i, one in enumerate(names)
        )


def ctrl_c():
    """As a terminal sends it. It then waits for the launcher to pass the request on, which fixes the step."""
    passed_on, note = threading.Event(), signal.getsignal(signal.SIGTERM)
    signal.signal(signal.SIGTERM, lambda *both: (note(*both), passed_on.set()))
    os.killpg(0, signal.SIGINT)
    while not passed_on.is_set():
        time.sleep(0.01)


def note_writer(event, arguments):
    if event == "os.rename" and "runs" in Path(arguments[1]).parts:
        with open(os.environ["WRITES"], "a") as file:  # noqa: PTH123
            print(os.environ["RANK"], file=file)


if "WRITES" in os.environ and "RANK" in os.environ:
    sys.addaudithook(note_writer)


def note_threads():
    """Registered before the run starts, so it is called after whatever the run registers."""
    names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
    Path(os.environ["THREADS"], f"threads_{os.getpid()}").write_text("".join(names))


if "THREADS" in os.environ:
    atexit.register(note_threads)

TRIPS = {
    "SIGTERM": lambda: signal.raise_signal(signal.SIGTERM),
    "SIGINT": lambda: signal.raise_signal(signal.SIGINT),
    "SIGUSR2": lambda: signal.raise_signal(signal.SIGUSR2),
    "SIGKILL": lambda: signal.raise_signal(signal.SIGKILL),
    "ctrl-c": ctrl_c,
    "kill-sweep": lambda: (os.kill(os.getpgid(0), signal.SIGKILL), time.sleep(3600)),
    "memory": lambda: torch.empty(2**60, dtype=torch.uint8),
    "full": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024)),
    "pause": lambda: import_module("tests.training.launching").pause(),
}


@zoo.register_loss("tripwire", task="classification")
class Tripwire:
    """TRIP is `fault step`, for step 1 to 12, or `fault step rank`. It goes off once, and only if `armed`."""

    def __init__(self, armed: bool = True):
        self.armed = armed

    def __call__(self, logits, batch):
        fault, step, rank = [*os.environ.get("TRIP", "none 0").split(), "0"][:3]
        if self.armed and round(batch["progress"] * 12) + 1 == int(step) and rank == os.environ.get("RANK", "0"):
            self.armed = False
            TRIPS[fault]()
        return nn.functional.cross_entropy(logits, batch["y"])
