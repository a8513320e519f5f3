"""Ordinary images, as a viewer shows them."""

import warnings
from pathlib import Path

import numpy as np

from zoo.errors import DataError
from zoo.io.checks import MAX_PIXELS, AnyPath, reading
from zoo.io.colors import to_bytes

IMAGE_SUFFIXES = frozenset({".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})

# A file's content decides among these, whatever its name. Pillow's other formats include some that run programs.
_FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")


def read_image(path: AnyPath) -> np.ndarray:
    """Read an image, or the first frame of several, as upright (H, W, 4) uint8 RGBA."""
    from PIL import Image, ImageOps

    too_large = DataError(f"it is past the limit of {MAX_PIXELS:,} pixels. Scale it down.")
    with reading(path := Path(path), IMAGE_SUFFIXES), path.open("rb") as file:
        try:
            with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
                stored = Image.open(file, formats=_FORMATS)
                if stored.width * stored.height > MAX_PIXELS:
                    raise too_large
                image = ImageOps.exif_transpose(stored)
        except Image.DecompressionBombError:
            raise too_large from None
        except Image.UnidentifiedImageError:
            raise DataError("it is damaged, or isn't an image of a known kind. Save it as PNG or JPEG.") from None
        if not image.mode.startswith(("I", "F")):
            return np.array(image.convert("RGBA"))
        # Pillow's own conversion clips deep greys at 255 instead of scaling them.
        values = np.asarray(image)
        grey = (values >> 8).astype(np.uint8) if image.mode.startswith("I;16") else to_bytes(values)
        alpha = np.where(values == image.info.get("transparency", np.nan), np.uint8(0), np.uint8(255))
        return np.stack([grey, grey, grey, alpha], axis=-1)
