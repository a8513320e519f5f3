"""Exact kNN. The 16 queries of a leaf share one walk through the tree, one query in each vector lane."""

from typing import Any

import numpy as np

from zoo.ops.backends.cpu.runtime import helper, in_parallel, kernel
from zoo.ops.backends.cpu.simd import KEY_BIAS, LANES, count_lanes, item, load, maximum, minimum, pack, splat, store
from zoo.ops.backends.cpu.tree import LEAF, ROW, Forest, box_offset, gap, square_sum

_EMPTY = (0x7F800000 << 32) + KEY_BIAS  # infinitely far, yet ahead of the key of an empty node
_RUN = 16  # leaves that a thread takes in a row


def search(points: Forest, queries: Forest, k: int, shift: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Query cloud b searches cloud (b + shift) mod B."""
    count = int(queries.ptr[-1])
    index, sq_dist = np.empty((count, k), np.int64), np.empty((count, k), np.int32)
    arguments = tuple(points), tuple(queries), shift, index, sq_dist
    in_parallel(lambda part, parts: _search(part, parts, *arguments), count * (40 + 8 * k))
    return index, sq_dist.view(np.float32)


@helper
def _distance_to_box(boxes: np.ndarray, node: int, x: Any, y: Any, z: Any) -> Any:
    at = box_offset(node)
    return square_sum(
        gap(item(boxes, at), item(boxes, at + LEAF), x),
        gap(item(boxes, at + LANES), item(boxes, at + LEAF + LANES), y),
        gap(item(boxes, at + 2 * LANES), item(boxes, at + LEAF + 2 * LANES), z),
    )


@kernel
def _search(part: int, parts: int, points: Any, queries: Any, shift: int, index: Any, sq_dist: Any) -> None:
    ptr, leaf_ptr, node_ptr, capacity, xyz, rows, boxes, first_row = points
    query_ptr, query_leaf_ptr, _, _, query_xyz, query_rows, _, _ = queries
    k = index.shape[1]
    best, fresh = np.empty(k * LANES, np.int64), np.empty(LANES * LANES, np.int64)
    stack, stack_keys = np.empty(32, np.int64), np.empty(32 * LANES, np.int64)
    for asking in range(len(capacity)):
        cloud = (asking + shift) % len(capacity)
        base, first_leaf, size = node_ptr[cloud], capacity[cloud], ptr[cloud + 1] - ptr[cloud]
        found = min(k, size)
        for group in range(query_leaf_ptr[asking], query_leaf_ptr[asking + 1]):
            if group // _RUN % parts != part:
                continue
            x, y = load(query_xyz, group * LEAF), load(query_xyz, group * LEAF + LANES)
            z = load(query_xyz, group * LEAF + 2 * LANES)
            worst, filled = splat(_EMPTY), 0
            for slot in range(found):
                store(best, slot * LANES, worst)
            node, depth = 1, 0
            while node:
                if node < first_leaf:
                    # A node's key bounds its points' keys, so ties among duplicates prune too.
                    left = base + 2 * node
                    left_key = pack(_distance_to_box(boxes, left, x, y, z), item(first_row, left))
                    right_key = pack(_distance_to_box(boxes, left + 1, x, y, z), item(first_row, left + 1))
                    want_left, want_right = left_key < worst, right_key < worst
                    if want_left | want_right:
                        votes = count_lanes((right_key < left_key) & want_right)
                        go_right = int(2 * votes > count_lanes(want_left | want_right))
                        stack[depth] = 2 * node + 1 - go_right
                        store(stack_keys, depth * LANES, left_key if go_right else right_key)
                        depth += (want_left if go_right else want_right) != 0
                        node = 2 * node + go_right
                        continue
                else:
                    leaf, pending = leaf_ptr[cloud] + node - first_leaf, 0
                    for lane in range(min(LANES, size - (node - first_leaf) * LANES)):
                        at = leaf * LEAF + lane
                        away = square_sum(x - item(xyz, at), y - item(xyz, at + LANES), z - item(xyz, at + 2 * LANES))
                        key = pack(away, item(rows, leaf * LANES + lane))
                        if found == 1:
                            worst = minimum(worst, key)
                        else:
                            store(fresh, pending * LANES, key)
                            pending += (key < worst) != 0
                    filled = _insert(best, filled, found, fresh, pending)
                    if found > 1:
                        worst = load(best, (found - 1) * LANES)
                node = 0
                while depth and not node:
                    depth -= 1
                    if load(stack_keys, depth * LANES) < worst:
                        node = item(stack, depth)
            store(best, (found - 1) * LANES, worst)
            done = (group - query_leaf_ptr[asking]) * LANES
            for lane in range(min(LANES, query_ptr[asking + 1] - query_ptr[asking] - done)):
                row = np.uint64(query_rows[group * LANES + lane])
                for slot in range(found):
                    packed = item(best, slot * LANES + lane)
                    index[row, slot], sq_dist[row, slot] = packed & ROW, (packed - KEY_BIAS) >> 32
                for slot in range(found, k):
                    index[row, slot], sq_dist[row, slot] = index[row, 0], (_EMPTY - KEY_BIAS) >> 32


@helper
def _insert(best: np.ndarray, filled: int, room: int, fresh: np.ndarray, count: int) -> int:
    """Merge `count` fresh keys into each lane's sorted list, without a branch on any key. Returns its length."""
    for i in range(0, count, 2):
        # Two at a time, which halves the loads and stores.
        a = load(fresh, i * LANES)
        b = load(fresh, (i + 1) * LANES) if i + 1 < count else splat(_EMPTY)
        a, b = minimum(a, b), maximum(a, b)
        filled = min(filled + 2, room)
        before, old = load(best, 0), load(best, LANES)
        store(best, 0, minimum(before, a))
        store(best, LANES, minimum(minimum(old, b), maximum(before, a)))
        for slot in range(2, filled):
            earlier, before, old = before, old, load(best, slot * LANES)
            store(best, slot * LANES, minimum(minimum(old, maximum(before, a)), maximum(earlier, b)))
    return filled
