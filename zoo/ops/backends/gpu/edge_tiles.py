"""What the edge kernels share: computing a tile of edges, and sending its gradient back.

A program owns a block of points and a block of channels, and takes the neighbours one slot at a time. Points lie
along the first axis of every block and channels along the second.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl


class Terms(NamedTuple):
    """The tensors of an `Edges`, or their gradients. One that is None is left out of the compiled kernel."""

    source: Any
    neighbours: Any
    target: Any
    geometry: Any
    projection: Any


class Tile(NamedTuple):
    point: tl.tensor  # (P, 1)
    has_point: tl.tensor
    channel: tl.tensor  # (1, C)
    has_channel: tl.tensor
    inside: tl.tensor  # (P, C), whether both exist
    at: tl.tensor  # (P, C) places in an (M, C) tensor
    edge: tl.tensor  # (P, 1) places of the first slot in an (M, k) tensor
    last_row: tl.tensor  # of the source
    width: tl.tensor


@triton.jit
def make_tile(points: tl.tensor, channels: tl.tensor, sizes: tl.tuple, P: tl.constexpr, C: tl.constexpr) -> Tile:
    """The tile of these block numbers. `sizes` is (N, M, k, C)."""
    sources, count, k, width = sizes
    point = tl.cast(points, tl.int64) * P + tl.arange(0, P)[:, None]
    channel = channels * C + tl.arange(0, C)[None, :]
    has_point, has_channel = point < count, channel < width
    inside = has_point & has_channel
    return Tile(point, has_point, channel, has_channel, inside, point * width + channel, point * k, sources - 1, width)


@triton.jit
def zeros(terms: Terms, tile: Tile) -> tl.tensor:
    return tl.zeros(tile.at.shape, terms.source.dtype.element_ty)


@triton.jit
def per_channel(row: tl.tensor, tile: Tile) -> tl.tensor:
    return tl.load(row + tile.channel, tile.has_channel, 0)


@triton.jit
def _in_source(terms: Terms, tile: Tile, slot: tl.tensor) -> tl.tensor:
    """Rows are clamped, so that an index which nobody checked stays inside the tensor."""
    row = tl.load(terms.neighbours + tile.edge + slot, tile.has_point, 0)
    return tl.minimum(tl.maximum(row, 0), tile.last_row) * tile.width + tile.channel


@triton.jit
def gather(terms: Terms, tile: Tile, slot: tl.tensor) -> tl.tensor:
    """The features of each point's edge in this slot, and zeros beyond the tensor."""
    values = tl.load(terms.source + _in_source(terms, tile, slot), tile.inside, 0)
    if terms.target is not None:
        values += tl.load(terms.target + tile.at, tile.inside, 0)
    if terms.geometry is not None:
        geometry = terms.geometry + 3 * (tile.edge + slot)
        for axis in tl.static_range(3):
            projection = tl.load(terms.projection + axis * tile.width + tile.channel, tile.has_channel, 0)
            values += tl.load(geometry + axis, tile.has_point, 0) * projection
    return values


@triton.jit
def add(pointer: tl.tensor, values: tl.tensor, mask: tl.tensor) -> None:
    tl.atomic_add(pointer, values, mask, sem="relaxed")


@triton.jit
def add_columns(row: tl.tensor, values: tl.tensor, tile: Tile) -> None:
    """Add each channel's sum over the points to a (C,) tensor."""
    add(row + tile.channel, tl.sum(values, 0, keep_dims=True), tile.has_channel)


@triton.jit
def no_sums(terms: Terms, tile: Tile) -> tl.tuple:
    """What `scatter` carries from slot to slot: the gradients of the target and of the projection's three rows."""
    zero = zeros(terms, tile)
    return zero, zero, zero, zero


@triton.jit
def scatter(
    terms: Terms, grads: Terms, tile: Tile, slot: tl.tensor, d: tl.tensor, live: tl.tensor, sums: tl.tuple
) -> tl.tuple:
    """The reverse of `gather`, for a gradient `d` that is zero outside `live`. Returns the new `sums`."""
    d_target, d_x, d_y, d_z = sums
    offset = 3 * (tile.edge + slot)
    if grads.source is not None:
        add(grads.source + _in_source(terms, tile, slot), d, live)
    if grads.geometry is not None:
        for axis in tl.static_range(3):
            along = d * tl.load(terms.projection + axis * tile.width + tile.channel, tile.has_channel, 0)
            add(grads.geometry + offset + axis, tl.sum(along, 1, keep_dims=True), tile.has_point)
    if grads.projection is not None:
        d_x += d * tl.load(terms.geometry + offset, tile.has_point, 0)
        d_y += d * tl.load(terms.geometry + offset + 1, tile.has_point, 0)
        d_z += d * tl.load(terms.geometry + offset + 2, tile.has_point, 0)
    return d_target + d, d_x, d_y, d_z


@triton.jit
def add_sums(grads: Terms, tile: Tile, sums: tl.tuple) -> None:
    if grads.target is not None:
        add(grads.target + tile.at, sums[0], tile.inside)
    if grads.projection is not None:
        for axis in tl.static_range(3):
            add_columns(grads.projection + axis * tile.width, sums[1 + axis], tile)
