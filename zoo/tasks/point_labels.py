"""The result of the two segmentation tasks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from zoo import io
from zoo.datasets.base import DataInfo
from zoo.datasets.transforms.geometry import upright
from zoo.pictures import Panel
from zoo.tasks.base import Prediction, Preview

IGNORED = -1


@dataclass
class PointLabels(Prediction):
    """`labels` has a label id for each point of `cloud`, in its order, and -1 for invalid points."""

    labels: np.ndarray
    classes: Mapping[int, str]  # names by label id
    cloud: io.Cloud
    up: str
    suffixes = (".ply", *sorted(io.POINT_OUTPUT_SUFFIXES - {".ply"}))

    @classmethod
    def of(cls, predicted: np.ndarray, rows: np.ndarray, cloud: io.Cloud, info: DataInfo, up: str) -> "PointLabels":
        """From the classes of the cloud's valid `rows`."""
        ids = np.array(info.label_ids or range(len(info.classes)))
        labels = np.full(len(cloud), IGNORED)
        labels[rows] = ids[predicted]
        return cls(labels, dict(zip(ids.tolist(), info.classes, strict=True)), cloud, up)

    def write(self, path: Path) -> None:
        painted = path.suffix.lower() in (".pcd", ".ply")  # viewers open these showing the colours
        io.write_points(path, replace(self.cloud, colors=None) if painted else self.cloud, self.labels)

    def preview(self) -> Preview:
        return label_preview(self.cloud.pos, self.up, self.classes, {"Prediction": self.labels}, self.cloud.colors)

    def __str__(self) -> str:
        ids, counts = np.unique(self.labels, return_counts=True)
        shares = [f"{self.classes.get(ids[i], 'invalid')} {counts[i] / counts.sum():.0%}" for i in np.argsort(-counts)]
        return f"{len(self.labels):,} points: {', '.join(shares[:5])}{', ...' * (len(shares) > 5)}"


def label_preview(
    pos: np.ndarray,
    up: str,
    classes: Mapping[int, str],
    labellings: Mapping[str, np.ndarray],
    colors: np.ndarray | None = None,
) -> Preview:
    """The input's colours, if any, and each labelling. A ceiling would hide everything, so it is cut away."""
    rows = np.random.default_rng(0).choice(len(pos), min(len(pos), 200_000), replace=False)
    ceilings = [id_ for id_, name in classes.items() if name == "ceiling"]
    if (on_top := np.isin(next(iter(labellings.values()))[rows], ceilings)).any() and not on_top.all():
        height = pos[rows, "xyz".index(up)]
        floor, ceiling = np.nanmin(height), np.median(height[on_top])
        rows = rows[height <= floor + 0.6 * (ceiling - floor)]  # and with it the top of the walls
    shown = pos[rows] @ upright(up, "z")
    panels = [] if colors is None else [Panel("Input", shown, colors[rows].astype(np.uint8))]
    panels += [Panel(title, shown, io.label_colors(labels[rows])) for title, labels in labellings.items()]
    ids = np.unique([labels[rows] for labels in labellings.values()])
    return Preview(
        panels, {classes.get(i, "ignored"): color for i, color in zip(ids, io.label_colors(ids), strict=True)}
    )
