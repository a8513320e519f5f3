"""Reconstruction without learning: the two scores that a network has to beat.

`memorise` takes the training set, as pairs of a (32, 32, 32) grid and its (V, 3, H, W) pictures.
"""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from zoo import ops
from zoo.errors import ConfigError
from zoo.models.convolutions import GRID_SIDE, Reconstruction
from zoo.models.layers import Memory
from zoo.models.registry import register_model

Shapes = Iterable[tuple[Tensor, Tensor]]
GRID = (GRID_SIDE,) * 3
SURE = 1e-6  # how near a probability comes to 0 and to 1


@register_model("mean_shape", task="reconstruction")
class MeanShape(nn.Module):
    """The mean training grid, whatever the image."""

    occupancy: Tensor
    needs_images = False

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("occupancy", torch.zeros(GRID))

    def memorise(self, shapes: Shapes) -> None:
        total, count = torch.zeros(GRID), 0
        for grid, _ in shapes:
            total, count = total + grid, count + 1
        self.occupancy.copy_(total / count)

    def forward(self, images: Tensor) -> Reconstruction:
        return Reconstruction(self.occupancy.logit(SURE).expand(len(images), *GRID))


@register_model("nearest_image", task="reconstruction")
class NearestImage(Memory):
    """The grid of the nearest training picture, by the squared distance of grey thumbnails `side` pixels wide."""

    thumbnails: Tensor
    owners: Tensor
    grids: Tensor

    def __init__(self, side: int = 16) -> None:
        super().__init__()
        if side < 1:
            raise ConfigError(f"side is {side}. Give the thumbnails' width in pixels, such as 16.")
        self.side = side
        self.register_buffer("thumbnails", torch.zeros(1, side**2, dtype=torch.int8))
        self.register_buffer("owners", torch.zeros(1, dtype=torch.int64))
        self.register_buffer("grids", torch.zeros(1, GRID_SIDE**3 // 8, dtype=torch.uint8))

    def memorise(self, shapes: Shapes) -> None:
        grids, thumbnails = zip(*((np.packbits(g.numpy()), self._thumbnails(i)) for g, i in shapes), strict=True)
        owners = torch.repeat_interleave(torch.tensor([len(some) for some in thumbnails]))
        self.load_state_dict(
            {"thumbnails": torch.cat(thumbnails), "owners": owners, "grids": torch.tensor(np.stack(grids))}
        )

    def forward(self, images: Tensor) -> Reconstruction:
        queries = self._thumbnails(images).float()
        with torch.autocast(images.device.type, enabled=False):
            known = (some.float() for some in self.thumbnails.split(2048))
            gaps = torch.cat([some.square().sum(1) - 2 * ops.linear(queries, some) for some in known], 1)
        bits = np.unpackbits(self.grids[self.owners[gaps.argmin(1)]].cpu().numpy(), axis=1)
        return Reconstruction(torch.from_numpy(bits).to(queries).view(-1, *GRID).logit(SURE))

    def _thumbnails(self, images: Tensor) -> Tensor:
        """Small whole numbers, whose products add up exactly in any order."""
        grey = nn.functional.adaptive_avg_pool2d(images, self.side).mean(1).flatten(1)
        return (grey * 255 - 128).round().to(torch.int8)
