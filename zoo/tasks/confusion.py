"""Scores from counts of true against predicted classes."""

from collections.abc import Sequence

import numpy as np

from zoo.errors import DataError
from zoo.tasks.base import Scores


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """(true, predicted) counts. Points whose truth is negative are ignored."""
    pairs = (truth.astype(np.int64) * classes + predicted)[truth >= 0]
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def confusion_scores(counts: np.ndarray, classes: Sequence[str], iou: bool) -> Scores:
    """OA and mAcc, and mIoU if asked. The means cover the classes that occur in the truth."""
    occurs = counts.sum(1) > 0
    if not occurs.any():
        raise DataError("Every label of this split is ignored, so there is nothing to score. Check its label ids.")
    right, true, claimed = counts.diagonal()[occurs], counts.sum(1)[occurs], counts.sum(0)[occurs]
    values = ({"miou": right / (true + claimed - right)} if iou else {}) | {"macc": right / true}
    names = [name for name, scored in zip(classes, occurs, strict=True) if scored]
    means, oa = {metric: float(each.mean()) for metric, each in values.items()}, float(right.sum() / true.sum())
    return Scores(
        means | {"oa": oa} if iou else {"oa": oa} | means,
        {metric: dict(zip(names, each.tolist(), strict=True)) for metric, each in values.items()},
        {"classes_scored": len(names), "classes": list(classes), "confusion": counts.tolist()},
    )
