"""Exact farthest point sampling, one program a cloud.

A point's gap is the bits of its squared distance to the nearest sample, or -1 once it is picked. Its key is its gap
above its inverted row, so the largest key is the next sample and ties go to the lower row.
"""

from itertools import accumulate

import torch
import triton
import triton.language as tl
from torch import Tensor

from zoo.ops.backends.gpu import tree as trees
from zoo.ops.backends.gpu.runtime import launch
from zoo.ops.backends.gpu.tree import Tree, distance, distance_to_box, first_branch, load_boxes, load_points, locate
from zoo.ops.clouds import Clouds
from zoo.ops.transfers import send

MAX_WHOLE = 8192  # points of a cloud that fit one program's registers
MAX_BRANCHES = 2048  # and boxes

_FAR = tl.constexpr(0x7F800000)
_ROW = tl.constexpr(0x7FFFFFFF)


def sample(clouds: Clouds, counts: list[int]) -> Tensor:
    pos, size, grid = clouds.pos, triton.next_power_of_2(max(clouds.sizes)), (len(counts),)
    picked = torch.empty(sum(counts), dtype=torch.int64, device=pos.device)
    out = picked, send([0, *accumulate(counts)], pos.device)
    if size <= MAX_WHOLE:
        block, ptr = max(size, 256), send(clouds.offsets, pos.device)
        launch(sample_whole, grid, pos.device, pos, ptr, *out, BLOCK=block, num_warps=max(4, block // 256))
        return picked
    fan = max(trees.FAN, size // (MAX_BRANCHES * trees.LEAF))
    tree, branch = trees.build_tree(clouds, fan), fan * trees.LEAF
    gaps = torch.full_like(tree.rows, _FAR.value, dtype=torch.int32)
    launch(sample_pruned, grid, pos.device, pos, tree, gaps, *out, BRANCH=branch, BRANCHES=size // branch, num_warps=8)
    return picked


@triton.jit
def _shrink(gaps: tl.tensor, points: tl.tuple, rows: tl.tensor, newest: tl.tuple, row: tl.tensor) -> tl.tuple:
    """The gaps once `row`, at `newest`, is a sample, and the largest of their keys."""
    rows = rows.to(tl.int32)
    gaps = tl.where(rows == row.to(tl.int32), -1, tl.minimum(gaps, distance(points, newest)))
    return gaps, tl.max(gaps.to(tl.int64) << 32 | (_ROW - rows))


@triton.jit
def sample_whole(pos: tl.tensor, ptr: tl.tensor, picked: tl.tensor, picked_ptr: tl.tensor, BLOCK: tl.constexpr) -> None:
    """Measure every point at every step, without touching memory."""
    cloud, _, row, stop = locate(ptr, 1)
    rows = row + tl.arange(0, BLOCK)
    points, gaps = load_points(pos, rows, rows < stop), tl.where(rows < stop, _FAR, -1)
    for slot in range(tl.load(picked_ptr + cloud), tl.load(picked_ptr + cloud + 1)):
        tl.store(picked + slot, row)
        gaps, key = _shrink(gaps, points, rows, load_points(pos, row, True), row)
        row = ~key & _ROW


@triton.jit
def sample_pruned(
    pos: tl.tensor,
    tree: Tree,
    gaps: tl.tensor,
    picked: tl.tensor,
    picked_ptr: tl.tensor,
    BRANCH: tl.constexpr,
    BRANCHES: tl.constexpr,
) -> None:
    """Keep each branch's largest key, and measure only the branches that the new sample could change."""
    cloud, _, start, stop = locate(tree.ptr, 1)
    branches = tl.arange(0, BRANCHES)
    real = branches < tl.cdiv(stop - start, BRANCH)
    boxes = load_boxes(tree.branches, first_branch(cloud, start, BRANCH) + branches, real)
    keys = tl.where(real, _FAR, -1).to(tl.int64) << 32 | (_ROW - start)
    for slot in range(tl.load(picked_ptr + cloud), tl.load(picked_ptr + cloud + 1)):
        key = tl.max(keys)
        row = ~key & _ROW
        tl.store(picked + slot, row)
        newest = load_points(pos, row, True)
        # The sample's own branch changes even when only duplicates are left, and its gap is 0.
        reached = (distance_to_box(newest, boxes) < (keys >> 32)) | (keys == key)
        branch = tl.min(tl.where(reached, branches, BRANCHES))
        while branch < BRANCHES:
            at = start + branch * BRANCH + tl.arange(0, BRANCH)
            points, rows = load_points(tree.pos, at, at < stop), tl.load(tree.rows + at, at < stop, _ROW)
            shrunk, largest = _shrink(tl.load(gaps + at, at < stop, -1), points, rows, newest, row)
            tl.store(gaps + at, shrunk, at < stop)
            keys = tl.where(branches == branch, largest, keys)
            branch = tl.min(tl.where(reached & (branches > branch), branches, BRANCHES))
        tl.debug_barrier()  # another thread may read these gaps at the next step
