"""Exact kNN. A group of neighbouring queries shares one walk through the tree, nearest boxes first.

A candidate is one integer, its squared distance above its row, so that ties go to the lower row. Queries lie along
the last axis of every block, where Triton gives each a thread.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from zoo.ops.backends.gpu import tree as trees
from zoo.ops.backends.gpu.runtime import launch
from zoo.ops.backends.gpu.tree import Tree, distance, distance_to_box, first_branch, load_boxes, load_points, locate
from zoo.ops.clouds import Clouds

GROUP = 32  # queries, unless their lists would outgrow the registers
_KEYS_AT_ONCE = 1024

_EMPTY = tl.constexpr(0x7F800000 << 32)  # infinitely far
_NO_KEY = tl.constexpr(2**63 - 1)
_NO_BOX = tl.constexpr(2**31 - 1)


def search(tree: Tree, asking: Tree, queries: Clouds, k: int) -> tuple[Tensor, Tensor]:
    """`asking` is the tree of `queries`."""
    index = torch.empty(len(queries.pos), k, dtype=torch.int64, device=queries.pos.device)
    sq_dist = torch.empty_like(index, dtype=torch.float32)
    slots = triton.next_power_of_2(k)
    group = max(1, min(GROUP, _KEYS_AT_ONCE // slots))
    parts = triton.cdiv(max(queries.sizes), group)
    shape = {"SLOTS": slots, "GROUP": group, "LEAF": trees.LEAF, "FAN": trees.FAN}
    grid = (len(queries.sizes) * parts,)
    launch(walk, grid, index.device, tree, asking, index, sq_dist, k, parts, **shape, num_warps=1)
    return index, sq_dist


@triton.jit
def _upright(points: tl.tuple) -> tl.tuple:
    """Loaded as columns, these would draw the threads to the first axis and make every reduction cross threads."""
    return points[0][:, None], points[1][:, None], points[2][:, None]


@triton.jit
def _survey(boxes: tl.tensor, first: tl.tensor, count: tl.tensor, queries: tl.tuple, FAN: tl.constexpr) -> tl.tuple:
    """The distances from up to FAN boxes to the queries, and their turns: a rank above each box's number."""
    child = tl.arange(0, FAN)
    low, high = load_boxes(boxes, first + child, child < count)
    away = distance_to_box(queries, (_upright(low), _upright(high)))
    return away, tl.where(child < count, tl.max(away, 1) & -FAN | child, _NO_BOX)[:, None]


@triton.jit
def _next_turn(away: tl.tensor, turns: tl.tensor, after: tl.tensor, worst: tl.tensor) -> tl.tensor:
    """The first later box that could improve some query's list. At an equal distance it may hold a lower row."""
    wanted = (away <= (worst >> 32).to(tl.int32)) & (turns > after)
    return tl.min(tl.min(tl.where(wanted, turns, _NO_BOX), 0), 0)


@triton.jit
def _merge(best: tl.tensor, worst: tl.tensor, fresh: tl.tensor) -> tl.tuple:
    """Let each query's fresh keys displace its worst ones. The lists stay unsorted."""
    nearest = tl.min(fresh, 0, keep_dims=True)
    if best.shape[0] == 1:
        best = tl.minimum(best, nearest)
        worst = best
    else:
        while tl.max(tl.max((nearest < worst).to(tl.int32), 0), 0) != 0:
            best = tl.where(best == worst, tl.minimum(nearest, worst), best)
            worst = tl.max(best, 0, keep_dims=True)
            nearest = tl.min(tl.where(fresh > nearest, fresh, _NO_KEY), 0, keep_dims=True)
    return best, worst


@triton.jit
def _nearest_run(
    boxes: tl.tensor, first: tl.tensor, count: tl.tensor, queries: tl.tuple, FAN: tl.constexpr
) -> tl.tensor:
    """Which run of FAN branches to begin with, so that the lists soon rule out the others."""
    nearest = tl.full((), _NO_KEY, tl.int64)
    for run in range(tl.cdiv(count, FAN)):
        _, turns = _survey(boxes, first + run * FAN, count - run * FAN, queries, FAN)
        nearest = tl.minimum(nearest, tl.min(tl.min(turns, 0), 0).to(tl.int64) << 32 | run)
    return nearest & 0x7FFFFFFF


@triton.jit
def _write_sorted(best: tl.tensor, index: tl.tensor, sq_dist: tl.tensor, k: tl.tensor, live: tl.tensor) -> None:
    nearest = tl.min(tl.where(best >= 0, best, _NO_KEY), 0, keep_dims=True)
    key = nearest
    for slot in range(k):
        tl.store(index + slot, tl.where(key < _EMPTY, key, nearest) & 0x7FFFFFFF, live)
        tl.store(sq_dist + slot, (key >> 32).to(tl.int32).to(tl.float32, bitcast=True), live)
        key = tl.min(tl.where(best > key, best, _NO_KEY), 0, keep_dims=True)


@triton.jit(do_not_specialize=["k", "parts"])
def walk(
    tree: Tree,
    asking: Tree,
    index: tl.tensor,
    sq_dist: tl.tensor,
    k: tl.tensor,
    parts: tl.tensor,
    SLOTS: tl.constexpr,
    GROUP: tl.constexpr,
    LEAF: tl.constexpr,
    FAN: tl.constexpr,
) -> None:
    cloud, part, begin, end = locate(asking.ptr, parts)
    if begin + part * GROUP < end:
        own = begin + part * GROUP + tl.arange(0, GROUP)[None, :]
        queries = load_points(asking.pos, tl.minimum(own, end - 1), True)
        start, stop = tl.load(tree.ptr + cloud), tl.load(tree.ptr + cloud + 1)
        base, leaves = first_branch(cloud, start, FAN * LEAF), tl.cdiv(stop - start, LEAF)
        branches = tl.cdiv(leaves, FAN)
        runs, home = tl.cdiv(branches, FAN), tl.zeros_like(branches)
        if runs > 1:
            home = _nearest_run(tree.branches, base, branches, queries, FAN)

        # Empty slots differ, so that one is displaced at a time. Those beyond k are never the worst.
        slot = tl.arange(0, SLOTS)[:, None] + tl.zeros((SLOTS, GROUP), tl.int64)
        best = tl.where(slot < k, slot + _EMPTY, -1)
        worst = tl.max(best, 0, keep_dims=True)
        for step in range(runs):
            first = (home + step) % runs * FAN
            to_branches, branch_turns = _survey(tree.branches, base + first, branches - first, queries, FAN)
            branch_turn = _next_turn(to_branches, branch_turns, -1, worst)
            while branch_turn != _NO_BOX:
                leaf = (first + branch_turn % FAN) * FAN
                to_leaves, leaf_turns = _survey(tree.leaves, base * FAN + leaf, leaves - leaf, queries, FAN)
                leaf_turn = _next_turn(to_leaves, leaf_turns, -1, worst)
                while leaf_turn != _NO_BOX:
                    at = start + (leaf + leaf_turn % FAN) * LEAF + tl.arange(0, LEAF)
                    away = distance(queries, _upright(load_points(tree.pos, at, at < stop)))
                    keys = away.to(tl.int64) << 32 | tl.load(tree.rows + at, at < stop, _NO_KEY)[:, None]
                    best, worst = _merge(best, worst, keys)
                    leaf_turn = _next_turn(to_leaves, leaf_turns, leaf_turn, worst)
                branch_turn = _next_turn(to_branches, branch_turns, branch_turn, worst)

        out = tl.load(asking.rows + own, own < end, 0) * k
        _write_sorted(best, index + out, sq_dist + out, k, own < end)
