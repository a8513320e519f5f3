"""Preprocessing and augmentation, on samples of NumPy arrays. Importing a module registers its transforms."""

from zoo.datasets.transforms import colors, geometry, images, scans  # noqa: F401
from zoo.datasets.transforms.pipeline import TRANSFORMS, Pipeline, pyg_transform, register_transform

__all__ = ["TRANSFORMS", "Pipeline", "pyg_transform", "register_transform"]
