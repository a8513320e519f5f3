"""Shapes with several pictures each, as the cache holds them, and the datasets that render those from meshes.

A loaded sample has `image`, (H, W, 4) uint8 RGBA; `grid`, (32, 32, 32) booleans indexed x, y, z; and `category`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO

import numpy as np
from PIL import Image

from zoo import io
from zoo.bounds import Count
from zoo.datasets import furniture
from zoo.datasets.base import DataInfo, Rng, Sample, Split, register_dataset, rng_for
from zoo.datasets.builtin import NOTE, Generated, furniture_mesh
from zoo.datasets.cache import Source, cached
from zoo.datasets.multiview import by_view, pick_view
from zoo.datasets.own import OwnFolder
from zoo.datasets.rays import Scene
from zoo.datasets.shading import shade
from zoo.errors import DataError

GRID = (32, 32, 32)
RENDER_SIDE = 160  # a mesh then spans about as many pixels as the network sees of it


def unpack_grid(bits: np.ndarray) -> np.ndarray:
    return np.unpackbits(bits).view(bool).reshape(GRID)


def pack_views(grid: np.ndarray, images: Sequence[np.ndarray], category: int) -> Sample:
    """The grid as bits, and the images as PNG files end to end."""
    files, ends = BytesIO(), [0]
    for image in images:
        Image.fromarray(image).save(files, "PNG", compress_level=1)
        ends.append(files.tell())
    return {
        "grid": np.packbits(grid),
        "files": np.frombuffer(files.getvalue(), np.uint8),
        "ends": ends,
        "category": category,
    }


def with_views(packed: Split, split: str, scored: int) -> Split:
    """Training draws a view of each shape anew. The other splits hold each shape once for each of its first views."""
    return by_view(packed, _unpack, None if split == "train" else scored)


def _unpack(view: int | None, packed: Sample, rng: Rng) -> Sample:
    ends = packed["ends"]
    view = pick_view(len(ends) - 1, rng) if view is None else view % (len(ends) - 1)
    image = Image.open(BytesIO(packed["files"][ends[view] : ends[view + 1]]), formats=["PNG"]).convert("RGBA")
    return {"image": np.asarray(image), "grid": unpack_grid(packed["grid"]), "category": packed["category"]}


def _render(source: Source, views: int, elevations: tuple[float, float], up: str) -> Sample:
    from zoo.datasets.solids import voxelise

    mesh = io.read_mesh(source.paths[0]) if source.paths else furniture_mesh(source)[0]
    try:
        scene, rng, images = Scene(mesh), rng_for(source.name, 2), []
    except DataError as error:
        raise DataError(f"{source.paths[0]}: {error}") from None
    # Steps of the golden angle spread any number of first views evenly around the shape.
    for azimuth in rng.uniform(0, 360) + 137.5 * np.arange(views):
        camera = scene.orbit(azimuth, rng.uniform(*elevations), up, RENDER_SIDE)
        images.append(shade(scene.view(camera), camera)[..., [0, 3]])
    if not (seen := [image for image in images if image.any()]):
        raise DataError(f"{source.paths[0]}: the mesh is too thin to show in any view. Remove its stray far faces.")
    return pack_views(voxelise(mesh), seen, source.label)


@dataclass
class Rendered:
    """How meshes are pictured.

    Attributes:
        views, scored_views: Pictures of each training mesh, and of each validation or test mesh.
        elevations: The range of the camera's angle above the horizon, in degrees.
    """

    views: Count = 24
    scored_views: Count = 4
    elevations: tuple[float, float] = (15.0, 40.0)

    def render(self, split: str, sources: Sequence[Source], up: str) -> Split:
        views = self.views if split == "train" else self.scored_views
        settings = {"views": views, "elevations": sorted(self.elevations), "up": up}
        packed = cached(f"Rendering {split} meshes", sources, _render, settings, skip_bad=True)
        return with_views(packed, split, views)


@register_dataset("mesh_views", task="reconstruction")
@dataclass
class MeshViews(Rendered, OwnFolder):
    """Your own meshes, as shaded views and solid grids. Subfolders name the categories."""

    def __post_init__(self) -> None:
        self.folder = self.scan(io.MESH_SUFFIXES)
        self.info = DataInfo(
            self.title, "reconstruction", categories=self.folder.classes, up=self.up, split=self.folder.division
        )

    def split(self, name: str) -> Split:
        return self.render(name, self.folder.splits[name], self.up)


@register_dataset("furniture_views", task="reconstruction")
@dataclass
class FurnitureViews(Rendered, Generated):
    """Generated furniture, as shaded views and solid grids."""

    info = DataInfo("Built-in furniture views", "reconstruction", categories=furniture.CLASSES, note=NOTE)

    def split(self, name: str) -> Split:
        return self.render(name, self.sources(name), "z")
