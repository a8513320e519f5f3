"""Exact geometry ops on batches of point clouds, with interchangeable backends."""

from zoo.ops.dense import linear
from zoo.ops.dispatch import BACKENDS, available_backends, chosen_backend, use_backend
from zoo.ops.edges import Edges
from zoo.ops.interpolation import interpolate, inverse_distance_weights
from zoo.ops.neighbourhood import edge_linear, edge_max, edge_moments, edge_sum
from zoo.ops.normalisation import batch_norm, neighbour_softmax
from zoo.ops.pooling import pool
from zoo.ops.search import Neighbours, chamfer, fps, knn, nearest_distances
from zoo.ops.transfers import send, without_waiting
from zoo.ops.volumes import normed_conv3d

__all__ = [
    "BACKENDS",
    "Edges",
    "Neighbours",
    "available_backends",
    "batch_norm",
    "chamfer",
    "chosen_backend",
    "edge_linear",
    "edge_max",
    "edge_moments",
    "edge_sum",
    "fps",
    "interpolate",
    "inverse_distance_weights",
    "knn",
    "linear",
    "nearest_distances",
    "neighbour_softmax",
    "normed_conv3d",
    "pool",
    "send",
    "use_backend",
    "without_waiting",
]
