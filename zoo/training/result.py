"""`result.json`: the scores, and all that a reader needs in order to trust and repeat them."""

import platform
import subprocess
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from torch import nn

from zoo.datasets import DataInfo
from zoo.tasks.base import device_of
from zoo.training.config import Config

Result = dict[str, Any]
CHECKPOINTS = {
    "validated": "best on validation",
    "unvalidated": "last checkpoint",
    "paper": "last checkpoint, trained on train and val",
    "imported": "imported weights",
}


def describe_run(config: Config, info: DataInfo, model: nn.Module, processes: int) -> dict[str, Any]:
    """The part of a result that doesn't depend on the split scored."""
    settings = {key: value for key, value in asdict(config).items() if key not in ("experiment", "overrides", "seed")}
    return {
        "task": info.task,
        "experiment": config.experiment,
        "model": config.model["name"],
        "parameters": sum(parameter.numel() for parameter in model.parameters()),
        "data": {"name": info.name, "split": info.split, "note": info.note},
        "seed": config.seed,
        "overrides": config.overrides,
        "config": settings,
        "git": _git(),
        "versions": {"python": platform.python_version()}
        | {n: version(n) for n in ("zoo3d", "torch", "numpy", "numba")},
        "hardware": hardware(device_of(model)) | {"processes": processes},
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
    }


def as_trained(config: Config, stored: dict[str, Any]) -> Config:
    """A scoring's config with the training settings that the run has stored, since those tell two runs apart."""
    data = config.data | {"augment": stored.get("data", {}).get("augment", {})}
    return replace(config, data=data, **{key: stored.get(key, {}) for key in ("trainer", "loss", "stages")})


def protocol_of(checkpoint: str, scoring: str) -> str:
    return "; ".join(filter(None, (CHECKPOINTS[checkpoint], scoring)))


def hardware(device: torch.device) -> dict[str, Any]:
    cpu = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        cpu = Path("/proc/cpuinfo").read_text().split("model name")[1].partition("\n")[0].strip(":\t ")
    gpu = {"gpu": torch.cuda.get_device_name(device)} if device.type == "cuda" else {}
    return {"device": device.type, "cpu": cpu, "threads": torch.get_num_threads()} | gpu


def _git() -> dict[str, Any]:
    """Of zoo's own checkout or, where it is installed from a wheel, of the working folder."""
    checkout = Path(__file__).parents[2]
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no"]
    try:
        folder = checkout if (checkout / ".git").exists() else None
        lines = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.splitlines()
    except (OSError, subprocess.CalledProcessError):
        return {"commit": None, "dirty": None}
    return {"commit": lines[0].split()[-1].decode(), "dirty": any(not line.startswith(b"#") for line in lines)}
