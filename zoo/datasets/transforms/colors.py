"""Transforms of point colours, which run from 0 to 255. A cloud without colours passes through."""

from dataclasses import dataclass

import numpy as np

from zoo.bounds import Fraction, NonNegative
from zoo.datasets.base import Rng, Sample
from zoo.datasets.transforms.geometry import bounds
from zoo.datasets.transforms.pipeline import register_transform


@dataclass
class RandomColors:
    """Recolours a share `p` of the samples."""

    p: Fraction = 1.0

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        if "color" not in sample or rng.random() >= self.p:
            return sample
        color = self.recolor(np.asarray(sample["color"], np.float32), rng)
        return sample | {"color": color.clip(0, 255).astype(np.float32, copy=False)}

    def recolor(self, color: np.ndarray, rng: Rng) -> np.ndarray:
        raise NotImplementedError


@register_transform("auto_contrast")
@dataclass
class AutoContrast(RandomColors):
    """Blend, by a random amount, with each channel stretched to the full range."""

    p: Fraction = 0.2

    def recolor(self, color: np.ndarray, rng: Rng) -> np.ndarray:
        low, high = bounds(color)
        return color + rng.random() * ((color - low) * (255 / np.maximum(high - low, 1)) - color)


@register_transform("color_shift")
@dataclass
class ColorShift(RandomColors):
    """Add up to `share` of the range to each channel."""

    p: Fraction = 0.95
    share: NonNegative = 0.05

    def recolor(self, color: np.ndarray, rng: Rng) -> np.ndarray:
        return color + rng.uniform(-255, 255, 3).astype(np.float32) * self.share


@register_transform("color_noise")
@dataclass
class ColorNoise(RandomColors):
    """Add Gaussian noise, with `sigma` as a share of the range."""

    p: Fraction = 0.95
    sigma: NonNegative = 0.005

    def recolor(self, color: np.ndarray, rng: Rng) -> np.ndarray:
        return color + rng.standard_normal(color.shape, np.float32) * (255 * self.sigma)


@register_transform("hue_saturation")
@dataclass
class HueSaturation(RandomColors):
    """Turn the hue by up to `hue` of the circle, and scale the saturation by up to 1 +- `saturation`."""

    hue: Fraction = 0.5
    saturation: Fraction = 0.2

    def recolor(self, color: np.ndarray, rng: Rng) -> np.ndarray:
        red, green, blue = np.ascontiguousarray(color.T)
        value = np.maximum(np.maximum(red, green), blue)
        chroma = value - np.minimum(np.minimum(red, green), blue)
        sixths = np.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma)
        sixths = np.where(value == red, green - blue, sixths)
        sixths = sixths / np.maximum(chroma, 1e-6) + 6 * rng.uniform(-self.hue, self.hue)
        chroma = np.minimum(chroma * rng.uniform(1 - self.saturation, 1 + self.saturation), value)
        turn = sixths + np.array([[5], [3], [1]], np.float32)
        turn -= 6 * np.floor(turn / 6)
        return (value - chroma * np.minimum(turn, 4 - turn).clip(0, 1)).T


@register_transform("drop_colors")
@dataclass
class DropColors(RandomColors):
    """Paint the whole cloud black, so that a model also learns from shape alone."""

    p: Fraction = 0.2

    def recolor(self, color: np.ndarray, rng: Rng) -> np.ndarray:
        return np.zeros_like(color)


@register_transform("signed_colors")
@dataclass
class SignedColors:
    """Let the model see colours from -1 to 1, instead of from 0 to 1."""

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        return sample | {"color": sample["color"] * np.float32(2) - 255} if "color" in sample else sample
