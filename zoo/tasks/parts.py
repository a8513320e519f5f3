"""A part for every point of a shape whose category is known."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from torch import Tensor, nn

from zoo.datasets.base import Rng, Sample, rng_for
from zoo.errors import ConfigError, suggest
from zoo.io.columns import Names
from zoo.tasks.base import TASKS, Batch, Plan, Preview, Scores
from zoo.tasks.confusion import confusion
from zoo.tasks.point_labels import PointLabels, label_preview
from zoo.tasks.points import PointTask, nearest_rows


@TASKS.register("part_segmentation")
@dataclass(frozen=True)
class PartSegmentation(PointTask):
    """Only the category's own parts are predicted. A point that the model didn't see takes its nearest one's part."""

    monitor = "instance_miou"
    prediction = PointLabels

    @property
    def protocol(self) -> str:
        return "every point, the category's own parts, no voting"

    def model_sizes(self) -> dict[str, int]:
        return super().model_sizes() | {"num_categories": len(self.info.categories)}

    def evaluation_batch(self, samples: Sequence[Sample], rngs: Sequence[Rng], plan: Plan) -> Batch:
        seen, nearest = zip(*map(self._thin, samples, rngs), strict=True)
        return self.collate(seen, plan) | {"whole": [(s["y"], rows) for s, rows in zip(samples, nearest, strict=True)]}

    def score(self, model: nn.Module, batch: Batch) -> list[tuple[int, float]]:
        records, each = [], self.forward(model, batch).float().cpu().split(batch["ptr"].diff().tolist())
        for logits, category, (truth, nearest) in zip(each, batch["category"].tolist(), batch["whole"], strict=True):
            counts = confusion(truth, self._choose(logits, category)[nearest], len(self.info.classes))
            right = counts.diagonal()
            union = counts.sum(0) + counts.sum(1) - right
            # A part that is in neither the truth nor the prediction scores 1.
            ious = [right[part] / union[part] if union[part] else 1.0 for part in self.info.parts[category]]
            records.append((category, float(np.mean(ious))))
        return records

    def summarise(self, records: Sequence[tuple[int, float]]) -> Scores:
        category, iou = np.array(records).T
        means = {self.info.categories[int(c)]: float(iou[category == c].mean()) for c in np.unique(category)}
        metrics = {"instance_miou": float(iou.mean()), "class_miou": float(np.mean(list(means.values())))}
        return Scores(metrics, {"class_miou": means}, {"classes_scored": len(means)})

    def preview(self, model: nn.Module, sample: Sample, rng: Rng) -> Preview:
        labellings = {"Truth": sample["y"], "Prediction": self._segment(model, sample, rng)}
        return label_preview(sample["pos"], self.info.up, dict(enumerate(self.info.classes)), labellings)

    def predict(
        self, model: nn.Module, source: Path | np.ndarray, up: str, *, category: str = "", columns: Names = None
    ) -> PointLabels:
        known = [name.lower() for name in self.info.categories]
        if category.lower() not in known and (category or len(known) > 1):
            raise ConfigError(f"Say what the shape is with category=NAME. {suggest(category, self.info.categories)}")
        cloud, sample = self.read(source, up, columns)
        sample["category"] = known.index(category.lower()) if category else 0
        return PointLabels.of(self._segment(model, sample, rng_for("")), sample["row"], cloud, self.info, up)

    def _thin(self, sample: Sample, rng: Rng) -> tuple[Sample, np.ndarray]:
        """The preprocessed sample, and the row of it that stands for each of the original points."""
        seen = self.preprocess(sample | {"row": np.arange(len(sample["pos"]))}, rng)
        nearest = nearest_rows(sample["pos"][seen["row"]], sample["pos"])
        nearest[seen["row"]] = np.arange(len(seen["row"]))
        return seen, nearest

    def _choose(self, logits: Tensor, category: int) -> np.ndarray:
        parts = np.array(self.info.parts[category])
        return parts[logits.numpy()[:, parts].argmax(1)]

    def _segment(self, model: nn.Module, sample: Sample, rng: Rng) -> np.ndarray:
        seen, nearest = self._thin(sample, rng)
        return self._choose(self.logits(model, [seen]), np.asarray(sample["category"]).item())[nearest]
