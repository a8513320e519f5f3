"""The completion task: its batches, its protocols and its predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, Self

import numpy as np
import torch
from torch import Tensor, nn

from zoo import io
from zoo.bounds import Whole
from zoo.datasets.base import DataInfo, Item, Rng, Sample, Split, rng_for
from zoo.datasets.clouds import SHAPE_SUFFIXES, cloud_sample
from zoo.datasets.multiview import every_view
from zoo.datasets.scans import read_positions
from zoo.datasets.transforms import Pipeline
from zoo.datasets.transforms.geometry import moved, upright
from zoo.errors import ConfigError, DataError
from zoo.io.columns import Names
from zoo.io.surface import surface_of
from zoo.models.completion import Completion, Denoised, NearestShape
from zoo.models.completion.parts import take
from zoo.models.completion.proxies import farthest
from zoo.pictures import Panel
from zoo.tasks.base import TASKS, Batch, Plan, Prediction, Preview, Scores, Task, device_of, to_device
from zoo.tasks.completion import placing, scores

DENSEST, SPARSEST = 768, 64  # bounds on a sparse scan's points, at the first stage and at the last


@dataclass
class CompletedCloud(Prediction):
    """`pos` is the completion, `coarse` its skeleton and `scan` what the model saw: all float64, as the input lay."""

    pos: np.ndarray
    coarse: np.ndarray
    scan: np.ndarray
    up: str
    suffixes = (".ply", *sorted((io.POINT_OUTPUT_SUFFIXES | io.MESH_SUFFIXES) - {".ply"}))

    def mesh(self) -> io.Mesh:
        """A closed surface around the points. It needs Open3D."""
        return surface_of(self.pos)

    def write(self, path: Path) -> None:
        if path.suffix.lower() in io.POINT_OUTPUT_SUFFIXES:
            io.write_points(path, io.Cloud(self.pos))
        else:
            io.write_mesh(path, self.mesh())

    def preview(self, truth: np.ndarray | None = None) -> Preview:
        clouds = {"Input": self.scan, "Coarse": self.coarse, "Dense": self.pos, "Truth": truth}
        return Preview([Panel(name, pos @ upright(self.up, "z")) for name, pos in clouds.items() if pos is not None])

    def __str__(self) -> str:
        return f"{len(self.pos):,} points"


@TASKS.register("completion")
@dataclass(frozen=True)
class CompletionTask(Task):
    """Models take (B, N, 3) scans. Losses and scores are measured in the data's frame, whichever the model works in.

    Attributes:
        unit: What measures 1 in the data's frame, so that a user's `box` can be scaled to it.
        select_by: The validation score that picks the best checkpoint.
        sparse_stages: Train on scans as sparse as lidar's, which get sparser in so many stages. The recipe for KITTI.
    """

    unit: placing.Unit = "side"
    select_by: Literal["cd_l1", "cd_l2", "f_score"] = "cd_l1"
    sparse_stages: Whole = 0

    default_loss = "chamfer"
    input_suffixes = SHAPE_SUFFIXES
    prediction = CompletedCloud

    @property
    def monitor(self) -> str:  # type: ignore[override]
        return self.select_by

    def fitted(self, model: nn.Module, train: Split) -> Self:
        if isinstance(model, NearestShape):
            model.memorise(map(self._examples, train.items))
        return self

    def for_data(self, info: DataInfo, split: Split) -> tuple[Self, Split]:
        if info.up != self.info.up:
            split = split.map(partial(_turned, upright(info.up, self.info.up)))
        return replace(self, info=replace(info, up=self.info.up)), split

    def training_sample(self, sample: Sample, augment: Pipeline, rng: Rng) -> Sample:
        """Augmenting comes first, so that a turned scan is framed and padded as a user's would be."""
        return self.preprocess(augment(sample, rng), rng)

    def collate(self, samples: Sequence[Sample], plan: Plan) -> Batch:
        if len({len(sample["pos"]) for sample in samples}) > 1:
            raise ConfigError("The scans differ in size. Add preprocess.resample.count=2048 to even them out.")
        shared = {key: value for key, value in samples[0].items() if key == "references"}
        return super().collate([{k: v for k, v in one.items() if k not in shared} for one in samples], plan) | shared

    def forward(self, model: nn.Module, batch: Batch) -> Completion | Denoised:
        sparse = self.sparse_stages and "progress" in batch
        output = model(_sparse(batch["pos"], batch["progress"], self.sparse_stages) if sparse else batch["pos"])
        return type(output)(*(_in_data_frame(part, batch) for part in output))

    def score(self, model: nn.Module, batch: Batch) -> list[scores.Scored]:
        dense, scans, records = self.forward(model, batch).dense, _in_data_frame(batch["pos"], batch), []
        if not dense.isfinite().all():
            raise DataError("The model's output isn't finite. Train it again with a lower optimizer.lr.")
        is_padding, scan_padding = _padding(dense, batch), _padding(scans, batch)
        for row, padding in enumerate(is_padding):
            if "references" in batch:
                clouds = dense[row, ~padding].cpu(), scans[row, ~scan_padding[row]].cpu()
                values = scores.against_references(*clouds, batch["references"])
            else:
                values = scores.against_truth(dense[row], batch["complete"][row], padding)
            category = int(batch["category"][row]) if "category" in batch else 0
            difficulty = int(batch["difficulty"][row]) if "difficulty" in batch else None
            records.append(scores.Scored(category, difficulty, values))
        return records

    def summarise(self, records: Sequence[scores.Scored]) -> Scores:
        return scores.summarise(records, self.info.categories)

    def preview(self, model: nn.Module, sample: Sample, rng: Rng) -> Preview:
        return CompletedCloud(*self._complete(model, sample, rng), self.info.up).preview(sample.get("complete"))

    def predict(
        self,
        model: nn.Module,
        source: Path | np.ndarray,
        up: str,
        *,
        centre: placing.Numbers | None = None,
        scale: float | None = None,
        box: placing.Numbers | Path | None = None,
        columns: Names = None,
    ) -> CompletedCloud:
        """Weights without `fit_scan` must know where the whole shape is: its `centre` and `scale`, or its `box`."""
        rng, name = rng_for(""), source if isinstance(source, Path) else "The array"
        if isinstance(source, Path):
            pos = read_positions(source, rng, columns)
        else:
            pos = cloud_sample(io.as_cloud(source, columns), (), name)["pos"]
        if (pos == pos[0]).all():
            raise DataError(f"{name} has only one distinct point. Give a scan of an object's surface.")
        has_numbers = centre is not None or scale is not None
        if fits_itself := "fit_scan" in self.preprocess.steps:
            if has_numbers or box is not None:
                raise ConfigError("These weights find a scan's place and size themselves. Drop centre, scale and box.")
            place = placing.by_scan(pos, up, self.info.up)
        elif box is None:
            place = placing.by_numbers(centre, scale, up, self.info.up)
        elif has_numbers:
            raise ConfigError("box sets both the centre and the scale. Give either box, or centre and scale.")
        else:
            place = placing.by_box(box, self.unit, up, self.info.up)
        placed = place.into(pos)
        if not fits_itself:
            placing.check_placed(placed, self.unit, name)
        dense, coarse, scan = map(place.back, self._complete(model, {"pos": placed}, rng))
        return CompletedCloud(dense, coarse, scan, up)

    def _complete(self, model: nn.Module, sample: Sample, rng: Rng) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One sample's dense, coarse and input clouds, in its own frame and without padding."""
        batch = to_device(self.evaluation_batch([sample], [rng], None), device_of(model))
        output = self.forward(model, batch)
        clouds = output.dense, output.coarse, _in_data_frame(batch["pos"], batch)
        dense, coarse, scan = (cloud[~_padding(cloud, batch)].cpu().numpy() for cloud in clouds)
        return dense, coarse, scan

    def _examples(self, item: Item) -> tuple[Tensor, Tensor, Tensor]:
        """All the scans of one training shape, their frames, and the shape."""
        found = list(every_view(item))
        batch = self.evaluation_batch(found, [rng_for(item.name)] * len(found), None)
        frames = batch.get("frame", torch.tensor([0.0, 0, 0, 1]).expand(len(found), -1))
        return batch["pos"], frames, batch["complete"][0].clone()


def _in_data_frame(points: Tensor, batch: Batch) -> Tensor:
    """Undo `fit_scan` on (B, ..., 3) points."""
    if "frame" not in batch:
        return points.float()
    centre, scale = batch["frame"].view(-1, *[1] * (points.dim() - 2), 4).split([3, 1], -1)
    return torch.addcmul(centre, points.float(), scale)


def _padding(points: Tensor, batch: Batch) -> Tensor:
    """Which of (B, N, 3) points in the data's frame were zeros in the model's."""
    return (points == _in_data_frame(torch.zeros_like(points[:, :1]), batch)).all(2)


def _sparse(scans: Tensor, progress: float, stages: int) -> Tensor:
    """The scans cut to a random number of farthest points, fewer at each stage, and padded with zeros again."""
    most = max(SPARSEST, DENSEST // (int(progress * stages) + 1))
    count = min(int(torch.randint(1, most, ())), scans.shape[1])
    kept = take(scans, farthest(scans, count, skip_origin=True))
    return nn.functional.pad(kept, (0, 0, 0, scans.shape[1] - count))


def _turned(turn: np.ndarray, sample: Sample, _: Rng) -> Sample:
    if "references" in sample:
        raise ConfigError("MMD's references are y up, but the model's data wasn't. Use a model trained on y-up data.")
    return moved(sample, turn)
