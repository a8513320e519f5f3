"""ShapeNetPart (Yi et al. 2016), as text files with normals, as .pts and .seg files, or as HDF5."""

import json
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from zoo import io
from zoo.bounds import Fraction, Whole
from zoo.datasets.base import SPLITS, DataInfo, Dataset, Sample, Split, register_dataset
from zoo.datasets.cache import Source, cached
from zoo.datasets.folders import hold_out, locate
from zoo.datasets.hdf5 import read_hdf5
from zoo.errors import DataError
from zoo.progress import log

# Each category's synset and number of parts.
CATEGORIES = {
    "Airplane": ("02691156", 4), "Bag": ("02773838", 2), "Cap": ("02954340", 2), "Car": ("02958343", 4),
    "Chair": ("03001627", 4), "Earphone": ("03261776", 3), "Guitar": ("03467517", 3), "Knife": ("03624134", 2),
    "Lamp": ("03636649", 4), "Laptop": ("03642806", 2), "Motorbike": ("03790512", 6), "Mug": ("03797390", 2),
    "Pistol": ("03948459", 3), "Rocket": ("04099429", 3), "Skateboard": ("04225987", 3), "Table": ("04379243", 3),
}  # fmt: skip
SYNSETS = [synset for synset, _ in CATEGORIES.values()]
PARTS = [list(range(*ends)) for ends in pairwise(accumulate((count for _, count in CATEGORIES.values()), initial=0))]
CLASSES = [f"{name}_{part}" for name, (_, count) in CATEGORIES.items() for part in range(count)]
PAIRS, TEXT, HDF5 = "0*/points/*.pts", "0*/*.txt", "*.h5"
REMEDY = (
    "Get shapenetcore_partanno_segmentation_benchmark_v0_normal through https://shapenet.org and set data.root to a "
    "folder with train_test_split/ and <synset>/*.txt or <synset>/points/*.pts, or with *{train,val,test}*.h5."
)


@register_dataset("shapenetpart", task="part_segmentation")
@dataclass
class ShapeNetPart(Dataset):
    """ShapeNetPart: 16,881 shapes of 16 categories, with 50 parts.

    Attributes:
        root: The folder, in any of the three layouts.
        normals: Whether to use normals. By default they are used in the layout that has them.
        val_fraction, split_seed: For a copy without validation shapes, the share of the training ones that serves.
    """

    root: str = "data/shapenetpart"
    normals: bool | None = None
    val_fraction: Fraction = 0.1
    split_seed: Whole = 0

    def __post_init__(self) -> None:
        normals, note = self.normals, ""
        if normals is None or Path(self.root).expanduser().exists():  # importing weights needs no files
            layout = self._place[1]
            if normals and layout != TEXT:
                raise DataError(f"The files in {self.root} have no normals. Set data.normals=false.")
            normals, note = layout == TEXT and normals is not False, self._note()
        features, categories = ("normal",) if normals else (), list(CATEGORIES)
        self.info = DataInfo(
            "ShapeNetPart",
            "part_segmentation",
            CLASSES,
            features,
            categories,
            PARTS,
            up="y",
            split="official",
            note=note,
        )

    @cached_property
    def _place(self) -> tuple[Path, str]:
        return locate(self.root, "ShapeNetPart", (PAIRS, TEXT, HDF5), REMEDY)

    def split(self, name: str) -> Split:
        if name == "test" or (self._files("val") if self._place[1] == HDF5 else self._listed["val"]):
            return self._official(name)
        items = self._official("train").items
        return Split(hold_out(items, self.val_fraction, self.split_seed, lambda item: item.name)[name == "val"])

    def _official(self, name: str) -> Split:
        if self._place[1] == HDF5:
            return Split.of(shape for path in self._files(name) for shape in _read_h5(path))
        return cached(f"Reading {name} shapes", self._listed[name], _shape)

    def _files(self, split: str) -> list[Path]:
        return sorted(self._place[0].glob(f"*{split}*.h5"))

    def _note(self) -> str:
        if self._place[1] == HDF5:
            count, seen = sum(len(read_hdf5(path, ["label"])["label"]) for path in self._files("test")), 0
        else:
            tested = {source.name for source in self._listed["test"]}
            count, seen = len(tested), len(tested & {source.name for source in self._listed["train"]})
        notes = [f"A subset: {count:,} of the 2,874 test shapes."] * (count != 2874)
        return " ".join(notes + [f"Its lists put {seen:,} test shapes in training too."] * (seen > 0))

    @cached_property
    def _listed(self) -> dict[str, list[Source]]:
        """The shapes of each split that this copy has. People pass around copies of a few categories."""
        (folder, layout), found = self._place, {}
        names = ["{}.txt"] if layout == TEXT else ["points/{}.pts", "points_label/{}.seg"]
        for split in SPLITS:
            listing = folder / "train_test_split" / f"shuffled_{split}_file_list.json"
            try:
                entries = json.loads(listing.read_bytes()) if listing.exists() else []
                sources = [
                    Source(
                        f"{synset}/{shape}", [folder / synset / n.format(shape) for n in names], SYNSETS.index(synset)
                    )
                    for synset, shape in dict.fromkeys(tuple(entry.split("/")[-2:]) for entry in entries)
                ]
            except (OSError, ValueError, AttributeError, TypeError) as error:
                raise DataError(
                    f"{listing} is no list of shape_data/<synset>/<id> ({error}). Unpack it again."
                ) from None
            found[split] = [source for source in sources if source.paths[0].exists()]
            if absent := len(sources) - len(found[split]):
                log.warning("%s lists %d shapes that aren't there. They are left out.", listing, absent)
        if not any(found.values()):
            raise DataError(f"{folder}/train_test_split lists none of the shapes that are there. {REMEDY}")
        return found


def _shape(source: Source) -> Sample:
    table, last = io.read_table(source.paths[0]), source.paths[-1]
    if len(source.paths) == 1:
        if table.shape[1] != 7:
            raise DataError(f"{last} has {table.shape[1]} columns. ShapeNetPart's are x y z nx ny nz part.")
        extra, part = {"normal": table[:, 3:6].astype(np.float32)}, table[:, 6]
    else:  # these count the category's own parts, from 1
        extra, part = {}, io.read_table(last)[:, 0] - 1 + PARTS[source.label][0]
    return _labelled(table[:, :3], part, source.label, last) | extra


def _read_h5(path: Path) -> list[tuple[str, Sample]]:
    arrays = read_hdf5(path, ["data", "pid", "label"])
    shapes = zip(arrays["data"], arrays["pid"], arrays["label"].ravel().tolist(), strict=True)
    return [(f"{path.stem}/{i}", _labelled(*shape, path)) for i, shape in enumerate(shapes)]


def _labelled(pos: np.ndarray, part: np.ndarray, category: int, path: Path) -> Sample:
    if len(part) != len(pos) or category >= len(PARTS) or not np.isin(part, PARTS[category]).all():
        raise DataError(f"{path} doesn't give each of {len(pos)} points a part of its category. Get a fresh copy.")
    return {"pos": pos.astype(np.float32), "y": part.astype(np.int8), "category": category}
