"""PASCAL 3D+ (Xiang, Mottaghi and Savarese, 2014): photographs, with a box and the nearest of a few CAD models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from zoo import io
from zoo.bounds import Fraction, Whole
from zoo.datasets.base import DataInfo, Dataset, Item, Rng, Sample, Split, register_dataset
from zoo.datasets.cache import Source, cached
from zoo.datasets.folders import hold_out, locate, read_list
from zoo.datasets.views import unpack_grid
from zoo.errors import DataError

CATEGORIES = (
    "aeroplane", "bicycle", "boat", "bottle", "bus", "car", "chair", "diningtable", "motorbike", "sofa", "train",
    "tvmonitor",
)  # fmt: skip
IMAGE_SUFFIX = {"imagenet": "JPEG", "pascal": "jpg"}
REMEDY = "Get release 1.1 from https://cvgl.stanford.edu/projects/pascal3d.html and set data.root to its folder."


@register_dataset("pascal3d", task="reconstruction")
@dataclass
class Pascal3D(Dataset):
    """PASCAL 3D+: in each photograph of a category, its largest object of that category.

    Attributes:
        splits: `halves` tests on a seeded half of the photographs, as AAN's paper does; `official` on the `val` lists.
        photos: Those taken from ImageNet, from PASCAL VOC, or both.
        val_fraction, split_seed: What validates, of the training photographs, and the seed of that and of the halves.
    """

    root: str = "data/pascal3d"
    splits: Literal["halves", "official"] = "halves"
    photos: Literal["imagenet", "pascal", "both"] = "both"
    val_fraction: Fraction = 0.05
    split_seed: Whole = 0

    def __post_init__(self) -> None:
        self.folder = locate(self.root, "PASCAL 3D+ annotations", ["Annotations/*_*/*.mat"], REMEDY)[0]
        origins = list(IMAGE_SUFFIX) if self.photos == "both" else [self.photos]
        every = [(kind, origin) for kind in CATEGORIES for origin in origins]
        self.sets = [
            (kind, origin) for kind, origin in every if (self.folder / f"Annotations/{kind}_{origin}").is_dir()
        ]
        note = "Training and test photographs share their CAD models."
        if len(self.sets) < len(every):
            note += f" A subset: {len(self.sets)} of the {len(every)} folders of photographs."
        division = "official" if self.splits == "official" else f"halves, seed {self.split_seed}"
        title = "PASCAL 3D+" if self.photos == "both" else f"PASCAL 3D+ ({self.photos})"
        self.info = DataInfo(title, "reconstruction", categories=CATEGORIES, split=division, note=note)

    def split(self, name: str) -> Split:
        if self.splits == "official":
            sources = self._sources("val" if name == "test" else "train")
        else:
            sources = self._divided(self._sources(None), 0.5)[name == "test"]
        if name != "test":
            sources = self._divided(sources, self.val_fraction)[name == "val"]
        labels = sorted({source.label for source in sources})
        cads = [Source(CATEGORIES[y], [self.folder / f"CAD/{CATEGORIES[y]}.mat"], y) for y in labels]
        grids = dict(zip(labels, cached("Voxelising CAD models", cads, _cad_grids, shard=1).items, strict=True))
        by_name = {source.name: source for source in sources}
        items = []
        for photo, digest, load in cached(f"Reading {name} boxes", sources, _object, shard=512, skip_bad=True).items:
            source = by_name[photo]
            cad = grids[source.label]
            items.append(Item(photo, digest + cad.digest, partial(_load, load, cad.load, source.paths)))
        return Split(items)

    def _divided(self, sources: Sequence[Source], fraction: float) -> tuple[list[Source], list[Source]]:
        """A photograph that several categories annotate stays on one side."""
        first = {source.paths[0].stem: source.label for source in reversed(sources)}
        return hold_out(sources, fraction, self.split_seed, lambda s: s.paths[0].stem, lambda s: first[s.paths[0].stem])

    def _sources(self, listed: str | None) -> list[Source]:
        sources = []
        for kind, origin in self.sets:
            paths = sorted(self.folder.glob(f"Annotations/{kind}_{origin}/[!.]*.mat"))
            if listed is not None:
                wanted = self._listed(kind, origin, listed)
                paths = [path for path in paths if path.stem in wanted]
            for path in paths:
                name = f"{kind}_{origin}/{path.stem}"
                image = self.folder / f"Images/{name}.{IMAGE_SUFFIX[origin]}"
                sources.append(Source(name, [path, image], CATEGORIES.index(kind)))
        return sources

    def _listed(self, kind: str, origin: str, split: str) -> set[str]:
        """VOC's lists name all of a split's photographs, with a second column that says whether the class occurs."""
        if origin == "imagenet":
            path = self.folder / f"Image_sets/{kind}_imagenet_{split}.txt"
        else:
            path = self.folder / f"PASCAL/VOCdevkit/VOC2012/ImageSets/Main/{kind}_{split}.txt"
        return {entry.split()[0] for entry in read_list(path)}


def _structs(path: Path, *keys: str) -> list[dict[str, Any]]:
    """The MATLAB structs under these nested keys. An array of one is stored as the struct itself."""
    from scipy.io import loadmat

    try:
        found = loadmat(path, simplify_cells=True)
        for key in keys:
            found = found[key]
    except Exception as error:  # SciPy raises a dozen kinds for a damaged file
        raise DataError(f"{path} holds no readable {'.'.join(keys)} ({error}). Unpack it again.") from None
    return [found] if isinstance(found, dict) else list(found)


def _cad_grids(source: Source) -> Sample:
    from zoo.datasets.solids import voxelise

    meshes = (
        io.Mesh(cad["vertices"], cad["faces"].astype(np.int64) - 1) for cad in _structs(source.paths[0], source.name)
    )
    return {"grids": np.stack([np.packbits(voxelise(mesh)) for mesh in meshes])}


def _object(source: Source) -> Sample:
    kind = CATEGORIES[source.label]
    candidates: list[Sample] = []
    for found in _structs(source.paths[0], "record", "objects"):
        box, cad = np.ravel(found.get("bbox", [])).astype(np.float64), np.ravel(found.get("cad_index", []))
        if (
            str(found.get("class")) == kind
            and len(box) == 4
            and len(cad) == 1
            and cad[0] > 0
            and all(box[2:] > box[:2])
        ):
            box[:2] -= 1  # MATLAB counts from 1, and includes the last pixel
            candidates.append({"box": box, "cad": int(cad[0]) - 1, "category": source.label})
    if not candidates:
        raise DataError(f"{source.paths[0]} has no {kind} with a box and a CAD model.")
    return max(candidates, key=lambda sample: np.prod(sample["box"][2:] - sample["box"][:2]))


def _load(load: Callable[[Rng], Sample], cads: Callable[[Rng], Sample], paths: Sequence[Path], rng: Rng) -> Sample:
    sample, grids = load(rng), cads(rng)["grids"]
    if (cad := int(sample.pop("cad"))) >= len(grids):
        raise DataError(f"{paths[0]} names CAD model {cad + 1} of {len(grids)}. Use CAD/ from the same release.")
    return sample | {"image": io.read_image(paths[1]), "grid": unpack_grid(grids[cad])}
