"""What a task is: the way from samples to a loss and to scores, and from a user's file to a prediction."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from zoo import pictures
from zoo.datasets.base import DataInfo, Rng, Sample, Split
from zoo.datasets.transforms import Pipeline
from zoo.errors import ZooError
from zoo.io.checks import AnyPath
from zoo.registry import F, Registry

Batch = dict[str, Any]  # tensors by name. In training it also holds `progress`, from 0 to 1.
Record = Any  # what one sample adds to the scores; picklable
Plan = Callable[..., Any] | None  # a model's `plan`, with which a loader builds its neighbourhoods ahead
Loss = Callable[[Any, Batch], Tensor]


@dataclass
class Scores:
    """Plain data for `result.json`.

    Attributes:
        metrics: By their names in `zoo.metrics`.
        per_class: For each metric that has them, values by class or category.
        details: Anything else, such as the confusion matrix.
    """

    metrics: dict[str, float]
    per_class: dict[str, dict[str, float]] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)


@dataclass
class Preview:
    panels: Sequence[pictures.Panel]
    legend: Mapping[str, np.ndarray] | None = None


class Prediction(ABC):
    """The result for one input."""

    suffixes: ClassVar[Sequence[str]]  # that `save` takes beside .png, the usual one first
    is_one_row: ClassVar[bool] = False  # whether it has a `row()`, so that a folder's results fit one table
    origin: Path | None = None  # the input file

    @classmethod
    def check_name(cls, path: Path) -> None:
        if path.suffix.lower() not in (known := (*cls.suffixes, ".png")):
            raise ZooError(f"Can't save this result as {path}. End the name with one of {', '.join(known)}.")

    def save(self, path: AnyPath) -> None:
        """Write the format that the suffix names, in one step. A .png file gets a picture."""
        self.check_name(path := Path(path))
        if self.origin is not None and path.exists() and self.origin.exists() and path.samefile(self.origin):
            raise ZooError(f"{path} is the input, which is never replaced. Choose another output.")
        if path.suffix.lower() == ".png":
            preview = self.preview()
            pictures.draw(path, [preview.panels], preview.legend)
        else:
            self.write(path)

    @abstractmethod
    def write(self, path: Path) -> None: ...

    @abstractmethod
    def preview(self) -> Preview: ...

    @abstractmethod
    def __str__(self) -> str:
        """A line for the terminal."""


@dataclass(frozen=True)
class Task(ABC):
    """A subclass's further fields are its settings: the config's `task` node, which a run stores."""

    info: DataInfo
    preprocess: Pipeline

    monitor: ClassVar[str]  # the metric that picks the best checkpoint
    default_loss: ClassVar[str]
    input_suffixes: ClassVar[frozenset[str]]
    prediction: ClassVar[type[Prediction]]

    @property
    def settings(self) -> dict[str, Any]:
        return {one.name: getattr(self, one.name) for one in fields(self)[2:]}

    @property
    def protocol(self) -> str:
        """How samples are scored, where there is a choice. Tables never rank different protocols together."""
        return ""

    def model_sizes(self) -> dict[str, int]:
        """The model's arguments that the data decides. A model is given those that it takes."""
        return {}

    def fitted(self, model: nn.Module, train: Split) -> Self:
        """This task with the settings that are measured on the training data. Called once, before the first step."""
        return self

    def for_data(self, info: DataInfo, split: Split) -> tuple[Self, Split]:
        """This task and `split`, ready to score a trained model on data that it may not have come from."""
        return replace(self, info=info), split

    def training_sample(self, sample: Sample, augment: Pipeline, rng: Rng) -> Sample:
        return augment(self.preprocess(sample, rng), rng)

    def collate(self, samples: Sequence[Sample], plan: Plan) -> Batch:
        """Samples of one shape are stacked."""
        return {key: torch.from_numpy(np.stack([sample[key] for sample in samples])) for key in samples[0]}

    def evaluation_batch(self, samples: Sequence[Sample], rngs: Sequence[Rng], plan: Plan) -> Batch:
        return self.collate(list(map(self.preprocess, samples, rngs)), plan)

    def evaluation_batch_size(self, asked: int) -> int:
        return asked

    @abstractmethod
    def forward(self, model: nn.Module, batch: Batch) -> Any:
        """What the loss takes."""

    @abstractmethod
    def score(self, model: nn.Module, batch: Batch) -> list[Record]:
        """One record for each sample of an evaluation batch. It must not depend on the others in the batch."""

    @abstractmethod
    def summarise(self, records: Sequence[Record]) -> Scores: ...

    def for_validation(self) -> Self:
        """The task that scores during training, where the test protocol is too slow for that."""
        return self

    def calibrate(self, records: Sequence[Record]) -> dict[str, Any]:
        """The settings to choose from validation records, such as a threshold. They are stored with the weights."""
        return {}

    @abstractmethod
    def preview(self, model: nn.Module, sample: Sample, rng: Rng) -> Preview:
        """The truth beside the prediction."""

    @abstractmethod
    def predict(self, model: nn.Module, source: Path | np.ndarray, up: str) -> Prediction:
        """Run on a user's input, whose vertical axis is `up`. A subclass may add keyword-only options."""


TASKS: Registry[Task] = Registry("task")
LOSSES: Registry[Loss] = Registry("loss")


def register_loss(name: str, task: str | Iterable[str]) -> Callable[[F], F]:
    """Decorate a class whose instances map `(output, batch)` to a number, so that `loss.name` can name it.

    A parameter named `train` gets the training split, and one named `info` the `DataInfo`.
    """
    return LOSSES.register(name, task)


def device_of(model: nn.Module) -> torch.device:
    return next((tensor.device for tensor in (*model.parameters(), *model.buffers())), torch.device("cpu"))


def to_device(value: Any, device: torch.device, name: str = "") -> Any:
    """Move a batch's tensors. Offsets, named `ptr`, stay on the host, where the ops read them."""
    if device.type == "cpu" or name == "ptr":
        return value
    if isinstance(value, Tensor):
        return value.to(device, non_blocking=True)
    if isinstance(value, dict):
        return {key: to_device(part, device, key) for key, part in value.items()}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return type(value)(**to_device(value._asdict(), device))
    return type(value)(to_device(part, device) for part in value) if isinstance(value, tuple | list) else value
