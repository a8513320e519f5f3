"""`normed_conv3d` without its normalised volume, which is the largest tensor of a voxel decoder.

A row's z and channel axes lie along the vector lanes, so a single output channel still fills them. Kernels take
one grid and keep three zero-bordered planes at hand. Each grid has sums of its own, so results don't depend on the
number of threads.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from zoo.ops.backends.cpu.runtime import helper, in_parallel, kernel
from zoo.ops.backends.cpu.simd import LANES, fma, item, load, maximum, splat, store, where, widen

Array = np.ndarray


def fusable(x: Tensor) -> bool:
    depth, channels = x.shape[3:]
    whole = LANES % channels == 0 or channels % LANES == 0
    return x.dtype == torch.float32 and whole and depth * channels % LANES == 0


def _period(x: Tensor) -> int:
    """After how many elements both the channels and the lanes start over."""
    return max(x.shape[-1], LANES)


@helper
def _new_planes(x: Array) -> Array:
    return np.zeros((3, x.shape[1] + 2, (x.shape[2] + 2) * x.shape[3] + LANES), np.float32)


@helper
def _row_start(planes: Array, i: int, j: int) -> int:
    """Where the border before row j of plane i starts. Both count from -1."""
    return ((i + 1) % 3 * planes.shape[1] + j + 1) * planes.shape[2]


@helper
def _row_starts(planes: Array, i: int, j: int, starts: Array) -> None:
    for row in range(9):
        starts[row] = _row_start(planes, i + row // 3 - 1, j + row % 3 - 1)


@helper
def _stencil(planes: Array, starts: Array, channels: int, taps: Array, out: Array) -> None:
    """One row of each channel's own 3x3x3 convolution."""
    period = taps.shape[1]
    out[:] = 0
    for lane in range(0, period, LANES):
        for plane in range(3):
            first = plane * 9 * period + lane
            a, b, c = starts[plane * 3], starts[plane * 3 + 1], starts[plane * 3 + 2]
            above = _three(taps, first, period)
            level = _three(taps, first + 3 * period, period)
            below = _three(taps, first + 6 * period, period)
            for at in range(lane, len(out), period):
                total = _dot(above, _three(planes, a + at, channels), load(out, at))
                total = _dot(level, _three(planes, b + at, channels), total)
                store(out, at, _dot(below, _three(planes, c + at, channels), total))


@helper
def _three(array: Array, at: int, step: int) -> Any:
    return load(array, at), load(array, at + step), load(array, at + 2 * step)


@helper
def _dot(a: Any, b: Any, total: Any) -> Any:
    return fma(a[2], b[2], fma(a[1], b[1], fma(a[0], b[0], total)))


@kernel
def _power_sums(x: Array, sums: Array) -> None:
    period, length = sums.shape[1], x.shape[2] * x.shape[3]
    for row in range(0, x.size, length):
        for lane in range(0, period, LANES):
            total, squares = load(sums, lane), load(sums, period + lane)
            for at in range(row + lane, row + length, period):
                value = widen(load(x, at))
                total, squares = total + value, fma(value, value, squares)
            store(sums, lane, total)
            store(sums, period + lane, squares)


@kernel
def _forward(x: Array, out: Array, scale: Array, shift: Array, taps: Array) -> None:
    side, rows, depth, channels = x.shape
    length, period = depth * channels, len(scale)
    planes, starts, sums = _new_planes(x), np.empty(9, np.int64), np.empty(length, np.float32)
    for i in range(side + 1):
        if i == side:
            planes[(i + 1) % 3] = 0
        for j in range(rows if i < side else 0):
            source, target = (i * rows + j) * length, _row_start(planes, i, j) + channels
            for lane in range(0, period, LANES):
                a, b = load(scale, lane), load(shift, lane)
                for at in range(lane, length, period):
                    store(planes, target + at, maximum(0.0, fma(load(x, source + at), a, b)))
        for j in range(rows if i else 0):
            _row_starts(planes, i - 1, j, starts)
            _stencil(planes, starts, channels, taps, sums)
            for k in range(depth):
                total = np.float32(0)
                for channel in range(channels):
                    total += item(sums, k * channels + channel)
                out[i - 1, j, k] = total


@kernel
def _backward(
    x: Array, grad: Array, dx: Array, sums: Array, mean: Array, scale: Array, shift: Array, taps: Array
) -> None:
    """`taps` come reversed. `sums` gets their 27 gradients, then the shift's, then the scale's about the mean."""
    side, rows, depth, channels = x.shape
    length, period = depth * channels, len(scale)
    planes, starts = _new_planes(x), np.empty(9, np.int64)
    d_active, active = np.empty(length, np.float32), np.empty(length, np.float32)
    for i in range(side + 1):
        if i == side:
            planes[(i + 1) % 3] = 0
        for j in range(rows if i < side else 0):
            target = _row_start(planes, i, j) + channels
            # With few channels, each store runs over into the next one's place, and the last into the border.
            for k in range(depth):
                for lane in range(0, channels, LANES):
                    store(planes, target + k * channels + lane, splat(grad[i, j, k]))
            store(planes, target + length, splat(0.0))
        for j in range(rows if i else 0):
            _row_starts(planes, i - 1, j, starts)
            _stencil(planes, starts, channels, taps, d_active)
            source = ((i - 1) * rows + j) * length
            for lane in range(0, period, LANES):
                a, b, centre = load(scale, lane), load(shift, lane), load(mean, lane)
                d_shift = d_scale = splat(0.0)
                for at in range(lane, length, period):
                    value = load(x, source + at)
                    normed = fma(value, a, b)
                    d_normed = where(splat(0.0) < normed, load(d_active, at), 0.0)
                    store(active, at, maximum(0.0, normed))
                    store(dx, source + at, d_normed * a)
                    d_shift, d_scale = d_shift + d_normed, fma(d_normed, value - centre, d_scale)
                _add(sums, 27 * period + lane, d_shift)
                _add(sums, 28 * period + lane, d_scale)
                for row in range(9):
                    before = level = after = splat(0.0)
                    for at in range(lane, length, period):
                        value, (p, q, r) = load(active, at), _three(planes, starts[row] + at, channels)
                        before, level, after = fma(value, p, before), fma(value, q, level), fma(value, r, after)
                    _add(sums, 3 * row * period + lane, before)
                    _add(sums, (3 * row + 1) * period + lane, level)
                    _add(sums, (3 * row + 2) * period + lane, after)


@helper
def _add(array: Array, at: int, vector: Any) -> None:
    store(array, at, load(array, at) + vector)


@kernel
def _add_affine(x: Array, dx: Array, slope: Array, offset: Array) -> None:
    period, length = len(slope), x.shape[2] * x.shape[3]
    for row in range(0, x.size, length):
        for lane in range(0, period, LANES):
            a, b = load(slope, lane), load(offset, lane)
            for at in range(row + lane, row + length, period):
                _add(dx, at, fma(load(x, at), a, b))


def _each_grid(function: Callable[..., None], batches: list[Tensor], *per_channel: Tensor) -> None:
    x, arrays = batches[0], [batch.detach().numpy() for batch in batches]
    shared = [values.detach().tile(_period(x) // x.shape[-1]).contiguous().numpy() for values in per_channel]

    def run(part: int, parts: int) -> None:
        for grid in range(part, len(x), parts):
            function(*(array[grid] for array in arrays), *shared)

    in_parallel(run, x.numel())


def _by_channel(sums: Tensor, channels: int) -> Tensor:
    return sums.unflatten(2, (-1, channels)).sum((0, 2))


class NormedConv(Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, gain: Tensor, bias: Tensor, taps: Tensor, moments: tuple[Tensor, Tensor] | None, eps: float
    ) -> tuple[Tensor, Tensor, Tensor]:
        x, out = x.contiguous(), x.new_empty(x.shape[:-1])
        if moments is None:
            sums = x.new_zeros(len(x), 2, _period(x), dtype=torch.float64)
            _each_grid(_power_sums, [x, sums])
            mean, squares = _by_channel(sums, len(gain)) / out.numel()
            mean, variance = mean.float(), (squares - mean.square()).clamp(min=0).float()
        else:
            mean, variance = (moment.clone() for moment in moments)
        spread = (variance + eps).sqrt()
        scale = gain / spread
        shift = bias - mean * scale
        _each_grid(_forward, [x, out], scale, shift, taps.flatten(0, 2))
        ctx.save_for_backward(x, taps, mean, spread, scale, shift)
        ctx.own_moments = moments is None
        ctx.mark_non_differentiable(mean, variance)
        return out, mean, variance

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        x, taps, mean, spread, scale, shift = ctx.saved_tensors
        dx, sums = torch.empty_like(x), x.new_zeros(len(x), 29, _period(x))
        _each_grid(_backward, [x, grad.contiguous(), dx, sums], mean, scale, shift, taps.flatten(0, 2).flip(0))
        sums = _by_channel(sums, len(mean))
        d_bias, d_gain = sums[27], sums[28] / spread
        if ctx.own_moments:
            slope = -scale * d_gain / spread / grad.numel()
            _each_grid(_add_affine, [x, dx], slope, -scale * d_bias / grad.numel() - slope * mean)
        return dx, d_gain, d_bias, sums[:27].flip(0).view(taps.shape), None, None
