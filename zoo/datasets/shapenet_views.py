"""ShapeNet (Chang et al. 2015), as rendered and voxelised for 3D-R2N2 (Choy et al. 2016)."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from zoo import io
from zoo.bounds import Fraction, Whole
from zoo.datasets.base import SPLITS, DataInfo, Dataset, Item, Rng, Sample, Split, register_dataset
from zoo.datasets.cache import Source, cached
from zoo.datasets.folders import hold_out_sources, locate
from zoo.datasets.multiview import pick_view
from zoo.datasets.views import GRID, unpack_grid
from zoo.errors import DataError
from zoo.progress import log

CATEGORIES = {
    "02691156": "aeroplane", "02828884": "bench", "02933112": "cabinet", "02958343": "car", "03001627": "chair",
    "03211117": "display", "03636649": "lamp", "03691459": "speaker", "04090263": "rifle", "04256520": "sofa",
    "04379243": "table", "04401088": "telephone", "04530566": "watercraft",
}  # fmt: skip
TEST_SHAPES = {"3d-r2n2": 8762, "pix2vox": 8770}
REMEDY = (
    "Get ShapeNetRendering.tgz and ShapeNetVox32.tgz from the links at https://github.com/chrischoy/3D-R2N2 "
    "and unpack both into one folder."
)


@register_dataset("shapenet_views", task="reconstruction")
@dataclass
class ShapeNetViews(Dataset):
    """ShapeNetRendering with ShapeNetVox32: 24 views and a grid for each of 43,784 shapes in 13 categories.

    Attributes:
        splits: 3D-R2N2 tests on the last fifth of each category, sorted by name; Pix2Vox lists its shapes in a
            file. Four fifths of either's test shapes are among the other's training and validation shapes.
        split_file: Pix2Vox's `ShapeNet.json`, where it isn't within `root`.
        val_fraction, split_seed: What validates, of 3D-R2N2's training shapes.
    """

    root: str = "data/shapenet_views"
    splits: Literal["3d-r2n2", "pix2vox"] = "3d-r2n2"
    split_file: str | None = None
    val_fraction: Fraction = 0.05
    split_seed: Whole = 0

    def __post_init__(self) -> None:
        self.folder = locate(self.root, "ShapeNetVox32", ["ShapeNetVox32/0*"], REMEDY)[0]
        if not (self.folder / "ShapeNetRendering").is_dir():
            raise DataError(f"{self.folder / 'ShapeNetRendering'} is not a folder. {REMEDY}")
        self.names = self._listed() if self.splits == "pix2vox" else self._sorted()
        count, whole = sum(map(self._is_present, self.names["test"])), TEST_SHAPES[self.splits]
        note = f"A subset: {count:,} of the {whole:,} test shapes." if count < whole - len(CATEGORIES) else ""
        title = {"3d-r2n2": "3D-R2N2's", "pix2vox": "Pix2Vox's"}[self.splits]
        categories = list(CATEGORIES.values())
        self.info = DataInfo("ShapeNet", "reconstruction", categories=categories, up="y", split=title, note=note)

    def split(self, name: str) -> Split:
        listed = self.names.get(name, self.names["train"])
        present = [Source(s, self._paths(s), list(CATEGORIES).index(s[:8])) for s in listed if self._is_present(s)]
        if len(present) < len(listed):
            missing = next(path for shape in listed for path in self._paths(shape) if not path.is_file())
            log.warning(
                "Skipped %d of %d shapes that lack a file, such as %s.",
                len(listed) - len(present),
                len(listed),
                missing,
            )
        if "val" not in self.names and name != "test":
            present = hold_out_sources(present, self.val_fraction, self.split_seed)[name == "val"]
        grids = cached(f"Reading {name} grids", present, _grid, shard=2048, skip_bad=True)
        return Split(
            Item(shape, digest, partial(_load, load, self._paths(shape)[1], name == "train"))
            for shape, digest, load in grids.items
        )

    def _paths(self, shape: str) -> list[Path]:
        """The grid and the first view."""
        return [
            self.folder / f"ShapeNetVox32/{shape}/model.binvox",
            self.folder / f"ShapeNetRendering/{shape}/rendering/00.png",
        ]

    def _is_present(self, shape: str) -> bool:
        return all(path.is_file() for path in self._paths(shape))

    def _sorted(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {"train": [], "test": []}
        for synset in CATEGORIES:
            shapes = sorted(f"{synset}/{path.name}" for path in self.folder.glob(f"ShapeNetVox32/{synset}/[!._]*/"))
            names["train"] += shapes[: int(0.8 * len(shapes))]
            names["test"] += shapes[int(0.8 * len(shapes)) :]
        return names

    def _listed(self) -> dict[str, list[str]]:
        nearby = [self.folder / "ShapeNet.json", *sorted(self.folder.glob("*/ShapeNet.json"))]
        path = Path(self.split_file).expanduser() if self.split_file else next(filter(Path.is_file, nearby), nearby[0])
        try:
            kinds = {kind["taxonomy_id"]: kind for kind in json.loads(path.read_bytes())}
            return {s: [f"{k}/{shape}" for k in CATEGORIES if k in kinds for shape in kinds[k][s]] for s in SPLITS}
        except (OSError, ValueError, LookupError, TypeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it isn't a list of categories with their splits"
            raise DataError(
                f"{path}: {cause}. Get datasets/ShapeNet.json from https://github.com/hzxie/Pix2Vox "
                "and set data.split_file to it."
            ) from None


def _grid(source: Source) -> Sample:
    if (grid := io.read_voxels(source.paths[0])).shape != GRID:
        raise DataError(f"{source.paths[0]} is {grid.shape}, not {GRID}. Use the grids of ShapeNetVox32.")
    return {"grid": np.packbits(grid), "category": source.label}


def _load(load: Callable[[Rng], Sample], view: Path, any_view: bool, rng: Rng) -> Sample:
    """The million renderings stay in their own files, which are as compact as a cache would be."""
    if any_view:
        views = sorted(view.parent.glob("[0-9][0-9].png"))
        view = views[pick_view(len(views), rng)]
    sample = load(rng)
    return sample | {"grid": unpack_grid(sample["grid"]), "image": io.read_image(view)}
