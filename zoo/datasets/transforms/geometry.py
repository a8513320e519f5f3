"""Transforms that pick points or move them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch

from zoo import ops
from zoo.bounds import Axis, Count, Fraction, NonNegative, Positive
from zoo.datasets.base import Rng, Sample
from zoo.datasets.transforms.pipeline import register_transform

AXES = "xyz"
PER_POINT = ("pos", "color", "normal", "fields", "row", "y")  # `row` traces points back to the input
POSITIONS = ("pos", "complete")  # what moves together


def take_points(sample: Sample, rows: np.ndarray) -> Sample:
    labels_shape = np.size(sample.get("y", 0)) != len(sample["pos"]) or np.ndim(sample.get("y", 0)) == 0
    keys = [key for key in PER_POINT if key in sample and not (key == "y" and labels_shape)]
    return sample | {key: sample[key].take(rows, 0) for key in keys}


def moved(sample: Sample, matrix: np.ndarray | None = None, offset: np.ndarray | float = 0.0) -> Sample:
    """The sample with its positions mapped to `pos @ matrix + offset`, and its normals to match."""
    found = dict(sample)
    for key in filter(sample.__contains__, POSITIONS):
        kind = np.result_type(sample[key], np.float32)
        pos = sample[key] if matrix is None else sample[key] @ matrix.astype(kind)
        found[key] = pos + np.asarray(offset, kind)
    if "normal" in sample and matrix is not None:
        normal = sample["normal"] @ np.linalg.inv(matrix).T.astype(np.float32)
        found["normal"] = normal / np.maximum(np.linalg.norm(normal, axis=1, keepdims=True), 1e-12)
    return found


def upright(given: str, wanted: str) -> np.ndarray:
    """The quarter turn, to multiply rows by, that takes the axis `given` to `wanted`. Its transpose undoes it."""
    a, b, matrix = AXES.index(given), AXES.index(wanted), np.eye(3)
    if a != b:
        matrix[[a, b, a, b], [a, b, b, a]] = 0, 0, 1, -1
    return matrix


def bounds(pos: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The corners of the bounding box. NumPy reduces the long axis of an (N, 3) array several times slower."""
    return np.array([column.min() for column in pos.T]), np.array([column.max() for column in pos.T])


def farthest_rows(pos: np.ndarray, count: int) -> np.ndarray:
    with ops.use_backend("auto"):  # transforms run on the host, whichever backend the model has
        return ops.fps(torch.from_numpy((pos - pos[0]).astype(np.float32)), count).numpy()


@register_transform("sample_points")
@dataclass
class SamplePoints:
    """Keep `count` points of a larger cloud: the farthest from each other, or a random choice."""

    count: Count = 1024
    method: Literal["farthest", "random"] = "farthest"

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        pos = sample["pos"]
        if len(pos) <= self.count:
            return sample
        if self.method == "random":
            return take_points(sample, rng.choice(len(pos), self.count, replace=False))
        return take_points(sample, farthest_rows(pos, self.count))


@register_transform("unit_sphere")
@dataclass
class UnitSphere:
    """Put the mean at the origin and the farthest point at distance 1."""

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        pos = sample["pos"].astype(np.float64)
        centre = np.full(len(pos), 1 / len(pos)) @ pos
        pos -= centre
        radius = np.einsum("ij,ij->i", pos, pos).max() ** 0.5 or 1.0
        return sample | {
            key: ((sample[key] - centre) / radius).astype(np.float32) for key in POSITIONS if key in sample
        }


@register_transform("origin")
@dataclass
class Origin:
    """Put the origin at the bounding box's lowest `corner`, at the middle of its `floor` (z up), or at its `centre`.

    `plan` centres x and y and leaves z, which in a scene is the height above the whole scene's lowest point.
    """

    at: Literal["corner", "floor", "centre", "plan"] = "corner"

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        low, high = bounds(sample["pos"])
        x, y, z = (low + high) / 2
        origin = {"corner": low, "floor": [x, y, low[2]], "centre": [x, y, z], "plan": [x, y, 0]}[self.at]
        return moved(sample, offset=-np.array(origin))


@register_transform("scale")
@dataclass
class Scale:
    """Scale by a random factor, or by one for each axis."""

    low: Positive = 0.8
    high: Positive = 1.25
    per_axis: bool = False

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        share = rng.random(3 if self.per_axis else 1)
        return moved(sample, np.eye(3) * (self.low + share * (self.high - self.low)))


@register_transform("shift")
@dataclass
class Shift:
    """Move by up to `distance` along each axis."""

    distance: NonNegative = 0.1

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        return moved(sample, offset=rng.uniform(-self.distance, self.distance, 3))


@register_transform("rotate")
@dataclass
class Rotate:
    """Turn a share `p` of the samples by up to `degrees` either way, and all by random quarter turns if asked."""

    axis: Axis = "z"
    degrees: NonNegative = 180
    quarter_turns: bool = False
    p: Fraction = 1.0

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        degrees = rng.uniform(-self.degrees, self.degrees) * (rng.random() < self.p)
        angle = np.radians(degrees + 90 * rng.integers(4) * self.quarter_turns)
        about_z = np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
        stand = upright(self.axis, "z")
        return moved(sample, stand @ about_z @ stand.T)


@register_transform("flip")
@dataclass
class Flip:
    """Mirror along each of these axes, half of the time."""

    axes: Sequence[Axis] = ("x", "y")

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        return moved(sample, np.diag([-1.0 if axis in self.axes and rng.random() < 0.5 else 1.0 for axis in AXES]))


@register_transform("jitter")
@dataclass
class Jitter:
    """Add clipped Gaussian noise to the input's positions, in a share `p` of the samples."""

    sigma: NonNegative = 0.005
    clip: NonNegative = 0.02
    p: Fraction = 1.0

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        if rng.random() >= self.p:
            return sample
        noise = self.sigma * rng.standard_normal(sample["pos"].shape, np.float32)
        return sample | {"pos": sample["pos"] + noise.clip(-self.clip, self.clip)}


@register_transform("drop_points")
@dataclass
class DropPoints:
    """Shuffle the points, which moves the start of farthest point sampling. A share `p` of clouds lose up to `most`."""

    most: Fraction = 0.0
    p: Fraction = 1.0

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        count, lost = len(sample["pos"]), rng.uniform(0, self.most) * (rng.random() < self.p)
        return take_points(sample, rng.permutation(count)[: max(1, round(count * (1 - lost)))])
