"""The edge kernels as autograd functions. Each takes the five contiguous tensors of an `Edges` first.

Values repeat bit for bit. Gradients are summed by atomic additions, in an order that varies from run to run.
"""

from collections.abc import Sequence
from typing import Any

import torch
import triton
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from zoo.errors import ConfigError
from zoo.ops.backends.gpu import edge_kernels as kernels
from zoo.ops.backends.gpu.edge_tiles import Terms
from zoo.ops.backends.gpu.runtime import launch

TILE = 1024  # points times channels


def _block(size: int) -> int:
    return min(64, max(16, triton.next_power_of_2(size)))  # tl.dot needs 16


def _grid(terms: Terms) -> tuple[int, int]:
    width = terms.source.shape[1]
    return triton.cdiv(len(terms.neighbours), TILE // _block(width)), triton.cdiv(width, _block(width))


def _run(kernel: Any, terms: Terms, *arguments: Any, grid: tuple[int, ...] = (), **constants: int) -> None:
    (sources, width), device = terms.source.shape, terms.source.device
    sizes, tile = (sources, *terms.neighbours.shape, width), {"P": TILE // _block(width), "C": _block(width)}
    launch(kernel, grid or _grid(terms), device, terms, *arguments, *sizes, **tile, **constants, enable_fp_fusion=True)


def _run_linear(kernel: Any, terms: Terms, *arguments: Any, outputs: int, grid: tuple[int, int]) -> None:
    """More warps for more outputs and no prefetched stages, or the products outgrow registers and shared memory."""
    block = _block(outputs)
    options = {"S": block, "num_warps": 8 if block > 16 else 4, "num_stages": 1}
    _run(kernel, terms, *arguments, outputs, grid=(*grid, triton.cdiv(outputs, block)), **options)


def _save(ctx: Any, arguments: Sequence[Any], *more: Tensor | None) -> Terms:
    ctx.save_for_backward(*arguments[:5], *more)
    return Terms(*arguments[:5])


def _restore(ctx: Any) -> tuple[Any, ...]:
    """The terms, zeros for those of their gradients that are wanted, and whatever else was saved."""
    if torch.are_deterministic_algorithms_enabled() and not torch.is_deterministic_algorithms_warn_only_enabled():
        raise ConfigError("ops=triton sums gradients in a varying order. For deterministic algorithms, use ops=torch.")
    saved = ctx.saved_tensors
    grads = [torch.zeros_like(saved[i]) if ctx.needs_input_grad[i] else None for i in range(5)]
    return Terms(*saved[:5]), Terms(*grads), *saved[5:]


class Moments(Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> tuple[Tensor, Tensor]:
        terms, mask = Terms(*arguments[:5]), arguments[5]
        origin = torch.empty_like(terms.source[0])
        partial_sums = origin.new_empty(_grid(terms)[0], 2, len(origin))
        _run(kernels.moments, terms, (origin, partial_sums), mask)
        ctx.count = terms.neighbours.numel() if mask is None else mask.sum()
        first, second = partial_sums.sum(0, dtype=torch.float64) / ctx.count
        mean = (origin + first).to(origin.dtype)
        _save(ctx, arguments, mask, mean)
        return mean.clone(), second.addcmul(first, first, value=-1).clamp_(min=0).to(origin.dtype)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_mean: Tensor, d_variance: Tensor) -> tuple[Any, ...]:
        terms, grads, mask, mean = _restore(ctx)
        _run(kernels.moments_backward, terms, grads, (mean, d_mean / ctx.count, 2 * d_variance / ctx.count), mask)
        return *grads, None


class Linear(Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        terms, outputs = _save(ctx, arguments, *arguments[5:]), len(arguments[7])
        out = terms.source.new_empty(*terms.neighbours.shape, outputs)
        _run_linear(kernels.linear, terms, (*arguments[5:], out), outputs=outputs, grid=(_grid(terms)[0], out.shape[1]))
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Any, ...]:
        terms, grads, *operands = _restore(ctx)
        own_grads = [torch.zeros_like(operand) for operand in operands]
        own = *operands, d_out.contiguous(), *own_grads
        _run_linear(kernels.linear_backward, terms, grads, own, outputs=d_out.shape[2], grid=_grid(terms))
        return *grads, *own_grads


class Sum(Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        terms, weights = _save(ctx, arguments, arguments[5]), arguments[5]
        out = terms.source.new_empty(len(weights), terms.source.shape[1])
        _run(kernels.weighted_sum, terms, (weights, out), S=weights.shape[2])
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Any, ...]:
        terms, grads, weights = _restore(ctx)
        d_weights = torch.zeros_like(weights) if ctx.needs_input_grad[5] else None
        _run(kernels.weighted_sum_backward, terms, grads, (weights, d_out.contiguous()), d_weights, S=weights.shape[2])
        return *grads, d_weights


class Max(Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        out = arguments[0].new_empty(len(arguments[1]), arguments[0].shape[1])
        winners = torch.empty_like(out, dtype=torch.int32)
        _run(kernels.largest, _save(ctx, arguments, winners), (out, winners))
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Any, ...]:
        terms, grads, winners = _restore(ctx)
        _run(kernels.largest_backward, terms, grads, (winners, d_out.contiguous()))
        return tuple(grads)
