"""Transforms of a partial scan, `pos`, and of the `complete` shape that it shows."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from zoo.bounds import Count, Positive
from zoo.datasets.base import Rng, Sample
from zoo.datasets.transforms.geometry import SamplePoints, bounds, take_points
from zoo.datasets.transforms.pipeline import register_transform


def box_of(pos: np.ndarray) -> tuple[np.ndarray, float]:
    """The middle of the bounding box, and its longest side, or 1 if the points coincide."""
    low, high = bounds(pos)
    return (low + high) / 2, float((high - low).max()) or 1.0


@register_transform("fit_scan")
@dataclass
class FitScan:
    """Centre the scan's own box, and make its longest side `size`. Nothing about the whole shape is used.

    `complete` stays where it is. The sample gains the `frame` that leads back there: a centre and a scale.
    """

    size: Positive = 3.0

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        centre, side = box_of(sample["pos"])
        frame = np.array([*centre, side / self.size], np.float32)
        return sample | {"pos": (sample["pos"] - frame[:3]) / frame[3], "frame": frame}


@register_transform("resample")
@dataclass
class Resample(SamplePoints):
    """Leave exactly `count` points. A smaller cloud is repeated, or padded with zeros as in PCN's protocol."""

    count: Count = 2048
    padding: Literal["repeat", "zeros"] = "repeat"

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        if (have := len(sample["pos"])) > self.count:
            return super().__call__(sample, rng)
        order = rng.permutation(have) if self.method == "random" else np.arange(have)
        sample = take_points(sample, np.resize(order, self.count))
        if self.padding == "zeros":
            sample["pos"][have:] = 0
        return sample


@register_transform("thin_truth")
@dataclass
class ThinTruth:
    """Keep a random `count` of the complete shape's points, which makes the loss cheaper."""

    count: Count = 4096

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        complete = sample["complete"]
        return sample | {"complete": complete[rng.choice(len(complete), min(self.count, len(complete)), False)]}
