"""A class for every point of a scene of any size."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Literal, Self

import numpy as np
import torch
from torch import nn

from zoo.bounds import Count, Positive
from zoo.datasets.base import Rng, Sample, Split, rng_for
from zoo.datasets.transforms import Pipeline
from zoo.datasets.transforms.geometry import bounds, take_points
from zoo.errors import DataError
from zoo.io.columns import Names
from zoo.progress import progress
from zoo.tasks.base import TASKS, Batch, Plan, Preview, Scores
from zoo.tasks.confusion import confusion, confusion_scores
from zoo.tasks.point_labels import PointLabels, label_preview
from zoo.tasks.points import PointTask, nearest_rows
from zoo.tasks.scene_crops import Voxels, ball, covering_balls

POINTS_AT_ONCE = 65_536  # smaller crops share a forward pass
SIZE_TOLERANCE = 20  # rooms and halls differ by less than this factor; metres and centimetres by more


@TASKS.register("semantic_segmentation")
@dataclass(frozen=True)
class SemanticSegmentation(PointTask):
    """The model sees one point in each voxel, in crops. The stored preprocessing applies to each crop.

    Attributes:
        voxel_size: In the data's units.
        max_points: The size of a crop.
        passes: How a scene is tested. `all` makes as many passes as the fullest voxel has points, so that the model
            sees each of them. `one` makes one, and each point takes its nearest sampled point's class. Validation
            uses `one`, and so does prediction unless asked.
        votes: What is summed where a point is seen more than once.
        extent: The smallest and largest width of the training scenes. Training measures it.
    """

    voxel_size: Positive = 0.04
    max_points: Count = 80_000
    passes: Literal["all", "one"] = "all"
    votes: Literal["logits", "probabilities"] = "logits"
    extent: tuple[float, float] | None = None

    monitor = "miou"
    prediction = PointLabels

    @property
    def protocol(self) -> str:
        return f"whole scenes, {'one pass' if self.passes == 'one' else 'multi-pass'}"

    def fitted(self, model: nn.Module, train: Split) -> Self:
        widths = [_width(scene["pos"]) for scene in train.thinned(32).samples()]
        return replace(super().fitted(model, train), extent=(min(widths), max(widths)))

    def training_sample(self, sample: Sample, augment: Pipeline, rng: Rng) -> Sample:
        sample = augment(sample, rng)
        voxels = Voxels(sample["pos"], self.voxel_size)
        rows = voxels.members(rng.integers(voxels.counts))
        rows = rows[ball(sample["pos"].take(rows, 0), int(rng.integers(len(rows))), self.max_points)]
        # Order matters only through the first point, where sampling starts. A shuffle would cost cache misses.
        return self.preprocess(take_points(sample, np.roll(rows, rng.integers(len(rows)))), rng)

    def evaluation_batch_size(self, asked: int) -> int:
        return 1

    def evaluation_batch(self, samples: Sequence[Sample], rngs: Sequence[Rng], plan: Plan) -> Batch:
        return {"scenes": list(samples)}

    def for_validation(self) -> Self:
        return replace(self, passes="one")

    def score(self, model: nn.Module, batch: Batch) -> list[np.ndarray]:
        return [confusion(s["y"], self.segment(model, s), len(self.info.classes)) for s in batch["scenes"]]

    def summarise(self, records: Sequence[np.ndarray]) -> Scores:
        return confusion_scores(np.sum(records, 0), self.info.classes, iou=True)

    def preview(self, model: nn.Module, sample: Sample, rng: Rng) -> Preview:
        labellings = {"Truth": sample["y"], "Prediction": self.for_validation().segment(model, sample)}
        classes = dict(enumerate(self.info.classes))
        return label_preview(sample["pos"], self.info.up, classes, labellings, sample.get("color"))

    def predict(
        self,
        model: nn.Module,
        source: Path | np.ndarray,
        up: str,
        *,
        scale: Positive | None = None,
        passes: Literal["all", "one"] = "one",
        columns: Names = None,
    ) -> PointLabels:
        """`scale` turns the input's units into the training data's: 0.001 for millimetres where those are metres."""
        cloud, sample = self.read(source, up, columns, self.voxel_size / (scale or 1))
        if scale is not None:
            sample["pos"] = sample["pos"] * scale
        else:
            self._check_units(sample["pos"], source if isinstance(source, Path) else "The array")
        predicted = replace(self, passes=passes).segment(model, sample)
        return PointLabels.of(predicted, sample["row"], cloud, self.info, up)

    def segment(self, model: nn.Module, scene: Sample) -> np.ndarray:
        """Each point's class."""
        scene = {key: value for key, value in scene.items() if key not in ("y", "row")}
        scene["pos"] = _localised(scene["pos"], self.voxel_size)
        voxels = Voxels(scene["pos"], self.voxel_size)
        if self.passes == "all":
            passes = map(voxels.members, range(voxels.counts.max()))
            return self._vote(model, scene, passes, len(voxels.counts) * int(voxels.counts.max()))
        seen = take_points(scene, voxels.members(0))
        del voxels
        count = len(seen["pos"])
        return self._vote(model, seen, iter([np.arange(count)]), count)[nearest_rows(seen["pos"], scene["pos"])]

    def _vote(self, model: nn.Module, scene: Sample, passes: Iterator[np.ndarray], total: int) -> np.ndarray:
        rng, pos = rng_for(""), scene["pos"]
        crops = ((rows[some], new) for rows in passes for some, new in covering_balls(pos[rows], self.max_points, rng))
        votes = torch.zeros(len(pos), len(self.info.classes))
        with progress("Labelling", total) as advance:
            while group := list(islice(crops, max(1, POINTS_AT_ONCE // self.max_points))):
                logits = self.logits(model, [self.preprocess(take_points(scene, rows), rng) for rows, _ in group])
                rows = torch.from_numpy(np.concatenate([rows for rows, _ in group]))
                votes.index_add_(0, rows, logits if self.votes == "logits" else logits.softmax(1))
                advance(sum(new for _, new in group))
        return votes.numpy().argmax(1)

    def _check_units(self, pos: np.ndarray, name: object) -> None:
        """Refuse a cloud that is far too small, or far too large without the points of a scene that large."""
        width = _width(pos)
        if self.extent is None or not width:
            return
        small, large = self.extent
        too_small = width < small / SIZE_TOLERANCE
        too_large = width > large * SIZE_TOLERANCE and _spacing(pos) > 3 * self.voxel_size
        if too_small or too_large:
            guess = 10.0 ** round(math.log10(math.sqrt(small * large) / width))
            raise DataError(
                f"{name} is {width:,.4g} units wide, but the model learnt from scenes {small:.3g} to {large:.3g} wide. "
                f"If its units differ, set scale (perhaps scale={guess:g}). To run it as it is, set scale=1."
            )


def _localised(pos: np.ndarray, voxel_size: float) -> np.ndarray:
    """float32 from the lowest corner, rounded far below a voxel, so that a file's offset and format don't matter."""
    decimals, local = 2 - math.floor(math.log10(voxel_size)), np.empty(pos.shape, np.float32)
    for axis, low in enumerate(bounds(pos)[0].astype(np.float64)):
        local[:, axis] = (pos[:, axis] - low).round(decimals)
    return local


def _width(pos: np.ndarray) -> float:
    """The longest side of the box around most of the points."""
    some = pos[:: len(pos) // 100_000 + 1]
    return float(np.ptp(np.percentile(some, [1, 99], axis=0), axis=0).max())


def _spacing(pos: np.ndarray) -> float:
    """The typical distance between neighbouring points."""
    some = np.zeros(len(pos), bool)
    some[:: max(2, len(pos) // 1000)] = True
    gaps = np.linalg.norm(pos[~some][nearest_rows(pos[~some], pos[some])] - pos[some], axis=1)
    return float(np.median(gaps[gaps > 0])) if gaps.any() else 0.0
