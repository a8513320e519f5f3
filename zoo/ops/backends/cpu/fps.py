"""Exact farthest point sampling that skips every part of the tree which a new sample can't affect."""

from itertools import accumulate
from typing import Any

import numpy as np

from zoo.ops.backends.cpu.runtime import helper, in_parallel, kernel
from zoo.ops.backends.cpu.simd import KEY_BIAS, LANES, first_lane, item, largest, load, minimum, pack, store
from zoo.ops.backends.cpu.tree import BOXES, LEAF, ROW, Forest, gap, square_sum

_FAR = (0x7F7FFFFF << 32) + KEY_BIAS  # beyond every point, yet short of an empty node's box


def sample(pos: np.ndarray, forest: Forest, counts: list[int]) -> np.ndarray:
    picked_ptr = np.array([0, *accumulate(counts)])
    picked = np.empty(sum(counts), np.int64)
    arguments = pos, tuple(forest), picked_ptr, picked
    in_parallel(lambda part, parts: _sample(part, parts, *arguments), 100 * len(picked) * (len(counts) > 1))
    return picked


@kernel
def _sample(part: int, parts: int, pos: np.ndarray, forest: Any, picked_ptr: np.ndarray, picked: np.ndarray) -> None:
    ptr, leaf_ptr, node_ptr, capacity, xyz, rows, boxes, _ = forest
    for cloud in range(part, len(capacity), parts):
        first_leaf, leaves = capacity[cloud], leaf_ptr[cloud + 1] - leaf_ptr[cloud]
        # Every fourth level of the heap makes a tree of 16 children a node, whose last level is the points.
        # Each entry is the key of the farthest point below it. Rows are inverted, so the lowest wins a tie.
        farthest = np.empty((first_leaf + leaves + LANES) * LANES, np.int64)
        root = first_leaf
        while root >= LANES:
            root >>= 4
        root = 1 if root == 1 else 0  # node 0 stands in for a root above a top level of 2, 4 or 8 nodes
        start, stop = first_leaf * LANES, (first_leaf + leaves) * LANES
        while start > root:
            for node in range(start & -LANES, (stop + LANES - 1) & -LANES):
                farthest[node] = _FAR if start <= node < stop else KEY_BIAS
            start, stop = start >> 4, (stop + LANES - 1) >> 4
        inverted = np.empty(leaves * LANES, np.int32)
        for i in range(leaves * LANES):
            inverted[i] = ~item(rows, leaf_ptr[cloud] * LANES + i)
        boxes_at, xyz_at = node_ptr[cloud] // LANES * BOXES, (leaf_ptr[cloud] - first_leaf) * LEAF
        queue = np.empty(2 * leaves + LANES, np.uint64)
        row, done, end = ptr[cloud], picked_ptr[cloud], picked_ptr[cloud + 1]
        while True:
            picked[done] = row
            done += 1
            if done == end:
                break
            x, y, z = item(pos, 3 * row), item(pos, 3 * row + 1), item(pos, 3 * row + 2)
            queue[0], head, tail = root, 0, 1
            while head < tail and item(queue, head) < first_leaf:
                node = int(np.int64(item(queue, head)))
                at = boxes_at + node * BOXES
                away = square_sum(
                    gap(load(boxes, at), load(boxes, at + LEAF), x),
                    gap(load(boxes, at + LANES), load(boxes, at + LEAF + LANES), y),
                    gap(load(boxes, at + 2 * LANES), load(boxes, at + LEAF + 2 * LANES), z),
                )
                reached = pack(away, 0) < load(farthest, node * LANES)
                while reached:
                    queue[np.uint64(tail)] = node * LANES + first_lane(reached)
                    tail += 1
                    reached &= reached - 1
                head += 1
            for i in range(head, tail):
                node = int(np.int64(item(queue, i)))
                at = xyz_at + node * LEAF
                away = square_sum(load(xyz, at) - x, load(xyz, at + LANES) - y, load(xyz, at + 2 * LANES) - z)
                keys = minimum(pack(away, load(inverted, (node - first_leaf) * LANES)), load(farthest, node * LANES))
                store(farthest, node * LANES, keys)
                farthest[item(queue, i)] = largest(keys)
            for i in range(head - 1, 0, -1):
                farthest[item(queue, i)] = largest(load(farthest, np.int64(item(queue, i)) * LANES))
            key = largest(load(farthest, root * LANES))
            if (key - KEY_BIAS) >> 32 == 0:
                _take_in_order(picked, picked_ptr[cloud], done, end, ptr[cloud], ptr[cloud + 1])
                break
            row = ~key & ROW


@helper
def _take_in_order(picked: np.ndarray, begin: int, done: int, end: int, start: int, stop: int) -> None:
    """Fill `picked[done:end]` with the first rows of a cloud that `picked[begin:done]` lacks."""
    free = np.empty(stop - start, np.bool_)
    free[:] = True
    for i in range(begin, done):
        free[picked[i] - start] = False
    for row in range(start, stop):
        if done < end and free[row - start]:
            picked[done] = row
            done += 1
