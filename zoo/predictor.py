"""Running a trained model on a user's own files and arrays."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import nn

from zoo.errors import ConfigError, check_choice
from zoo.io.checks import AnyPath
from zoo.registry import check_names
from zoo.runs.blueprint import Blueprint, read_weights
from zoo.runs.folder import RunFolder
from zoo.tasks import Task


@dataclass
class Predictor:
    """`model` is the `nn.Module`, in eval mode. `task.info` names the classes, the features and the vertical axis."""

    model: nn.Module
    task: Task

    def predict(self, source: AnyPath | ArrayLike, up: str | None = None, **options: Any) -> Any:
        """Run on one file or array, and return the task's `Prediction`.

        Args:
            source: A path, or an array: (N, 3) positions, or (N, 6) with colours from 0 to 255 or with normals.
            up: The input's vertical axis, x, y or z. By default it is the training data's.
            options: The task's own, such as `category` for parts or `scale` for scenes.
        """
        up = self.task.info.up if up is None else str(up).lower()
        check_choice("up", up, "xyz")
        check_names(self.task.predict, options, "Prediction for this task")
        given = Path(source).expanduser() if isinstance(source, str | os.PathLike) else np.asarray(source)
        with torch.no_grad():
            result = self.task.predict(self.model, given, up, **options)
        result.origin = given.absolute() if isinstance(given, Path) else None
        return result


def load(run: AnyPath, device: str | torch.device = "cpu", checkpoint: str | None = None) -> Predictor:
    """Open a run folder, or shipped weights by their name.

    Args:
        run: The folder or the name.
        device: Where the model goes. `auto` is the GPU if there is one.
        checkpoint: `best` or `last`. By default it is the one that the run's result was scored with.
    """
    folder = RunFolder.open(run)
    blueprint = Blueprint.read(folder)
    check_choice("checkpoint", checkpoint, (None, "best", "last"))
    task, model = blueprint.restore(read_weights(folder, checkpoint or blueprint.weights), folder.path)
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError) as error:
        raise ConfigError(f"device={device} can't be used: {str(error).splitlines()[0]}. Try device=cpu.") from None
    return Predictor(model.to(device), task)
