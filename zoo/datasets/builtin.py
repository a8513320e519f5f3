"""The generated datasets of the demos and tests. They need no files."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from zoo.bounds import Count, Whole
from zoo.datasets import furniture, rooms
from zoo.datasets.base import DataInfo, Dataset, Sample, Split, register_dataset, rng_for
from zoo.datasets.cache import Source, cached
from zoo.io import Mesh, sample_surface

NOTE = "Generated data, not a benchmark."


@dataclass
class Generated(Dataset):
    """So many samples in each split, each from its own seed."""

    train: Count = 640
    val: Count = 80
    test: Count = 160
    split_seed: Whole = 0
    kinds: ClassVar[tuple[str, ...]] = furniture.CLASSES

    def sources(self, split: str) -> list[Source]:
        labels = [number % len(self.kinds) for number in range(getattr(self, split))]
        return [Source(f"{self.kinds[y]}/{split}_{self.split_seed}_{i}", (), y) for i, y in enumerate(labels)]


def furniture_mesh(source: Source) -> tuple[Mesh, np.ndarray]:
    """The mesh, and its faces' parts, that one of `Generated.sources` stands for."""
    return furniture.make_furniture(furniture.CLASSES[source.label], rng_for(source.name))


def _shape(source: Source, points: int, parts: bool) -> Sample:
    mesh, part = furniture_mesh(source)
    pos, normal, face = sample_surface(mesh, points, rng_for(source.name, 1))
    labels = {"normal": normal, "y": part[face], "category": source.label} if parts else {"y": source.label}
    return {"pos": pos.astype(np.float32), **labels}


def _room(source: Source, points: int) -> Sample:
    return rooms.make_room(rng_for(source.name), points)


@register_dataset("furniture", task="classification")
@dataclass
class Furniture(Generated):
    """Generated furniture of eight classes."""

    points: Count = 1024
    info = DataInfo("Built-in furniture", "classification", furniture.CLASSES, note=NOTE)

    def split(self, name: str) -> Split:
        settings = {"points": self.points, "parts": bool(self.info.parts)}
        return cached(f"Making {name} shapes", self.sources(name), _shape, settings, shard=1024)


@register_dataset("furniture_parts", task="part_segmentation")
class FurnitureParts(Furniture):
    """Generated furniture, labelled by part."""

    info = DataInfo(
        "Built-in furniture parts",
        "part_segmentation",
        furniture.PART_NAMES,
        features=("normal",),
        categories=furniture.CLASSES,
        parts=[[furniture.PART_NAMES.index(f"{kind}_{p}") for p in parts] for kind, parts in furniture.PARTS.items()],
        note=NOTE,
    )


@register_dataset("rooms", task="semantic_segmentation")
@dataclass
class Rooms(Generated):
    """Generated rooms with the built-in furniture."""

    train: Count = 64
    val: Count = 4
    test: Count = 8
    points: Count = 20_000
    kinds = ("room",)
    info = DataInfo("Built-in rooms", "semantic_segmentation", rooms.CLASSES, features=("color",), note=NOTE)

    def split(self, name: str) -> Split:
        return cached(f"Making {name} rooms", self.sources(name), _room, {"points": self.points})
