"""The loss of the tasks that predict classes."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from zoo.bounds import Fraction, NonNegative
from zoo.datasets.base import DataInfo, Split
from zoo.errors import check_choice
from zoo.tasks.base import Batch, register_loss


@register_loss("cross_entropy", task=("classification", "part_segmentation", "semantic_segmentation"))
class CrossEntropy(nn.Module):
    """Cross-entropy over the labels that aren't ignored.

    Args:
        label_smoothing: The share of the target that is spread over all classes.
        class_weights: Weights by class name, 1 for those left out. `balanced` is 1 / sqrt(count in the training data).
    """

    weight: Tensor | None

    def __init__(
        self,
        info: DataInfo,
        train: Split,
        label_smoothing: Fraction = 0.0,
        class_weights: Mapping[str, NonNegative] | Literal["balanced"] | None = None,
    ) -> None:
        super().__init__()
        self.label_smoothing, weight = label_smoothing, None
        if class_weights == "balanced":
            counts = np.zeros(len(info.classes))
            for sample in train.samples():
                labels = np.ravel(sample["y"])
                counts += np.bincount(labels[labels >= 0], minlength=len(counts))
            weight = torch.tensor(np.where(counts > 0, counts.clip(1) ** -0.5, 0), dtype=torch.float32)
        elif class_weights is not None:
            for name in class_weights:
                check_choice("loss.class_weights", name, info.classes)
            weight = torch.tensor([float(class_weights.get(name, 1)) for name in info.classes])
        self.register_buffer("weight", weight)

    def forward(self, logits: Tensor, batch: Batch) -> Tensor:
        y, weight = batch["y"], self.weight
        total = nn.functional.cross_entropy(
            logits, y, weight, ignore_index=-1, reduction="sum", label_smoothing=self.label_smoothing
        )
        # A crop may hold only ignored points, whose plain mean would be NaN.
        return total / ((y >= 0) * (1.0 if weight is None else weight[y])).sum().clamp(min=1e-12)
