"""The losses of reconstruction. Below, p is the sigmoid of a voxel's logit and t its truth.

All work from logits, in float32, so they and their gradients stay finite however sure the network is.
"""

from dataclasses import dataclass

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid

from zoo.bounds import Fraction, NonNegative, Positive
from zoo.models.convolutions import Reconstruction
from zoo.tasks.base import Batch, register_loss


@dataclass
class Objective:
    """A distance from the truth, plus the terms that a network's further outputs call for.

    Attributes:
        coarse: The weight of the coarse branch's own distance, which keeps its shape meaningful.
        kl: The weight of a drawn code's KL divergence from the standard normal, against the distance summed over a
            sample's voxels or pixels.
        kl_warmup: The share of the training over which that weight rises from 0.
    """

    coarse: NonNegative = 0.5
    kl: NonNegative = 0.1
    kl_warmup: Fraction = 0.25

    def __call__(self, output: Reconstruction, batch: Batch) -> Tensor:
        truth = batch["target"].float()
        loss = self.distance(output.logits.float(), truth)
        if output.coarse is not None and self.coarse:
            loss = loss + self.coarse * self.distance(output.coarse.float(), truth)
        if output.mean is not None and output.log_variance is not None:
            divergence = (output.mean.square() + output.log_variance.expm1() - output.log_variance).sum() / 2
            warmth = min(1.0, batch.get("progress", 1.0) / self.kl_warmup) if self.kl_warmup else 1.0
            loss = loss + self.kl * warmth * divergence / truth.numel()
        return loss

    def distance(self, logits: Tensor, truth: Tensor) -> Tensor:
        raise NotImplementedError


@register_loss("weighted_bce", task="reconstruction")
@dataclass
class WeightedBCE(Objective):
    """Cross-entropy in which occupied voxels weigh more: -weight t log p - (1 - t) log(1 - p)."""

    weight: Positive = 2.0

    def distance(self, logits: Tensor, truth: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(logits, truth, pos_weight=logits.new_full((), self.weight))


@register_loss("bce_squared", task="reconstruction")
@dataclass
class BCESquared(WeightedBCE):
    """AAN's loss: weighted cross-entropy plus squared (t - p)^2."""

    squared: NonNegative = 1.0

    def distance(self, logits: Tensor, truth: Tensor) -> Tensor:
        return super().distance(logits, truth) + self.squared * _squared_error(logits, truth)


@register_loss("dice", task="reconstruction")
@dataclass
class Dice(Objective):
    """For each sample, 1 - (2 sum(p t) + 1) / (sum(p) + sum(t) + 1)."""

    def distance(self, logits: Tensor, truth: Tensor) -> Tensor:
        p, t = logits.sigmoid().flatten(1), truth.flatten(1)
        return (1 - (2 * (p * t).sum(1) + 1) / (p.sum(1) + t.sum(1) + 1)).mean()


@register_loss("focal", task="reconstruction")
@dataclass
class Focal(Objective):
    """-a (1 - q)^gamma log q, where q is the truth's probability, and a is alpha if occupied, else 1 - alpha."""

    alpha: Fraction = 0.75
    gamma: NonNegative = 2.0

    def distance(self, logits: Tensor, truth: Tensor) -> Tensor:
        return ((1 - self.alpha + (2 * self.alpha - 1) * truth) * _focal(logits, truth, self.gamma)).mean()


@register_loss("simple_focal", task="reconstruction")
@dataclass
class SimpleFocal(Objective):
    """The focal loss with one parameter: -(1 - q)^k log q."""

    k: NonNegative = 2.0

    def distance(self, logits: Tensor, truth: Tensor) -> Tensor:
        return _focal(logits, truth, self.k).mean()


@register_loss("squared_error", task="reconstruction")
@dataclass
class SquaredError(Objective):
    """(t - p)^2, for the image VAE's colours."""

    def distance(self, logits: Tensor, truth: Tensor) -> Tensor:
        return _squared_error(logits, truth)


def _squared_error(logits: Tensor, truth: Tensor) -> Tensor:
    return (truth - logits.sigmoid()).square().mean()


def _focal(logits: Tensor, truth: Tensor, exponent: float) -> Tensor:
    # As a power of 1 - q, the factor would have an infinite gradient at q = 1 for exponents below 1.
    right = logits * (2 * truth - 1)
    return -(exponent * logsigmoid(-right)).exp() * logsigmoid(right)
