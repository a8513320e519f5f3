"""What each metric is called in the field, which way is better, and in what units tables show it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from zoo.errors import DataError


class Metric(NamedTuple):
    title: str
    higher_is_better: bool
    scale: float  # from the stored fraction or distance to the units of published tables
    decimals: int
    part_title: str = ""  # of one class's value, where that differs

    def show(self, value: float) -> str:
        return f"{value * self.scale:.{self.decimals}f}"

    def beats(self, value: float, other: float) -> bool:
        return value > other if self.higher_is_better else value < other


METRICS = {
    "oa": Metric("OA (%)", True, 100, 1),
    "macc": Metric("mAcc (%)", True, 100, 1, "Accuracy (%)"),
    "miou": Metric("mIoU (%)", True, 100, 1, "IoU (%)"),
    "instance_miou": Metric("Instance mIoU (%)", True, 100, 1),
    "class_miou": Metric("Class mIoU (%)", True, 100, 1, "mIoU (%)"),
    "cd_l1": Metric("CD-L1 (x1000)", False, 1000, 2),
    "cd_l2": Metric("CD-L2 (x1000)", False, 1000, 3),
    "f_score": Metric("F-Score@1%", True, 1, 3),
    "fidelity": Metric("Fidelity (x1000)", False, 1000, 3),
    "mmd": Metric("MMD (x1000)", False, 1000, 3),
    "iou": Metric("IoU", True, 1, 3),
    "sample_iou": Metric("IoU (sample mean)", True, 1, 3),
    "mse": Metric("MSE (x1000)", False, 1000, 2),
}


def describe(metrics: dict[str, float]) -> str:
    return ", ".join(f"{METRICS[name].title} {METRICS[name].show(value)}" for name, value in metrics.items())


def scores_of_counts(counts: np.ndarray, classes: Sequence[str], iou: bool) -> dict[str, Any]:
    """OA, mAcc and, if asked, mIoU of (true, predicted) counts. The means cover the classes that occur in the truth."""
    occurs = counts.sum(1) > 0
    if not occurs.any():
        raise DataError("Every label of this split is ignored, so there is nothing to score. Check its label ids.")
    right, true, claimed = counts.diagonal()[occurs], counts.sum(1)[occurs], counts.sum(0)[occurs]
    values = ({"miou": right / (true + claimed - right)} if iou else {}) | {"macc": right / true}
    names = [name for name, scored in zip(classes, occurs, strict=True) if scored]
    means, oa = {metric: float(each.mean()) for metric, each in values.items()}, float(right.sum() / true.sum())
    return {
        "metrics": means | {"oa": oa} if iou else {"oa": oa} | means,
        "per_class": {metric: dict(zip(names, each.tolist(), strict=True)) for metric, each in values.items()},
        "details": {"classes_scored": len(names), "classes": list(classes), "confusion": counts.tolist()},
    }
