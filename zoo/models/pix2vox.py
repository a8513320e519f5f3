"""Pix2Vox-F for one view (Xie, Yao, Sun, Zhou and Zhang, ICCV 2019): the baseline for reconstruction.

The fusion of views is left out, since it changes nothing when there is one.
"""

from typing import Self

import torch
from torch import Tensor, nn

from zoo.errors import ConfigError
from zoo.models.convolutions import Reconstruction, Upsampler, checked_images, scaled, unit
from zoo.models.registry import register_model

VGG_STAGES = ([64, 64], [128, 128], [256, 256, 256], [512])
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def vgg_trunk(width: float) -> nn.Sequential:
    """The first eight convolutions of VGG16 with batch norm. Layers are numbered as in torchvision's `features`."""
    layers, channels = nn.Sequential(), 3
    for stage in VGG_STAGES:
        for outputs in scaled(stage, width):
            layers.extend(unit(nn.Conv2d(channels, outputs, 3, padding=1), nn.ReLU(inplace=True)))
            channels = outputs
        layers.append(nn.MaxPool2d(2))
    return layers[:-1]


@register_model("pix2vox_f", task="reconstruction")
class Pix2VoxF(nn.Module):
    """Pix2Vox-F: a VGG trunk, a small head and a voxel decoder.

    Args:
        image_size: 224 in the paper. 127 fits too.
        trunk_width, width: The share of the paper's channels in the trunk, and in the rest.
        frozen: Keep the trunk as it was loaded, as the paper does with ImageNet's weights.
    """

    def __init__(
        self, image_size: int = 224, trunk_width: float = 1.0, width: float = 1.0, frozen: bool = False
    ) -> None:
        super().__init__()
        side = image_size // 8 - 2
        if side < 6 or side // (side // 6) != 6:
            raise ConfigError(f"image_size={image_size} doesn't pool to the head's 6x6 maps. Use 127 or 224.")
        self.image_size, self.frozen = image_size, frozen
        self.features = vgg_trunk(trunk_width).requires_grad_(not frozen)
        first, second, third = scaled([512, 256, 128], width)
        self.head = nn.Sequential(
            unit(nn.Conv2d(scaled(VGG_STAGES[-1], trunk_width)[0], first, 1), nn.ELU()),
            unit(nn.Conv2d(first, second, 3), nn.ELU()),
            nn.MaxPool2d(side // 6),
            unit(nn.Conv2d(second, third, 3), nn.ELU()),
        )
        self.decoder = Upsampler([2 * third, *scaled([128, 64, 32], width), 8], kernel=1, bias=False)
        self.train()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.features.train(mode and not self.frozen)
        return self

    def forward(self, images: Tensor) -> Reconstruction:
        """`images` are (B, 3, image_size, image_size), RGB from 0 to 1."""
        images = checked_images(images, self.image_size)
        mean, std = torch.tensor([IMAGENET_MEAN, IMAGENET_STD]).to(images)[..., None, None]
        seed = self.head(self.features((images - mean) / std)).reshape(len(images), -1, 2, 2, 2)
        return Reconstruction(self.decoder(seed))
