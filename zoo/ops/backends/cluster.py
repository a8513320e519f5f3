"""Search by torch-cluster and pooling by torch-scatter, held to the same contract as the other backends."""

import torch
import torch_cluster  # noqa: F401  (registers torch.ops.torch_cluster)
import torch_scatter
from torch import Tensor

from zoo.ops.backends.plain import Backend, rank, search_cloud, squared_distance
from zoo.ops.clouds import Clouds

SPARE_CANDIDATES = 4
MAX_CANDIDATES = 100  # the limit of torch-cluster's CUDA kernel


class ClusterBackend(Backend):
    devices = ("cpu", "cuda")

    def knn(self, clouds: Clouds, queries: Clouds, k: int) -> tuple[Tensor, Tensor]:
        # torch-cluster breaks ties as they fall. Ask it for a few more, rank those, and search again by the
        # definition wherever a tie could reach past them.
        wanted = k + SPARE_CANDIDATES
        if wanted > min(*clouds.sizes, MAX_CANDIDATES):
            return super().knn(clouds, queries, k)
        ptr, query_ptr = (torch.tensor(batch.offsets, device=batch.pos.device) for batch in (clouds, queries))
        pairs = torch.ops.torch_cluster.knn(clouds.pos, queries.pos, ptr, query_ptr, wanted, False, 1)
        if pairs.shape[1] != len(queries.pos) * wanted:  # its CUDA kernel drops neighbours beyond 1e5 units
            return super().knn(clouds, queries, k)
        candidates = pairs[1].view(-1, wanted)
        index, sq_dist = rank(squared_distance(clouds.pos[candidates], queries.pos[:, None]), candidates, wanted)
        doubtful = sq_dist[:, -1] <= sq_dist[:, k - 1] * (1 + 1e-5)
        index, sq_dist = index[:, :k].contiguous(), sq_dist[:, :k].contiguous()
        if doubtful.any():
            for (start, stop), (first, last) in zip(clouds.spans, queries.spans, strict=True):
                rows = doubtful[first:last].nonzero()[:, 0] + first
                index[rows], sq_dist[rows] = search_cloud(clouds, start, stop, queries.pos[rows], k)
        return index, sq_dist

    def fps(self, clouds: Clouds, counts: list[int]) -> Tensor:
        device = clouds.pos.device
        # It takes each cloud's share, and rounds the count up.
        ratio = clouds.pos.new_tensor([(n - 0.5) / size for n, size in zip(counts, clouds.sizes, strict=True)])
        picked = torch.ops.torch_cluster.fps(clouds.pos, torch.tensor(clouds.offsets, device=device), ratio, False)
        if len(picked) == len(picked.unique()) == sum(counts):
            return picked
        return super().fps(clouds, counts)  # it repeats a row once only duplicates are left

    def pool(self, features: Tensor, offsets: list[int], reduce: str) -> Tensor:
        return torch_scatter.segment_csr(features, torch.tensor(offsets, device=features.device), reduce=reduce)


BACKEND = ClusterBackend()
