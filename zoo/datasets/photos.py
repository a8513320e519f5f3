"""A user's own pictures of shapes that they have as meshes or grids."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from zoo import io
from zoo.bounds import Count
from zoo.datasets.base import DataInfo, Sample, Split, register_dataset
from zoo.datasets.cache import Source, cached
from zoo.datasets.folders import companions
from zoo.datasets.own import OwnFolder
from zoo.datasets.transforms.images import masked
from zoo.datasets.views import GRID, pack_views, with_views
from zoo.errors import DataError

CACHED_SIDE = 512
_MASK = re.compile(r"[._-]mask$", re.IGNORECASE)


@register_dataset("photos", task="reconstruction")
@dataclass
class Photos(OwnFolder):
    """Your own pictures, with a mesh or a grid of what each shows.

    The pictures of `chair.obj` are `chair.png`, `chair_*.png` and `chair/*.png`, in any image format. A picture's
    mask, if it has one, lies beside it with `_mask` added to its name.

    Attributes:
        images: A folder laid out like `root`, where the pictures aren't beside their shapes.
        scored_views: How many pictures of each validation or test shape are scored. Fewer are repeated.
    """

    images: str | None = None
    scored_views: Count = 1

    def __post_init__(self) -> None:
        self.folder = self.scan(io.MESH_SUFFIXES | io.VOXEL_SUFFIXES)
        top = Path(self.images or self.root).expanduser()
        remedy = "Set data.images to the pictures' folder, or render the meshes with data=mesh_views."
        self.pictures = companions(self.folder, top, io.IMAGE_SUFFIXES, "picture", remedy)
        self.info = DataInfo(
            self.title, "reconstruction", categories=self.folder.classes, up=self.up, split=self.folder.division
        )

    def split(self, name: str) -> Split:
        sources = [s._replace(paths=[*s.paths, *self.pictures[s.name]]) for s in self.folder.splits[name]]
        packed = cached(f"Reading {name} pictures", sources, _read, shard=16, skip_bad=True)
        return with_views(packed, name, self.scored_views)


def _read(source: Source) -> Sample:
    shape, *files = source.paths
    masks = {path.parent / _MASK.sub("", path.stem): path for path in files if _MASK.search(path.stem)}
    images = []
    for path in files:
        if path not in masks.values():
            image = io.read_image(path)
            if mask := masks.get(path.with_suffix("")):
                image = masked(image, io.read_image(mask), mask)
            if not np.ptp(image, axis=(0, 1)).any() or image[..., 3].max() < 128:
                raise DataError(f"{path} is blank. Remove it, or replace it with a picture of the shape.")
            picture = Image.fromarray(image)
            picture.thumbnail((CACHED_SIDE, CACHED_SIDE))
            images.append(np.asarray(picture))
    if not images:
        raise DataError(f"{shape} has no picture. Add {shape.stem}.png or a folder {shape.stem} of them.")
    return pack_views(_grid(shape), images, source.label)


def _grid(path: Path) -> np.ndarray:
    """A 32x32x32 grid is taken as it is. Any other is centred and scaled to fill one, as a mesh is."""
    from zoo.datasets.solids import voxelise

    if path.suffix.lower() in io.MESH_SUFFIXES:
        return voxelise(io.read_mesh(path))
    grid = io.read_voxels(path)
    return grid if grid.shape == GRID else voxelise(io.voxel_mesh(grid))
