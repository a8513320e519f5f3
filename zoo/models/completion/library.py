"""Finding the nearest of many clouds by Chamfer distance: exactly, but measuring only a few of them."""

import torch
from torch import Tensor

from zoo import ops

AT_ONCE = 8
ROUNDING = 1e-4  # relative; keeps a bound below its distance in float32


class Library:
    """(R, N, 3) clouds, indexed once on a grid of about `nodes` nodes. The index takes 4 bytes a node for each cloud.

    A squared distance to a cloud, less the squared norm, is concave in the position. So interpolating it from a
    cell's corners, less the interpolation's spread, never overestimates it. That bounds each direction of CD-L2 by
    the product of one cloud's distances at the nodes with the other's weights on them.
    """

    def __init__(self, clouds: Tensor, nodes: int) -> None:
        self.clouds = clouds
        self.low, high = clouds.amin((0, 1)), clouds.amax((0, 1))
        extent = (high - self.low).clamp(min=max(float((high - self.low).max()) / 16, 1e-6))
        self.step = float(extent.prod() / nodes) ** (1 / 3)
        self.cells = (extent / self.step).ceil()
        self.nodes = self.low + self.step * torch.cartesian_prod(*(torch.arange(n + 1) for n in self.cells.tolist()))
        self.fields, self.spreads = torch.empty(len(self.nodes), len(clouds)), torch.empty(len(clouds))
        touched, weights = [], []
        for row, cloud in enumerate(clouds):
            self.fields[:, row] = self._field(cloud)
            index, weight, self.spreads[row] = self._splat(cloud)
            touched.append(index.int())
            weights.append(weight)
        self.touched, self.weights = torch.cat(touched), torch.cat(weights)
        self.starts = torch.tensor([0, *map(len, touched[:-1])]).cumsum(0).int()

    @ops.use_backend("auto")  # the library is on the host, whichever backend the model has
    def nearest(self, cloud: Tensor) -> tuple[int, float]:
        """The row of the cloud with the least CD-L2 to (M, 3) `cloud`, and that distance."""
        bounds, order = self.lower_bounds(cloud).sort(stable=True)
        best = torch.inf, 0
        for bound, rows in zip(bounds[::AT_ONCE].tolist(), order.split(AT_ONCE), strict=True):
            if bound >= best[0]:
                break
            distances = ops.chamfer(cloud.expand(len(rows), -1, -1), self.clouds[rows], norm=2)
            best = min(best, *zip(distances.tolist(), rows.tolist(), strict=True))
        return best[1], best[0]

    def lower_bounds(self, cloud: Tensor) -> Tensor:
        """(R,) numbers that are at most each cloud's CD-L2 to `cloud`."""
        index, weight, spread = self._splat(cloud)
        there = _weighted_rows(self.fields, index, index.new_zeros(1), weight)[0]
        back = _weighted_rows(self._field(cloud)[:, None], self.touched, self.starts, self.weights)[:, 0]
        return (there + back - spread) * (1 - ROUNDING) - self.spreads * (1 + ROUNDING)

    @ops.use_backend("auto")
    def _field(self, cloud: Tensor) -> Tensor:
        return ops.knn(cloud, self.nodes, 1).sq_dist[:, 0]

    def _splat(self, cloud: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The nodes around a cloud, their trilinear weights, which sum to 1, and the weights' mean spread."""
        given = (cloud - self.low) / self.step
        inside = torch.minimum(given.clamp(min=0), self.cells)
        cell = torch.minimum(inside.floor(), self.cells - 1)
        part = inside - cell
        corners = torch.cartesian_prod(*[torch.arange(2)] * 3)
        sides = self.cells.long() + 1
        strides = torch.stack([sides[1] * sides[2], sides[2], torch.tensor(1)])
        shares = torch.where(corners[:, None].bool(), part, 1 - part).prod(2) / len(cloud)
        rows = (corners @ strides)[:, None] + cell.long() @ strides
        weights = torch.bincount(rows.flatten(), shares.flatten())
        index = weights.nonzero()[:, 0]
        # A point outside the grid is at least as much farther from every cloud as it is from the grid.
        spread = (part * (1 - part) - (given - inside).square()).sum(1).mean() * self.step**2
        return index, weights[index], spread


def _weighted_rows(table: Tensor, index: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    return torch.nn.functional.embedding_bag(index, table, starts, mode="sum", per_sample_weights=weights)
