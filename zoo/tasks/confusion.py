"""Scores from counts of true against predicted classes."""

from collections.abc import Sequence

import numpy as np

from zoo.metrics import scores_of_counts
from zoo.tasks.base import Scores


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """(true, predicted) counts. Points whose truth is negative are ignored."""
    pairs = (truth.astype(np.int64) * classes + predicted)[truth >= 0]
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def confusion_scores(counts: np.ndarray, classes: Sequence[str], iou: bool) -> Scores:
    return Scores(**scores_of_counts(counts, classes, iou))
