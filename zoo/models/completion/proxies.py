"""Point proxies: a light DGCNN that sums up a cloud as a few centres with features."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu_

from zoo import ops
from zoo.errors import ConfigError
from zoo.models.completion.parts import SLOPE, take
from zoo.models.layers import Linear

GROUPS = 4
STEM_WIDTH = 8
ORIGIN_SQ_RADIUS = 1e-3


def farthest(points: Tensor, count: int, skip_origin: bool) -> Tensor:
    """(B, count) farthest points. With `skip_origin`, the first point stands in for any that lie near the origin."""
    if not skip_origin:
        return ops.fps(points, count)
    skipped = points.detach().square().sum(2) <= ORIGIN_SQ_RADIUS
    index = ops.fps(torch.where(skipped[..., None], points[:, :1], points), count)
    return index.masked_fill(skipped.gather(1, index), 0)


def difference_edges(weight: Tensor, x: Tensor, centres: Tensor, index: Tensor) -> ops.Edges:
    """`weight` applied to [neighbour - centre, centre], for (B, M, k) neighbours among (B, N, C) features `x`."""
    on_difference, on_centre = weight.chunk(2, 1)
    starts = torch.arange(len(x), device=x.device)[:, None, None] * x.shape[1]
    return ops.Edges(
        ops.linear(x.flatten(0, 1), on_difference),
        (index + starts).flatten(0, 1),
        ops.linear(centres.flatten(0, 1), on_centre - on_difference),
    )


def cloud_moments(edges: ops.Edges, clouds: int) -> tuple[Tensor, Tensor]:
    """Each cloud's mean and variance over its edges, (B, C) each, from sums over points alone."""
    assert edges.target is not None
    source, (rows, k, width) = edges.source, edges.shape
    index = edges.index.flatten()
    uses = index.new_zeros(len(source)).scatter_add_(0, index, torch.ones_like(index))  # bincount waits for a GPU
    uses = uses.view(clouds, -1, 1) * (clouds / (rows * k))
    around = ops.edge_sum(ops.Edges(source, edges.index), source.new_full((rows, k, 1), 1 / k)).view(clouds, -1, width)
    point_means = around + edges.target.view_as(around)
    mean = point_means.mean(1)
    between = (point_means - mean[:, None]).square().mean(1)
    within = (source.square().view(clouds, -1, width) * uses).sum(1) - around.square().mean(1)
    return mean, between + within.clamp(min=0)


class EdgeConv(nn.Module):
    """A linear map of every edge, group norm, LeakyReLU and the maximum over neighbours.

    Norm and activation are monotonic, so they follow the maximum. Where the norm's scale is negative, the channel is
    negated first.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(2 * inputs, outputs, bias=False)
        self.norm = nn.GroupNorm(GROUPS, outputs)

    def forward(self, x: Tensor, centres: Tensor, index: Tensor) -> Tensor:
        sign = torch.where(self.norm.weight < 0, -1.0, 1.0)
        edges = difference_edges(self.linear.weight * sign[:, None], x, centres, index)
        mean, variance = cloud_moments(edges, len(x))
        mean, variance = (mean * sign).view(len(x), GROUPS, -1), variance.view(len(x), GROUPS, -1)
        group_mean = mean.mean(2, keepdim=True)
        group_variance = (variance + (mean - group_mean).square()).mean(2, keepdim=True)
        scale = self.norm.weight.view(GROUPS, -1) * (group_variance + self.norm.eps).rsqrt()
        shift = self.norm.bias - (group_mean * scale).flatten(1)
        peaks = ops.edge_max(edges).view(len(x), -1, len(sign))
        return leaky_relu_(torch.addcmul(shift[:, None], peaks, (scale.flatten(1) * sign)[:, None]), SLOPE)


class Proxies(nn.Module):
    """Four edge convolutions. The second and the fourth thin the cloud, to `counts` points."""

    def __init__(self, counts: Sequence[int], widths: Sequence[int], k: int) -> None:
        super().__init__()
        if len(counts) != 2 or counts[0] < counts[1]:
            raise ConfigError(f"proxies is {counts}. Give two counts, the larger first.")
        if len(widths) != 4 or any(width % GROUPS for width in widths):
            raise ConfigError(f"proxy_widths is {widths}. Give four multiples of {GROUPS}.")
        self.counts, self.k = tuple(counts), k
        self.stem = Linear(3, STEM_WIDTH)
        self.convs = nn.ModuleList(map(EdgeConv, (STEM_WIDTH, *widths[:-1]), widths))

    def forward(self, pos: Tensor, order: Tensor) -> tuple[Tensor, Tensor]:
        """The proxies' positions and features. `order` holds at least `counts[0]` farthest points of `pos`."""
        x = self.stem(pos)
        for count, among, down in zip(self.counts, self.convs[::2], self.convs[1::2], strict=True):
            index, kept = ops.knn(pos, pos, self.k).index, order[:, :count]
            x = among(x, x, index)
            pos, x = take(pos, kept), down(x, take(x, kept), take(index, kept))
            # The cloud is now in sampling order, so its farthest points are its first ones.
            order = torch.arange(count, device=pos.device).expand_as(kept)
        return pos, x
