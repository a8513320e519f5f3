"""What `run.json` and a weights file hold: all that is needed to rebuild a trained model and its task."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from zoo.datasets.base import DataInfo
from zoo.datasets.transforms import Pipeline
from zoo.errors import DataError
from zoo.files import write_file
from zoo.models import create_model
from zoo.runs.folder import RUN, RunFolder
from zoo.tasks import TASKS, Task


class Weights(NamedTuple):
    tensors: dict[str, Tensor]
    notes: dict[str, Any]  # `step`, `chosen` (the task's settings picked on validation) and `validation` (its scores)


@dataclass(frozen=True)
class Blueprint:
    task: Task
    model: dict[str, Any]  # the registered name, and every argument
    weights: str = "best"  # the checkpoint that the run stands by

    def build_model(self) -> nn.Module:
        return create_model(**self.model)

    def write(self, run: RunFolder) -> None:
        task = self.task
        described = {"data": asdict(task.info), "task": task.settings, "preprocess": task.preprocess.steps}
        run.write(RUN, {"model": self.model, "weights": self.weights} | described)

    @classmethod
    def read(cls, run: RunFolder) -> "Blueprint":
        stored = run.read(RUN)
        try:
            info = DataInfo(**stored["data"])
            task = TASKS.create(info.task, info=info, preprocess=Pipeline(stored["preprocess"]), **stored["task"])
            return cls(task, dict(stored["model"]), {"best": "best", "last": "last"}[stored["weights"]])
        except (KeyError, TypeError, AttributeError) as error:
            raise DataError(f"{run / RUN} is damaged ({error!r}). Copy it again.") from None

    def restore(self, weights: Weights, origin: object) -> tuple[Task, nn.Module]:
        """The task as calibrated for these weights, and the model with them, in eval mode."""
        with torch.random.fork_rng(devices=[]):  # opening a run leaves the caller's random numbers alone
            model = self.build_model()
        try:
            model.load_state_dict(weights.tensors)
        except RuntimeError as error:
            cause = str(error).splitlines()[1].strip()[:200]
            raise DataError(f"The weights in {origin} don't fit its {RUN}: {cause} Copy the run again.") from None
        return replace(self.task, **weights.notes.get("chosen", {})), model.eval()


def write_weights(run: RunFolder, which: str, tensors: Mapping[str, Tensor], notes: Mapping[str, Any]) -> None:
    copies = {name: value.detach().to("cpu", copy=True).contiguous() for name, value in tensors.items()}
    write_file(run.weights(which), save(copies, {"notes": json.dumps(notes)}))


def read_weights(run: RunFolder, which: str) -> Weights:
    path = run.weights(which)
    if not path.is_file():
        raise DataError(f"{path} doesn't exist. If the run is unfinished, continue it: zoo train resume={run.path}")
    try:
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
            return Weights(tensors, json.loads((file.metadata() or {}).get("notes", "{}")))
    except (SafetensorError, OSError, ValueError) as error:
        raise DataError(f"{path} is damaged ({error}). Copy it again.") from None
