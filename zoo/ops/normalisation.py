"""Normalisation of channels-last tensors."""

from torch import Tensor

from zoo.errors import DataError
from zoo.ops.dispatch import backend_for


def batch_norm(
    x: Tensor,
    gain: Tensor,
    bias: Tensor,
    running: tuple[Tensor, Tensor],
    momentum: float | None,
    eps: float = 1e-5,
    residual: Tensor | None = None,
    relu: bool = False,
) -> Tensor:
    """Batch norm over every axis but the last, then the sum with `residual` and a ReLU where asked.

    Args:
        x: (..., C).
        gain, bias: (C,) each.
        running: The mean and variance, (C,) each.
        momentum: With None, `running` normalises. Otherwise the batch's own statistics do, and `running` moves this
            share of the way to them, in place.
        eps: Added to the variance.
        residual: Of x's shape.
        relu: Whether negative results become zero.
    """
    channels = x.shape[-1:]
    if any(one.shape != channels for one in (gain, bias, *running)) or not (
        residual is None or residual.shape == x.shape
    ):
        raise DataError(
            f"x is {tuple(x.shape)}. Pass {tuple(channels)} gains, biases and statistics, and a like residual."
        )
    if momentum is not None and x.numel() <= x.shape[-1]:
        raise DataError(f"x is {tuple(x.shape)}. A batch needs at least two rows to have statistics of its own.")
    return backend_for(x.device).batch_norm(x, gain, bias, residual, running, momentum, eps, relu)


def neighbour_softmax(scores: Tensor) -> Tensor:
    """The softmax of (M, k, S) scores over each point's k neighbours."""
    if scores.dim() != 3:
        raise DataError(f"scores is {tuple(scores.shape)}. Pass (M, k, S).")
    return backend_for(scores.device).neighbour_softmax(scores)
