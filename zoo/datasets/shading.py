"""Shaded pictures of a mesh."""

import numpy as np

from zoo.datasets.rays import Camera, Hits

AMBIENT = 0.15
# Each lamp's direction (to the camera's right, above it, behind it) and strength. Off-axis lamps tell faces apart.
LAMPS = (((-0.5, 0.75, 0.43), 0.5), ((0.8, 0.0, 0.6), 0.2), ((0.0, 0.0, 1.0), 0.1))


def brightness(hits: Hits, camera: Camera) -> np.ndarray:
    """(N,) matte shading of what a camera sees, from 0 to 1, under lamps that move with it."""
    directions, strengths = zip(*LAMPS, strict=True)
    return AMBIENT + (hits.normals @ (np.array(directions) @ camera.axes()).T).clip(min=0) @ strengths


def shade(hits: Hits, camera: Camera, colours: np.ndarray | float = 255.0) -> np.ndarray:
    """An (H, W, 4) uint8 RGBA picture, transparent where nothing is seen. `colours`, 0 to 255, may be (N, 3)."""
    picture = np.zeros((*hits.mask.shape, 4), np.uint8)
    picture[hits.mask, :3] = brightness(hits, camera)[:, None] * colours
    picture[..., 3] = hits.mask * np.uint8(255)
    return picture
