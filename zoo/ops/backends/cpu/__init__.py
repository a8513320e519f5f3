"""The `numba` backend."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from zoo.ops.backends import onednn
from zoo.ops.backends.cpu import edge_functions, fps, knn, rows, volume
from zoo.ops.backends.cpu.edge_kernels import BLOCK
from zoo.ops.backends.cpu.simd import LANES
from zoo.ops.backends.cpu.tree import build_forest
from zoo.ops.backends.plain import Backend
from zoo.ops.clouds import Clouds
from zoo.ops.edges import Edges


def _fusable(edges: Edges) -> bool:
    return edges.source.dtype == torch.float32 and edges.shape[2] % LANES == 0


def _terms(edges: Edges) -> tuple[Tensor | None, ...]:
    return edges.source, edges.index, edges.target, edges.geometry, edges.projection


class NumbaBackend(Backend):
    """Edges that don't fill the vector lanes, or are float64, run by their definition."""

    devices = ("cpu",)

    def knn(self, clouds: Clouds, queries: Clouds, k: int) -> tuple[Tensor, Tensor]:
        forest = build_forest(clouds.pos.numpy(), clouds.offsets)
        asking = forest if queries is clouds else build_forest(queries.pos.numpy(), queries.offsets)
        index, sq_dist = knn.search(forest, asking, k)
        return torch.from_numpy(index), torch.from_numpy(sq_dist)

    def nearest(self, a: Clouds, b: Clouds) -> tuple[Tensor, Tensor]:
        # In one forest of both batches, each tree is built once and serves as points and as queries.
        offsets = a.offsets + [len(a.pos) + offset for offset in b.offsets[1:]]
        forest = build_forest(np.concatenate([a.pos.numpy(), b.pos.numpy()]), offsets)
        index = torch.from_numpy(knn.search(forest, forest, 1, shift=len(a.offsets) - 1)[0][:, 0])
        return index[: len(a.pos)] - len(a.pos), index[len(a.pos) :]

    def fps(self, clouds: Clouds, counts: list[int]) -> Tensor:
        pos = clouds.pos.numpy()
        return torch.from_numpy(fps.sample(pos, build_forest(pos, clouds.offsets), counts))

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return onednn.Linear.apply(x, weight, bias) if onednn.suits(x, weight) else super().linear(x, weight, bias)

    def batch_norm(self, x: Tensor, gain: Tensor, bias: Tensor, residual: Tensor | None, *options: Any) -> Tensor:
        tensors = (x, gain, bias, x if residual is None else residual, *options[0])
        fused = (
            x.numel()
            and all(one.dtype == torch.float32 for one in tensors)
            and all(map(Tensor.is_contiguous, options[0]))
        )
        return (rows.BatchNorm.apply if fused else super().batch_norm)(x, gain, bias, residual, *options)

    def neighbour_softmax(self, scores: Tensor) -> Tensor:
        fused = scores.dtype == torch.float32 and scores.numel() and rows.softmax_suits(*scores.shape[1:])
        return rows.Softmax.apply(scores) if fused else super().neighbour_softmax(scores)

    def edge_moments(self, edges: Edges, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        if not _fusable(edges):
            return super().edge_moments(edges, mask)
        return edge_functions.Moments.apply(*_terms(edges), mask)

    def edge_linear(self, edges: Edges, scale: Tensor, shift: Tensor, weight: Tensor) -> Tensor:
        if not _fusable(edges):
            return super().edge_linear(edges, scale, shift, weight)
        if spare := -len(weight) % BLOCK:
            return self.edge_linear(edges, scale, shift, torch.nn.functional.pad(weight, (0, 0, 0, spare)))[
                ..., :-spare
            ]
        return edge_functions.Linear.apply(*_terms(edges), scale, shift, weight)

    def edge_sum(self, edges: Edges, weights: Tensor) -> Tensor:
        if not _fusable(edges) or (weights.shape[2] % LANES and LANES % weights.shape[2]):
            return super().edge_sum(edges, weights)
        return edge_functions.Sum.apply(*_terms(edges), weights)

    def edge_max(self, edges: Edges) -> Tensor:
        return edge_functions.Max.apply(*_terms(edges)) if _fusable(edges) else super().edge_max(edges)

    def normed_conv3d(
        self, x: Tensor, gain: Tensor, bias: Tensor, taps: Tensor, moments: tuple[Tensor, Tensor] | None, eps: float
    ) -> tuple[Tensor, Tensor, Tensor]:
        run = volume.NormedConv.apply if volume.fusable(x) else super().normed_conv3d
        return run(x, gain, bias, taps, moments, eps)


BACKEND = NumbaBackend()
