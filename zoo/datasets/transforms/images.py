"""Transforms of a sample's `image`, (H, W, 4) uint8 RGBA. They keep its transparency until `flattened` removes it."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from zoo.bounds import Count, Fraction, Positive, Whole
from zoo.datasets.base import Rng, Sample
from zoo.datasets.transforms.pipeline import register_transform
from zoo.errors import DataError

BACKGROUND = (240, 240, 240)  # 3D-R2N2's
SAME_COLOUR = 10  # the difference in a channel that noise and JPEG leave on a plain backdrop


def flattened(image: np.ndarray, background: tuple[int, ...] = BACKGROUND) -> np.ndarray:
    """The image blended onto a colour, and so opaque."""
    if image[..., 3].min() == 255:
        return image
    front = Image.fromarray(image)
    return np.asarray(Image.alpha_composite(Image.new("RGBA", front.size, background), front))


def masked(image: np.ndarray, mask: np.ndarray, name: object) -> np.ndarray:
    """The image, transparent where `mask` is dark or transparent. Both are RGBA."""
    if mask.shape[:2] != image.shape[:2]:
        sizes = ("x".join(map(str, array.shape[1::-1])) for array in (mask, image))
        raise DataError("{} is {}, but its image is {}. Give a mask of the image's size.".format(name, *sizes))
    mask = mask[..., 3] if mask[..., 3].min() < 255 else mask[..., :3].max(axis=2)
    if not mask.max() > 0:
        raise DataError(f"{name} marks no pixel. Give a mask that is light on the object and black elsewhere.")
    return np.dstack([image[..., :3], np.minimum(image[..., 3], mask * (255 / mask.max())).astype(np.uint8)])


def cut_from_backdrop(image: np.ndarray) -> np.ndarray | None:
    """The image with its plain backdrop transparent, or None where its border is busy. A cut-out stays as it is."""
    if image[..., 3].min() < 128:
        return image
    border = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])[:, :3]
    colour = np.median(border, axis=0).astype(np.int16)
    if (np.abs(border - colour).max(axis=1) > SAME_COLOUR).mean() > 0.1:
        return None
    differs = np.logical_or.reduce([np.abs(image[..., c] - colour[c]) > SAME_COLOUR for c in range(3)])
    return np.dstack([image[..., :3], differs * np.uint8(255)])


@register_transform("frame_image")
@dataclass
class FrameImage:
    """Scale a square around the object to `size` pixels. The sample's `box`, if any, says where the object is.

    Attributes:
        fill: The share of the square that the object's longer side takes.
        cut_out: Make a plain backdrop transparent. The object is then what stays opaque.
        framed: The side of pictures that are framed already, as ShapeNet's renderings are. They only lose `rim`
            pixels on each side.
    """

    size: Count = 127
    fill: Positive = 0.9
    cut_out: bool = True
    framed: Count | None = None
    rim: Whole = 5

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        image, box = sample["image"], sample.get("box")
        if self.cut_out and (cut := cut_from_backdrop(image)) is not None:
            image = cut
        picture = Image.fromarray(image)
        if box is None and picture.size == (self.framed, self.framed):
            square = [self.rim] * 2 + [picture.width - self.rim] * 2
        else:
            if box is None and (box := Image.fromarray(image[..., 3] >= 128).getbbox()) is None:
                raise DataError("the image is blank. Give one that shows an object, or mark it with box= or mask=.")
            corners = np.reshape(box, (2, 2))
            side = max(1, round(np.ptp(corners, axis=0).max() / self.fill))
            left, top = (round(middle - side / 2) for middle in corners.mean(axis=0))
            square = [left, top, left + side, top + side]
        return {key: value for key, value in sample.items() if key != "box"} | {"image": self._scaled(picture, square)}

    def _scaled(self, picture: Image.Image, square: list[int]) -> np.ndarray:
        """What lies outside the picture is transparent. It is added after scaling, since it may be vast."""
        corners = np.reshape(square, (2, 2))
        inside = corners.clip(0, picture.size)
        start, stop = np.rint((inside - corners[0]) * self.size / np.ptp(corners[:, 0])).astype(int)
        size = tuple(np.maximum(stop - start, 1).tolist())
        canvas = Image.new("RGBA", (self.size, self.size))
        canvas.paste(picture.crop(inside.ravel().tolist()).resize(size, Image.Resampling.BILINEAR), start.tolist())
        return np.asarray(canvas)


@register_transform("shift_image")
@dataclass
class ShiftImage:
    """Move the picture by up to `pixels` each way: a random crop."""

    pixels: Whole = 5

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        picture, (x, y) = Image.fromarray(sample["image"]), rng.integers(-self.pixels, self.pixels + 1, 2).tolist()
        return sample | {"image": np.asarray(picture.crop((x, y, x + picture.width, y + picture.height)))}


def mirrored(sample: Sample, up: str) -> Sample:
    """The picture's mirror image, with the grid mirrored along the level axis in which it is most symmetric.

    So the pair stays true, and the shape keeps facing the way it did.
    """
    grid, pixels = sample["grid"], np.ascontiguousarray(sample["image"]).view(np.uint32)
    mirrors = [np.flip(grid, axis).copy() for axis in range(3) if "xyz"[axis] != up]
    nearest = min(mirrors, key=lambda mirror: np.count_nonzero(mirror != grid))
    return sample | {"image": pixels[:, ::-1].copy().view(np.uint8), "grid": nearest}


@register_transform("mirror_image")
@dataclass
class MirrorImage:
    """Mirror half of the pictures, with their grids. The sample's `up` is the number of the grid's vertical axis."""

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        return mirrored(sample, "xyz"[sample["up"]]) if rng.random() < 0.5 else sample


@register_transform("tint_image")
@dataclass
class TintImage:
    """Scale each channel by up to 1 +- `share` and darken all by up to `dim`, so that grey stands for any colour."""

    share: Fraction = 0.3
    dim: Fraction = 0.0

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        image, rgb = sample["image"], rng.uniform(1 - self.share, 1 + self.share, 3) * (1 - rng.uniform(0, self.dim))
        gains = np.tile(np.array([*rgb, 1], np.float32), (image.shape[1], 1))
        return sample | {"image": np.minimum(image * gains, 255).astype(np.uint8)}


@register_transform("random_background")
@dataclass
class RandomBackground:
    """Blend onto a colour whose channels each lie between `darkest` and 255."""

    darkest: Whole = 225

    def __call__(self, sample: Sample, rng: Rng) -> Sample:
        colour = rng.integers(min(self.darkest, 255), 256, 3)
        return sample | {"image": flattened(sample["image"], tuple(colour.tolist()))}
