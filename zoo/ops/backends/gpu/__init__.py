"""The `triton` backend. Sizes come from the host, so nothing here waits for the device but the check of an index."""

import torch
from torch import Tensor

from zoo.errors import DataError
from zoo.ops.backends.gpu import edge_functions, fps, knn, tree
from zoo.ops.backends.gpu.runtime import INTERPRETED
from zoo.ops.backends.plain import Backend
from zoo.ops.clouds import Clouds
from zoo.ops.dispatch import uncompiled
from zoo.ops.edges import Edges
from zoo.ops.transfers import may_read


def _operands(edges: Edges, *more: Tensor | None) -> list[Tensor | None]:
    if may_read(edges.index):
        low, high = torch.stack(edges.index.aminmax()).tolist()
        if low < 0 or high >= len(edges.source):
            raise DataError(f"index names row {low if low < 0 else high}, but source has {len(edges.source)} rows.")
    given = edges.source, edges.index, edges.target, edges.geometry, edges.projection, *more
    return [None if tensor is None else tensor.contiguous() for tensor in given]


class TritonBackend(Backend):
    """`torch.compile` calls these methods as they are: the kernels are compiled already."""

    devices = ("cpu", "cuda") if INTERPRETED else ("cuda",)

    @uncompiled
    def knn(self, clouds: Clouds, queries: Clouds, k: int) -> tuple[Tensor, Tensor]:
        searched = tree.build_tree(clouds, tree.FAN)
        return knn.search(searched, searched if queries is clouds else tree.build_tree(queries, tree.FAN), queries, k)

    @uncompiled
    def nearest(self, a: Clouds, b: Clouds) -> tuple[Tensor, Tensor]:
        first, second = tree.build_tree(a, tree.FAN), tree.build_tree(b, tree.FAN)
        return knn.search(second, first, a, 1)[0][:, 0], knn.search(first, second, b, 1)[0][:, 0]

    @uncompiled
    def fps(self, clouds: Clouds, counts: list[int]) -> Tensor:
        return fps.sample(clouds, counts)

    @uncompiled
    def edge_moments(self, edges: Edges, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        return edge_functions.Moments.apply(*_operands(edges, mask))

    @uncompiled
    def edge_linear(self, edges: Edges, scale: Tensor, shift: Tensor, weight: Tensor) -> Tensor:
        return edge_functions.Linear.apply(*_operands(edges, scale, shift, weight))

    @uncompiled
    def edge_sum(self, edges: Edges, weights: Tensor) -> Tensor:
        return edge_functions.Sum.apply(*_operands(edges, weights))

    @uncompiled
    def edge_max(self, edges: Edges) -> Tensor:
        return edge_functions.Max.apply(*_operands(edges))


BACKEND = TritonBackend()
