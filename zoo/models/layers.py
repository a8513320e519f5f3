"""Layers that the model families share. Channels come last throughout."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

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
    synchronised = False  # whether the statistics cover the rows of every process

    def forward(
        self, x: Tensor, mask: Tensor | None = None, *, residual: Tensor | None = None, relu: bool = False
    ) -> Tensor:
        """`mask`, of x's shape without the channels, marks the rows that the statistics cover.

        `residual` is added after the norm, and the ReLU comes last.
        """
        count, running = x.numel() // x.shape[-1], (self.running_mean, self.running_var)
        if not self.training:
            return ops.batch_norm(x, self.weight, self.bias, running, None, self.eps, residual, relu)
        if mask is None and count > 1 and not self.synchronised and self.momentum is not None:
            self.num_batches_tracked += 1
            return ops.batch_norm(x, self.weight, self.bias, running, self.momentum, self.eps, residual, relu)
        rows = x.reshape(count, -1).to(self.weight.dtype)
        counted = torch.ones_like(rows[:, :1]) if mask is None else mask.reshape(-1, 1).to(rows)
        share = counted / counted.sum()
        mean = (rows * share).sum(0)
        variance = ((rows - mean).square() * share).sum(0)
        scale, shift = self.from_moments(mean, variance, count if mask is None else mask.sum())
        x = torch.addcmul(shift if residual is None else shift + residual, x, scale)
        return x.relu_() if relu else x

    def of_edges(self, edges: ops.Edges, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The scale and shift that normalise `edges`."""
        if not self.training:
            return self.from_moments(self.running_mean, self.running_var)
        return self.from_moments(*ops.edge_moments(edges, mask), edges.index.numel() if mask is None else mask.sum())

    def from_moments(self, mean: Tensor, variance: Tensor, count: int | Tensor = 0) -> tuple[Tensor, Tensor]:
        """The scale and shift for `count` rows with this mean and biased variance. Updates the running statistics."""
        if self.training and self.synchronised:
            mean, variance, count = _pooled(mean, variance, count)
        if not self.training or (isinstance(count, int) and count <= 1):
            mean, variance = self.running_mean.clone(), self.running_var.clone()
        else:
            self._track(mean, variance, count)
        scale = self.weight * (variance + self.eps).rsqrt()
        return scale, self.bias - mean * scale

    @torch.no_grad()
    def _track(self, mean: Tensor, variance: Tensor, count: int | Tensor) -> None:
        self.num_batches_tracked += 1
        rate = 1 / self.num_batches_tracked if self.momentum is None else self.momentum
        unbiased = variance * (count / (count - 1 if isinstance(count, int) else (count - 1).clamp(min=1)))
        self.running_mean.lerp_(mean.to(self.running_mean), rate)
        self.running_var.lerp_(unbiased.to(self.running_var), rate)


class _SumOverProcesses(torch.autograd.Function):
    @staticmethod
    def forward(_: object, values: Tensor) -> Tensor:
        total = values.clone(memory_format=torch.contiguous_format)
        torch.distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(_: object, *grads: Tensor) -> Tensor:
        return _SumOverProcesses.apply(grads[0])


def _pooled(mean: Tensor, variance: Tensor, count: int | Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The moments of all processes' rows together. In float64, since the variance comes from a difference."""
    wide = mean.double()
    rows, first, second = _SumOverProcesses.apply(
        torch.stack([torch.ones_like(wide), wide, variance + wide**2]) * count
    )
    return (first / rows).to(mean), (second / rows - (first / rows) ** 2).clamp(min=0).to(mean), rows[0].detach()


class _ChannelsFirst:
    """Makes one of torch's own norms synchronised. Its `SyncBatchNorm` runs only on GPUs."""

    synchronised = True
    from_moments, _track = Norm.from_moments, Norm._track

    def forward(self: Any, x: Tensor) -> Tensor:
        moments = self.running_var, self.running_mean
        if self.training:
            moments = torch.var_mean(x.float(), [0, *range(2, x.dim())], correction=0)
        scale, shift = self.from_moments(*moments[::-1], x.numel() // x.shape[1])
        return torch.addcmul(shift, x.movedim(1, -1), scale).movedim(-1, 1)


def synchronise_norms(model: nn.Module) -> None:
    """Let every batch norm of a model take its training statistics over all processes."""
    for module in model.modules():
        if isinstance(module, Norm):
            module.synchronised = True
        elif type(module) in (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d):
            module.__class__ = type(type(module).__name__, (_ChannelsFirst, type(module)), {})


class Memory(nn.Module):
    """A module whose buffers hold a training set, and so take the sizes of whatever state is loaded."""

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *arguments: Any) -> None:
        for name, buffer in self.named_buffers(recurse=False):
            if prefix + name in state:
                setattr(self, name, buffer.new_empty(state[prefix + name].shape))
        super()._load_from_state_dict(state, prefix, *arguments)


class Unit(nn.Module):
    """A linear map, batch norm and ReLU."""

    def __init__(self, inputs: int, outputs: int, bias: bool = True) -> None:
        super().__init__()
        self.linear = Linear(inputs, outputs, bias)
        self.norm = Norm(outputs)

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        return self.norm(self.linear(x), mask, relu=True)


def units(widths: Sequence[int]) -> nn.Sequential:
    return nn.Sequential(*(Unit(inputs, outputs) for inputs, outputs in pairwise(widths)))


def head(widths: Sequence[int], dropout: float = 0.0) -> nn.Sequential:
    """Units with dropout, and a last linear map to the logits."""
    hidden = [layer for unit in units(widths[:-1]) for layer in (unit, nn.Dropout(dropout))]
    return nn.Sequential(*hidden, Linear(widths[-2], widths[-1]))


def spread(rows: Tensor, ptr: Tensor, count: int) -> Tensor:
    """Repeat each cloud's row, (B, C), for each of its points. `count` is `ptr[-1]`."""
    return rows.repeat_interleave(ops.send(ptr.diff(), rows.device), 0, output_size=count)
