"""From a user's image, mask and box to a sample."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from zoo import io
from zoo.datasets.base import Sample
from zoo.datasets.transforms.images import masked
from zoo.errors import ConfigError, DataError
from zoo.io.colors import to_bytes


def image_sample(source: Path | np.ndarray, name: str, mask: Any = None, box: Any = None) -> Sample:
    image = _rgba(source, name)
    if isinstance(mask, str | os.PathLike):
        image = masked(image, io.read_image(Path(mask).expanduser()), mask)
    elif mask is not None:
        image = masked(image, _rgba(np.asarray(mask), "The mask"), "The mask")
    return {"image": image} if box is None else {"image": image, "box": _box(box, image.shape[1::-1], name)}


def _rgba(source: Path | np.ndarray, name: str) -> np.ndarray:
    if isinstance(source, Path):
        return io.read_image(source)
    pixels = source[..., None] if source.ndim == 2 else source
    if pixels.ndim != 3 or not pixels.size or pixels.shape[2] > 4 or pixels.dtype.kind not in "biuf":
        raise DataError(
            f"{name} is {source.dtype} {source.shape}. Give an image as (H, W), or as (H, W, 3) or (H, W, 4) with "
            "the channels last."
        )
    pixels, channels = pixels * np.uint8(255) if pixels.dtype == bool else to_bytes(pixels), pixels.shape[2]
    alpha = np.full(pixels.shape[:2], 255, np.uint8) if channels % 2 else pixels[..., -1]
    return np.dstack([pixels[..., [0, 0, 0] if channels < 3 else [0, 1, 2]], alpha])


def _box(given: Any, size: tuple[int, ...], name: str) -> np.ndarray:
    try:
        corners = np.array(given.split(",") if isinstance(given, str) else given, np.float64).reshape(2, 2)
    except (TypeError, ValueError):
        corners = np.zeros((2, 2))
    corners = corners.clip(0, size)
    if not (corners[1] - corners[0] >= 2).all():
        raise ConfigError(
            f"box={given} covers nothing of {name}, which is {size[0]}x{size[1]}. "
            "Give [left,top,right,bottom] in pixels."
        )
    return corners.ravel()
