"""ShapeNet-55, ShapeNet-34 with Unseen-21 (Yu et al. 2021), and their Projected forms (Yu et al. 2023)."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import ClassVar, Literal

import numpy as np

from zoo.bounds import Count, Fraction, Whole
from zoo.datasets.base import DataInfo, Dataset, Rng, Sample, Split, register_dataset, rng_for
from zoo.datasets.cache import Source, cached
from zoo.datasets.folders import hold_out, locate, read_list
from zoo.datasets.multiview import by_view
from zoo.datasets.pcn import SOURCE, scanned_split, subset_note
from zoo.datasets.scans import DIFFICULTIES, exactly, read_positions
from zoo.datasets.transforms.geometry import UnitSphere
from zoo.errors import DataError

NAMES = {
    "02691156": "airplane", "02747177": "trash bin", "02773838": "bag", "02801938": "basket", "02808440": "bathtub",
    "02818832": "bed", "02828884": "bench", "02843684": "birdhouse", "02871439": "bookshelf", "02876657": "bottle",
    "02880940": "bowl", "02924116": "bus", "02933112": "cabinet", "02942699": "camera", "02946921": "can",
    "02954340": "cap", "02958343": "car", "02992529": "cellphone", "03001627": "chair", "03046257": "clock",
    "03085013": "keyboard", "03207941": "dishwasher", "03211117": "display", "03261776": "earphone",
    "03325088": "faucet", "03337140": "file cabinet", "03467517": "guitar", "03513137": "helmet", "03593526": "jar",
    "03624134": "knife", "03636649": "lamp", "03642806": "laptop", "03691459": "loudspeaker", "03710193": "mailbox",
    "03759954": "microphone", "03761084": "microwave", "03790512": "motorbike", "03797390": "mug", "03928116": "piano",
    "03938244": "pillow", "03948459": "pistol", "03991062": "flowerpot", "04004475": "printer", "04074963": "remote",
    "04090263": "rifle", "04099429": "rocket", "04225987": "skateboard", "04256520": "sofa", "04330267": "stove",
    "04379243": "table", "04401088": "telephone", "04460130": "tower", "04468005": "train", "04530566": "watercraft",
    "04554684": "washer",
}  # fmt: skip
LABELS = {synset: label for label, synset in enumerate(NAMES)}
POINTS = 8192
VIEWPOINTS = list(product((1.0, -1.0), repeat=3))


@dataclass
class ShapeNetClouds(Dataset):
    """The settings that both forms share.

    Attributes:
        root: The folder with shapenet_pc and the folders of lists.
        classes: `55`, `34` or `unseen21`. The last trains on the 34, and tests on the 21 others.
        val_fraction, split_seed: The share of the training shapes that validates, and its seed.
    """

    root: str = "data/ShapeNet55-34"
    classes: Literal[55, 34, "unseen21"] = 55
    val_fraction: Fraction = 0.02
    split_seed: Whole = 0

    title: ClassVar[str]
    lists: ClassVar[str]
    test_shapes: ClassVar[dict[str, int]]

    def __post_init__(self) -> None:
        self.variant = str(self.classes).capitalize()
        self.info = DataInfo(
            self.title.format(self.variant), "completion", categories=list(NAMES.values()), up="y", split="official"
        )
        with suppress(DataError):  # importing weights needs no files
            self.info = replace(self.info, note=subset_note(len(self._listed("test")), self.test_shapes[self.variant]))

    @cached_property
    def folder(self) -> Path:
        remedy = f"Get it as {SOURCE} says, and set data.root to the folder with shapenet_pc and the lists."
        return locate(self.root, "shapenet_pc", ["shapenet_pc"], remedy)[0]

    def sources(self, split: str) -> list[Source]:
        if split == "test":
            return self._listed("test")
        # Some models are listed under several categories, and must stay on one side.
        both = hold_out(self._listed("train"), self.val_fraction, self.split_seed, lambda s: s.name.partition("-")[2])
        return both[split == "val"]

    def _listed(self, split: str) -> list[Source]:
        variant = "34" if self.classes == "unseen21" and split == "train" else self.variant
        places = [top / self.lists.format(variant) / f"{split}.txt" for top in (self.folder, self.folder.parent)]
        path = next(filter(Path.is_file, places), places[0])
        sources = []
        for entry in read_list(path):
            name = entry.rpartition("/")[2].removesuffix(".npy")
            if (label := LABELS.get(name.partition("-")[0])) is None:
                raise DataError(
                    f"{path} lists {entry}, which is no <synset>-<id>.npy of ShapeNet. For your own shapes use "
                    "data=mesh_scans or data=scan_pairs."
                )
            sources.append(Source(name, [self.folder / "shapenet_pc" / f"{name}.npy"], label))
        return sources


@register_dataset("shapenet_crops", task="completion")
class ShapeNetCrops(ShapeNetClouds):
    """ShapeNet-55 and ShapeNet-34: clouds that lose the points nearest to a viewpoint."""

    title, lists = "ShapeNet-{}", "ShapeNet-{}"
    test_shapes: ClassVar = {"55": 10518, "34": 3400, "Unseen21": 2305}

    def split(self, name: str) -> Split:
        shapes = cached(f"Reading {name} shapes", self.sources(name), _shape, shard=256)
        return by_view(shapes, crop, len(VIEWPOINTS) * len(DIFFICULTIES) if name == "test" else None)


@register_dataset("shapenet_projected", task="completion")
@dataclass
class ShapeNetProjected(ShapeNetClouds):
    """Projected ShapeNet: noisy depth scans of the same shapes.

    Attributes:
        views: Scans of each training shape.
    """

    views: Count = 16
    title, lists = "Projected ShapeNet-{}", "Projected_ShapeNet-{}_noise"
    test_shapes: ClassVar = {"55": 10509, "34": 3396, "Unseen21": 2303}

    def split(self, name: str) -> Split:
        def with_scans(source: Source) -> Source:
            folder = Path(self.folder, "projected_partial_noise", *source.name.split("-", 1), "models")
            scans = (folder / f"{view}.pcd" for view in range(self.views if name == "train" else 1))
            return source._replace(paths=[*source.paths, *scans])

        return scanned_split(name, list(map(with_scans, self.sources(name))), POINTS)


def _shape(source: Source) -> Sample:
    rng = rng_for(source.name)
    pos = exactly(POINTS, read_positions(source.paths[0], rng), rng)
    return {"complete": UnitSphere()({"pos": pos}, rng)["pos"], "category": source.label}


def crop(case: int | None, shape: Sample, rng: Rng) -> Sample:
    """One of the 24 test cases, or a random crop. What is left comes nearest to the viewpoint first."""
    complete = shape["complete"]
    if case is None:
        viewpoint = rng.standard_normal(3)
        viewpoint /= np.linalg.norm(viewpoint)
        removed = int(rng.integers(POINTS // 4, 3 * POINTS // 4, endpoint=True))
    else:
        difficulty, corner = divmod(case, len(VIEWPOINTS))
        viewpoint, removed = np.array(VIEWPOINTS[corner]), (difficulty + 1) * POINTS // 4
        shape = shape | {"difficulty": difficulty}
    away = complete - viewpoint
    return shape | {"pos": complete[np.einsum("ij,ij->i", away, away).argsort()[removed:]]}
