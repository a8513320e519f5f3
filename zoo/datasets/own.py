"""A user's own labelled point data: shapes in class folders, and scans with a label on every point."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from zoo import io
from zoo.bounds import Axis, Count, Fraction, Whole
from zoo.datasets.base import DataInfo, Dataset, Rng, Sample, Split, register_dataset, rng_for
from zoo.datasets.cache import Source, cached
from zoo.datasets.clouds import SHAPE_SUFFIXES, cloud_sample, field_of, read_shape
from zoo.datasets.folders import Folder, scan_folder
from zoo.datasets.transforms.geometry import SamplePoints, bounds
from zoo.errors import ConfigError, DataError

MAX_CLASSES = 1000


@dataclass
class OwnFolder(Dataset):
    """The settings of every folder of a user's files.

    Attributes:
        root: The folder. See `scan_folder` for its splits.
        up: The files' vertical axis.
        val_fraction, test_fraction, split_seed: What is held out where the folder has no such split, and the seed.
    """

    root: str
    up: Axis = "z"
    val_fraction: Fraction = 0.1
    test_fraction: Fraction = 0.1
    split_seed: Whole = 0

    def scan(self, suffixes: frozenset[str]) -> Folder:
        return scan_folder(self.root, suffixes, self.split_seed, self.val_fraction, self.test_fraction)

    @property
    def title(self) -> str:
        return Path(self.root).expanduser().resolve().name


@register_dataset("shapes", task="classification")
@dataclass
class ShapeFolder(OwnFolder):
    """Your own clouds or meshes, in one subfolder for each class.

    Attributes:
        features: `color`, `normal` and the names of any other fields to use.
        columns: The names of the columns, for tables without a header.
        points: How many points of each shape are cached.
    """

    features: Sequence[str] = ()
    columns: Sequence[str] | None = None
    points: Count = 2048

    def __post_init__(self) -> None:
        self.folder = self.scan(SHAPE_SUFFIXES)
        if self.folder.classes == ["all"]:
            raise DataError(f"data.root={self.root} has no class folders. Put each class's files in a subfolder.")
        self.info = DataInfo(
            self.title, "classification", self.folder.classes, self.features, up=self.up, split=self.folder.division
        )

    def split(self, name: str) -> Split:
        settings = {"features": self.features, "columns": self.columns, "points": self.points}
        return cached(f"Reading {name} shapes", self.folder.splits[name], _shape, settings, skip_bad=True)


@register_dataset("labelled_scans", task="semantic_segmentation")
@dataclass
class ScanFolder(OwnFolder):
    """Your own scans, with a label field.

    Attributes:
        label: The field with each point's label id.
        classes: Names by id. Other ids are ignored. By default every id in the scans is a class.
        ignore: Ids that count in neither the loss nor the scores. Negative ids and NaN never do.
        features, columns: As for `shapes`.
    """

    label: str = "label"
    classes: Mapping[int, str] | None = None
    ignore: Sequence[int] = ()
    features: Sequence[str] = ()
    columns: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.label.lower() in map(str.lower, self.features):
            raise ConfigError(f"data.features holds {self.label}, which is the label. Take it out.")
        self.folder = self.scan(io.POINT_SUFFIXES)
        names = {int(id_): name for id_, name in (self.classes or {}).items()}
        if not names:  # from every split, or a class that only the test scans have would go unscored
            scans = (scan for split in self.folder.splits for scan in self._scans(split).samples())
            names = {id_: str(id_) for scan in scans for id_ in scan["ids"].tolist() if id_ >= 0}
        ids = sorted(set(names) - set(self.ignore))
        if not 1 <= len(ids) <= MAX_CLASSES or len({names[id_] for id_ in ids}) < len(ids):
            raise DataError(
                f"data.label={self.label} gives {len(ids):,} classes. Choose a field with 1 to {MAX_CLASSES:,} ids, "
                "and give each its own name in data.classes."
            )
        self.info = DataInfo(
            self.title,
            "semantic_segmentation",
            [names[id_] for id_ in ids],
            self.features,
            label_ids=ids,
            up=self.up,
            split=self.folder.division,
        )

    def split(self, name: str) -> Split:
        scans = self._scans(name).map(partial(_numbered, self.info.label_ids))
        return Split(item._replace(digest=f"{item.digest}{list(self.info.label_ids)}") for item in scans.items)

    def _scans(self, split: str) -> Split:
        settings = {"features": self.features, "columns": self.columns, "label": self.label}
        return cached(f"Reading {split} scans", self.folder.splits[split], _scan, settings, shard=1)


def _recentred(sample: Sample) -> Sample:
    """In float32, near the origin, so that map coordinates keep their millimetres."""
    return sample | {"pos": (sample["pos"] - bounds(sample["pos"])[0]).astype(np.float32)}


def _shape(source: Source, features: Sequence[str], columns: Sequence[str] | None, points: int) -> Sample:
    path, rng = source.paths[0], rng_for(source.name)
    sample = SamplePoints(points)(cloud_sample(read_shape(path, rng, columns), features, path), rng)
    del sample["row"]
    return sample | {"y": source.label}


def _scan(source: Source, features: Sequence[str], columns: Sequence[str] | None, label: str) -> Sample:
    path = source.paths[0]
    cloud = io.read_points(path, columns)
    sample = _recentred(cloud_sample(cloud, features, path))
    given = np.nan_to_num(field_of(cloud, label, path)[sample.pop("row")], nan=-1)
    if (given != np.rint(given)).any():
        raise DataError(f"{path}: the field {label} has fractions. Set data.label to the field with whole label ids.")
    ids, y = np.unique(given.astype(np.int64), return_inverse=True)
    return sample | {"ids": ids, "y": y.astype(np.int32)}


def _numbered(label_ids: Sequence[int], sample: Sample, _: Rng) -> Sample:
    """Turn `y` from positions in the scan's own ids into classes."""
    classes = {id_: number for number, id_ in enumerate(label_ids)}
    table = np.array([classes.get(id_, -1) for id_ in sample.pop("ids").tolist()], np.int16)
    return sample | {"y": table[sample["y"]]}
