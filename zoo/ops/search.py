"""Nearest neighbours, farthest points and the Chamfer distance.

Differences are taken in the inputs' precision, float32 at the least, so far-off coordinates lose nothing.
Squared distances are then ranked in float32, and ties go to the lower index.
"""

from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

import torch
from torch import Tensor

from zoo.errors import ConfigError
from zoo.ops.clouds import check_clouds, check_pair
from zoo.ops.dispatch import backend_for, uncompiled
from zoo.ops.pooling import pool


class Neighbours(NamedTuple):
    index: Tensor  # type: ignore[assignment]
    sq_dist: Tensor


@uncompiled
def knn(
    points: Tensor, queries: Tensor, k: int, ptr: Tensor | None = None, query_ptr: Tensor | None = None
) -> Neighbours:
    """Find each query's k nearest points in its own cloud, nearest first.

    Args:
        points: (N, 3) positions packed from B clouds, or dense (B, N, 3).
        queries: (M, 3) packed, or (B, M, 3).
        k: Neighbours per query. In a cloud of fewer points, the spare slots repeat the nearest with `sq_dist = inf`.
        ptr: (B + 1,) offsets of the packed clouds; one cloud if omitted.
        query_ptr: The same for `queries`. Where `queries` is `points` itself, it defaults to `ptr`.

    Returns:
        `index`, (M, k) rows of `points`, and `sq_dist`, (M, k) float32 without a gradient. For a dense batch both
        are (B, M, k), and `index` counts within each cloud.
    """
    if not isinstance(k, Integral) or k < 1:
        raise ConfigError(f"k is {k!r}. Ask for a whole number of neighbours, at least 1.")
    clouds, asking = check_pair(points, queries, ptr, query_ptr, ("points", "queries", "ptr", "query_ptr"))
    index, sq_dist = backend_for(points.device).knn(clouds, asking, int(k))
    if clouds.dense:
        shape = (*queries.shape[:2], k)
        return Neighbours(clouds.local(index.view(shape)), sq_dist.view(shape))
    return Neighbours(index, sq_dist)


@uncompiled
def fps(points: Tensor, count: int | Sequence[int] | Tensor, ptr: Tensor | None = None) -> Tensor:
    """Pick well-spread points, each as far as possible from those before it.

    No row is picked twice: once only duplicates are left, they follow in index order. Sampling the result
    again returns its prefix.

    Args:
        points: (N, 3) positions packed from B clouds, or dense (B, N, 3).
        count: Samples per cloud, from 1 to its size: one number, or one for each packed cloud.
        ptr: (B + 1,) offsets of the packed clouds; one cloud if omitted.

    Returns:
        Rows of `points` in the order picked, cloud after cloud, starting at each cloud's first point. For a dense
        batch they are (B, count), and count within each cloud.
    """
    clouds = check_clouds(points, ptr)
    sizes, given = clouds.sizes, count.tolist() if isinstance(count, Tensor) else count
    counts = [given] * len(sizes) if isinstance(given, Integral | float | int) else list(given)
    if len(counts) != len(sizes) or (clouds.dense and len(set(counts)) > 1):
        raise ConfigError(f"count is {given} for {len(sizes)} clouds. Pass one number, or one for each packed cloud.")
    for cloud, (wanted, size) in enumerate(zip(counts, sizes, strict=True)):
        if not isinstance(wanted, Integral) or not 1 <= int(wanted) <= size:
            raise ConfigError(
                f"count is {wanted} for cloud {cloud}. Ask for a whole number from 1 to its {size} points."
            )
    index = backend_for(points.device).fps(clouds, [int(wanted) for wanted in counts])
    return clouds.local(index.view(len(sizes), -1)) if clouds.dense else index


@uncompiled
def nearest_distances(
    a: Tensor, b: Tensor, ptr: Tensor | None = None, b_ptr: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The distance from each point of `a` to its nearest in `b`, and from each of `b` to `a`.

    Each result has its input's shape without the last axis. Both are differentiable, with gradient zero at
    distance zero. The arguments are those of `chamfer`.
    """
    first, second = check_pair(a, b, ptr, b_ptr, ("a", "b", "ptr", "b_ptr"))
    a_to_b, b_to_a = backend_for(a.device).nearest(first, second)
    x, y = a.reshape(-1, 3).to(first.pos.dtype), b.reshape(-1, 3).to(first.pos.dtype)
    return (
        torch.linalg.vector_norm(x - y.index_select(0, a_to_b), dim=1).view(a.shape[:-1]),
        torch.linalg.vector_norm(y - x.index_select(0, b_to_a), dim=1).view(b.shape[:-1]),
    )


def chamfer(a: Tensor, b: Tensor, norm: int = 1, ptr: Tensor | None = None, b_ptr: Tensor | None = None) -> Tensor:
    """The Chamfer distance between corresponding clouds, differentiable in both.

    Args:
        a: Dense (B, N, 3), or (N, 3) packed.
        b: Dense (B, M, 3), or (M, 3) packed.
        norm: 1 for CD-L1, half the sum of the two mean distances. 2 for CD-L2, the sum of the two mean squared
            distances, not halved.
        ptr: (B + 1,) offsets of the packed clouds in `a`; one cloud if omitted.
        b_ptr: The same for `b`.

    Returns:
        (B,) distances.
    """
    if norm not in (1, 2):
        raise ConfigError(f"norm is {norm!r}. Pass 1 for CD-L1 or 2 for CD-L2.")
    there, back = nearest_distances(a, b, ptr, b_ptr)
    if a is b and b_ptr is None:
        b_ptr = ptr
    total = pool(there[..., None] ** norm, ptr) + pool(back[..., None] ** norm, b_ptr)
    return total[:, 0] / 2 if norm == 1 else total[:, 0]
