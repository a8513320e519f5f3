"""ModelNet40 (Wu et al. 2015), as raw meshes, as resampled text files (Qi et al. 2017) or as HDF5."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from zoo import io
from zoo.bounds import Count, Fraction, Whole
from zoo.datasets.base import DataInfo, Dataset, Sample, Split, register_dataset, rng_for
from zoo.datasets.cache import Source, cached
from zoo.datasets.clouds import cloud_sample, read_shape
from zoo.datasets.folders import hold_out, hold_out_sources, locate, read_list
from zoo.datasets.hdf5 import read_hdf5
from zoo.datasets.transforms.geometry import SamplePoints, UnitSphere, moved, upright
from zoo.errors import DataError, suggest

CLASSES = (
    "airplane", "bathtub", "bed", "bench", "bookshelf", "bottle", "bowl", "car", "chair", "cone", "cup", "curtain",
    "desk", "door", "dresser", "flower_pot", "glass_box", "guitar", "keyboard", "lamp", "laptop", "mantel", "monitor",
    "night_stand", "person", "piano", "plant", "radio", "range_hood", "sink", "sofa", "stairs", "stool", "table",
    "tent", "toilet", "tv_stand", "vase", "wardrobe", "xbox",
)  # fmt: skip
HDF5, TEXT, MESHES = "ply_data_*.h5", "modelnet40_t*.txt", "*/t*/*.off"
REMEDY = (
    "Get ModelNet40 from https://modelnet.cs.princeton.edu and set data.root to a folder with "
    "<class>/{train,test}/*.off, with modelnet40_{train,test}.txt and <class>/*.txt, or with ply_data_{train,test}*.h5."
)


@register_dataset("modelnet40", task="classification")
@dataclass
class ModelNet40(Dataset):
    """ModelNet40: 12,311 CAD models of 40 classes.

    Attributes:
        root: The folder, in any of the three layouts.
        normals: Whether to use normals. By default they are used where the files have them.
        points: How many points of each mesh or text file are cached.
        val_fraction, split_seed: The share of each class's training shapes that validates, and its seed.
    """

    root: str = "data/modelnet40"
    normals: bool | None = None
    points: Count = 2048
    val_fraction: Fraction = 0.05
    split_seed: Whole = 0

    def __post_init__(self) -> None:
        normals, note = self.normals, ""
        if normals is None or Path(self.root).expanduser().exists():  # importing weights needs no files
            found, note = self._survey()
            if normals and not found:
                raise DataError(f"The files in {self.folder} have no normals. Set data.normals=false.")
            normals = found and normals is not False
        features = ("normal",) if normals else ()
        self.info = DataInfo("ModelNet40", "classification", CLASSES, features, up="y", split="official", note=note)

    @cached_property
    def _place(self) -> tuple[Path, str]:
        return locate(self.root, "ModelNet40", (HDF5, TEXT, MESHES), REMEDY)

    @property
    def folder(self) -> Path:
        return self._place[0]

    @property
    def layout(self) -> str:
        return self._place[1]

    def _survey(self) -> tuple[bool, str]:
        """Whether the files have normals, and what to say beside a score."""
        if self.layout == HDF5:
            normals = "normal" in read_hdf5(min(self.folder.glob(HDF5)), ["label"], ["normal"])
            count = sum(len(read_hdf5(path, ["label"])["label"]) for path in self._h5("test"))
        else:
            normals, count = True, len(self._sources("test"))
        note = "Points sampled from the meshes here." if self.layout == MESHES else "Points sampled by a third party."
        return normals, note if count == 2468 else f"{note} A subset: {count:,} of the 2,468 test shapes."

    def split(self, name: str) -> Split:
        official = "test" if name == "test" else "train"
        if self.layout == HDF5:
            shapes = [shape for path in self._h5(official) for shape in self._read_h5(path)]
            if name != "test":
                both = hold_out(shapes, self.val_fraction, self.split_seed, lambda s: s[0], lambda s: s[1]["y"])
                shapes = both[name == "val"]
            return Split.of(shapes)
        sources = self._sources(official)
        if name != "test":
            sources = hold_out_sources(sources, self.val_fraction, self.split_seed)[name == "val"]
        return cached(f"Reading {name} shapes", sources, _shape, {"points": self.points})

    def _h5(self, split: str) -> Sequence[Path]:
        # The list files beside them name a folder that users rarely have.
        return sorted(self.folder.glob(f"ply_data_{split}*.h5"))

    def _read_h5(self, path: Path) -> list[tuple[str, Sample]]:
        arrays = read_hdf5(path, ["data", "label"], ["normal"])
        labels = arrays.pop("label").ravel().tolist()
        if not set(labels) <= set(range(len(CLASSES))):
            raise DataError(f"{path} has labels from {min(labels)} to {max(labels)}. ModelNet40's run from 0 to 39.")
        clouds = {"pos" if key == "data" else key: values.astype(np.float32) for key, values in arrays.items()}
        return [
            (f"{path.stem}/{i}", {key: all_[i] for key, all_ in clouds.items()} | {"y": y})
            for i, y in enumerate(labels)
        ]

    def _sources(self, split: str) -> list[Source]:
        if self.layout == MESHES:
            files = [(path.parents[1].name, path) for path in sorted(self.folder.glob(f"*/{split}/[!.]*.off"))]
        else:
            names = [Path(entry).stem for entry in read_list(self.folder / f"modelnet40_{split}.txt")]
            files = [(kind := name.rpartition("_")[0], self.folder / kind / f"{name}.txt") for name in names]
        for kind, path in files:
            if kind not in CLASSES:
                raise DataError(
                    f"{path} is of no ModelNet40 class. {suggest(kind, CLASSES)} For other classes use data=shapes."
                )
        return [Source(path.stem, [path], CLASSES.index(kind)) for kind, path in files]


def _shape(source: Source, points: int) -> Sample:
    path, rng = source.paths[0], rng_for(source.name)
    sample = cloud_sample(read_shape(path, rng, "x,y,z,nx,ny,nz"), ["normal"], path)
    if path.suffix in io.MESH_SUFFIXES:  # the meshes are z up, and the other two layouts y up
        sample = moved(sample, upright("z", "y"))
    sample = UnitSphere()(SamplePoints(points)(sample, rng), rng)
    return {"pos": sample["pos"], "normal": sample["normal"], "y": source.label}
