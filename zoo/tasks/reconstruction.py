"""One image to a 32x32x32 occupancy grid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from zoo import io
from zoo.bounds import Fraction
from zoo.datasets.base import DataInfo, Rng, Sample, Split, rng_for
from zoo.datasets.multiview import every_view
from zoo.datasets.transforms import Pipeline
from zoo.datasets.transforms.images import cut_from_backdrop, flattened, mirrored
from zoo.errors import ConfigError
from zoo.io.checkpoints import read_checkpoint
from zoo.io.checks import naming
from zoo.models.convolutions import Reconstruction
from zoo.pictures import Panel
from zoo.progress import log, progress
from zoo.tasks.base import TASKS, Batch, Plan, Preview, Scores, Task, device_of, to_device
from zoo.tasks.image_inputs import image_sample
from zoo.tasks.occupancy import Occupancy, iou, turned

THRESHOLDS = [step / 20 for step in range(1, 20)]


class Scored(NamedTuple):
    """A sample's IoU at each candidate threshold, or its squared error where the target is the image."""

    category: int
    values: np.ndarray
    coarse: np.ndarray | None = None  # without the attention branch


@TASKS.register("reconstruction")
@dataclass(frozen=True)
class ReconstructionTask(Task):
    """Models take (B, 3, H, W) images from 0 to 1, or grids if their `reads` says so, and return a `Reconstruction`.

    Attributes:
        threshold: The probability from which a voxel is occupied. By default it is `chosen`.
        trunk_weights: A file of pretrained weights for a model's image trunk. Only training reads it.
        chosen: The threshold that scored best on validation.
        target: What the model draws. It is taken from the model's `writes`.
    """

    threshold: Fraction | None = None
    trunk_weights: str | None = None
    chosen: Fraction = 0.5
    target: Literal["grid", "image"] = "grid"

    default_loss = "bce_squared"
    input_suffixes = io.IMAGE_SUFFIXES
    prediction = Occupancy

    @property
    def monitor(self) -> str:  # type: ignore[override]
        return "iou" if self.target == "grid" else "mse"

    @property
    def cut(self) -> float:
        return self.chosen if self.threshold is None else self.threshold

    @property
    def candidates(self) -> list[float]:
        return THRESHOLDS if self.threshold is None else [self.threshold]

    def fitted(self, model: nn.Module, train: Split) -> Self:
        if self.trunk_weights is not None:
            if (load_trunk := getattr(model, "load_trunk", None)) is None:
                raise ConfigError("task.trunk_weights is set, but the model has no pretrained trunk. Leave it out.")
            tensors = read_checkpoint(path := Path(self.trunk_weights).expanduser())
            with naming(path):
                load_trunk(tensors)
        if getattr(model, "lacks_trunk", False):
            raise ConfigError(
                "The frozen trunk has no weights. Set task.trunk_weights to a file of torchvision's vgg16_bn, "
                "or train the trunk with model.frozen=false."
            )
        if (memorise := getattr(model, "memorise", None)) is not None:
            memorise(self._every_shape(train, getattr(model, "needs_images", True)))
        return replace(self, target=getattr(model, "writes", "grid"))

    def _every_shape(self, train: Split, images: bool) -> Iterator[tuple[Tensor, Tensor]]:
        """Each training grid with all its pictures, and then their mirror images."""
        with progress("Memorising shapes", len(train)) as advance:
            for item in train.items:
                views = every_view(item)
                samples = [self.preprocess(view, rng_for(item.name)) for view in (views if images else [next(views)])]
                for some in (samples, [mirrored(sample, self.info.up) for sample in samples]):
                    batch = self.collate(some, None)
                    yield batch["grid"][0], _colours(batch["image"])
                advance()

    def for_data(self, info: DataInfo, split: Split) -> tuple[Self, Split]:
        if info.up != self.info.up:
            split = split.map(partial(_stood, info.up, self.info.up))
        return replace(self, info=replace(info, up=self.info.up)), split

    def training_sample(self, sample: Sample, augment: Pipeline, rng: Rng) -> Sample:
        return super().training_sample(sample | {"up": "xyz".index(self.info.up)}, augment, rng)

    def collate(self, samples: Sequence[Sample], plan: Plan) -> Batch:
        if len({sample["image"].shape for sample in samples}) > 1:
            raise ConfigError("The images differ in size. Keep frame_image among the preprocess steps.")
        keys = [key for key in ("grid", "category") if key in samples[0]]
        return super().collate(
            [{key: s[key] for key in keys} | {"image": flattened(s["image"])} for s in samples], plan
        )

    def forward(self, model: nn.Module, batch: Batch) -> Reconstruction:
        """Also sets the batch's `target`, for the loss."""
        images = _colours(batch["image"])
        batch["target"] = images if self.target == "image" else batch.get("grid")
        return model(batch["grid"] if getattr(model, "reads", "image") == "grid" else images)

    def score(self, model: nn.Module, batch: Batch) -> list[Scored]:
        output = self.forward(model, batch)
        truths, found, coarse = batch["target"].cpu().numpy(), _probabilities(output.logits), None
        categories = batch["category"].flatten().tolist() if "category" in batch else [0] * len(found)
        if self.target == "image":
            return list(map(Scored, categories, np.square(found - truths).mean((1, 2, 3))[:, None]))
        if output.coarse is not None:
            coarse = _probabilities(output.coarse)
        return [
            Scored(category, *(iou(p[i], truths[i] > 0.5, self.candidates) for p in (found, coarse) if p is not None))
            for i, category in enumerate(categories)
        ]

    def calibrate(self, records: Sequence[Scored]) -> dict[str, Any]:
        if self.target == "image":
            return {}
        by_threshold = np.mean(list(self._by_category(records).values()), axis=0)
        # Where several tie, as all do for a model that is always sure, the one nearest to a half wins.
        return {
            "chosen": max(zip(by_threshold, self.candidates, strict=True), key=lambda s: (s[0], -abs(s[1] - 0.5)))[1]
        }

    def summarise(self, records: Sequence[Scored]) -> Scores:
        if self.target == "image":
            return Scores({"mse": float(np.mean([record.values for record in records], dtype=np.float64))})
        at = int(np.abs(np.subtract(self.candidates, self.cut)).argmin())
        per_category = {name: float(values[at]) for name, values in self._by_category(records).items()}
        metrics = {"iou": np.mean(list(per_category.values())), "sample_iou": np.mean([r.values[at] for r in records])}
        details: dict[str, Any] = {"threshold": self.candidates[at]}
        if coarse := [Scored(record.category, record.coarse) for record in records if record.coarse is not None]:
            details["coarse_iou"] = float(np.mean([values[at] for values in self._by_category(coarse).values()]))
        return Scores({name: float(value) for name, value in metrics.items()}, {"iou": per_category}, details)

    def _by_category(self, records: Sequence[Scored]) -> dict[str, np.ndarray]:
        names = self.info.categories or ["all"]
        present = sorted({record.category for record in records})
        return {names[c]: np.mean([r.values for r in records if r.category == c], axis=0) for c in present}

    def preview(self, model: nn.Module, sample: Sample, rng: Rng) -> Preview:
        found = self._run(model, self.preprocess(sample, rng), self.info.up, self.cut)
        if self.target == "grid":
            return found.preview(sample["grid"] > 0.5)
        redrawn = (np.moveaxis(found.occupancy, 0, -1) * 255).astype(np.uint8)
        return Preview([Panel("Input", image=found.image), Panel("Redrawn", image=redrawn)])

    def predict(
        self,
        model: nn.Module,
        source: Path | np.ndarray,
        up: str,
        *,
        mask: str | Path | np.ndarray | None = None,
        box: Sequence[float] | None = None,
        threshold: Fraction | None = None,
    ) -> Occupancy:
        """`up` is the vertical axis of the grid that comes back.

        Args:
            mask: An image of the input's size that is light on the object.
            box: The object's left, top, right and bottom, in pixels of the upright image.
            threshold: Instead of the run's own.
        """
        if self.target == "image" or getattr(model, "reads", "image") == "grid":
            raise ConfigError("This run is a VAE that only pretrains. Predict with a run of 3dae, aan or pix2vox_f.")
        if threshold is not None and not (isinstance(threshold, int | float) and 0 <= threshold <= 1):
            raise ConfigError(f"threshold={threshold} is not a probability. Give a number from 0 to 1.")
        name = str(source) if isinstance(source, Path) else "The array"
        sample = image_sample(source, name, mask, box)
        if (
            self.preprocess.steps.get("frame_image", {}).get("cut_out", True)
            and cut_from_backdrop(sample["image"]) is None
        ):
            log.warning(
                "%s has a busy background, and the model expects a plain one. Mark the object with mask=.", name
            )
        with naming(name):
            sample = self.preprocess(sample, rng_for(""))
        return self._run(model, sample, up, self.cut if threshold is None else threshold)

    def _run(self, model: nn.Module, sample: Sample, up: str, threshold: float) -> Occupancy:
        batch = self.collate([sample], None)
        output = self.forward(model, to_device(batch, device_of(model)))
        final, coarse = (
            None if logits is None else turned(_probabilities(logits)[0], self.info.up, up) for logits in output[:2]
        )
        attention = None if output.attention is None else output.attention[0].float().cpu().numpy()
        assert final is not None
        return Occupancy(final, threshold, up, batch["image"][0, ..., :3].numpy(), coarse, attention)


def _colours(images: Tensor) -> Tensor:
    """(B, H, W, 4) bytes to (B, 3, H, W) values. They travel as bytes, a third of the size."""
    return (images[..., :3] / 255).movedim(-1, 1)


def _probabilities(logits: Tensor) -> np.ndarray:
    return torch.sigmoid(logits.detach().float()).cpu().numpy()


def _stood(given: str, wanted: str, sample: Sample, _: Rng) -> Sample:
    return sample | {"grid": turned(sample["grid"], given, wanted)}
