"""Reductions of per-neighbour features. Attention, edge convolution and transition down are made of these.

All are differentiable in every floating-point argument, and work in float32 or better, also under autocast.
"""

import torch
from torch import Tensor

from zoo.errors import DataError
from zoo.ops.dispatch import backend_for
from zoo.ops.edges import Edges


def edge_moments(edges: Edges, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Each channel's mean and biased variance over the edges, (C,) each: what a batch norm needs.

    Args:
        edges: (M, k, C).
        mask: (M, k), true for the edges that count; all of them if omitted.
    """
    if mask is not None and (mask.shape != edges.index.shape or mask.dtype != torch.bool):
        raise DataError(f"mask is {mask.dtype} {tuple(mask.shape)}. Pass booleans of shape {edges.shape[:2]}.")
    with _full_precision(edges):
        return backend_for(edges.source.device).edge_moments(edges, mask)


def edge_linear(edges: Edges, scale: Tensor, shift: Tensor, weight: Tensor) -> Tensor:
    """`relu(edges * scale + shift) @ weight.T`: a norm, an activation and a linear map on every edge.

    Args:
        edges: (M, k, C).
        scale, shift: (C,) each.
        weight: (S, C).

    Returns:
        (M, k, S).
    """
    width = edges.shape[2]
    scale, shift = edges.operand("scale", scale, (width,)), edges.operand("shift", shift, (width,))
    weight = edges.operand("weight", weight, (len(weight), width))
    with _full_precision(edges):
        return backend_for(edges.source.device).edge_linear(edges, scale, shift, weight)


def edge_sum(edges: Edges, weights: Tensor) -> Tensor:
    """The weighted sum over each point's neighbours.

    Args:
        edges: (M, k, C).
        weights: (M, k, S), where S divides C. Channel c takes weight c mod S.

    Returns:
        (M, C).
    """
    rows, k, width = edges.shape
    weights = edges.operand("weights", weights, (rows, k, weights.shape[-1]))
    if not weights.shape[2] or width % weights.shape[2]:
        raise DataError(f"weights has {weights.shape[2]} channels. That number must divide the edges' {width}.")
    with _full_precision(edges):
        return backend_for(edges.source.device).edge_sum(edges, weights)


def edge_max(edges: Edges) -> Tensor:
    """Each channel's maximum over each point's neighbours, (M, C). The first maximum takes the gradient."""
    with _full_precision(edges):
        return backend_for(edges.source.device).edge_max(edges)


def _full_precision(edges: Edges) -> torch.autocast:
    return torch.autocast(edges.source.device.type, enabled=False)
