"""One label for each shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from torch import nn

from zoo.datasets.base import Rng, Sample, rng_for
from zoo.files import csv_text, write_file
from zoo.io.columns import Names
from zoo.pictures import Panel
from zoo.tasks.base import TASKS, Batch, Prediction, Preview, Scores
from zoo.tasks.confusion import confusion, confusion_scores
from zoo.tasks.points import PointTask


@dataclass
class ShapeLabel(Prediction):
    """`probabilities` is (classes,), in the order of `classes`."""

    probabilities: np.ndarray
    classes: Sequence[str]
    shown: np.ndarray  # the points that the model saw, z up
    suffixes = (".csv",)
    is_one_row = True

    @property
    def label(self) -> str:
        return self.classes[int(self.probabilities.argmax())]

    def row(self) -> dict[str, object]:
        shares = {f"p({name})": round(float(p), 6) for name, p in zip(self.classes, self.probabilities, strict=True)}
        return {"label": self.label, **shares}

    def write(self, path: Path) -> None:
        order = np.argsort(-self.probabilities, kind="stable")
        rows = [(self.classes[i], round(float(self.probabilities[i]), 6)) for i in order]
        write_file(path, csv_text([("class", "probability"), *rows]))

    def preview(self) -> Preview:
        return Preview([Panel(str(self), self.shown)])

    def __str__(self) -> str:
        return f"{self.label} ({self.probabilities.max():.0%})"


@TASKS.register("classification")
@dataclass(frozen=True)
class Classification(PointTask):
    monitor = "oa"
    prediction = ShapeLabel

    def score(self, model: nn.Module, batch: Batch) -> list[tuple[int, int]]:
        return list(zip(batch["y"].tolist(), self.forward(model, batch).argmax(1).tolist(), strict=True))

    def summarise(self, records: Sequence[tuple[int, int]]) -> Scores:
        truth, predicted = np.array(records).T
        return confusion_scores(confusion(truth, predicted, len(self.info.classes)), self.info.classes, iou=False)

    def preview(self, model: nn.Module, sample: Sample, rng: Rng) -> Preview:
        found = self._classify(model, sample, rng)
        return Preview(
            [Panel(f"Truth: {self.info.classes[np.asarray(sample['y']).item()]}\nPrediction: {found}", found.shown)]
        )

    def predict(self, model: nn.Module, source: Path | np.ndarray, up: str, *, columns: Names = None) -> ShapeLabel:
        return self._classify(model, self.read(source, up, columns)[1], rng_for(""))

    def _classify(self, model: nn.Module, sample: Sample, rng: Rng) -> ShapeLabel:
        sample = self.preprocess(sample, rng)
        probabilities = self.logits(model, [sample])[0].softmax(0).numpy()
        return ShapeLabel(probabilities, self.info.classes, self.standing(sample["pos"]))
