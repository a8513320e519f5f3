"""The last layers of a voxel decoder, where most of its memory traffic is."""

import torch
from torch import Tensor

from zoo.errors import DataError
from zoo.ops.clouds import at_least_float32
from zoo.ops.dispatch import backend_for


def normed_conv3d(
    x: Tensor, gain: Tensor, bias: Tensor, taps: Tensor, moments: tuple[Tensor, Tensor] | None = None, eps: float = 1e-5
) -> tuple[Tensor, Tensor, Tensor]:
    """A batch norm, a ReLU and a zero-padded 3x3x3 convolution to one channel, in float32 or better.

    Args:
        x: (B, X, Y, Z, C).
        gain, bias: The norm's parameters, (C,) each.
        taps: (3, 3, 3, C).
        moments: A fixed mean and variance to normalise by, (C,) each; the batch's own if omitted.

    Returns:
        (B, X, Y, Z) values, differentiable in the four tensors; then the mean and the biased variance that were used.
    """
    channels = x.shape[-1:]
    vectors = (gain, bias, *(moments or ()))
    if x.dim() != 5 or not x.numel() or taps.shape != (3, 3, 3, *channels) or any(v.shape != channels for v in vectors):
        raise DataError(
            f"x is {tuple(x.shape)}, taps {tuple(taps.shape)} and the norm's vectors "
            f"{[tuple(v.shape) for v in vectors]}. Pass (B, X, Y, Z, C), (3, 3, 3, C) and (C,)."
        )
    x = at_least_float32(x)
    fixed = None if moments is None else (moments[0].detach().to(x), moments[1].detach().to(x))
    with torch.autocast(x.device.type, enabled=False):
        return backend_for(x.device).normed_conv3d(x, gain.to(x), bias.to(x), taps.to(x), fixed, eps)
