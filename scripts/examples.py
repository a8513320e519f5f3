"""Write the sample inputs in examples/, and the README's picture of what the shipped weights make of them.

All are generated from the built-in furniture, which none of these weights was trained on.
"""

from pathlib import Path

import numpy as np
from PIL import Image

import zoo
from zoo import io, pictures
from zoo.datasets.furniture import make_furniture
from zoo.datasets.rays import Scene
from zoo.datasets.rooms import CLASSES, make_room
from zoo.datasets.shading import shade
from zoo.datasets.transforms.scans import box_of
from zoo.pictures import Panel

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
WOOD = (200, 150, 100)
COLORS = {"ceiling": (190, 190, 185), "floor": (130, 120, 105), "wall": (185, 180, 170), "chair": (60, 60, 70)}
COLORS["sofa"] = (130, 50, 45)
ROOM_SEED = 12  # a room without lamps or cabinets, which the segmenter has no class for


def write_examples() -> None:
    chair = make_furniture("chair", np.random.default_rng(0))[0]
    io.write_mesh(EXAMPLES / "chair.obj", chair)
    scene = Scene(chair)
    io.write_points(EXAMPLES / "chair_scan.ply", io.Cloud(scene.view(scene.orbit(25, 20, "z", 96)).pos))
    camera = scene.orbit(-60, 25, "z", 256)
    Image.fromarray(shade(scene.view(camera), camera, np.array(WOOD))).save(EXAMPLES / "chair.png")
    room = make_room(np.random.default_rng(ROOM_SEED), 80_000)
    colors = np.array([COLORS.get(name, WOOD) for name in CLASSES], np.uint8)[room["y"]]
    io.write_points(EXAMPLES / "room.laz", io.Cloud(room["pos"].astype(np.float64).round(3), colors))


def draw_picture() -> None:
    room = zoo.load("office_segmenter").predict(EXAMPLES / "room.laz").preview().panels
    scan, _, whole = zoo.load("furniture_completer").predict(EXAMPLES / "chair_scan.ply").preview().panels
    image, _, voxels = zoo.load("furniture_reconstructor").predict(EXAMPLES / "chair.png").preview().panels
    columns = [
        (panel._replace(title=title) for panel, title in zip(alike(*pair), titles, strict=True))
        for pair, titles in (
            (room, ("A room", "Point Transformer")),
            ((scan, whole), ("A scan", "PoinTr")),
            ((image, voxels), ("An image", "AAN")),
        )
    ]
    pictures.draw(ROOT / "docs/families.png", list(zip(*columns, strict=True)))


def alike(given: Panel, found: Panel) -> list[Panel]:
    """Centred and as large as a voxel grid, since a picture's row has one frame."""
    assert found.pos is not None
    centre, side = box_of(found.pos)
    scale = 1 if found.cubes else 32 / side
    return [one if one.pos is None else one._replace(pos=(one.pos - centre) * scale) for one in (given, found)]


if __name__ == "__main__":
    write_examples()
    draw_picture()
