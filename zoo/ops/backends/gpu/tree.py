"""Two levels of bounding boxes over each cloud, shared by kNN and FPS.

Points are sorted along a Morton curve. A leaf is a run of `LEAF` of them and a branch a run of leaves, so every
size is known on the host beforehand. The order decides how much a search can skip, never what it finds.
"""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from zoo.ops.backends.gpu.runtime import launch
from zoo.ops.clouds import Clouds
from zoo.ops.transfers import send

LEAF = 32  # points
FAN = 16  # leaves in a branch
_CODES_AT_ONCE = 1024


class Tree(NamedTuple):
    ptr: Tensor  # (B + 1,) where each cloud's points start
    pos: Tensor  # (N, 3), each cloud in curve order
    rows: Tensor  # (N,) where each of those came from
    branches: Tensor  # (branches, 6) low x, y, z and high x, y, z; see `first_branch`
    leaves: Tensor  # (branches * fan, 6)


def build_tree(clouds: Clouds, fan: int) -> Tree:
    pos, count, device = clouds.pos, len(clouds.sizes), clouds.pos.device
    ptr, codes = send(clouds.offsets, device), torch.empty(len(pos), dtype=torch.int64, device=device)
    parts, bits = triton.cdiv(max(clouds.sizes), _CODES_AT_ONCE), min(21, (63 - count.bit_length()) // 3)
    launch(encode, (count * parts,), device, pos, ptr, *pos.aminmax(dim=0), codes, parts, bits, BLOCK=_CODES_AT_ONCE)
    branches, parts = len(pos) // (fan * LEAF) + count, triton.cdiv(max(clouds.sizes), fan * LEAF)
    boxes = pos.new_empty(branches, 6), pos.new_empty(branches * fan, 6)
    tree = Tree(ptr, torch.empty_like(pos), codes.argsort(), *boxes)
    launch(enclose, (count * parts,), device, pos, tree, parts, LEAF=LEAF, FAN=fan)
    return tree


@triton.jit
def locate(ptr: tl.tensor, parts: tl.tensor) -> tl.tuple:
    """This program's cloud, its part of that cloud, and the cloud's span, in a grid of `parts` programs a cloud."""
    cloud = tl.program_id(0) // parts
    return cloud, (tl.program_id(0) % parts).to(tl.int64), tl.load(ptr + cloud), tl.load(ptr + cloud + 1)


@triton.jit
def first_branch(cloud: tl.tensor, start: tl.tensor, BRANCH: tl.constexpr) -> tl.tensor:
    """One spare branch a cloud is room enough for rounding up, and saves a table of offsets."""
    return start // BRANCH + cloud


@triton.jit
def load_points(pos: tl.tensor, at: tl.tensor, mask: tl.tensor) -> tl.tuple:
    first = pos + 3 * at
    return tl.load(first, mask, 0), tl.load(first + 1, mask, 0), tl.load(first + 2, mask, 0)


@triton.jit
def load_boxes(boxes: tl.tensor, at: tl.tensor, mask: tl.tensor) -> tl.tuple:
    return load_points(boxes, 2 * at, mask), load_points(boxes, 2 * at + 1, mask)


@triton.jit
def _square_sum(x: tl.tensor, y: tl.tensor, z: tl.tensor) -> tl.tensor:
    """Rounded as `plain.squared_distance` is, and returned as the float's bits, which sort as it does."""
    return (x * x + y * y + z * z).to(tl.float32).to(tl.int32, bitcast=True)


@triton.jit
def distance(a: tl.tuple, b: tl.tuple) -> tl.tensor:
    return _square_sum(a[0] - b[0], a[1] - b[1], a[2] - b[2])


@triton.jit
def distance_to_box(point: tl.tuple, box: tl.tuple) -> tl.tensor:
    """Rounding is monotone, so no point inside the box comes out nearer than this."""
    low, high = box
    return _square_sum(
        tl.maximum(tl.maximum(low[0] - point[0], point[0] - high[0]), 0),
        tl.maximum(tl.maximum(low[1] - point[1], point[1] - high[1]), 0),
        tl.maximum(tl.maximum(low[2] - point[2], point[2] - high[2]), 0),
    )


@triton.jit
def _every_third_bit(x: tl.tensor) -> tl.tensor:
    x = (x | x << 32) & 0x001F00000000FFFF
    x = (x | x << 16) & 0x001F0000FF0000FF
    x = (x | x << 8) & 0x100F00F00F00F00F
    x = (x | x << 4) & 0x10C30C30C30C30C3
    return (x | x << 2) & 0x1249249249249249


@triton.jit(do_not_specialize=["parts", "bits"])
def encode(
    pos: tl.tensor,
    ptr: tl.tensor,
    low: tl.tensor,
    high: tl.tensor,
    codes: tl.tensor,
    parts: tl.tensor,
    bits: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    """Each point's cloud, followed by its Morton code in the cube around the whole batch."""
    cloud, part, start, stop = locate(ptr, parts)
    at = start + part * BLOCK + tl.arange(0, BLOCK)
    axes = tl.arange(0, 4)
    extent = tl.max(tl.load(high + axes, axes < 3, 0) - tl.load(low + axes, axes < 3, 0))
    last_cell = (1 << bits) - 1
    code = tl.zeros_like(at) + (cloud.to(tl.int64) << 3 * bits)
    for axis in tl.static_range(3):
        corner = tl.load(low + axis)
        share = (tl.load(pos + 3 * at + axis, at < stop, corner) - corner) / tl.maximum(extent, 1e-30)
        code |= _every_third_bit(tl.minimum((share * last_cell).to(tl.int64), last_cell)) << axis
    tl.store(codes + at, code, at < stop)


@triton.jit(do_not_specialize=["parts"])
def enclose(pos: tl.tensor, tree: Tree, parts: tl.tensor, LEAF: tl.constexpr, FAN: tl.constexpr) -> None:
    """Copy one branch's points into curve order, and measure its boxes."""
    cloud, part, start, stop = locate(tree.ptr, parts)
    if start + part * FAN * LEAF < stop:
        branch = first_branch(cloud, start, FAN * LEAF) + part
        at = start + (part * FAN + tl.arange(0, FAN))[:, None] * LEAF + tl.arange(0, LEAF)[None, :]
        rows = tl.load(tree.rows + tl.minimum(at, stop - 1))
        for axis in tl.static_range(3):
            values = tl.load(pos + 3 * rows + axis)
            tl.store(tree.pos + 3 * at + axis, values, at < stop)
            low, high = tl.min(values, 1), tl.max(values, 1)
            leaves = tree.leaves + 6 * (branch * FAN + tl.arange(0, FAN)) + axis
            tl.store(leaves, low)
            tl.store(leaves + 3, high)
            tl.store(tree.branches + 6 * branch + axis, tl.min(low))
            tl.store(tree.branches + 6 * branch + axis + 3, tl.max(high))
