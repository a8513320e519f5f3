"""Colours on one scale, whatever a file stored, and colours for labels."""

import colorsys

import numpy as np

from zoo.errors import DataError


def full_scale(values: np.ndarray) -> int | None:
    """The least of 1, 255 and 65535 that the values can be colours up to, or None. NaN is passed over."""
    if np.fmin.reduce(values, axis=None, initial=0) < 0:
        return None
    top = np.fmax.reduce(values, axis=None, initial=0)
    # Interpolated colours overshoot their scale by a rounding error.
    return next((scale for scale in (1, 255, 65535) if top <= scale + 0.001), None)


def to_bytes(colors: np.ndarray) -> np.ndarray:
    """uint8 colours from 8-bit, 16-bit or 0-1 values.

    The values decide, because many files keep 8-bit colours in 16-bit or float fields.
    """
    if colors.dtype == np.uint8:
        return colors
    scale = full_scale(colors)
    if scale is None:
        raise DataError(
            f"the colours run from {np.nanmin(colors):g} to {np.nanmax(colors):g}. "
            "Store them as 0 to 1, 0 to 255 or 0 to 65535."
        )
    if scale == 65535:
        # Writers widen a byte by 256 or by 257; the high byte undoes both.
        colors = colors // 256
    elif colors.dtype.kind == "f":
        colors = np.rint(colors * (255 / scale))
    return np.nan_to_num(colors).astype(np.uint8)


def label_colors(labels: np.ndarray) -> np.ndarray:
    """(N, 3) uint8 colours that tell labels apart. A label always has the same colour; negative ones are grey."""
    golden = (5**0.5 - 1) / 2
    shades = [(0.75, 0.95), (0.9, 0.7), (0.45, 0.9)]
    palette = to_bytes(np.array([colorsys.hsv_to_rgb(i * golden % 1, *shades[i % 3]) for i in range(256)]))
    labels = np.asarray(labels, np.int64)
    colors = palette[labels % len(palette)]
    colors[labels < 0] = 128
    return colors
