"""The Attention-Autoencoder Network (Hu, Ye, Zhong and Zhang): one 127x127 image to a 32x32x32 grid."""

from zoo.models.aan.networks import AAN, Autoencoder3D, ImageVAE, VoxelVAE

__all__ = ["AAN", "Autoencoder3D", "ImageVAE", "VoxelVAE"]
