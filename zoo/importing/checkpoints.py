"""Converting another project's weights to our names."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from torch import Tensor

from zoo.registry import Registry

Tensors = dict[str, Tensor]
Renames = Iterable[tuple[str, str | None]]


class Converted(NamedTuple):
    tensors: Tensors  # by our names
    source: str  # whose layout it was
    settings: Mapping[str, Any] = {}  # what the weights were trained with, by dotted config key


# By model name. A converter takes the tensors and the config's `model` node, and may have keyword-only options.
CONVERTERS: Registry[Converted] = Registry("converter")


def renamed(tensors: Tensors, renames: Renames) -> Tensors:
    """Apply (pattern, replacement) pairs in order to each name. A replacement of None drops the tensor."""
    for pattern, replacement in renames:
        if replacement is None:
            tensors = {name: value for name, value in tensors.items() if not re.search(pattern, name)}
        else:
            tensors = {re.sub(pattern, replacement, name): value for name, value in tensors.items()}
    return tensors
