"""Any of PyG's point-cloud datasets, by its class name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch

from zoo.bounds import Axis, Fraction, Whole
from zoo.datasets.base import DataInfo, Dataset, Split, as_split, register_dataset
from zoo.datasets.folders import hold_out
from zoo.datasets.transforms import pyg_transform
from zoo.errors import ConfigError, DataError, suggest
from zoo.registry import check_names, parameters


@register_dataset("pyg", task=("classification", "semantic_segmentation"))
@dataclass
class PyGDataset(Dataset):
    """A dataset of PyG, which downloads and processes it under `root` as usual.

    Attributes:
        dataset: A class of `torch_geometric.datasets` that takes `train` or `split`.
        root: Its folder.
        task: What its `y` labels: whole clouds, or points.
        options: Its other arguments.
        pre_transform: PyG transforms with their arguments, such as `{SamplePoints: {num: 1024}}` for meshes.
        classes: Their names. By default they are numbered.
        up: The vertical axis.
        val_fraction, split_seed: The share of the training samples that validates, and its seed.
    """

    dataset: str
    root: str
    task: Literal["classification", "semantic_segmentation"] = "classification"
    options: Mapping[str, Any] | None = None
    pre_transform: Mapping[str, Mapping[str, Any]] | None = None
    classes: Sequence[str] = ()
    up: Axis = "z"
    val_fraction: Fraction = 0.1
    split_seed: Whole = 0

    def __post_init__(self) -> None:
        test = self._open("test")
        first = test[0]
        if first.pos is None or first.y is None:
            raise DataError(f"PyG's {self.dataset} has no pos or no y. Choose a dataset of labelled points.")
        features = ["normal"] * ("normal" in first) + [f"x{i}" for i in range(first.num_node_features)]
        classes = self.classes or [str(number) for number in range(test.num_classes)]
        self.info = DataInfo(self.dataset, self.task, classes, features, up=self.up, split="official")

    def split(self, name: str) -> Split:
        if name == "test":
            return as_split(self._open("test"), name)
        items = as_split(self._open("train"), "train").items
        return Split(hold_out(items, self.val_fraction, self.split_seed, lambda item: item.name)[name == "val"])

    def _open(self, split: str) -> Any:
        from torch_geometric import datasets, transforms

        if self.dataset not in datasets.__all__:
            raise ConfigError(f"PyG has no dataset named {self.dataset}. {suggest(self.dataset, datasets.__all__)}")
        build, options = getattr(datasets, self.dataset), dict(self.options or {})
        options |= {"train": split == "train"} if "train" in parameters(build) else {"split": split}
        if steps := [pyg_transform(name)(**settings) for name, settings in (self.pre_transform or {}).items()]:
            options["pre_transform"] = transforms.Compose(steps)
        check_names(build, options, f"PyG's {self.dataset}")
        with torch.random.fork_rng(devices=[]):  # a run's seed must not depend on whether processing was needed
            torch.default_generator.manual_seed(0)
            return build(str(Path(self.root).expanduser()), **options)
