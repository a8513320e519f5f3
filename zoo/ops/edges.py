"""Per-neighbour features, described rather than stored."""

from dataclasses import dataclass

from torch import Tensor

from zoo.errors import DataError
from zoo.ops.clouds import at_least_float32


@dataclass
class Edges:
    """The (M, k, C) tensor `source[index] + target[:, None] + geometry @ projection`, left uncomputed.

    Any linear map of [neighbour, centre, offset] has this form, and applying the map before the gather does k
    times less arithmetic. The `edge_*` ops reduce such a tensor; a fused backend never holds more than one
    point's part of it.
    """

    source: Tensor  # (N, C), what each neighbour contributes
    index: Tensor  # (M, k) rows of `source`
    target: Tensor | None = None  # (M, C), what each centre contributes
    geometry: Tensor | None = None  # (M, k, 3), a description of each pair
    projection: Tensor | None = None  # (3, C), which goes with `geometry`

    def __post_init__(self) -> None:
        if self.source.dim() != 2 or self.index.dim() != 2 or self.index.is_floating_point() or 0 in self.shape:
            raise DataError(
                f"source is {tuple(self.source.shape)} and index {tuple(self.index.shape)}. "
                "Pass (N, C) features and (M, k) integer rows, neither empty."
            )
        if (self.geometry is None) != (self.projection is None):
            raise DataError("Pass geometry and projection together, or neither.")
        rows, k, width = self.shape
        self.source, self.index = at_least_float32(self.source), self.index.long()
        for name, shape in (("target", (rows, width)), ("geometry", (rows, k, 3)), ("projection", (3, width))):
            if getattr(self, name) is not None:
                setattr(self, name, self.operand(name, getattr(self, name), shape))

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.index.shape[0], self.index.shape[1], self.source.shape[1]

    def materialise(self) -> Tensor:
        """The whole (M, k, C) tensor."""
        values = self.source.index_select(0, self.index.flatten()).view(self.shape)
        if self.target is not None:
            values = values + self.target[:, None]
        if self.geometry is not None and self.projection is not None:
            values = values + self.geometry @ self.projection
        return values

    def operand(self, name: str, value: Tensor, shape: tuple[int, ...]) -> Tensor:
        """`value` in these edges' precision, once its shape is known to be `shape`."""
        if value.shape != shape:
            raise DataError(f"{name} has shape {tuple(value.shape)}, but edges of shape {self.shape} need {shape}.")
        return value.to(self.source.dtype)
