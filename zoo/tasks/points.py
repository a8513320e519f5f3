"""What the tasks that label clouds or their points have in common."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from zoo import io, ops
from zoo.datasets.base import DataInfo, Rng, Sample, Split, rng_for
from zoo.datasets.clouds import SHAPE_SUFFIXES, cloud_sample, read_shape
from zoo.datasets.transforms.geometry import moved, upright
from zoo.errors import DataError
from zoo.io.columns import Names
from zoo.tasks.base import Batch, Plan, Task, device_of, to_device


@dataclass(frozen=True)
class PointTask(Task):
    """Models take packed clouds: `(pos, features, ptr)`.

    Attributes:
        field_moments: The means and the standard deviations that standardise named fields, such as a 16-bit intensity,
            which would otherwise drown the positions. Training measures them.
    """

    field_moments: Sequence[Sequence[float]] | None = None

    default_loss = "cross_entropy"
    input_suffixes = SHAPE_SUFFIXES

    def model_sizes(self) -> dict[str, int]:
        return {"num_classes": len(self.info.classes), "in_features": self.info.channels}

    def fitted(self, model: nn.Module, train: Split) -> Self:
        if not self.info.fields or self.field_moments is not None:
            return self
        each = (sample["fields"] for sample in train.thinned(256).samples())
        values = np.concatenate([fields[:: len(fields) // 4096 + 1].astype(np.float64) for fields in each])
        return replace(self, field_moments=[values.mean(0).tolist(), [s or 1.0 for s in values.std(0).tolist()]])

    def for_data(self, info: DataInfo, split: Split) -> tuple[Self, Split]:
        own = self.info
        if not set(own.features) <= set(info.features) or own.fields != info.fields:
            raise DataError(
                f"The model takes {', '.join(own.features) or 'no features'}, but the data has "
                f"{', '.join(info.features) or 'none'}. Choose data with the same features."
            )
        if unknown := [name for name in info.classes if name not in own.classes]:
            raise DataError(f"The data has the class {unknown[0]}, but the model knows only {', '.join(own.classes)}.")
        if list(info.classes) != list(own.classes) or info.up != own.up:
            labels = np.array([*map(own.classes.index, info.classes), -1])
            split = split.map(partial(_conformed, labels, upright(info.up, own.up)))
        return replace(self, info=replace(own, name=info.name, split=info.split, note=info.note)), split

    def collate(self, samples: Sequence[Sample], plan: Plan) -> Batch:
        def joined(key: str, kind: type) -> Tensor:
            arrays = [np.atleast_1d(sample[key]) for sample in samples]
            return torch.from_numpy(np.concatenate(arrays, dtype=kind, casting="unsafe"))

        keys = dict.fromkeys("fields" if name in self.info.fields else name for name in self.info.features)
        moments = {"color": (0.0, 255.0), "normal": (0.0, 1.0), "fields": self.field_moments or (0.0, 1.0)}
        features = [(joined(k, np.float32) - torch.tensor(moments[k][0])) / torch.tensor(moments[k][1]) for k in keys]
        batch: Batch = {key: joined(key, np.int64) for key in ("y", "category") if key in samples[0]}
        batch["pos"], batch["features"] = joined("pos", np.float32), torch.cat(features, 1) if features else None
        batch["ptr"] = torch.tensor([0, *(len(sample["pos"]) for sample in samples)]).cumsum(0)
        return batch if plan is None else batch | {"pyramid": plan(batch["pos"], batch["ptr"])}

    def forward(self, model: nn.Module, batch: Batch) -> Tensor:
        extra = {key: batch[key] for key in ("category", "pyramid") if key in batch}
        return model(batch["pos"], batch["features"], batch["ptr"], **extra)

    def logits(self, model: nn.Module, samples: Sequence[Sample]) -> Tensor:
        """For preprocessed samples, on the host."""
        device = device_of(model)
        # Off the CPU, the host builds neighbourhoods faster than the plain ops do on the device.
        plan = getattr(model, "plan", None) if ops.chosen_backend() == "auto" else None
        return self.forward(model, to_device(self.collate(samples, plan), device)).float().cpu()

    def read(
        self, source: Path | np.ndarray, up: str, columns: Names, spacing: float | None = None
    ) -> tuple[io.Cloud, Sample]:
        """A user's input as it is, and as a sample that stands as the training data does."""
        if isinstance(source, Path):
            cloud, name = read_shape(source, rng_for(""), columns, spacing), str(source)
        else:
            cloud, name = io.as_cloud(source, columns or self._columns_of(source)), "The array"
        sample = cloud_sample(cloud, self.info.features, name)
        return cloud, sample if up == self.info.up else moved(sample, upright(up, self.info.up))

    def _columns_of(self, array: np.ndarray) -> str | None:
        """An array of just the right width holds the model's features, in their order."""
        if array.shape[1:] != (3 + self.info.channels,):
            return None
        names = {"color": "r,g,b", "normal": "nx,ny,nz"}
        given = ",".join(["x,y,z", *(names.get(name, name) for name in self.info.features)])
        return given if self.info.fields or array.shape[1] != 6 or _fits(array[:, 3:], given) else None

    def standing(self, pos: np.ndarray, up: str | None = None) -> np.ndarray:
        """Positions with z up, for a picture."""
        return pos @ upright(up or self.info.up, "z")


def _fits(triple: np.ndarray, columns: str) -> bool:
    """Whether three columns can be what `columns` says. Normals given for colours, or the reverse, are refused."""
    negative, large = np.nanmin(triple, initial=0) < 0, np.nanmax(triple, initial=0) > 1.01
    return not (large if columns.endswith("nz") else negative)


def nearest_rows(points: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Each query's nearest row of `points`."""
    a, b = (torch.from_numpy(np.asarray(pos - points[0], np.float32)) for pos in (points, queries))
    with ops.use_backend("auto"):
        return ops.knn(a, b, 1).index[:, 0].numpy()


def _conformed(labels: np.ndarray, turn: np.ndarray, sample: Sample, _: Rng) -> Any:
    return moved(sample, turn) | {"y": labels[sample["y"]]}
