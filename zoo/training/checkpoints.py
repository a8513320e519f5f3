"""Everything that a run needs in order to go on exactly where it stopped."""

import io
import json
import pickle
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from zoo.errors import DataError
from zoo.files import write_file
from zoo.runs.blueprint import write_weights
from zoo.runs.folder import HISTORY, RESUME, RunFolder


@dataclass
class State:
    """The batches are functions of the step, so the loader has no state of its own."""

    fingerprint: str  # of the training data
    step: int = 0
    best: float | None = None
    history: list[dict[str, Any]] = field(default_factory=list)
    notes: dict[str, Any] = field(default_factory=dict)  # of the latest validation
    loss_sum: float = 0.0  # since then
    loss_count: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    frozen: list[str] = field(default_factory=list)
    model: dict[str, Tensor] = field(default_factory=dict)
    optimizer: dict[str, Any] = field(default_factory=dict)
    scaler: dict[str, Any] = field(default_factory=dict)
    random: list[list[Tensor]] = field(default_factory=list)  # for each process


def write_state(run: RunFolder, state: State) -> None:
    """The state goes last, so that a kill in between only repeats some steps."""
    write_weights(run, "last", state.model, state.notes | {"step": state.step})
    run.write_history(state.history)
    content = io.BytesIO()
    torch.save(vars(state), content)
    write_file(run / RESUME, content.getvalue())


def read_state(run: RunFolder) -> State | None:
    if not (run / RESUME).exists():
        return None
    try:
        return State(**torch.load(run / RESUME, map_location="cpu", weights_only=True))
    except (RuntimeError, OSError, EOFError, TypeError, pickle.UnpicklingError):
        raise DataError(f"{run / RESUME} is damaged. Copy it again, or start a new run with init={run.path}.") from None


def read_history(run: RunFolder) -> list[dict[str, Any]]:
    return list(map(json.loads, (run / HISTORY).read_bytes().splitlines())) if (run / HISTORY).exists() else []


def random_state(device: torch.device) -> list[Tensor]:
    own = [] if device.type == "cpu" else [torch.get_device_module(device).get_rng_state(device)]
    return [torch.get_rng_state(), *own]


def set_random_state(states: list[Tensor], device: torch.device) -> None:
    torch.set_rng_state(states[0])
    if device.type != "cpu" and len(states) > 1:
        torch.get_device_module(device).set_rng_state(states[1], device)
