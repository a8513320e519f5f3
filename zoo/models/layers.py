"""Layers that the model families share. Channels come last throughout."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from zoo import ops


class Linear(nn.Linear):
    """`nn.Linear` on the backend's matrix product."""

    def forward(self, x: Tensor) -> Tensor:
        return ops.linear(x, self.weight, self.bias)


class Norm(nn.BatchNorm1d):
    """Batch norm over every axis but the last, also of edges that are never stored.

    A training batch of a single row has no spread to measure, and is normalised by the running statistics.
    """

    running_mean: Tensor
    running_var: Tensor
    num_batches_tracked: Tensor

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        """`mask`, of x's shape without the channels, marks the rows that the statistics cover."""
        rows = x.reshape(-1, x.shape[-1])
        if not self.training or (mask is None and len(rows) > 1):
            return super().forward(rows).view(x.shape)
        counted = (rows if mask is None else rows[mask.flatten()]).to(self.weight.dtype)
        variance, mean = torch.var_mean(counted, 0, correction=0)
        scale, shift = self.from_moments(mean, variance, len(counted))
        return torch.addcmul(shift, x, scale)

    def of_edges(self, edges: ops.Edges, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The scale and shift that normalise `edges`."""
        if not self.training:
            return self.from_moments(self.running_mean, self.running_var)
        return self.from_moments(
            *ops.edge_moments(edges, mask), edges.index.numel() if mask is None else int(mask.sum())
        )

    def from_moments(self, mean: Tensor, variance: Tensor, count: int = 0) -> tuple[Tensor, Tensor]:
        """The scale and shift for `count` rows with this mean and biased variance. Updates the running statistics."""
        if self.training and count > 1:
            with torch.no_grad():
                self.num_batches_tracked += 1
                rate = 1 / int(self.num_batches_tracked) if self.momentum is None else self.momentum
                self.running_mean.lerp_(mean.to(self.running_mean), rate)
                self.running_var.lerp_(variance.to(self.running_var) * (count / (count - 1)), rate)
        else:
            mean, variance = self.running_mean.clone(), self.running_var.clone()
        scale = self.weight * (variance + self.eps).rsqrt()
        return scale, self.bias - mean * scale


class Unit(nn.Module):
    """A linear map, batch norm and ReLU."""

    def __init__(self, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias)
        self.norm = Norm(outputs)

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        return self.norm(self.linear(x), mask).relu_()


def units(widths: Sequence[int]) -> nn.Sequential:
    return nn.Sequential(*(Unit(inputs, outputs) for inputs, outputs in pairwise(widths)))


def head(widths: Sequence[int], dropout: float = 0.0) -> nn.Sequential:
    """Units with dropout, and a last linear map to the logits."""
    hidden = [layer for unit in units(widths[:-1]) for layer in (unit, nn.Dropout(dropout))]
    return nn.Sequential(*hidden, nn.Linear(*widths[-2:]))


def spread(rows: Tensor, ptr: Tensor, count: int) -> Tensor:
    """Repeat each cloud's row, (B, C), for each of its points. `count` is `ptr[-1]`."""
    return rows.repeat_interleave(ptr.diff().to(rows.device), 0, output_size=count)
