"""A user's own partial scans, with the complete shapes that they show."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from zoo import io
from zoo.bounds import Count
from zoo.datasets.base import DataInfo, Sample, Split, register_dataset, rng_for
from zoo.datasets.cache import Source, cached
from zoo.datasets.clouds import SHAPE_SUFFIXES
from zoo.datasets.folders import companions, scan_folder
from zoo.datasets.multiview import by_view
from zoo.datasets.own import OwnFolder
from zoo.datasets.scans import exactly, pack_scans, pick_scan, read_positions
from zoo.datasets.transforms.geometry import SamplePoints, bounds
from zoo.datasets.transforms.scans import box_of
from zoo.errors import DataError

MARGIN = 0.25  # how far a scan may reach out of its shape's box, as a share of the longest side


@register_dataset("scan_pairs", task="completion")
@dataclass
class ScanPairs(OwnFolder):
    """Your own partial scans, with a cloud or mesh of each whole shape.

    The scans of `complete/chair.ply` are `partial/chair.ply`, `partial/chair_*.ply` and `partial/chair/*.ply`, in any
    format and in the shape's frame. Each pair is centred, and scaled so that the shape's longest side is 1.

    Attributes:
        complete, partial: The two folders within `root`. Splits and categories are those of `complete`.
        points, complete_points: The most points that are cached of a scan, and the points of a shape.
        columns: The names of the columns, for tables without a header.
    """

    complete: str = "complete"
    partial: str = "partial"
    points: Count = 2048
    complete_points: Count = 16384
    columns: Sequence[str] | None = None

    def __post_init__(self) -> None:
        shapes, scans = (Path(self.root).expanduser() / name for name in (self.complete, self.partial))
        for key, folder in (("complete", shapes), ("partial", scans)):
            if not folder.is_dir():
                raise DataError(f"{folder} is not a folder. Put the {key} clouds there, or set data.{key}.")
        self.folder = scan_folder(str(shapes), SHAPE_SUFFIXES, self.split_seed, self.val_fraction, self.test_fraction)
        self.scans = companions(self.folder, scans, SHAPE_SUFFIXES, "scan", "Start each scan's name with its shape's.")
        self.info = DataInfo(
            self.title, "completion", categories=self.folder.classes, up=self.up, split=self.folder.division
        )

    def split(self, name: str) -> Split:
        sources = [s._replace(paths=[*s.paths, *self.scans[s.name]]) for s in self.folder.splits[name]]
        settings = {"points": self.points, "complete_points": self.complete_points, "columns": self.columns}
        packed = cached(f"Reading {name} pairs", sources, _pair, settings, shard=16, skip_bad=True)
        if name == "train":
            return by_view(packed, pick_scan, None)
        every = (by_view(Split([item]), pick_scan, len(self.scans[item.name])) for item in packed.items)
        return Split(item for views in every for item in views.items)


def _pair(source: Source, points: int, complete_points: int, columns: Sequence[str] | None) -> Sample:
    (shape, *files), rng = source.paths, rng_for(source.name)
    if not files:
        raise DataError(f"{shape} has no scan. Add {shape.name} or a folder {shape.stem} to the partial clouds.")
    if io.is_mesh(shape):
        complete = io.sample_surface(io.read_mesh(shape), complete_points, rng)[0]
    else:
        complete = exactly(complete_points, read_positions(shape, rng, columns), rng)
    centre, side = box_of(complete)
    complete, scans = (complete - centre) / side, []
    for path in files:
        scan = (read_positions(path, rng, columns) - centre) / side
        if (abs(scan) > bounds(complete)[1] + MARGIN).any(axis=1).mean() > 0.5 or box_of(scan)[1] < 0.01:
            raise DataError(f"{path} doesn't lie on {shape}. Save both in the same frame and units.")
        scans.append(SamplePoints(points)({"pos": scan}, rng)["pos"])
    return pack_scans(complete, scans, source.label)
