"""The four networks of AAN's schedule. A part has one name in all of them, so that weights pass from stage to stage.

`width` multiplies every layer's channels, but `encoder_width`, if given, the image encoder's. `latent` is the size of
the codes.
"""

import torch
from torch import Tensor, nn

from zoo.errors import DataError
from zoo.models.aan import parts
from zoo.models.convolutions import GRID_SIDE, Reconstruction, channels_last, checked_images
from zoo.models.layers import Linear
from zoo.models.registry import register_model


def decode_drawn(moments: Tensor, training: bool, *decoders: nn.Module) -> Reconstruction:
    """Decode a code drawn from the encoder's distribution in training, and its mean otherwise."""
    mean, log_variance = moments.float().chunk(2, 1)
    x = mean + torch.randn_like(mean) * (log_variance / 2).exp() if training else mean
    for decoder in decoders:
        x = decoder(x)
    return Reconstruction(x, mean=mean, log_variance=log_variance)


@register_model("image_vae", task="reconstruction")
class ImageVAE(nn.Module):
    """The variational autoencoder of images that pretrains 3DAE's encoder."""

    reads = writes = "image"

    def __init__(self, width: float = 1.0, latent: int = 512, encoder_width: float | None = None) -> None:
        super().__init__()
        self.image_encoder = parts.image_encoder(width if encoder_width is None else encoder_width, latent)
        self.image_decoder = parts.ImageDecoder(width, latent)

    def forward(self, images: Tensor) -> Reconstruction:
        moments = self.image_encoder(checked_images(images, parts.IMAGE_SIDE))
        return decode_drawn(moments, self.training, self.image_decoder)


@register_model("voxel_vae", task="reconstruction")
class VoxelVAE(nn.Module):
    """The variational autoencoder of grids that pretrains 3DAE's decoder."""

    reads = "grid"

    def __init__(self, width: float = 1.0, latent: int = 512) -> None:
        super().__init__()
        self.voxel_encoder = parts.voxel_encoder(width, latent)
        self.voxel_decoder = parts.VoxelDecoder(width, latent)

    def forward(self, grids: Tensor) -> Reconstruction:
        if grids.shape[1:] != (GRID_SIDE,) * 3:
            raise DataError(f"The grids are {tuple(grids.shape)}. Pass (B, 32, 32, 32) occupancies.")
        occupancy = grids[:, None].to(self.voxel_decoder.out.weight.dtype)
        return decode_drawn(self.voxel_encoder(channels_last(occupancy)), self.training, self.voxel_decoder)


@register_model("3dae", task="reconstruction")
class Autoencoder3D(nn.Module):
    """3DAE, the coarse branch of AAN: the image encoder, a transformation unit and the voxel decoder.

    One image should give one shape, so the unit reads the mean and the log-variance themselves. With `sample`, it
    reads a code drawn from them, as in the two VAEs.
    """

    def __init__(
        self, width: float = 1.0, latent: int = 512, sample: bool = False, encoder_width: float | None = None
    ) -> None:
        super().__init__()
        self.sample = sample
        self.image_encoder = parts.image_encoder(width if encoder_width is None else encoder_width, latent)
        self.transformation = nn.Sequential(Linear(latent if sample else 2 * latent, latent), parts.leaky())
        self.voxel_decoder = parts.VoxelDecoder(width, latent)

    def forward(self, images: Tensor) -> Reconstruction:
        """`images` are (B, 3, 127, 127), RGB from 0 to 1."""
        moments = self.image_encoder(checked_images(images, parts.IMAGE_SIDE))
        if self.sample:
            return decode_drawn(moments, self.training, self.transformation, self.voxel_decoder)
        return Reconstruction(self.voxel_decoder(self.transformation(moments)))


@register_model("aan", task="reconstruction")
class AAN(Autoencoder3D):
    """AAN: 3DAE, plus an attention branch that decodes what the coarse shape lacks."""

    def __init__(
        self, width: float = 1.0, latent: int = 512, sample: bool = False, encoder_width: float | None = None
    ) -> None:
        super().__init__(width, latent, sample, encoder_width)
        self.attention = parts.Attention(width, latent)
        self.residual_decoder = parts.VoxelDecoder(width, latent)
        # With no residual at first, the network starts as good as the 3DAE whose weights it takes.
        for parameter in self.residual_decoder.out.parameters():
            nn.init.zeros_(parameter)

    def forward(self, images: Tensor) -> Reconstruction:
        images = checked_images(images, parts.IMAGE_SIDE)
        coarse = super().forward(images)
        code, attention = self.attention(images)
        logits = coarse.logits + self.residual_decoder(code)
        return coarse._replace(logits=logits, coarse=coarse.logits, attention=attention)
