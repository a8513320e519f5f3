"""The four edge reductions and their gradients. Backward kernels compute the edges again instead of storing them.

Each kernel takes the edges' terms, its own tensors, N, M, k and the width, and its tile's P points and C channels.
Backward kernels add into gradients that start at zero.
"""

from typing import TypeAlias

import triton
import triton.language as tl
from triton.language import constexpr, tensor

from zoo.ops.backends.gpu.edge_tiles import (
    Terms,
    Tile,
    add,
    add_columns,
    add_sums,
    gather,
    make_tile,
    no_sums,
    per_channel,
    scatter,
    zeros,
)

Int: TypeAlias = tensor

kernel = triton.jit(do_not_specialize=["n", "m", "k"])  # or ragged batches would keep compiling new variants


@triton.jit
def _own_tile(sizes: tl.tuple, P: constexpr, C: constexpr) -> Tile:
    return make_tile(tl.program_id(0), tl.program_id(1), sizes, P, C)


@triton.jit
def _counted(mask: tensor, tile: Tile, slot: Int) -> tensor:
    counted = tile.inside
    if mask is not None:
        counted &= tl.load(mask + tile.edge + slot, tile.has_point, 0) != 0
    return counted


@kernel
def moments(
    terms: Terms, own: tl.tuple, mask: tensor, n: Int, m: Int, k: Int, width: Int, P: constexpr, C: constexpr
) -> None:
    """Each tile's sums and sums of squares about the first edge, which don't cancel when the mean is far from zero."""
    origins, partial_sums = own
    tile = _own_tile((n, m, k, width), P, C)
    origin = gather(terms, make_tile(0, tl.program_id(1), (n, m, k, width), 1, C), 0)
    first, second = zeros(terms, tile), zeros(terms, tile)
    for slot in range(k):
        values = tl.where(_counted(mask, tile, slot), gather(terms, tile, slot) - origin, 0)
        first += values
        second += values * values
    out = partial_sums + tl.program_id(0).to(tl.int64) * 2 * width + tile.channel
    tl.store(out, tl.sum(first, 0, keep_dims=True), tile.has_channel)
    tl.store(out + width, tl.sum(second, 0, keep_dims=True), tile.has_channel)
    tl.store(origins + tile.channel, origin, tile.has_channel & (tl.program_id(0) == 0))


@kernel
def moments_backward(
    terms: Terms,
    grads: Terms,
    own: tl.tuple,
    mask: tensor,
    n: Int,
    m: Int,
    k: Int,
    width: Int,
    P: constexpr,
    C: constexpr,
) -> None:
    tile = _own_tile((n, m, k, width), P, C)
    mean, base, slope = per_channel(own[0], tile), per_channel(own[1], tile), per_channel(own[2], tile)
    sums = no_sums(terms, tile)
    for slot in range(k):
        d = tl.where(_counted(mask, tile, slot), base + slope * (gather(terms, tile, slot) - mean), 0)
        sums = scatter(terms, grads, tile, slot, d, tile.inside, sums)
    add_sums(grads, tile, sums)


@triton.jit
def _relu(x: tensor) -> tensor:
    return tl.where(x < 0, 0, x)  # unlike tl.maximum, this keeps a NaN


@triton.jit
def _product(a: tensor, b: tensor, total: tensor) -> tensor:
    """`total + a @ b` in the operands' own precision, never in TF32."""
    return tl.dot(a, b, total, input_precision="ieee", out_dtype=total.dtype)


@kernel
def linear(
    terms: Terms,
    own: tl.tuple,
    outputs: Int,
    n: Int,
    m: Int,
    k: Int,
    width: Int,
    P: constexpr,
    C: constexpr,
    S: constexpr,
) -> None:
    """A program takes one slot and S outputs, and passes over all channels."""
    scale, shift, weight, out = own
    slot, output = tl.program_id(1), tl.program_id(2) * S + tl.arange(0, S)[None, :]
    total = tl.zeros((P, S), out.dtype.element_ty)
    for block in range(tl.cdiv(width, C)):
        part = make_tile(tl.program_id(0), block, (n, m, k, width), P, C)
        active = _relu(gather(terms, part, slot) * per_channel(scale, part) + per_channel(shift, part))
        channel = block * C + tl.arange(0, C)[:, None]
        weights = tl.load(weight + output * width + channel, (output < outputs) & (channel < width), 0)
        total = _product(active, weights, total)
    tile = make_tile(tl.program_id(0), 0, (n, m, k, width), P, C)
    tl.store(out + (tile.edge + slot) * outputs + output, total, tile.has_point & (output < outputs))


@kernel
def linear_backward(
    terms: Terms,
    grads: Terms,
    own: tl.tuple,
    outputs: Int,
    n: Int,
    m: Int,
    k: Int,
    width: Int,
    P: constexpr,
    C: constexpr,
    S: constexpr,
) -> None:
    """Gradients are linear in `d_out`, so each block of S outputs adds its share by itself."""
    scales, shifts, weight, d_out, d_scales, d_shifts, d_weight = own
    tile = _own_tile((n, m, k, width), P, C)
    output = tl.program_id(2) * S + tl.arange(0, S)
    in_weight, has_weight = output[:, None] * width + tile.channel, (output[:, None] < outputs) & tile.has_channel
    scale, shift = per_channel(scales, tile), per_channel(shifts, tile)
    weights = tl.load(weight + in_weight, has_weight, 0)
    sums, d_scale, d_shift = no_sums(terms, tile), zeros(terms, tile), zeros(terms, tile)
    d_weights = tl.zeros_like(weights)
    for slot in range(k):
        at = (tile.edge + slot) * outputs + output[None, :]
        upstream = tl.load(d_out + at, tile.has_point & (output[None, :] < outputs), 0)
        values = gather(terms, tile, slot)
        active = _relu(values * scale + shift)
        d = tl.where(active > 0, _product(upstream, weights, zeros(terms, tile)), 0)
        d_weights = _product(tl.trans(upstream), active, d_weights)
        d_scale += d * values
        d_shift += d
        sums = scatter(terms, grads, tile, slot, d * scale, tile.inside, sums)
    add_sums(grads, tile, sums)
    add_columns(d_scales, d_scale, tile)
    add_columns(d_shifts, d_shift, tile)
    add(d_weight + in_weight, d_weights, has_weight)


@triton.jit
def _weights_of(weights: tensor, tile: Tile, slot: Int, S: constexpr) -> tensor:
    return tl.load(weights + (tile.edge + slot) * S + tile.channel % S, tile.inside, 0)


@kernel
def weighted_sum(
    terms: Terms, own: tl.tuple, n: Int, m: Int, k: Int, width: Int, P: constexpr, C: constexpr, S: constexpr
) -> None:
    weights, out = own
    tile = _own_tile((n, m, k, width), P, C)
    total = zeros(terms, tile)
    for slot in range(k):
        total += gather(terms, tile, slot) * _weights_of(weights, tile, slot, S)
    tl.store(out + tile.at, total, tile.inside)


@kernel
def weighted_sum_backward(
    terms: Terms,
    grads: Terms,
    own: tl.tuple,
    d_weights: tensor,
    n: Int,
    m: Int,
    k: Int,
    width: Int,
    P: constexpr,
    C: constexpr,
    S: constexpr,
) -> None:
    weights, d_out = own
    tile = _own_tile((n, m, k, width), P, C)
    upstream, sums = tl.load(d_out + tile.at, tile.inside, 0), no_sums(terms, tile)
    # Where a tile holds whole rounds of the S weights, they are added up before they go to memory.
    FOLD: constexpr = S if C % S == 0 else C
    channel = tl.program_id(1) * C + tl.arange(0, FOLD)[None, :]
    for slot in range(k):
        sums = scatter(terms, grads, tile, slot, upstream * _weights_of(weights, tile, slot, S), tile.inside, sums)
        if d_weights is not None:
            folded = tl.sum(tl.reshape(upstream * gather(terms, tile, slot), (P, C // FOLD, FOLD)), 1)
            add(d_weights + (tile.edge + slot) * S + channel % S, folded, tile.has_point & (channel < width))
    add_sums(grads, tile, sums)


@kernel
def largest(terms: Terms, own: tl.tuple, n: Int, m: Int, k: Int, width: Int, P: constexpr, C: constexpr) -> None:
    """The maximum and its first slot. As in torch, a NaN beats every number."""
    out, winners = own
    tile = _own_tile((n, m, k, width), P, C)
    best, winner = zeros(terms, tile) - float("inf"), tl.zeros((P, C), tl.int32)
    for slot in range(k):
        values = gather(terms, tile, slot)
        better = ~(values <= best) & (best == best)
        best, winner = tl.where(better, values, best), tl.where(better, slot, winner)
    tl.store(out + tile.at, best, tile.inside)
    tl.store(winners + tile.at, winner, tile.inside)


@kernel
def largest_backward(
    terms: Terms, grads: Terms, own: tl.tuple, n: Int, m: Int, k: Int, width: Int, P: constexpr, C: constexpr
) -> None:
    winners, d_out = own
    tile = _own_tile((n, m, k, width), P, C)
    winner, upstream = tl.load(winners + tile.at, tile.inside, 0), tl.load(d_out + tile.at, tile.inside, 0)
    sums = no_sums(terms, tile)
    for slot in range(k):
        won = tile.inside & (winner == slot)
        sums = scatter(terms, grads, tile, slot, tl.where(won, upstream, 0), won, sums)
    add_sums(grads, tile, sums)
