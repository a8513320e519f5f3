"""The loss of the completion models."""

from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from zoo import ops
from zoo.bounds import NonNegative
from zoo.models.completion import Completion, Denoised
from zoo.models.completion.parts import take
from zoo.tasks.base import Batch, register_loss


@register_loss("chamfer", task="completion")
@dataclass
class Chamfer:
    """The Chamfer distances of the coarse and the dense cloud to the truth, plus any denoised patches' to theirs.

    Attributes:
        norm: 1 for CD-L1, 2 for CD-L2.
        coarse, denoising: Those terms' weights. The dense one's is 1.
    """

    norm: Literal[1, 2] = 1
    coarse: NonNegative = 1.0
    denoising: NonNegative = 0.5

    def __call__(self, output: Completion | Denoised, batch: Batch) -> Tensor:
        truth = batch["complete"]
        loss = self.coarse * ops.chamfer(output.coarse, truth, self.norm) + ops.chamfer(output.dense, truth, self.norm)
        if isinstance(output, Denoised):
            around = take(truth, ops.knn(truth, output.noisy, output.patches.shape[2]).index.flatten(1))
            loss = loss + self.denoising * ops.chamfer(output.patches.flatten(1, 2), around, self.norm)
        return loss.mean()
