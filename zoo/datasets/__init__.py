"""Benchmarks, generated data and folders of a user's files. Importing a module registers its datasets."""

from zoo.datasets import (  # noqa: F401
    builtin,
    kitti,
    mesh_scans,
    modelnet,
    own,
    pascal3d,
    pcn,
    photos,
    pyg,
    s3dis,
    scan_pairs,
    shapenet_clouds,
    shapenet_views,
    shapenetpart,
    views,
)
from zoo.datasets.base import DATASETS, DataInfo, Dataset, Split, register_dataset
from zoo.datasets.transforms import register_transform

__all__ = ["DATASETS", "DataInfo", "Dataset", "Split", "register_dataset", "register_transform"]
