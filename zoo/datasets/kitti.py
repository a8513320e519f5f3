"""KITTI's cars (Geiger et al. 2012), as cut out by Yuan et al. 2018. They have no complete shapes."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from zoo import io
from zoo.datasets.base import SPLITS, DataInfo, Dataset, Rng, Sample, Split, register_dataset, rng_for
from zoo.datasets.cache import Source, cached
from zoo.datasets.folders import locate
from zoo.datasets.pcn import SOURCE, PCNDataset, read_categories, scanned_split, subset_note
from zoo.datasets.scans import exactly, read_positions
from zoo.errors import DataError

POINTS = PCNDataset.complete_points
CAR = "02958343"
TEST_SCANS = 2401


class UnpairedSplit(Split):
    """Scans without truth. Each loaded sample holds `references`, a split of complete shapes of its kind."""

    def __init__(self, scans: Split, references: Split) -> None:
        self.scans, tag = scans, references.fingerprint
        joined = scans.map(partial(_with_references, references))
        super().__init__(item._replace(digest=item.digest + tag) for item in joined.items)

    def __getitem__(self, index: int) -> Any:
        return self.scans[index]


def box_heading(corners: np.ndarray, name: object) -> tuple[np.ndarray, np.ndarray, float]:
    """A z-up box's centre, the turn (to multiply rows by) that lays its edge from corner 0 to 3 along x, and that
    edge's length.
    """
    if corners.shape != (8, 3) or not np.isfinite(corners).all() or not (corners[3] != corners[0])[:2].any():
        raise DataError(
            f"{name} is no box. Give eight corners, one `x y z` a row, with its length from row 1 to row 4."
        )
    x, y = (corners[3] - corners[0])[:2]
    length = float(np.hypot(x, y))
    turn = np.array([[x, -y, 0], [y, x, 0], [0, 0, length]]) / length
    return (corners.min(0) + corners.max(0)) / 2, turn, length


@register_dataset("kitti_cars", task="completion")
@dataclass
class KittiCars(Dataset):
    """KITTI: 2,401 lidar scans of cars to test on. PCN's cars train, validate, and serve as the references of MMD.

    Attributes:
        root: The folder with KITTI.json, cars and bboxes.
        pcn_root: The folder with PCN.json.
    """

    root: str = "data/KITTI"
    pcn_root: str = "data/PCN"

    def __post_init__(self) -> None:
        self.info = DataInfo("KITTI cars", "completion", categories=["car"], up="y", split="official")
        with suppress(DataError):  # importing weights needs no files
            self.info = replace(self.info, note=subset_note(len(self.sources()), TEST_SCANS))

    def sources(self) -> list[Source]:
        remedy = f"Get it as {SOURCE} says, and set data.root to the folder with KITTI.json, cars and bboxes."
        folder = locate(self.root, "KITTI.json", ["KITTI.json"], remedy)[0]
        names = (name for one in read_categories(folder / "KITTI.json") for name in one.ids["test"])
        return [Source(name, [folder / "cars" / f"{name}.pcd", folder / "bboxes" / f"{name}.txt"]) for name in names]

    def split(self, name: str) -> Split:
        if name != "test":
            return scanned_split(name, self._cars(name, PCNDataset.views if name == "train" else 1), POINTS)
        scans = cached("Reading the scans", self.sources(), _scan, shard=1024)
        cars = [source for split in SPLITS for source in self._cars(split, 0)]
        return UnpairedSplit(scans, cached("Reading PCN's cars", cars, _reference))

    def _cars(self, split: str, views: int) -> list[Source]:
        try:
            sources = PCNDataset(self.pcn_root).sources(split, views)
        except DataError as error:
            raise DataError(str(error).replace("data.root", "data.pcn_root")) from None
        if not (cars := [source._replace(label=0) for source in sources if source.name.startswith(CAR)]):
            raise DataError(f"data.pcn_root={self.pcn_root} lists no {split} cars ({CAR}). Set it to all of PCN.")
        return cars


def _scan(source: Source) -> Sample:
    scan, box = source.paths
    centre, turn, length = box_heading(io.read_table(box), box)
    pos = (read_positions(scan, rng_for(source.name)) - centre) @ turn / length
    return {"pos": pos[:, [0, 2, 1]].astype(np.float32), "category": 0}


def _reference(source: Source) -> Sample:
    rng = rng_for(source.name)
    return {"complete": exactly(POINTS, read_positions(source.paths[0], rng), rng).astype(np.float32)}


def _with_references(references: Split, sample: Sample, _: Rng) -> Sample:
    return sample | {"references": references}
