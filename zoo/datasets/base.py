"""What a dataset is: a description, and three lists of named samples."""

import hashlib
import json
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch

from zoo.bounds import Axis
from zoo.registry import F, Registry

if TYPE_CHECKING:
    from torch_geometric.data import Data

# NumPy arrays by name. Clouds use `pos` (N, 3), `color` (N, 3) from 0 to 255, `normal` (N, 3), `fields` (N, F),
# `y` (one class, or one for each point with -1 for ignored ones) and `category`. Never change one in place.
Sample = dict[str, Any]
Rng = np.random.Generator

SPLITS = ("train", "val", "test")


@dataclass(frozen=True)
class DataInfo:
    """What a model and a prediction need to know about a dataset. A run stores it.

    Attributes:
        name: The benchmark's title in tables.
        task: The task's name.
        classes: What `y` counts.
        features: What each point has beside its position: `color`, `normal`, and the columns of `fields` by name.
        categories: What `category` counts.
        parts: For each category, the classes that its points can have.
        label_ids: What each class is called in the user's files, where that isn't its position.
        up: The vertical axis.
        split: How the samples were divided, in a few words.
        note: What a reader of a score must know, such as that the data is generated.
    """

    name: str
    task: str
    classes: Sequence[str] = ()
    features: Sequence[str] = ()
    categories: Sequence[str] = ()
    parts: Sequence[Sequence[int]] = ()
    label_ids: Sequence[int] = ()
    up: Axis = "z"
    split: str = ""
    note: str = ""

    @property
    def fields(self) -> list[str]:
        return [name for name in self.features if name not in ("color", "normal")]

    @property
    def channels(self) -> int:
        return 3 * len(self.features) - 2 * len(self.fields)


class Item(NamedTuple):
    name: str
    digest: str  # of the content, and of the settings that shape it
    load: Callable[[Rng], Sample]  # picklable, for loader workers


class Split:
    """A sequence of PyG `Data`. The loop reads the same samples as plain arrays, which spares it PyG's import."""

    def __init__(self, items: Iterable[Item]) -> None:
        self.items = list(items)

    @classmethod
    def of(cls, samples: Iterable[tuple[str, Sample]]) -> "Split":
        """Named samples that are in memory."""
        return cls(Item(name, digest_of(sample), partial(_constant, sample)) for name, sample in samples)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> "Data":
        return to_data(self.items[index].load(self.rng(index)))

    def __add__(self, other: "Split") -> "Split":
        return Split(self.items + other.items)

    def rng(self, index: int) -> Rng:
        """The randomness of a sample under evaluation, which depends on its name alone."""
        return rng_for(self.items[index].name)

    def samples(self) -> Iterator[Sample]:
        """Each sample as evaluation loads it."""
        return (item.load(self.rng(index)) for index, item in enumerate(self.items))

    def map(self, function: Callable[[Sample, Rng], Sample], tag: str = "") -> "Split":
        """Apply `function` at each load. `tag` is added to the names and digests, to tell variants apart."""
        return Split(
            Item(name + tag, digest + tag, partial(_then, load, function)) for name, digest, load in self.items
        )

    def thinned(self, count: int) -> "Split":
        """At most `count` samples, evenly spaced."""
        total = len(self)
        return self if count >= total else Split(self.items[i * total // count] for i in range(count))

    @property
    def fingerprint(self) -> str:
        return digest_of(sorted(item.digest for item in self.items))


class Dataset(ABC):
    """Takes its settings as keyword arguments. A benchmark knows its `info` without opening a file."""

    info: DataInfo

    @abstractmethod
    def split(self, name: str) -> "Split | Sequence[Data]":
        """`train`, `val` or `test`. Only that split's files are needed."""


DATASETS: Registry[Dataset] = Registry("dataset")


def register_dataset(name: str, task: str | Iterable[str]) -> Callable[[F], F]:
    """Decorate a `Dataset` class, so that `data.name` can name it."""
    return DATASETS.register(name, task)


def as_split(found: "Split | Sequence[Data]", name: str) -> Split:
    if isinstance(found, Split):
        return found
    return Split(
        Item(f"{name}/{i}", digest_of(from_data(found[i])), partial(_pick, found, i)) for i in range(len(found))
    )


def to_data(sample: Sample) -> "Data":
    from torch_geometric.data import Data

    return Data(**{key: torch.tensor(np.array(value)) for key, value in sample.items()})


def from_data(data: "Data") -> Sample:
    """PyG's `x` is our `fields`."""
    arrays = {key: np.asarray(value) for key, value in data.items() if isinstance(value, torch.Tensor | int)}
    return {"fields" if key == "x" else key: value for key, value in arrays.items()}


def rng_for(name: str, seed: int = 0) -> Rng:
    return np.random.default_rng([seed, zlib.crc32(name.encode(errors="surrogateescape"))])


def digest_of(value: Any) -> str:
    """A short hash of plain data, in which arrays count by their content."""

    def of_array(array: Any) -> str:
        return hashlib.sha256(np.ascontiguousarray(array).tobytes()).hexdigest()

    return hashlib.sha256(json.dumps(value, sort_keys=True, default=of_array).encode()).hexdigest()[:16]


def _constant(sample: Sample, _: Rng) -> Sample:
    return dict(sample)


def _pick(samples: "Sequence[Data]", index: int, _: Rng) -> Sample:
    return from_data(samples[index])


def _then(load: Callable[[Rng], Sample], function: Callable[[Sample, Rng], Sample], rng: Rng) -> Sample:
    return function(load(rng), rng)
