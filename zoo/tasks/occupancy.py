"""A shape predicted from an image, and its pictures."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from zoo import io
from zoo.datasets.transforms.geometry import upright
from zoo.pictures import Panel
from zoo.tasks.base import Prediction, Preview

BLUE, PINK, GREY = np.array([[70, 130, 220], [245, 120, 175], [185, 185, 185]], np.uint8)


@dataclass
class Occupancy(Prediction):
    """Grids are (32, 32, 32), indexed x, y, z.

    Attributes:
        occupancy: Each voxel's probability.
        threshold: The probability from which a voxel counts as occupied.
        up: The grids' vertical axis.
        image: What the network saw, (H, W, 3) uint8.
        coarse, attention: Of a network with an attention branch: the probabilities without that branch, and the
            (4, 4) importance of the parts of `image`.
    """

    occupancy: np.ndarray
    threshold: float
    up: str
    image: np.ndarray
    coarse: np.ndarray | None = None
    attention: np.ndarray | None = None
    suffixes = (".binvox", ".npy", *sorted(io.MESH_SUFFIXES))

    @property
    def voxels(self) -> np.ndarray:
        return self.occupancy >= self.threshold

    def write(self, path: Path) -> None:
        io.write_voxels(path, self.occupancy if path.suffix.lower() == ".npy" else self.voxels)

    def preview(self, truth: np.ndarray | None = None) -> Preview:
        panels, title, voxels = [Panel("Input", image=self.image)], "Prediction", self.voxels
        if self.attention is not None:
            low, high = self.attention.min(), self.attention.max()
            panels.append(Panel(f"Attention, from {low:.2f} to {high:.2f}", image=_lit(self.image, self.attention)))
        if truth is not None:
            panels.append(self._cubes("Truth", truth, GREY))
            title += f", IoU {iou(self.occupancy, truth, [self.threshold])[0]:.2f}"
        if self.coarse is None:
            return Preview([*panels, self._cubes(title, voxels, BLUE)])
        coarse = self.coarse >= self.threshold
        title += f"\n{(voxels & ~coarse).sum():,} voxels added, {(coarse & ~voxels).sum():,} removed"
        panels.append(self._cubes(title, voxels, np.where(coarse[voxels][:, None], BLUE, PINK)))
        return Preview(panels, {"coarse branch": BLUE, "added by attention": PINK})

    def _cubes(self, title: str, grid: np.ndarray, colors: np.ndarray) -> Panel:
        """Only the cubes on the surface: the others are hidden, and slow to draw."""
        padded = np.pad(grid, 1)
        buried = np.all([np.roll(padded, step, axis) for axis in range(3) for step in (-1, 1)], axis=0)
        shown, pos = ~buried[1:-1, 1:-1, 1:-1][grid], np.argwhere(grid)
        return Panel(title, pos[shown] @ upright(self.up, "z"), np.broadcast_to(colors, pos.shape)[shown], cubes=True)

    def __str__(self) -> str:
        return f"{self.voxels.sum():,} voxels at threshold {self.threshold:g}, {self.up} up"


def iou(probabilities: np.ndarray, truth: np.ndarray, thresholds: "list[float] | np.ndarray") -> np.ndarray:
    """Intersection over union at each threshold. Two empty grids score 1."""
    cuts = np.asarray(thresholds, probabilities.dtype)
    right, wrong = (len(p) - np.searchsorted(np.sort(p), cuts) for p in (probabilities[truth], probabilities[~truth]))
    union = np.count_nonzero(truth) + wrong
    return np.where(union > 0, right / np.maximum(union, 1), 1.0)


def turned(grid: np.ndarray, given: str, wanted: str) -> np.ndarray:
    """A grid after the quarter turn that takes the axis `given` to `wanted`."""
    return grid if given == wanted else np.rot90(grid, axes=("xyz".index(given), "xyz".index(wanted))).copy()


def _lit(image: np.ndarray, attention: np.ndarray) -> np.ndarray:
    """A heat map over the image, stretched to the attention's own range."""
    from matplotlib import colormaps
    from PIL import Image

    stretched = (attention - attention.min()) / (np.ptp(attention) or 1)
    heat = np.asarray(Image.fromarray(stretched).resize(image.shape[1::-1], Image.Resampling.BILINEAR))
    return (0.55 * image + 0.45 * 255 * colormaps["inferno"](heat)[..., :3]).astype(np.uint8)
