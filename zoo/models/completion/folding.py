"""Folding: an MLP that bends a small flat grid into a patch of surface."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from zoo import ops
from zoo.errors import ConfigError
from zoo.models.completion.parts import Joined
from zoo.models.layers import Linear, Norm


def square_grid(patch_points: int, reach: float) -> Tensor:
    """(patch_points, 2) positions from -reach to reach. The first coordinate varies fastest."""
    side = math.isqrt(patch_points)
    if side**2 != patch_points:
        raise ConfigError(
            f"patch_points is {patch_points}, but a patch is a square grid. Use {side**2} or {(side + 1) ** 2}."
        )
    line = torch.linspace(-reach, reach, side)
    return torch.cartesian_prod(line, line).flip(1)


class Fold(nn.Module):
    """Two hidden layers with batch norm, from the joined inputs to a position.

    Only the sheet differs between a patch's points, so the other inputs are mapped once a patch, and the first hidden
    layer is never stored.

    Args:
        inputs: The inputs' widths.
        sheet_at: Which of them is the sheet, of 2 or 3 channels.
        widths: The two hidden widths.
    """

    def __init__(self, inputs: Sequence[int], sheet_at: int, widths: Sequence[int]) -> None:
        super().__init__()
        if len(widths) != 2:
            raise ConfigError(f"fold_widths is {widths}. Give two hidden widths.")
        self.sheet_at = sheet_at
        self.first, self.first_norm = Joined(inputs, widths[0]), Norm(widths[0])
        self.second, self.second_norm = nn.Linear(widths[0], widths[1]), Norm(widths[1])
        self.last = Linear(widths[1], 3)

    def forward(self, *parts: Tensor) -> Tensor:
        """(B, M, S, 3), from a sheet that broadcasts to (B, M, S, 2 or 3) and others that do to (B, M, C)."""
        terms = list(zip(parts, self.first.weights(), strict=True))
        sheet, projection = (pad(term, (0, 3 - term.shape[-1])) for term in terms.pop(self.sheet_at))
        patches = self.first.total(terms)
        sheet = sheet.expand(*patches.shape[:2], -1, -1)
        own_row = torch.arange(len(patches) * patches.shape[1], device=sheet.device)[:, None]
        edges = ops.Edges(
            patches.flatten(0, 1), own_row.expand(-1, sheet.shape[2]), None, sheet.flatten(0, 1), projection.T
        )
        scale, shift = self.first_norm.of_edges(edges)
        hidden = ops.edge_linear(edges, scale, shift, self.second.weight) + self.second.bias
        return self.last(self.second_norm(hidden, relu=True)).view(sheet.shape)
