"""The PCN benchmark (Yuan et al. 2018), in the layout of PoinTr's release."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from zoo.bounds import Count
from zoo.datasets.base import SPLITS, DataInfo, Dataset, Sample, Split, register_dataset, rng_for
from zoo.datasets.cache import Source, cached
from zoo.datasets.folders import locate
from zoo.datasets.multiview import by_view
from zoo.datasets.scans import exactly, pack_scans, pick_scan, read_positions
from zoo.errors import DataError

TEST_SHAPES = 1200
SOURCE = "https://github.com/yuxumin/PoinTr/blob/master/DATASET.md"
REMEDY = f"Get it as {SOURCE} says, and set data.root to the folder with PCN.json and <split>/{{complete,partial}}."


class Category(NamedTuple):
    synset: str
    name: str
    ids: dict[str, list[str]]  # by split


def read_categories(path: Path) -> list[Category]:
    """A list of splits in the form of PCN.json and KITTI.json."""
    try:
        return [
            Category(
                str(one["taxonomy_id"]), str(one["taxonomy_name"]), {s: [*map(str, one.get(s, ()))] for s in SPLITS}
            )
            for one in json.loads(path.read_bytes())
        ]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DataError(
            f"{path} is not a JSON list of categories with taxonomy_id and taxonomy_name ({error!r}). Copy it again."
        ) from None


def subset_note(count: int, total: int) -> str:
    return "" if count == total else f"Not the full benchmark: {count:,} test shapes instead of {total:,}."


def read_views(source: Source, complete_points: int) -> Sample:
    """A complete cloud and its scans, in the frame that the files have."""
    rng = rng_for(source.name)
    complete, *scans = (read_positions(path, rng) for path in source.paths)
    return pack_scans(exactly(complete_points, complete, rng), scans, source.label)


def scanned_split(name: str, sources: Sequence[Source], complete_points: int) -> Split:
    """Training draws one of a shape's scans anew each time. The other splits score the first."""
    packed = cached(f"Reading {name} shapes", sources, read_views, {"complete_points": complete_points})
    return by_view(packed, pick_scan, None if name == "train" else 1)


@register_dataset("pcn", task="completion")
@dataclass
class PCNDataset(Dataset):
    """PCN: depth scans of 30,974 ShapeNet models of 8 classes.

    Attributes:
        root: The folder with PCN.json.
        views: Scans of each training shape.
        complete_points: A complete cloud of another size is resampled to this.
    """

    root: str = "data/PCN"
    views: Count = 8
    complete_points: Count = 16384

    def __post_init__(self) -> None:
        self.info = DataInfo("PCN", "completion", up="y", split="official")
        with suppress(DataError):  # importing weights needs no files
            note = subset_note(sum(len(one.ids["test"]) for one in self.categories), TEST_SHAPES)
            self.info = replace(self.info, categories=[one.name for one in self.categories], note=note)

    @cached_property
    def folder(self) -> Path:
        return locate(self.root, "PCN.json", ["PCN.json"], REMEDY)[0]

    @cached_property
    def categories(self) -> list[Category]:
        return read_categories(self.folder / "PCN.json")

    def sources(self, split: str, views: int) -> list[Source]:
        found = []
        for label, (synset, _, ids) in enumerate(self.categories):
            for id_ in ids[split]:
                scans = [self.folder / split / "partial" / synset / id_ / f"{view:02}.pcd" for view in range(views)]
                complete = self.folder / split / "complete" / synset / f"{id_}.pcd"
                found.append(Source(f"{synset}/{id_}", [complete, *scans], label))
        return found

    def split(self, name: str) -> Split:
        return scanned_split(name, self.sources(name, self.views if name == "train" else 1), self.complete_points)
