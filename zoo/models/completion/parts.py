"""What the completion networks share: their output, their checks and linear maps in factored form."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from zoo import ops
from zoo.errors import ConfigError, DataError
from zoo.models.layers import Linear, Norm

SLOPE = 0.2
leaky = partial(nn.LeakyReLU, SLOPE, inplace=True)
relu = partial(nn.ReLU, inplace=True)


class Completion(NamedTuple):
    coarse: Tensor  # (B, M, 3), a skeleton of the whole shape
    dense: Tensor  # (B, N, 3)


class Joined(nn.Linear):
    """A linear map of several tensors' concatenated channels, which is never formed.

    The parts broadcast against each other, so a code that a whole cloud shares is mapped once.
    """

    def __init__(self, inputs: Sequence[int], outputs: int) -> None:
        super().__init__(sum(inputs), outputs)
        self.inputs = list(inputs)

    def weights(self) -> Sequence[Tensor]:
        return self.weight.split(self.inputs, 1)

    def total(self, terms: Sequence[tuple[Tensor, Tensor]]) -> Tensor:
        """The bias plus each (part, weight) product, added from the smallest up."""
        products = sorted((ops.linear(part, weight) for part, weight in terms), key=Tensor.numel)
        return sum(products[1:], self.bias + products[0])

    def forward(self, *parts: Tensor) -> Tensor:
        return self.total(list(zip(parts, self.weights(), strict=True)))


class MLP(nn.Sequential):
    """Linear maps with an activation, and optionally a batch norm, between them. The first may join several inputs."""

    def __init__(
        self, inputs: int | Sequence[int], widths: Sequence[int], act: Callable[[], nn.Module], norm: bool = False
    ) -> None:
        layers: list[nn.Module] = [Linear(inputs, widths[0]) if isinstance(inputs, int) else Joined(inputs, widths[0])]
        for width, following in pairwise(widths):
            layers += [*([Norm(width)] if norm else []), act(), Linear(width, following)]
        super().__init__(*layers)

    def forward(self, *parts: Tensor) -> Tensor:
        first, *others = self
        return reduce(lambda x, layer: layer(x), others, first(*parts))


def largest(x: Tensor) -> Tensor:
    """Max-pool (B, N, C) features to a (B, 1, C) code."""
    rows = torch.arange(x.shape[0] * x.shape[1], device=x.device).view(x.shape[:2])
    return ops.edge_max(ops.Edges(x.flatten(0, 1), rows))[:, None]


def take(x: Tensor, index: Tensor) -> Tensor:
    """The rows (B, M) of each cloud's (B, N, C) values."""
    return x.take_along_dim(index[..., None], 1)


def check_partial(points: Tensor, least: int = 1) -> None:
    if points.dim() != 3 or points.shape[2] != 3 or points.shape[1] < least:
        raise DataError(
            f"The partial clouds have shape {tuple(points.shape)}. Pass (B, N, 3) with N at least {least}, "
            "repeating points where a cloud has fewer."
        )


def check_positive(**settings: int | Sequence[int]) -> None:
    for name, value in settings.items():
        if not all(isinstance(one, int) and one > 0 for one in (value if isinstance(value, Sequence) else [value])):
            raise ConfigError(f"{name} is {value}. Give whole numbers above zero.")
