"""Seeded procedural rooms, furnished with the built-in furniture. Metres, z up."""

import numpy as np

from zoo.datasets.furniture import Workshop, make_furniture
from zoo.io import Mesh, sample_surface

FURNITURE = ("bookcase", "cabinet", "chair", "lamp", "sofa", "table")
CLASSES = ("ceiling", "floor", "wall", *FURNITURE)
CELL = 1.6  # each piece of furniture stands in its own square of the floor


def make_room(rng: np.random.Generator, count: int) -> dict[str, np.ndarray]:
    """`count` noisy surface points of one room: `pos`, 8-bit `color`, and `y` as a position in `CLASSES`.

    Each object has a random colour, so colour shows where an object ends and not what it is.
    """
    cells = rng.integers(2, 4, 2)
    x, y, z = *(cells * CELL + 0.4), rng.uniform(2.4, 3)
    corners = np.array([[0, 0, 0], [x, 0, 0], [x, y, 0], [0, y, 0]])
    rise = np.array([0, 0, z])
    quads = [("floor", corners), ("ceiling", corners[::-1] + rise)]
    quads += [
        ("wall", np.array([b, a, a + rise, b + rise])) for a, b in zip(corners, np.roll(corners, -1, 0), strict=True)
    ]
    objects = [(name, Mesh(quad, np.array([[0, 1, 2], [0, 2, 3]]))) for name, quad in quads]
    for cell in np.ndindex(*cells):
        kind = str(rng.choice(FURNITURE))
        piece, angle = make_furniture(kind, rng)[0], rng.integers(4) * np.pi / 2 + rng.normal(0, 0.1)
        turn = np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
        fit = min(1, CELL * 0.9 / np.ptp(piece.vertices[:, :2], axis=0).max())
        spot = np.array([*((np.array(cell) + 0.5) * CELL + 0.2), 0])
        objects.append((kind, Mesh(piece.vertices * [fit, fit, 1] @ turn + spot, piece.faces)))
    workshop = Workshop(rng)
    for name, mesh in objects:
        workshop.add(name, mesh)
    mesh, labels = workshop.finish(CLASSES)
    colors = np.repeat(rng.uniform(40, 215, (len(objects), 3)), [len(mesh.faces) for _, mesh in objects], 0)
    pos, _, face = sample_surface(mesh, count, rng)
    return {
        "pos": (pos + rng.normal(0, 0.003, pos.shape)).astype(np.float32),
        "color": (colors[face] + rng.uniform(-20, 20, pos.shape)).astype(np.uint8),
        "y": labels[face],
    }
