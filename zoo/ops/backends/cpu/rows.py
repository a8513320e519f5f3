"""Kernels over the rows of a channels-last tensor: batch norm with what follows it, and softmax over neighbours.

Torch vectorises these along the channels, and is slow for the three or four that an edge has. Here a tensor is one
flat run of blocks of several rows, and each per-channel value is repeated to a block's length.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from zoo.ops.backends.cpu.runtime import helper, in_parallel, kernel
from zoo.ops.backends.cpu.simd import LANES, exp, fma, load, maximum, splat, store, tiled_maximum, tiled_sum

BLOCK = 384  # elements, roughly
_NONE = np.empty(0, np.float32)


def _flat(tensor: Tensor | None) -> np.ndarray:
    return _NONE if tensor is None else tensor.detach().contiguous().numpy().reshape(-1)


def _over_rows(function: Callable[..., Any], width: int, *arrays: np.ndarray) -> list[Any]:
    """Call `function` on each thread's share of these flat arrays, cut at multiples of `width`."""
    rows = len(arrays[0]) // width

    def run(part: int, parts: int) -> Any:
        own = slice(rows * part // parts * width, rows * (part + 1) // parts * width)
        return function(*(array[own] for array in arrays))

    return in_parallel(run, len(arrays[0]) / 4)


@helper
def _repeated(values: np.ndarray) -> np.ndarray:
    out = np.empty(len(values) * max(1, BLOCK // len(values)), np.float32)
    for start in range(0, len(out), len(values)):
        for c in range(len(values)):
            out[start + c] = values[c]
    return out


@helper
def _fold(sums: np.ndarray, out: np.ndarray) -> None:
    for start in range(0, len(sums), len(out)):
        for c in range(len(out)):
            out[c] += sums[start + c]


@kernel
def _moments(x: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """The sums of x - origin and of its square."""
    centre = _repeated(origin)
    first, second, out = np.zeros(len(centre)), np.zeros(len(centre)), np.zeros((2, len(origin)))
    for start in range(0, len(x), len(centre)):
        block = x[start : start + len(centre)]
        for c in range(len(block)):
            value = np.float64(block[c] - centre[c])
            first[c] += value
            second[c] += value * value
    _fold(first, out[0])
    _fold(second, out[1])
    return out


@kernel
def _apply(x: np.ndarray, residual: np.ndarray, y: np.ndarray, terms: np.ndarray, floor: float) -> None:
    """`terms` is the mean, the scale and the bias."""
    mean, scale, bias, low = _repeated(terms[0]), _repeated(terms[1]), _repeated(terms[2]), np.float32(floor)
    nothing = np.zeros(len(mean), np.float32)
    for start in range(0, len(x), len(mean)):
        own = slice(start, start + len(mean))
        block, out, added = x[own], y[own], residual[own] if len(residual) else nothing
        for c in range(len(block)):
            value = (block[c] - mean[c]) * scale[c] + bias[c] + added[c]
            out[c] = low if value < low else value


@kernel
def _gate(x: Any, y: Any, d_y: Any, gated: Any, centre: np.ndarray, floor: float) -> np.ndarray:
    """Write the gradient before the ReLU. Return its sums, alone and times x - mean."""
    mean, low = _repeated(centre), np.float32(floor)
    first, second, out = np.zeros(len(mean)), np.zeros(len(mean)), np.zeros((2, len(centre)))
    for start in range(0, len(x), len(mean)):
        own = slice(start, start + len(mean))
        block, result, given, passed = x[own], y[own], d_y[own], gated[own]
        for c in range(len(block)):
            grad = given[c]
            passed[c] = np.float32(0) if result[c] <= low else grad
        for c in range(len(block)):
            first[c] += passed[c]
            second[c] += passed[c] * (block[c] - mean[c])
    _fold(first, out[0])
    _fold(second, out[1])
    return out


@kernel
def _through(x: np.ndarray, gated: np.ndarray, d_x: np.ndarray, terms: np.ndarray) -> None:
    """`terms` is the mean, the scale, and the base and slope of what the batch's own statistics take back."""
    mean, scale, base, slope = _repeated(terms[0]), _repeated(terms[1]), _repeated(terms[2]), _repeated(terms[3])
    row = np.empty(len(mean), np.float32)  # `d_x` may be `gated`, which would keep LLVM from vectorising one loop
    for start in range(0, len(x), len(mean)):
        own = slice(start, start + len(mean))
        block, passed, out = x[own], gated[own], d_x[own]
        for c in range(len(block)):
            row[c] = (passed[c] - base[c] - (block[c] - mean[c]) * slope[c]) * scale[c]
        for c in range(len(block)):
            out[c] = row[c]


class BatchNorm(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, gain: Tensor, bias: Tensor, residual: Tensor | None, *options: Any) -> Tensor:
        running, momentum, eps, relu = options
        flat, width, y = _flat(x), x.shape[-1], x.new_empty(x.shape)
        mean, variance = (_flat(values) for values in running)
        if momentum is not None:
            count, origin = len(flat) // width, flat[:width]
            first, second = np.sum(_over_rows(lambda part: _moments(part, origin), width, flat), 0) / count
            found = origin + first, np.maximum(second - first**2, 0)
            mean += momentum * (found[0] - mean)
            variance += momentum * (found[1] * (count / (count - 1)) - variance)
            mean, variance = found
        inverse = 1 / np.sqrt(variance + eps)
        terms, floor = np.array([mean, _flat(gain) * inverse, _flat(bias)], np.float32), 0.0 if relu else -np.inf
        _over_rows(lambda *parts: _apply(*parts, terms, floor), width, flat, _flat(residual), _flat(y))
        ctx.save_for_backward(x, y if relu else x)
        ctx.terms, ctx.inverse, ctx.floor, ctx.own = terms, inverse, floor, momentum is not None
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_y: Tensor) -> tuple[Tensor | None, ...]:
        (x, y), (mean, scale, _), width = map(_flat, ctx.saved_tensors), ctx.terms, d_y.shape[-1]
        gated = d_y.new_empty(d_y.shape)
        arrays = x, y, _flat(d_y), _flat(gated)
        sums = np.sum(_over_rows(lambda *parts: _gate(*parts, mean, ctx.floor), width, *arrays), 0)
        d_x, share = d_y.new_empty(d_y.shape) if ctx.needs_input_grad[3] else gated, ctx.own / (len(x) // width)
        terms = np.array([mean, scale, sums[0] * share, sums[1] * ctx.inverse**2 * share], np.float32)
        _over_rows(lambda *parts: _through(*parts, terms), width, x, _flat(gated), _flat(d_x))
        d_gain, d_bias = (torch.from_numpy(values.astype(np.float32)) for values in (sums[1] * ctx.inverse, sums[0]))
        return d_x, d_gain, d_bias, gated if ctx.needs_input_grad[3] else None, None, None, None, None


def softmax_suits(k: int, period: int) -> bool:
    return k * period % LANES == 0 and (period % LANES == 0 or LANES % period == 0)


@kernel
def _softmax(x: np.ndarray, y: np.ndarray, size: int, period: int) -> None:
    span = max(period, LANES)
    for point in range(0, len(x), size):
        for first in range(point, point + span, LANES):
            top, total = load(x, first), splat(0.0)
            for at in range(first + span, point + size, span):
                top = maximum(top, load(x, at))
            top = tiled_maximum(top, period)
            for at in range(first, point + size, span):
                power = exp(load(x, at) - top)
                store(y, at, power)
                total = total + power
            inverse = 1.0 / tiled_sum(total, period)
            for at in range(first, point + size, span):
                store(y, at, load(y, at) * inverse)


@kernel
def _softmax_backward(y: np.ndarray, d_y: np.ndarray, d_x: np.ndarray, size: int, period: int) -> None:
    span = max(period, LANES)
    for point in range(0, len(y), size):
        for first in range(point, point + span, LANES):
            total = splat(0.0)
            for at in range(first, point + size, span):
                total = fma(load(y, at), load(d_y, at), total)
            total = tiled_sum(total, period)
            for at in range(first, point + size, span):
                store(d_x, at, load(y, at) * (load(d_y, at) - total))


class Softmax(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        y, size = x.new_empty(x.shape), x.shape[1] * x.shape[2]
        _over_rows(lambda *parts: _softmax(*parts, size, x.shape[2]), size, _flat(x), _flat(y))
        ctx.save_for_backward(y)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_y: Tensor) -> Tensor:
        (y,), d_x, size = ctx.saved_tensors, d_y.new_empty(d_y.shape), d_y.shape[1] * d_y.shape[2]
        _over_rows(lambda *parts: _softmax_backward(*parts, size, y.shape[2]), size, _flat(y), _flat(d_y), _flat(d_x))
        return d_x
