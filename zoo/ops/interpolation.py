"""Carrying features from one cloud to another."""

from torch import Tensor

from zoo.errors import DataError
from zoo.ops.clouds import check_pair
from zoo.ops.dispatch import backend_for
from zoo.ops.edges import Edges
from zoo.ops.neighbourhood import edge_sum


def inverse_distance_weights(sq_dist: Tensor) -> Tensor:
    """Turn `knn`'s (M, k) squared distances into (M, k, 1) weights for `edge_sum`, proportional to 1 / distance."""
    pull = 1 / (sq_dist.sqrt() + 1e-8)
    return (pull / pull.sum(1, keepdim=True))[..., None]


def interpolate(
    features: Tensor, points: Tensor, queries: Tensor, ptr: Tensor | None = None, query_ptr: Tensor | None = None
) -> Tensor:
    """Give each query the mean of its three nearest points' features, weighted by inverse distance.

    Args:
        features: (N, C) or (B, N, C), one row for each point. The result is differentiable in these.
        points, queries, ptr, query_ptr: As for `knn`.

    Returns:
        (M, C), or (B, M, C) for a dense batch.
    """
    clouds, asking = check_pair(points, queries, ptr, query_ptr, ("points", "queries", "ptr", "query_ptr"))
    if features.shape[:-1] != points.shape[:-1]:
        raise DataError(f"features is {tuple(features.shape)} but points {tuple(points.shape)}. Pass one row a point.")
    index, sq_dist = backend_for(points.device).knn(clouds, asking, 3)
    mixed = edge_sum(Edges(features.flatten(0, -2), index), inverse_distance_weights(sq_dist))
    return mixed.view(*queries.shape[:-1], -1)
