"""Seeded procedural furniture with class and part labels: the built-in data of every task.

Pieces are closed boxes and cones that overlap. They are in metres with z up, stand on z = 0 and face -y.
Proportions and styles vary, and classes overlap in size, so a model has to look at structure.
"""

from collections.abc import Callable, Sequence

import numpy as np

from zoo.io import Mesh

PARTS = {
    "bed": ("frame", "mattress", "headboard", "pillow"),
    "bookcase": ("frame", "shelf"),
    "cabinet": ("body", "drawer", "leg"),
    "chair": ("seat", "back", "leg", "arm"),
    "lamp": ("base", "pole", "shade"),
    "sofa": ("seat", "back", "arm"),
    "stool": ("seat", "leg"),
    "table": ("top", "leg"),
}
CLASSES = tuple(PARTS)
PART_NAMES = tuple(f"{kind}_{part}" for kind, parts in PARTS.items() for part in parts)

Point = Sequence[float]


class Workshop:
    """Collects labelled solids into one mesh."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng, self.between = rng, rng.uniform
        self._vertices: list[np.ndarray] = []
        self._faces: list[np.ndarray] = []
        self._labels: list[str] = []

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def add(self, label: str, mesh: Mesh) -> None:
        self._faces.append(mesh.faces + sum(map(len, self._vertices)))
        self._vertices.append(mesh.vertices)
        self._labels += [label] * len(mesh.faces)

    def prism(self, label: str, bottom: np.ndarray, top: np.ndarray) -> None:
        """The solid between two convex rings of equally many corners, anticlockwise from above."""
        n = len(bottom)
        i, fan = np.arange(n), np.arange(1, n - 1)
        after = (i + 1) % n
        faces = [
            (i, after, after + n),
            (i, after + n, i + n),
            (0 * fan, fan + 1, fan),
            (0 * fan + n, fan + n, fan + n + 1),
        ]
        self.add(label, Mesh(np.vstack([bottom, top]), np.hstack(faces).T))

    def box(self, label: str, foot: Point, size: Point, lean: Point = (0, 0)) -> None:
        """`foot` is the middle of the underside, and `lean` moves the top sideways."""
        ring = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * np.array(size) / 2 + foot
        self.prism(label, ring, ring + np.array([*lean, size[2]]))

    def cone(self, label: str, foot: Point, height: float, radius: float, top_radius: float | None = None) -> None:
        angle = np.linspace(0, 2 * np.pi, 16, endpoint=False)
        ring, base = np.stack([np.cos(angle), np.sin(angle), 0 * angle], 1), np.array(foot)
        self.prism(label, base + ring * radius, base + ring * (top_radius or radius) + np.array([0, 0, height]))

    def legs(self, width: float, depth: float, height: float, pedestal: float = 0.0) -> None:
        """Four legs, two panels, or with probability `pedestal` one column on a foot."""
        thick, splay = self.between(0.025, 0.07), self.between(0, 0.15) * height * self.chance(0.4)
        if self.chance(pedestal):
            self.cone("leg", (0, 0, 0), 0.03, min(width, depth) * self.between(0.3, 0.5))
            self.cone("leg", (0, 0, 0.02), height - 0.02, thick)
            return
        panels = self.chance(0.2)
        for sx, sy in ((-1, 0), (1, 0)) if panels else ((-1, -1), (1, -1), (1, 1), (-1, 1)):
            foot = (sx * ((width - thick) / 2 + splay), sy * ((depth - thick) / 2 + splay), 0)
            self.box("leg", foot, (thick, depth if panels else thick, height), (-sx * splay, -sy * splay))

    def finish(self, names: Sequence[str]) -> tuple[Mesh, np.ndarray]:
        """The mesh, and each face's label as a position in `names`."""
        return Mesh(np.vstack(self._vertices), np.vstack(self._faces)), np.array([names.index(n) for n in self._labels])


def _bed(w: Workshop) -> None:
    width, length, low, thick = w.between(0.9, 1.9), w.between(1.8, 2.2), w.between(0.15, 0.35), w.between(0.12, 0.3)
    w.box("frame", (0, 0, 0), (width, length, low))
    w.box("mattress", (0, 0, low), (width - 0.06, length - 0.06, thick))
    w.box("headboard", (0, length / 2, 0), (width, w.between(0.04, 0.15), low + thick + w.between(0.15, 0.7)))
    if w.chance(0.4):
        w.box("frame", (0, -length / 2, 0), (width, 0.05, low + thick + w.between(0, 0.2)))
    for x in (-width / 4, width / 4) if width > 1.3 else (0,):
        w.box("pillow", (x, length / 2 - 0.3, low + thick), (0.55, 0.35, w.between(0.06, 0.15)))


def _bookcase(w: Workshop) -> None:
    width, depth, height, thick = w.between(0.5, 1.5), w.between(0.25, 0.45), w.between(0.8, 2.1), w.between(0.02, 0.05)
    for x in np.linspace(-width / 2, width / 2, 2 + w.chance(0.3)):
        w.box("frame", (x, 0, 0), (thick, depth, height))
    if w.chance(0.7):
        w.box("frame", (0, depth / 2, 0), (width, 0.015, height))
    for z in np.linspace(0, height - thick, w.rng.integers(3, 7)):
        w.box("shelf", (0, 0, z), (width, depth, thick))


def _cabinet(w: Workshop) -> None:
    width, depth, height, low = w.between(0.4, 1.5), w.between(0.35, 0.6), w.between(0.45, 1.4), w.between(0.05, 0.3)
    w.legs(width * 0.95, depth * 0.9, low)
    w.box("body", (0, 0, low), (width, depth, height))
    count = int(w.rng.integers(1, 5))
    for row in range(count):
        z = low + height * row / count
        w.box("drawer", (0, -depth / 2, z + 0.02), (width - 0.06, 0.04, height / count - 0.04))
        w.box("drawer", (0, -depth / 2 - 0.035, z + height / count / 2), (w.between(0.04, 0.2), 0.03, 0.025))


def _chair(w: Workshop) -> None:
    width, depth, low, thick = w.between(0.38, 0.65), w.between(0.38, 0.6), w.between(0.3, 0.5), w.between(0.03, 0.12)
    rise, lean, top = w.between(0.25, 0.65), (0, w.between(0, 0.15)), low + thick
    w.legs(width, depth, low, pedestal=0.25)
    w.box("seat", (0, 0, low), (width, depth, thick))
    if w.chance(0.6):
        w.box("back", (0, depth / 2 - 0.03, top), (width, w.between(0.03, 0.08), rise), lean)
    else:
        for x in np.linspace(-width / 2 + 0.02, width / 2 - 0.02, w.rng.integers(2, 6)):
            w.box("back", (x, depth / 2 - 0.02, top), (0.04, 0.03, rise), lean)
        w.box("back", (0, depth / 2 - 0.02 + lean[1], top + rise), (width, 0.035, w.between(0.05, 0.15)))
    if w.chance(0.4):
        high = w.between(0.15, 0.25)
        for x in (-width / 2, width / 2):
            w.box("arm", (x, 0.03, top + high), (0.05, depth, 0.03))
            w.box("arm", (x, 0.08 - depth / 2, low), (0.035, 0.035, thick + high))


def _lamp(w: Workshop) -> None:
    height, radius, drop = w.between(0.3, 1.5), w.between(0.12, 0.3), w.between(0.12, 0.35)
    w.cone("base", (0, 0, 0), w.between(0.02, 0.12), w.between(0.08, 0.2), w.between(0.04, 0.12))
    reach = (0, -w.between(0.1, 0.4) * w.chance(0.3))
    w.box("pole", (0, 0, 0.01), (0.03, 0.03, height), reach)
    w.cone("shade", (*reach, height), drop, radius, radius * w.between(0.3, 1))


def _sofa(w: Workshop) -> None:
    width, depth, low, back = w.between(0.9, 2.4), w.between(0.6, 0.95), w.between(0.3, 0.48), w.between(0.12, 0.28)
    w.box("seat", (0, 0, 0), (width, depth, low))
    w.box("back", (0, (depth + back) / 2, 0), (width, back, low + w.between(0.25, 0.55)), (0, w.between(0, 0.12)))
    if w.chance(0.25):
        w.box("seat", (width * w.rng.choice([-0.3, 0.3]), -depth * 0.85, 0), (width * 0.4, depth * 0.7, low))
    if w.chance(0.85):
        thick, high = w.between(0.1, 0.28), low + w.between(0.1, 0.3)
        for side in (-1, 1):
            w.box("arm", (side * (width + thick) / 2, back / 2, 0), (thick, depth + back, high))


def _slab_on_legs(w: Workshop, label: str, width: float, depth: float, height: float, thick: float) -> None:
    if w.chance(0.35):
        w.cone(label, (0, 0, height), thick, width / 2)
        w.legs(width * 0.68, width * 0.68, height, pedestal=0.5)
    else:
        w.box(label, (0, 0, height), (width, depth, thick))
        w.legs(width * w.between(0.8, 1), depth * w.between(0.8, 1), height, pedestal=0.15)


def _stool(w: Workshop) -> None:
    width = w.between(0.28, 0.48)
    _slab_on_legs(w, "seat", width, width, w.between(0.35, 0.8), w.between(0.03, 0.1))


def _table(w: Workshop) -> None:
    _slab_on_legs(w, "top", w.between(0.7, 1.9), w.between(0.5, 1), w.between(0.4, 0.78), w.between(0.02, 0.07))


_MAKERS: dict[str, Callable[[Workshop], None]] = dict(
    zip(CLASSES, (_bed, _bookcase, _cabinet, _chair, _lamp, _sofa, _stool, _table), strict=True)
)


def make_furniture(kind: str, rng: np.random.Generator) -> tuple[Mesh, np.ndarray]:
    """One piece of a class in `CLASSES`, and each face's part as a position in `PART_NAMES`."""
    workshop = Workshop(rng)
    _MAKERS[kind](workshop)
    return workshop.finish([name.removeprefix(f"{kind}_") for name in PART_NAMES])
