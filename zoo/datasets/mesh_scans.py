"""Meshes as completion data: samples of the whole surface, and what a depth camera sees of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zoo import io
from zoo.bounds import Count
from zoo.datasets import furniture
from zoo.datasets.base import DataInfo, Sample, Split, register_dataset, rng_for
from zoo.datasets.builtin import NOTE, Generated, furniture_mesh
from zoo.datasets.cache import Source, cached
from zoo.datasets.multiview import by_view
from zoo.datasets.own import OwnFolder
from zoo.datasets.rays import Scene
from zoo.datasets.scans import pack_scans, pick_scan
from zoo.datasets.transforms.geometry import SamplePoints
from zoo.datasets.transforms.scans import box_of
from zoo.errors import DataError

MIN_HITS = 32
TRIES = 5


def _scan(
    source: Source,
    views: int,
    points: int,
    complete_points: int,
    elevations: tuple[float, float],
    resolution: int,
    up: str,
) -> Sample:
    mesh = io.read_mesh(source.paths[0]) if source.paths else furniture_mesh(source)[0]
    scene, rng = Scene(mesh), rng_for(source.name, 2)
    centre, side = box_of(scene.bounds)

    def scan(azimuth: float) -> np.ndarray:
        for miss in range(TRIES):  # a flat shape seen edge-on shows nothing
            camera = scene.orbit(azimuth + 20 * miss, rng.uniform(*elevations), up, resolution)
            if len(hits := scene.view(camera).pos) >= MIN_HITS:
                # Sampling starts at the first point, which in a user's file may be any.
                return SamplePoints(points)({"pos": (rng.permutation(hits) - centre) / side}, rng)["pos"]
        raise DataError(
            f"The mesh covers fewer than {MIN_HITS} pixels of a scan. Remove stray faces, or raise data.resolution."
        )

    complete = (io.sample_surface(mesh, complete_points, rng)[0] - centre) / side
    # Steps of the golden angle spread any number of first views evenly around the shape.
    azimuths = rng.uniform(0, 360) + 137.5 * np.arange(views)
    return pack_scans(complete, list(map(scan, azimuths)), source.label)


@dataclass
class Scanned:
    """How meshes are scanned. Each is first centred, and scaled so that its longest side is 1.

    Attributes:
        views, scored_views: Scans of each training mesh, and of each validation or test mesh.
        points, complete_points: The most points in a scan, and the points on the whole surface.
        elevations: The range of the camera's angle above the horizon, in degrees.
        resolution: The camera's pixels a side.
    """

    views: Count = 8
    scored_views: Count = 4
    points: Count = 2048
    complete_points: Count = 16384
    elevations: tuple[float, float] = (-10.0, 60.0)
    resolution: Count = 112

    def scanned(self, split: str, sources: Sequence[Source], up: str) -> Split:
        views = self.views if split == "train" else self.scored_views
        settings = {name: getattr(self, name) for name in ("points", "complete_points", "elevations", "resolution")}
        packed = cached(
            f"Scanning {split} meshes", sources, _scan, settings | {"views": views, "up": up}, shard=32, skip_bad=True
        )
        return by_view(packed, pick_scan, None if split == "train" else views)


@register_dataset("mesh_scans", task="completion")
@dataclass
class MeshScans(Scanned, OwnFolder):
    """Your own meshes, scanned by a virtual depth camera."""

    def __post_init__(self) -> None:
        self.folder = self.scan(io.MESH_SUFFIXES)
        self.info = DataInfo(
            f"{self.title} (virtual scans)",
            "completion",
            categories=self.folder.classes,
            up=self.up,
            split=self.folder.division,
        )

    def split(self, name: str) -> Split:
        return self.scanned(name, self.folder.splits[name], self.up)


@register_dataset("furniture_scans", task="completion")
@dataclass
class FurnitureScans(Scanned, Generated):
    """Generated furniture, scanned by a virtual depth camera."""

    info = DataInfo("Built-in furniture scans", "completion", categories=furniture.CLASSES, note=NOTE)

    def split(self, name: str) -> Split:
        return self.scanned(name, self.sources(name), self.info.up)
