"""The edge kernels as autograd functions.

Each takes the five tensors of an `Edges` first. Threads own separate points and separate sums, which are added in
a fixed order afterwards, so a result repeats bit for bit at a given thread count.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from zoo.errors import DataError
from zoo.ops.backends.cpu import edge_kernels as kernels
from zoo.ops.backends.cpu.runtime import Kernel, in_parallel

Terms = Sequence[Any]  # source, index, target, geometry, projection; the last three may be None


def _array(tensor: Tensor | None, dims: int = 0, dtype: type = np.float32) -> np.ndarray:
    return np.empty((0,) * dims, dtype) if tensor is None else tensor.detach().contiguous().numpy()


def _arrays(terms: Terms) -> tuple[np.ndarray, ...]:
    return tuple(_array(term, dims) for term, dims in zip(terms, (2, 2, 2, 3, 2), strict=False))


def _over_points(edges: tuple[np.ndarray, ...], function: Callable[[int, int, int, int], Any]) -> list[Any]:
    """Call `function(start, stop, low, high)` for each thread's points, whose neighbours are rows low to high."""
    source, index = edges[:2]

    def run(part: int, parts: int) -> Any:
        start, stop = len(index) * part // parts, len(index) * (part + 1) // parts
        low, high = kernels.row_range(index[start:stop])
        if low < 0 or high > len(source):
            raise DataError(f"index names row {low if low < 0 else high - 1}, but source has {len(source)} rows.")
        return function(start, stop, low, high)

    return in_parallel(run, index.size * source.shape[1] / 2)


def _forward(kernel: Kernel, terms: Terms, shape: tuple[int, ...], *operands: Tensor) -> Tensor:
    edges, out = _arrays(terms), torch.empty(shape, dtype=torch.float32)
    arrays = [_array(operand) for operand in (*operands, out)]
    _over_points(edges, lambda start, stop, *_: kernel(start, stop, edges, *arrays))
    return out


def _backward(ctx: Any, kernel: Kernel, *arrays: np.ndarray, sum_rows: int = 0) -> tuple[Any, ...]:
    """The gradients of the five terms, followed by (sum_rows, C) sums over all points where a kernel has them."""
    terms = ctx.saved_tensors[:5]
    edges, (rows, width) = _arrays(terms), terms[0].shape
    d_target, d_geometry = (terms[i].new_empty(terms[i].shape) if ctx.needs_input_grad[i] else None for i in (2, 3))
    shared = _array(d_target, 2), _array(d_geometry, 3)
    d_source = terms[0].new_zeros(rows, width)

    def run(start: int, stop: int, low: int, high: int) -> tuple[Any, ...]:
        # The first thread adds straight into the result. The others cover only the rows that they can reach.
        own = d_source.numpy()[low:high] if start == 0 else np.zeros((high - low, width), np.float32)
        sums = np.zeros((3 + sum_rows, width), np.float32)
        kernel(start, stop, edges, (own, low, *shared, sums[:3]), *arrays, *([sums[3:]] if sum_rows else []))
        return start, low, torch.from_numpy(own), sums

    parts = _over_points(edges, run)
    for start, low, own, _ in parts:
        if start:
            d_source[low : low + len(own)] += own
    sums = torch.from_numpy(sum(part[3] for part in parts))
    return d_source, None, d_target, d_geometry, None if terms[4] is None else sums[:3], sums[3:]


class Moments(Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> tuple[Tensor, Tensor]:
        edges, mask = _arrays(arguments), _array(arguments[5], 2, np.bool_)
        source, index, target = edges[:3]
        # Sums about a typical edge don't cancel when the mean is far from zero.
        origin = source[index[0, 0] % len(source)] + (target[0] if target.size else 0)

        def run(start: int, stop: int, *_: int) -> np.ndarray:
            sums = np.zeros((2, len(origin)))
            kernels.moments(start, stop, edges, mask, origin, sums)
            return sums

        ctx.count = int(mask.sum()) if mask.size else index.size
        first, second = sum(_over_points(edges, run)) / ctx.count
        mean, variance = torch.from_numpy(np.array([origin + first, np.maximum(second - first**2, 0)], np.float32))
        ctx.save_for_backward(*arguments)
        ctx.mean = mean.numpy().copy()
        return mean.clone(), variance.clone()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_mean: Tensor, d_variance: Tensor) -> tuple[Any, ...]:
        mask = _array(ctx.saved_tensors[5], 2, np.bool_)
        base, slope = _array(d_mean / ctx.count), _array(d_variance * (2 / ctx.count))
        return *_backward(ctx, kernels.moments_backward, mask, ctx.mean, base, slope)[:5], None


class Linear(Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        ctx.save_for_backward(*arguments)
        return _forward(kernels.linear, arguments, (*arguments[1].shape, len(arguments[7])), *arguments[5:])

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Any, ...]:
        arrays = map(_array, (*ctx.saved_tensors[5:], d_out))
        *grads, sums = _backward(ctx, kernels.linear_backward, *arrays, sum_rows=d_out.shape[2] + 2)
        return *grads, sums[-2], sums[-1], sums[:-2]


class Sum(Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        ctx.save_for_backward(*arguments)
        return _forward(kernels.weighted_sum, arguments, (len(arguments[1]), arguments[0].shape[1]), arguments[5])

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Any, ...]:
        weights = ctx.saved_tensors[5]
        d_weights = weights.new_empty(weights.shape)
        return *_backward(ctx, kernels.weighted_sum_backward, *map(_array, (weights, d_out, d_weights)))[:5], d_weights


class Max(Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        ctx.save_for_backward(*arguments)
        return _forward(kernels.largest, arguments, (len(arguments[1]), arguments[0].shape[1]))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Any, ...]:
        return _backward(ctx, kernels.largest_backward, _array(d_out))[:5]
