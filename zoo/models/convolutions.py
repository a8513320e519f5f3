"""What the networks from images to voxels share: convolution units, the input's check and the output."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from zoo import ops
from zoo.errors import ConfigError, DataError
from zoo.models.layers import Norm

GRID_SIDE = 32
CHUNK_BYTES = 2**24  # larger tensors come from the system afresh each time, which costs as much as filling them


class Reconstruction(NamedTuple):
    """A network's answer. Grids are (B, 32, 32, 32) logits, indexed x, y, z.

    Attributes:
        logits: The prediction; (B, 3, H, W) for a network that redraws its image.
        coarse: The prediction before the attention branch's residual is added.
        attention: (B, 4, 4) mean importance of each part of the image, from 0 to 1.
        mean, log_variance: (B, latent) each, where the code is drawn from this normal distribution.
    """

    logits: Tensor
    coarse: Tensor | None = None
    attention: Tensor | None = None
    mean: Tensor | None = None
    log_variance: Tensor | None = None


def unit(convolution: nn.Module, activation: nn.Module) -> nn.Sequential:
    """A 2D or 3D convolution, batch norm and an activation."""
    norm = nn.BatchNorm3d if isinstance(convolution, nn.Conv3d | nn.ConvTranspose3d) else nn.BatchNorm2d
    return nn.Sequential(convolution, norm(convolution.out_channels), activation)  # type: ignore[arg-type]


class Upsampler(nn.Module):
    """Transposed convolutions that each double a volume, with norm and ReLU, then a convolution to logits.

    `kernel`, the side of that last convolution, is 1 or 3.
    """

    def __init__(self, widths: Sequence[int], kernel: int, bias: bool) -> None:
        super().__init__()
        *inner, last = (nn.ConvTranspose3d(a, b, 4, stride=2, padding=1, bias=False) for a, b in pairwise(widths))
        self.grow = nn.Sequential(*(unit(doubling, nn.ReLU(inplace=True)) for doubling in inner), last)
        self.norm = Norm(widths[-1])
        self.out = nn.Conv3d(widths[-1], 1, kernel, padding=kernel // 2, bias=bias)

    def forward(self, seed: Tensor) -> Tensor:
        """(B, C, X, Y, Z) to (B, 32, 32, 32)."""
        seed = channels_last(seed)
        if self.training or not seed.is_cpu:
            return self._logits(seed)
        at_once = max(1, CHUNK_BYTES // (4 * GRID_SIDE**3 * self.out.in_channels))
        return torch.cat([self._logits(some) for some in seed.split(at_once)])

    def _logits(self, seed: Tensor) -> Tensor:
        norm, weight = self.norm, self.out.weight[0]
        taps = nn.functional.pad(weight, [(3 - weight.shape[1]) // 2] * 6).movedim(0, -1)
        fixed = None if norm.training else (norm.running_mean, norm.running_var)
        volume = self.grow(seed).movedim(1, -1)
        logits, mean, variance = ops.normed_conv3d(volume, norm.weight, norm.bias, taps, fixed, norm.eps)
        norm.from_moments(mean, variance, logits.numel())  # updates the running statistics
        return logits if self.out.bias is None else logits + self.out.bias


def scaled(widths: Sequence[int], width: float) -> list[int]:
    if not width > 0:
        raise ConfigError(f"width is {width}. Give a positive share of the full network's channels, such as 0.25.")
    return [max(1, round(channels * width)) for channels in widths]


def channels_last(x: Tensor) -> Tensor:
    """The layout in which convolutions run without reordering. Their outputs keep it."""
    return x.contiguous(memory_format=torch.channels_last if x.dim() == 4 else torch.channels_last_3d)


def checked_images(images: Tensor, *sides: int) -> Tensor:
    if images.shape[1:] not in [(3, side, side) for side in sides] or not images.is_floating_point():
        shapes = " or ".join(f"(B, 3, {side}, {side})" for side in sides)
        raise DataError(
            f"The images are {images.dtype} {tuple(images.shape)}. Pass {shapes} RGB values from 0 to 1. "
            "In a config, their side is data.preprocess.frame_image.size."
        )
    return channels_last(images)
