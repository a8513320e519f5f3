"""Previews: a row of panels, each a cloud, a grid of cubes or an image."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from zoo.files import atomic

MAX_DRAWN = 60_000
_TURN, _TILT = np.radians(32), np.radians(28)
# Columns: right, up and towards the viewer, for a z-up object seen from above its front right.
_VIEW = np.array([[np.cos(_TURN), -np.sin(_TURN), 0], [np.sin(_TURN), np.cos(_TURN), 0], [0, 0, 1]]) @ np.array(
    [[1, 0, 0], [0, np.sin(_TILT), -np.cos(_TILT)], [0, np.cos(_TILT), np.sin(_TILT)]]
)
# The faces of a unit cube that this view shows, with their brightness.
_FACES = (
    ([[1, -1, -1], [1, 1, -1], [1, 1, 1], [1, -1, 1]], 0.65),
    ([[-1, -1, -1], [1, -1, -1], [1, -1, 1], [-1, -1, 1]], 0.82),
    ([[-1, -1, 1], [1, -1, 1], [1, 1, 1], [-1, 1, 1]], 1.0),
)


class Panel(NamedTuple):
    title: str
    pos: np.ndarray | None = None  # (N, 3), z up
    colors: np.ndarray | None = None  # (N, 3) uint8; by height if omitted
    image: np.ndarray | None = None  # (H, W, 3) uint8, instead of points
    cubes: bool = False  # whether the points are the centres of unit cubes

    def thinned(self, count: int = MAX_DRAWN) -> "Panel":
        """With colours, and with at most `count` points unless they are cubes."""
        if self.pos is None:
            return self
        rows = np.flatnonzero(np.isfinite(self.pos).all(1))
        if len(rows) > count and not self.cubes:
            rows = np.random.default_rng(0).choice(rows, count, replace=False)
        pos = self.pos[rows]
        if self.colors is not None:
            return self._replace(pos=pos, colors=self.colors[rows])
        height = (pos[:, 2:] - pos[:, 2].min(initial=np.inf)) / (np.ptp(pos[:, 2]) or 1 if len(pos) else 1)
        return self._replace(pos=pos, colors=([25, 70, 140] + height * [95, 130, 90]).astype(np.uint8))


def draw(path: Path, rows: Sequence[Sequence[Panel]], legend: Mapping[str, np.ndarray] | None = None) -> None:
    """Write a PNG. The clouds of a row share one frame. `legend` gives uint8 colours by name."""
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    columns = max(map(len, rows))
    figure = Figure((max(4 * columns, 6 if legend else 0), 4 * len(rows) + 0.4), layout="constrained")
    for row, row_axes in zip(rows, figure.subplots(len(rows), columns, squeeze=False), strict=True):
        panels = [panel.thinned() for panel in row]
        seen = np.concatenate([np.empty((0, 3))] + [p.pos @ _VIEW for p in panels if p.pos is not None])
        for axes in row_axes:
            axes.set_axis_off()
        for panel, axes in zip(panels, row_axes, strict=False):
            axes.set_title(panel.title, parse_math=False)
            if panel.image is not None:
                axes.imshow(panel.image)
            elif len(seen):
                middle, reach = (seen.min(0) + seen.max(0)) / 2, 0.53 * np.ptp(seen[:, :2], axis=0).max() or 1
                reach += panel.cubes
                axes.set(xlim=(middle[0] - reach, middle[0] + reach), ylim=(middle[1] - reach, middle[1] + reach))
                axes.set_aspect("equal")
                _draw_points(axes, panel)
    if legend:
        patches = [Patch(color=color / 255, label=name.replace("$", r"\$")) for name, color in legend.items()]
        figure.legend(handles=patches, loc="outside lower center", ncols=2 * columns + 2, frameon=False)
    with atomic(path) as draft:
        figure.savefig(draft, dpi=100, format="png")


def _draw_points(axes: Any, panel: Panel) -> None:
    from matplotlib.collections import PolyCollection

    assert panel.pos is not None and panel.colors is not None
    order = np.argsort(panel.pos @ _VIEW[:, 2])
    pos, colors = panel.pos[order], panel.colors[order] / 255
    if panel.cubes:
        corners, light = (np.array(part) for part in zip(*_FACES, strict=True))
        quads = ((pos[:, None, None] + corners / 2) @ _VIEW[:, :2]).reshape(-1, 4, 2)
        shades = (colors[:, None] * light[:, None]).reshape(-1, 3)
        axes.add_collection(PolyCollection(list(quads), facecolors=shades, edgecolors=shades * 0.8, linewidths=0.2))
    else:
        size = np.clip(30_000 / max(len(pos), 1), 1.5, 12)
        axes.scatter(*(pos @ _VIEW[:, :2]).T, c=colors, s=size, linewidths=0)


def save_panels(path: Path, panels: Sequence[Panel], legend: Mapping[str, np.ndarray] | None = None) -> None:
    """Keep panels as an .npz file, for viewers that rotate them."""
    arrays: dict[str, Any] = {"names": list(legend), "swatches": list(legend.values())} if legend else {}
    for number, panel in enumerate(panels):
        fields = panel.thinned()._asdict()
        arrays |= {f"{number}/{key}": value for key, value in fields.items() if value is not None}
    with atomic(path) as draft:
        np.savez_compressed(draft, **arrays)


def load_panels(path: Path) -> list[Panel]:
    panels: dict[str, dict[str, Any]] = {}
    with np.load(path) as arrays:
        for name, value in arrays.items():
            number, _, key = name.partition("/")
            if key:
                panels.setdefault(number, {})[key] = value if value.ndim else value.item()
    return [Panel(**fields) for fields in panels.values()]


def load_legend(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as arrays:
        return dict(zip(arrays["names"].tolist(), arrays["swatches"], strict=True)) if "names" in arrays else {}
