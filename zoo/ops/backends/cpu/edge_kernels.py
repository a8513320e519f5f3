"""Forward and backward kernels of the `edge_*` ops, for float32 and widths that are multiples of 16.

Each kernel walks its share of the points. It expands one point's (k, C) edges into a tile that stays in cache, and
reduces the tile. A backward kernel expands the tile again, turns it into its gradient, and contracts that.

`edges` is (source, index, target, geometry, projection), with empty arrays for absent terms. `grads` holds their
gradients: (source from row `low` on, low, target, geometry, projection).
"""

from typing import Any

import numpy as np

from zoo.ops.backends.cpu.runtime import helper, kernel
from zoo.ops.backends.cpu.simd import (
    LANES,
    fma,
    item,
    load,
    load_tiled,
    maximum,
    nan_lanes,
    prefetch,
    splat,
    store,
    store_folded,
    store_totals,
    where,
    widen,
)

BLOCK = 4  # rows of a weight matrix that `linear` handles at once


@helper
def _scratch(size: int) -> np.ndarray:
    """Uninitialised floats that start on a cache line."""
    room = np.empty(size + LANES, np.float32)
    return room[(-np.int64(room.ctypes.data) & 63) // 4 :]


@helper
def _add(array: np.ndarray, at: int, vector: Any) -> None:
    store(array, at, load(array, at) + vector)


@helper
def _fetch_ahead(rows: np.ndarray, low: int, index: np.ndarray, i: int) -> None:
    """A later point's neighbours are anywhere in memory. Within a row, the processor fetches ahead by itself."""
    k, width, later = index.shape[1], rows.shape[1], min(i + 2, len(index) - 1)
    for j in range(k):
        at = (item(index, later * k + j) - low) * width
        prefetch(rows, at)
        prefetch(rows, at + LANES)


@helper
def _expand(edges: Any, i: int, tile: np.ndarray) -> None:
    source, index, target, geometry, projection = edges
    k, width = index.shape[1], source.shape[1]
    _fetch_ahead(source, 0, index, i)
    for c in range(0, width, LANES):
        centre = load(target, i * width + c) if target.size else splat(0.0)
        if geometry.size:
            px, py, pz = load(projection, c), load(projection, width + c), load(projection, 2 * width + c)
            for j in range(k):
                e = i * k + j
                value = fma(item(geometry, 3 * e), px, load(source, item(index, e) * width + c) + centre)
                value = fma(item(geometry, 3 * e + 2), pz, fma(item(geometry, 3 * e + 1), py, value))
                store(tile, j * width + c, value)
        else:
            for j in range(k):
                store(tile, j * width + c, load(source, item(index, i * k + j) * width + c) + centre)


@helper
def _contract(edges: Any, grads: Any, i: int, tile: np.ndarray) -> None:
    source, index, _, geometry, projection = edges
    d_source, low, d_target, d_geometry, d_projection = grads
    k, width = index.shape[1], source.shape[1]
    _fetch_ahead(d_source, low, index, i)
    for c in range(0, width, LANES):
        centre = px = py = pz = splat(0.0)
        for j in range(k):
            e, grad = i * k + j, load(tile, j * width + c)
            _add(d_source, (item(index, e) - low) * width + c, grad)
            centre = centre + grad
            if geometry.size:
                px, py = fma(item(geometry, 3 * e), grad, px), fma(item(geometry, 3 * e + 1), grad, py)
                pz = fma(item(geometry, 3 * e + 2), grad, pz)
        if d_target.size:
            store(d_target, i * width + c, centre)
        if geometry.size:
            _add(d_projection, c, px)
            _add(d_projection, width + c, py)
            _add(d_projection, 2 * width + c, pz)
    if d_geometry.size:
        for j in range(k):
            x = y = z = splat(0.0)
            for c in range(0, width, LANES):
                grad = load(tile, j * width + c)
                x, y = fma(grad, load(projection, c), x), fma(grad, load(projection, width + c), y)
                z = fma(grad, load(projection, 2 * width + c), z)
            at = 3 * (i * k + j)
            store_folded(d_geometry, at, 1, x)
            store_folded(d_geometry, at + 1, 1, y)
            store_folded(d_geometry, at + 2, 1, z)


@kernel
def moments(start: int, stop: int, edges: Any, mask: np.ndarray, origin: np.ndarray, sums: np.ndarray) -> None:
    """Add the sums of (edge - origin) and of its square to (2, C) float64 `sums`."""
    k, width = edges[1].shape[1], edges[0].shape[1]
    tile = _scratch(k * width)
    for i in range(start, stop):
        _expand(edges, i, tile)
        for c in range(0, width, LANES):
            first = second = splat(0.0)
            for j in range(k):
                if not mask.size or mask[i, j]:
                    value = load(tile, j * width + c) - load(origin, c)
                    first, second = first + value, fma(value, value, second)
            _add(sums, c, widen(first))
            _add(sums, width + c, widen(second))


@kernel
def moments_backward(
    start: int, stop: int, edges: Any, grads: Any, mask: Any, mean: Any, base: Any, slope: Any
) -> None:
    """Each counted edge's gradient is `base + slope * (edge - mean)`."""
    k, width = edges[1].shape[1], edges[0].shape[1]
    tile = _scratch(k * width)
    for i in range(start, stop):
        _expand(edges, i, tile)
        for j in range(k):
            counted = not mask.size or mask[i, j]
            for c in range(0, width, LANES):
                grad = fma(load(tile, j * width + c) - load(mean, c), load(slope, c), load(base, c))
                store(tile, j * width + c, grad if counted else splat(0.0))
        _contract(edges, grads, i, tile)


@helper
def _activate(tile: np.ndarray, k: int, width: int, scale: np.ndarray, shift: np.ndarray, out: np.ndarray) -> None:
    for c in range(0, width, LANES):
        a, b = load(scale, c), load(shift, c)
        for j in range(k):
            store(out, j * width + c, maximum(0.0, fma(load(tile, j * width + c), a, b)))


@kernel
def linear(start: int, stop: int, edges: Any, scale: Any, shift: Any, weight: Any, out: Any) -> None:
    k, width, outputs = edges[1].shape[1], edges[0].shape[1], len(weight)
    tile = _scratch(k * width)
    for i in range(start, stop):
        _expand(edges, i, tile)
        _activate(tile, k, width, scale, shift, tile)
        for s in range(0, outputs, BLOCK):
            for j in range(0, k, 2):
                other = min(j + 1, k - 1)
                a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0.0)
                for c in range(0, width, LANES):
                    a, b, at = load(tile, j * width + c), load(tile, other * width + c), s * width + c
                    w0, w1 = load(weight, at), load(weight, at + width)
                    w2, w3 = load(weight, at + 2 * width), load(weight, at + 3 * width)
                    a0, a1, a2, a3 = fma(a, w0, a0), fma(a, w1, a1), fma(a, w2, a2), fma(a, w3, a3)
                    b0, b1, b2, b3 = fma(b, w0, b0), fma(b, w1, b1), fma(b, w2, b2), fma(b, w3, b3)
                store_totals(out, (i * k + j) * outputs + s, a0, a1, a2, a3)
                store_totals(out, (i * k + other) * outputs + s, b0, b1, b2, b3)


@kernel
def linear_backward(
    start: int, stop: int, edges: Any, grads: Any, scale: Any, shift: Any, weight: Any, d_out: Any, sums: Any
) -> None:
    """`sums` is (S + 2, C): the gradients of the weight, then of scale and shift."""
    k, width, outputs = edges[1].shape[1], edges[0].shape[1], len(weight)
    tile, active, back = _scratch(k * width), _scratch(k * width), _scratch(k * width)
    for i in range(start, stop):
        _expand(edges, i, tile)
        _activate(tile, k, width, scale, shift, active)
        for c in range(0, width, LANES):
            for s in range(0, outputs, BLOCK):
                at = s * width + c
                w0, w1 = load(weight, at), load(weight, at + width)
                w2, w3 = load(weight, at + 2 * width), load(weight, at + 3 * width)
                d0 = d1 = d2 = d3 = splat(0.0)
                for j in range(k):
                    e = (i * k + j) * outputs + s
                    g0, g1, g2, g3 = item(d_out, e), item(d_out, e + 1), item(d_out, e + 2), item(d_out, e + 3)
                    a, so_far = load(active, j * width + c), load(back, j * LANES) if s else splat(0.0)
                    d0, d1, d2, d3 = fma(g0, a, d0), fma(g1, a, d1), fma(g2, a, d2), fma(g3, a, d3)
                    store(back, j * LANES, fma(g3, w3, fma(g2, w2, fma(g1, w1, fma(g0, w0, so_far)))))
                _add(sums, at, d0)
                _add(sums, at + width, d1)
                _add(sums, at + 2 * width, d2)
                _add(sums, at + 3 * width, d3)
            d_scale = d_shift = splat(0.0)
            for j in range(k):
                grad = where(splat(0.0) < load(active, j * width + c), load(back, j * LANES), 0.0)
                d_scale, d_shift = fma(grad, load(tile, j * width + c), d_scale), d_shift + grad
                store(tile, j * width + c, grad * load(scale, c))
            _add(sums, outputs * width + c, d_scale)
            _add(sums, (outputs + 1) * width + c, d_shift)
        _contract(edges, grads, i, tile)


@kernel
def weighted_sum(start: int, stop: int, edges: Any, weights: np.ndarray, out: np.ndarray) -> None:
    k, width, period = edges[1].shape[1], edges[0].shape[1], weights.shape[2]
    tile, span = _scratch(k * width), max(period, LANES)
    for i in range(start, stop):
        _expand(edges, i, tile)
        for s in range(0, span, LANES):
            for c in range(s, width, span):
                value = splat(0.0)
                for j in range(k):
                    value = fma(load_tiled(weights, (i * k + j) * period + s, period), load(tile, j * width + c), value)
                store(out, i * width + c, value)


@kernel
def weighted_sum_backward(
    start: int, stop: int, edges: Any, grads: Any, weights: Any, d_out: Any, d_weights: Any
) -> None:
    k, width, period = edges[1].shape[1], edges[0].shape[1], weights.shape[2]
    tile, span = _scratch(k * width), max(period, LANES)
    for i in range(start, stop):
        _expand(edges, i, tile)
        for j in range(k):
            for s in range(0, span, LANES):
                at = (i * k + j) * period + s
                weight, d_weight = load_tiled(weights, at, period), splat(0.0)
                for c in range(s, width, span):
                    grad = load(d_out, i * width + c)
                    d_weight = fma(grad, load(tile, j * width + c), d_weight)
                    store(tile, j * width + c, grad * weight)
                store_folded(d_weights, at, period, d_weight)
        _contract(edges, grads, i, tile)


@helper
def _first_maximum(tile: np.ndarray, k: int, width: int, c: int) -> tuple[Any, Any]:
    best, slot = load(tile, c), splat(0.0)
    for j in range(1, k):
        value = load(tile, j * width + c)
        better = (best < value) | nan_lanes(value)
        best, slot = where(better, value, best), where(better, j, slot)
    return best, slot


@kernel
def largest(start: int, stop: int, edges: Any, out: np.ndarray) -> None:
    k, width = edges[1].shape[1], edges[0].shape[1]
    tile = _scratch(k * width)
    for i in range(start, stop):
        _expand(edges, i, tile)
        for c in range(0, width, LANES):
            store(out, i * width + c, _first_maximum(tile, k, width, c)[0])


@kernel
def largest_backward(start: int, stop: int, edges: Any, grads: Any, d_out: np.ndarray) -> None:
    k, width = edges[1].shape[1], edges[0].shape[1]
    tile = _scratch(k * width)
    for i in range(start, stop):
        _expand(edges, i, tile)
        for c in range(0, width, LANES):
            slot, grad = _first_maximum(tile, k, width, c)[1], load(d_out, i * width + c)
            for j in range(k):
                store(tile, j * width + c, where((slot < j) | (splat(np.float32(j)) < slot), 0.0, grad))
        _contract(edges, grads, i, tile)


@kernel
def row_range(index: np.ndarray) -> tuple[int, int]:
    """The lowest row named, and one past the highest."""
    low = high = item(index, 0) if index.size else 0
    for e in range(index.size):
        low, high = min(low, item(index, e)), max(high, item(index, e))
    return low, high + 1
