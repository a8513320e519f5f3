"""AAN's encoders, decoders and attention. The paper gives no sizes; these are ours, at `width=1`."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from zoo.models.convolutions import Upsampler, channels_last, scaled, unit
from zoo.models.layers import Linear

IMAGE_SIDE = 127
SEED_SIDE = 4  # of the smallest feature maps, in 2D and in 3D


def leaky() -> nn.Module:
    return nn.LeakyReLU(0.2, inplace=True)


def trunk(widths: Sequence[int]) -> nn.Sequential:
    """For each width, a convolution that halves the image and one that keeps its size."""
    return nn.Sequential(
        *(
            unit(nn.Conv2d(channels, outputs, 3, stride, padding=1, bias=False), leaky())
            for inputs, outputs in pairwise([3, *widths])
            for channels, stride in ((inputs, 2), (outputs, 1))
        )
    )


class Encoder(nn.Module):
    """Convolutions, then the mean and the log-variance of a code, side by side: (B, 2 * latent)."""

    def __init__(self, convolutions: nn.Module, features: int, latent: int) -> None:
        super().__init__()
        self.convolutions, self.moments = convolutions, Linear(features, 2 * latent)

    def forward(self, x: Tensor) -> Tensor:
        return self.moments(self.convolutions(x).flatten(1))


def image_encoder(width: float, latent: int) -> Encoder:
    widths = scaled([32, 64, 128, 256, 256], width)
    return Encoder(trunk(widths), widths[-1] * SEED_SIDE**2, latent)


def voxel_encoder(width: float, latent: int) -> Encoder:
    widths = scaled([32, 64, 128], width)
    halvings = (nn.Conv3d(a, b, 4, stride=2, padding=1, bias=False) for a, b in pairwise([1, *widths]))
    return Encoder(nn.Sequential(*(unit(c, leaky()) for c in halvings)), widths[-1] * SEED_SIDE**3, latent)


class ImageDecoder(nn.Module):
    """A code to (B, 3, 127, 127) logits of the colours."""

    def __init__(self, width: float, latent: int) -> None:
        super().__init__()
        widths = scaled([256, 256, 128, 64, 32], width)
        self.seed = Linear(latent, widths[0] * SEED_SIDE**2)
        self.grow = nn.Sequential(
            *(unit(nn.ConvTranspose2d(a, b, 4, 2, 1, bias=False), nn.ReLU(inplace=True)) for a, b in pairwise(widths)),
            nn.ConvTranspose2d(widths[-1], 3, 4, 2, 1),
        )

    def forward(self, code: Tensor) -> Tensor:
        seed = self.seed(code).relu().unflatten(1, (-1, SEED_SIDE, SEED_SIDE))
        return self.grow(channels_last(seed))[..., :IMAGE_SIDE, :IMAGE_SIDE]


class VoxelDecoder(Upsampler):
    """A code to (B, 32, 32, 32) logits, by way of a 4x4x4 seed."""

    def __init__(self, width: float, latent: int) -> None:
        widths = scaled([128, 128, 64, 32], width)
        super().__init__(widths, kernel=3, bias=True)
        self.seed = Linear(latent, widths[0] * SEED_SIDE**3)

    def forward(self, code: Tensor) -> Tensor:
        return super().forward(self.seed(code).relu().unflatten(1, (-1, SEED_SIDE, SEED_SIDE, SEED_SIDE)))


class Attention(nn.Module):
    """Features of the image's regions times their importance, as a code."""

    def __init__(self, width: float, latent: int) -> None:
        super().__init__()
        widths = scaled([16, 32, 64, 128, 128], width)
        self.features = trunk(widths).append(nn.Conv2d(widths[-1], widths[-1], 1))
        self.importance = trunk(widths).append(nn.Conv2d(widths[-1], widths[-1], 1))
        self.code = nn.Sequential(Linear(widths[-1] * SEED_SIDE**2, latent), leaky())

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The (B, latent) code, and the (B, 4, 4) mean importance."""
        importance = self.importance(images).sigmoid()
        return self.code((self.features(images) * importance).flatten(1)), importance.mean(1)
