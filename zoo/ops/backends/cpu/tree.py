"""A k-d tree per cloud, shared by kNN and FPS.

Nodes split by count, not by position, so uneven density, outliers and duplicates can't deepen the tree. Every left
child is complete. That makes the tree a heap with no pointers: node n has children 2n and 2n + 1, and its 16
descendants four levels down are the one vector 16n to 16n + 15.
"""

from typing import Any, NamedTuple

import numpy as np
import torch

from zoo.ops.backends.cpu.runtime import helper, in_parallel, kernel
from zoo.ops.backends.cpu.simd import KEY_BIAS, LANES, count_lanes, item, largest, load, maximum, smallest, store

ROW = 0xFFFFFFFF  # the low half of a key
LEAF, BOXES = 3 * LANES, 6 * LANES  # elements in a leaf, and in the boxes of LANES nodes
_FEW = 2 * LANES  # keys that are quicker to rank against each other than to partition
_SERIAL_BELOW = 8192  # points in a subtree that isn't worth sharing between threads


class Forest(NamedTuple):
    ptr: np.ndarray  # (B + 1,) where each cloud's points start
    leaf_ptr: np.ndarray  # (B + 1,) the same for its leaves
    node_ptr: np.ndarray  # (B + 1,) the same for its nodes, in multiples of LANES
    capacity: np.ndarray  # (B,) its leaf count rounded up to a power of two; also the first leaf's node number
    xyz: np.ndarray  # (leaves, 3, LANES); a cloud's last leaf is padded with its last point
    rows: np.ndarray  # (leaves, LANES) int32
    boxes: np.ndarray  # (nodes / LANES, 6, LANES) low x, y, z and high x, y, z; inverted for empty nodes
    first_row: np.ndarray  # (nodes,) int32, the lowest row under each node


def build_forest(pos: np.ndarray, offsets: list[int]) -> Forest:
    ptr = np.array(offsets)
    forest = Forest(ptr, *_allocate(pos, ptr))
    keys = np.arange(len(pos) + _FEW)  # with room for whole vectors at the end
    work = 25 * len(pos)

    def split(width: int, narrowest: int) -> None:
        in_parallel(lambda part, parts: _split(part, parts, pos, ptr, keys, width, narrowest), work)

    width, threads = max(forest.capacity.tolist()) * LANES, torch.get_num_threads()
    while threads > 1 and width > _SERIAL_BELOW and len(pos) < 2 * threads * width:
        split(width, width)
        width //= 2
    split(width, 2 * LANES)
    in_parallel(lambda part, parts: _fill(part, parts, pos, keys, tuple(forest)), work / 10 * (len(ptr) > 2))
    return forest


@helper
def square_sum(x: Any, y: Any, z: Any) -> Any:
    return x * x + y * y + z * z


@helper
def gap(low: Any, high: Any, at: Any) -> Any:
    """How far `at` lies outside an interval. Rounding is monotone, so no point inside comes out nearer."""
    return maximum(maximum(low - at, at - high), 0.0)


@helper
def box_offset(node: int) -> int:
    return (node >> 4) * BOXES + (node & (LANES - 1))


@kernel
def _allocate(pos: np.ndarray, ptr: np.ndarray) -> tuple[np.ndarray, ...]:
    leaf_ptr, node_ptr, capacity = np.empty_like(ptr), np.empty_like(ptr), np.empty(len(ptr) - 1, np.int64)
    leaves = nodes = leaf_ptr[0] = node_ptr[0] = 0
    for cloud in range(len(capacity)):
        count, room = (ptr[cloud + 1] - ptr[cloud] + LANES - 1) // LANES, 1
        while room < count:
            room *= 2
        leaves, nodes = leaves + count, nodes + max(2 * room, LANES)
        leaf_ptr[cloud + 1], node_ptr[cloud + 1], capacity[cloud] = leaves, nodes, room
    xyz, rows = np.empty(leaves * LEAF, pos.dtype), np.empty(leaves * LANES, np.int32)
    return leaf_ptr, node_ptr, capacity, xyz, rows, np.empty(nodes * 6, pos.dtype), np.empty(nodes, np.int32)


@helper
def _sort_few(keys: np.ndarray, start: int, count: int, scratch: np.ndarray) -> None:
    """Put each key at its rank, which takes no branch."""
    first, second, real = load(keys, start), load(keys, start + LANES), (1 << count) - 1
    store(scratch, 0, first)
    store(scratch, LANES, second)
    for i in range(count):
        key = item(scratch, i)
        keys[np.uint64(start + count_lanes(((first < key) | (second < key) << LANES) & real))] = key


@helper
def _select(keys: np.ndarray, start: int, stop: int, cut: int, scratch: np.ndarray) -> None:
    """Reorder distinct keys so that those before `cut` are the smallest."""
    state = start
    while start < cut < stop:
        if stop - start <= _FEW:
            _sort_few(keys, start, stop - start, scratch)
            break
        # Pivots come from scattered places, so sorted and periodic clouds are no slower than others.
        state = state * 6364136223846793005 + 1442695040888963407
        size, last = stop - start, stop - 1
        a = start + ((state >> 48 & 0xFFFF) * size >> 16)
        b = start + ((state >> 32 & 0xFFFF) * size >> 16)
        c = start + ((state >> 16 & 0xFFFF) * size >> 16)
        low, high = min(keys[a], keys[b]), max(keys[a], keys[b])
        pivot = max(low, min(high, keys[c]))
        # For a cut near one end, the pivot nearest to that end leaves the least to do.
        pivot = min(low, keys[c]) if 5 * (cut - start) < size else pivot
        pivot = max(high, keys[c]) if 5 * (stop - cut) < size else pivot
        place = a if keys[a] == pivot else b if keys[b] == pivot else c
        keys[place] = keys[last]
        below = np.uint64(start)
        for i in range(np.uint64(start), np.uint64(last)):
            key = keys[i]
            keys[i] = keys[below]
            keys[below] = key
            below += np.uint64(key < pivot)
        keys[last] = keys[below]
        keys[below] = pivot
        if cut <= np.int64(below):
            stop = int(np.int64(below))
        else:
            start = int(np.int64(below)) + 1


@helper
def _widest_axis(pos: np.ndarray, keys: np.ndarray, start: int, stop: int) -> int:
    """Judged from a few points, which is quicker and is not swayed by a rare outlier."""
    at = 3 * (keys[stop - 1] & ROW)
    x0 = x1 = item(pos, at)
    y0 = y1 = item(pos, at + 1)
    z0 = z1 = item(pos, at + 2)
    for i in range(start, stop, (stop - start) // 16):
        at = 3 * (item(keys, i) & ROW)
        x, y, z = item(pos, at), item(pos, at + 1), item(pos, at + 2)
        x0, x1 = x0 if x0 < x else x, x1 if x1 > x else x
        y0, y1 = y0 if y0 < y else y, y1 if y1 > y else y
        z0, z1 = z0 if z0 < z else z, z1 if z1 > z else z
    return 0 if x1 - x0 >= y1 - y0 and x1 - x0 >= z1 - z0 else 1 if y1 - y0 >= z1 - z0 else 2


@helper
def _key_by(axis: int, pos: np.ndarray, keys: np.ndarray, start: int, stop: int, values: np.ndarray) -> None:
    """Make the keys sort by a coordinate, and then by row. The gather is a loop apart, so that the rest vectorises."""
    first, count = np.uint64(start), np.uint64(stop - start)
    origin = item(pos, 3 * (keys[first] & ROW) + axis)
    for i in range(count):
        values[i] = item(pos, 3 * (item(keys, first + i) & ROW) + axis) - origin
    for i in range(count):
        bits = np.int64(np.float32(values[i]).view(np.int32))
        rising = (bits ^ (bits >> 31 | 1 << 31)) >> 2  # without its last two bits, the key is a positive double
        keys[first + i] = (rising << 32 | keys[first + i] & ROW) + KEY_BIAS


@kernel
def _split(
    part: int, parts: int, pos: np.ndarray, ptr: np.ndarray, keys: np.ndarray, width: int, narrowest: int
) -> None:
    """Halve every node whose room for points is from `width` down to `narrowest`, depth first."""
    scratch, values = np.empty(_FEW, np.int64), np.empty(width, np.float32)
    for cloud in range(len(ptr) - 1):
        begin, end = ptr[cloud], ptr[cloud + 1]
        for block in range(begin, end, width):
            if (block + min(block + width, end)) * parts // (2 * ptr[-1]) != part:
                continue
            for start in range(block, min(block + width, end), narrowest):
                room = width if start == block else (start - block) & (block - start)
                while room >= narrowest:
                    stop, room = min(start + room, end), room // 2
                    if stop - start <= room:
                        continue
                    _key_by(_widest_axis(pos, keys, start, stop), pos, keys, start, stop, values)
                    _select(keys, start, stop, start + room, scratch)


@kernel
def _fill(part: int, parts: int, pos: np.ndarray, keys: np.ndarray, forest: Any) -> None:
    """Copy the ordered points into their leaves, and work out the boxes from the leaves up."""
    ptr, leaf_ptr, node_ptr, capacity, xyz, rows, boxes, first_row = forest
    for cloud in range(part, len(capacity), parts):
        base, first_leaf = node_ptr[cloud], capacity[cloud]
        for node in range(node_ptr[cloud + 1] - base - 1, -1, -1):
            box, leaf = box_offset(base + node), leaf_ptr[cloud] + node - first_leaf
            lowest = 0x7FFFFFFF
            if 0 < node < first_leaf:
                left = box_offset(base + 2 * node)
                for low in range(0, LEAF, LANES):
                    high = low + LEAF
                    boxes[box + low] = min(boxes[left + low], boxes[left + low + 1])
                    boxes[box + high] = max(boxes[left + high], boxes[left + high + 1])
                lowest = min(first_row[base + 2 * node], first_row[base + 2 * node + 1])
            elif node > 0 and leaf < leaf_ptr[cloud + 1]:
                for lane in range(LANES):
                    row = item(keys, min(ptr[cloud] + (node - first_leaf) * LANES + lane, ptr[cloud + 1] - 1)) & ROW
                    rows[leaf * LANES + lane], lowest = row, min(lowest, row)
                    for axis in range(3):
                        xyz[leaf * LEAF + axis * LANES + lane] = item(pos, 3 * row + axis)
                for low in range(0, LEAF, LANES):
                    values = load(xyz, leaf * LEAF + low)
                    boxes[box + low], boxes[box + low + LEAF] = smallest(values), largest(values)
            else:
                for low in range(0, LEAF, LANES):
                    boxes[box + low], boxes[box + low + LEAF] = np.inf, -np.inf
            first_row[base + node] = lowest
