"""The definition of every op in plain torch: any device, bounded memory, and the other backends' oracle."""

from itertools import pairwise

import torch
from torch import Tensor

from zoo.ops.clouds import Clouds
from zoo.ops.edges import Edges
from zoo.ops.transfers import send

PAIRS_AT_ONCE = 2**22  # about 100 MB of temporaries


def squared_distance(a: Tensor, b: Tensor) -> Tensor:
    """Between broadcastable (..., 3) positions. Every backend rounds in this order, so all rank alike."""
    x, y, z = ((a[..., axis] - b[..., axis]).square_() for axis in range(3))
    return x.add_(y).add_(z).float()


def rank(sq_dist: Tensor, index: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The k nearest of each row's candidates, ties to the lower index, with spare slots filled as `knn` says."""
    # The bits of a float that isn't negative sort as it does.
    keys = sq_dist.view(torch.int32).long().bitwise_left_shift_(32).bitwise_or_(index)
    keys = keys.topk(min(k, keys.shape[1]), largest=False).values
    index, sq_dist = keys & 0xFFFFFFFF, (keys >> 32).int().view(torch.float32)
    if spare := k - keys.shape[1]:
        index = torch.cat([index, index[:, :1].expand(-1, spare)], 1)
        sq_dist = torch.nn.functional.pad(sq_dist, (0, spare), value=torch.inf)
    return index, sq_dist


def search_cloud(clouds: Clouds, start: int, stop: int, queries: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`knn` of (M, 3) queries in one cloud of a batch, by measuring every pair."""
    index = torch.empty(len(queries), k, dtype=torch.int64, device=queries.device)
    sq_dist = torch.empty_like(index, dtype=torch.float32)
    points = clouds.pos[start:stop].T.contiguous().T
    rows = torch.arange(start, stop, device=queries.device)
    step = max(1, PAIRS_AT_ONCE // len(points))
    for first in range(0, len(queries), step):
        some = slice(first, first + step)
        index[some], sq_dist[some] = rank(squared_distance(queries[some, None], points), rows, k)
    return index, sq_dist


class Backend:
    """Takes checked, packed arguments. `zoo.ops` documents what each method returns."""

    devices: tuple[str, ...] | None = None  # any

    def knn(self, clouds: Clouds, queries: Clouds, k: int) -> tuple[Tensor, Tensor]:
        found = [
            search_cloud(clouds, start, stop, asking, k)
            for (start, stop), asking in zip(clouds.spans, queries.pos.split(queries.sizes), strict=True)
        ]
        return torch.cat([index for index, _ in found]), torch.cat([sq_dist for _, sq_dist in found])

    def nearest(self, a: Clouds, b: Clouds) -> tuple[Tensor, Tensor]:
        """For each point of `a` its nearest row of `b`, and the reverse."""
        return self.knn(b, a, 1)[0][:, 0], self.knn(a, b, 1)[0][:, 0]

    def fps(self, clouds: Clouds, counts: list[int]) -> Tensor:
        # Clouds of like size advance together, so that padding stays below the size of the batch.
        groups: dict[int, list[int]] = {}
        for cloud, size in enumerate(clouds.sizes):
            groups.setdefault(size.bit_length(), []).append(cloud)
        pieces = clouds.pos.split(clouds.sizes)
        picked: dict[int, Tensor] = {}
        for group in groups.values():
            order = _farthest_first([pieces[cloud] for cloud in group], max(counts[cloud] for cloud in group))
            picked |= {cloud: order[i, : counts[cloud]] + clouds.offsets[cloud] for i, cloud in enumerate(group)}
        return torch.cat([picked[cloud] for cloud in range(len(counts))])

    def pool(self, features: Tensor, offsets: list[int], reduce: str) -> Tensor:
        function = {"mean": torch.mean, "max": torch.amax, "sum": torch.sum}[reduce]
        sizes = [stop - start for start, stop in pairwise(offsets)]
        if len(set(sizes)) == 1:
            return function(features.unflatten(0, (len(sizes), -1)), 1)  # type: ignore[operator]
        return torch.stack([function(piece, 0) for piece in features.split(sizes)])  # type: ignore[operator]

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return torch.nn.functional.linear(x, weight, bias)

    def batch_norm(
        self,
        x: Tensor,
        gain: Tensor,
        bias: Tensor,
        residual: Tensor | None,
        running: tuple[Tensor, Tensor],
        momentum: float | None,
        eps: float,
        relu: bool,
    ) -> Tensor:
        rows = x.reshape(-1, x.shape[-1])
        rows = torch.nn.functional.batch_norm(rows, *running, gain, bias, momentum is not None, momentum or 0.0, eps)
        if residual is not None:
            rows = rows + residual.reshape(rows.shape)
        return (rows.relu_() if relu else rows).view(x.shape)

    def neighbour_softmax(self, scores: Tensor) -> Tensor:
        return scores.softmax(1)

    def edge_moments(self, edges: Edges, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        values = edges.materialise().flatten(0, 1)
        if mask is None:
            mean = values.mean(0)
            return mean, (values - mean).square().mean(0)
        counted, count = mask.reshape(-1, 1), mask.sum()  # indexing by the mask would wait for a device
        mean = values.where(counted, 0).sum(0) / count
        return mean, (values - mean).where(counted, 0).square().sum(0) / count

    def edge_linear(self, edges: Edges, scale: Tensor, shift: Tensor, weight: Tensor) -> Tensor:
        return torch.addcmul(shift, edges.materialise(), scale).relu_() @ weight.T

    def edge_sum(self, edges: Edges, weights: Tensor) -> Tensor:
        values = edges.materialise().unflatten(2, (-1, weights.shape[2]))
        return (values * weights[:, :, None]).sum(1).flatten(1)

    def edge_max(self, edges: Edges) -> Tensor:
        return edges.materialise().max(1).values

    def normed_conv3d(
        self, x: Tensor, gain: Tensor, bias: Tensor, taps: Tensor, moments: tuple[Tensor, Tensor] | None, eps: float
    ) -> tuple[Tensor, Tensor, Tensor]:
        mean, variance = moments or torch.var_mean(x.detach(), (0, 1, 2, 3), correction=0)[::-1]
        given_mean, given_variance = moments or (None, None)
        active = torch.batch_norm(
            x.movedim(-1, 1), gain, bias, given_mean, given_variance, moments is None, 0.0, eps, True
        ).relu_()
        return torch.conv3d(active, taps.movedim(-1, 0)[None], padding=1)[:, 0], mean, variance


def _farthest_first(clouds: list[Tensor], count: int) -> Tensor:
    """(B, count) rows within each cloud. Picked rows and padding have a gap of -1, so they come last."""
    pos = torch.nn.utils.rnn.pad_sequence(clouds, batch_first=True).mT.contiguous().mT
    sizes = send([len(cloud) for cloud in clouds], pos.device)
    gap = torch.where(torch.arange(pos.shape[1], device=pos.device) < sizes[:, None], torch.inf, -1.0).float()
    picks = [torch.zeros_like(sizes)[:, None]]
    for _ in range(count - 1):
        gap = torch.minimum(gap, squared_distance(pos, pos.take_along_dim(picks[-1][..., None], 1)))
        picks.append(gap.scatter_(1, picks[-1], -1).argmax(1, keepdim=True))
    return torch.cat(picks, 1)


BACKEND = Backend()
