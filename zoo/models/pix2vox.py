"""Pix2Vox-F for one view (Xie, Yao, Sun, Zhou and Zhang, ICCV 2019): the baseline for reconstruction.

The fusion of views is left out, since it changes nothing when there is one.
"""

from collections.abc import Mapping
from typing import Self

import torch
from torch import Tensor, nn

from zoo.errors import DataError
from zoo.models.convolutions import Reconstruction, Upsampler, checked_images, scaled, unit
from zoo.models.registry import register_model

VGG_STAGES = ([64, 64], [128, 128], [256, 256, 256], [512])
POOLING = {127: 2, 224: 4}  # for each side of the image, what leaves 6x6 maps
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def vgg_trunk(width: float) -> nn.Sequential:
    """The first eight convolutions of VGG16 with batch norm. Layers are numbered as in torchvision's `features`."""
    layers, channels = nn.Sequential(), 3
    for stage in VGG_STAGES:
        for outputs in scaled(stage, width):
            layers.extend(unit(nn.Conv2d(channels, outputs, 3, padding=1), nn.ReLU(inplace=True)))
            channels = outputs
        layers.append(nn.MaxPool2d(2))
    del layers[-1]
    return layers


@register_model("pix2vox_f", task="reconstruction")
class Pix2VoxF(nn.Module):
    """Pix2Vox-F: a VGG trunk, a small head and a voxel decoder.

    Args:
        trunk_width, width: The share of the paper's channels in the trunk, and in the rest.
        frozen: Keep the trunk as it was loaded, as the paper does with ImageNet's weights.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, trunk_width: float = 1.0, width: float = 1.0, frozen: bool = False) -> None:
        super().__init__()
        self.frozen = frozen
        self.features = vgg_trunk(trunk_width).requires_grad_(not frozen)
        first, second, third = scaled([512, 256, 128], width)
        self.head = nn.Sequential(
            unit(nn.Conv2d(scaled(VGG_STAGES[-1], trunk_width)[0], first, 1), nn.ELU()),
            unit(nn.Conv2d(first, second, 3), nn.ELU()),
        )
        self.neck = unit(nn.Conv2d(second, third, 3), nn.ELU())
        self.decoder = Upsampler([2 * third, *scaled([128, 64, 32], width), 8], kernel=1, bias=False)
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(IMAGENET_STD).view(3, 1, 1), persistent=False)
        self.train()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.features.train(mode and not self.frozen)
        return self

    def load_trunk(self, vgg: Mapping[str, Tensor]) -> None:
        """Take the trunk's weights from the state dict of torchvision's `vgg16_bn`."""
        wanted = {name: value for name, value in self.features.state_dict().items() if value.dim()}
        for name, own in wanted.items():
            if getattr(vgg.get(f"features.{name}"), "shape", None) != own.shape:
                raise DataError(
                    f"it has no features.{name} of shape {tuple(own.shape)}. Give the weights of torchvision's "
                    "vgg16_bn, with model.trunk_width=1."
                )
        self.features.load_state_dict({name: vgg[f"features.{name}"] for name in wanted})

    @property
    def lacks_trunk(self) -> bool:
        """Whether a frozen trunk still has its random weights, whose norms have never seen an image."""
        return self.frozen and not self.features.get_buffer("1.running_mean").any()

    def forward(self, images: Tensor) -> Reconstruction:
        """`images` are (B, 3, 224, 224) as in the paper, or (B, 3, 127, 127), RGB from 0 to 1."""
        images = checked_images(images, *POOLING)
        maps = nn.functional.max_pool2d(
            self.head(self.features((images - self.mean) / self.std)), POOLING[images.shape[-1]]
        )
        return Reconstruction(self.decoder(self.neck(maps).reshape(len(images), -1, 2, 2, 2)))
