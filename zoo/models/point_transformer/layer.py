"""The attention layer (section 3.2 of the paper), with every variant of its ablations (section 4.4)."""

import math
from typing import Literal, get_args

import torch
from torch import Tensor, nn

from zoo import ops
from zoo.errors import ConfigError, check_choice
from zoo.models.layers import Linear, Norm, Unit
from zoo.models.pyramid import Level, Neighbourhood

Operator = Literal["vector", "scalar", "mlp", "mlp_pool"]
Position = Literal["relative", "absolute", "attention", "value", "none"]


class PointTransformerLayer(nn.Module):
    """Mixes each point's features with its neighbours'.

    Args:
        width: Channels in and out.
        share: How many channels use each attention weight. The paper's equations have 1, the authors' code 8.
        operator: `vector` or `scalar` attention; a pointwise `mlp`; or `mlp_pool`, the same followed by a maximum
            over the neighbours.
        position: Encode each neighbour's `relative` or `absolute` position in both branches, its relative position
            in the `attention` or the `value` branch only, or `none`.
        softmax: Whether the weights are normalised over the neighbours.
    """

    def __init__(
        self,
        width: int,
        share: int = 8,
        operator: Operator = "vector",
        position: Position = "relative",
        softmax: bool = True,
    ) -> None:
        super().__init__()
        check_choice("operator", operator, get_args(Operator))
        check_choice("position", position, get_args(Position))
        if share < 1 or width < 1 or width % share:
            raise ConfigError(f"share={share} doesn't divide width={width}. Choose a positive multiple as the width.")
        self.operator, self.position, self.softmax = operator, position, softmax
        if operator in ("mlp", "mlp_pool"):
            self.mlp = nn.Sequential(Unit(width, width), Linear(width, width))
            return
        self.query, self.key, self.value = (Linear(width, width) for _ in range(3))
        if position != "none":
            self.position_in, self.position_out = Unit(3, 3), Linear(3, width)
        if operator == "vector":
            groups = width // share
            self.relation_norm = Norm(width)
            self.weight_in, self.weight_out = Unit(width, groups), Linear(groups, groups)

    def forward(self, x: Tensor, level: Level) -> Tensor:
        """(N, C) features of a pyramid's level -> (N, C)."""
        around = level.around
        assert around is not None
        if self.operator == "mlp":
            return self.mlp(x)
        if self.operator == "mlp_pool":
            return ops.edge_max(ops.Edges(around.sources(self.mlp(x)), around.index))
        geometry = None
        if self.position != "none":
            where = around.offsets + level.pos[:, None] if self.position == "absolute" else around.offsets
            geometry = self.position_in(where, around.mask)
        keys = self._branch(self.key, x, around, None if self.position == "value" else geometry)
        values = self._branch(self.value, x, around, None if self.position == "attention" else geometry)
        scores = (
            self._vector_scores(x, keys, around.mask) if self.operator == "vector" else self._scalar_scores(x, keys)
        )
        if around.mask is not None:
            scores = scores.masked_fill(~around.mask[..., None], -torch.inf if self.softmax else 0)
        return ops.edge_sum(values, ops.neighbour_softmax(scores) if self.softmax else scores)

    def _branch(self, project: Linear, x: Tensor, around: Neighbourhood, geometry: Tensor | None) -> ops.Edges:
        """Each neighbour's projected features, plus the position encoding where there is one."""
        if geometry is None:
            return ops.Edges(around.sources(project(x)), around.index)
        source = around.sources(
            ops.linear(x, project.weight, project.bias + self.position_out.bias), self.position_out.bias
        )
        return ops.Edges(source, around.index, geometry=geometry, projection=self.position_out.weight.T)

    def _vector_scores(self, x: Tensor, keys: ops.Edges, mask: Tensor | None) -> Tensor:
        relation = ops.Edges(
            keys.source, keys.index, ops.linear(x, -self.query.weight, -self.query.bias), keys.geometry, keys.projection
        )
        hidden = ops.edge_linear(relation, *self.relation_norm.of_edges(relation, mask), self.weight_in.linear.weight)
        return self.weight_out(self.weight_in.norm(hidden + self.weight_in.linear.bias, mask, relu=True))

    def _scalar_scores(self, x: Tensor, keys: ops.Edges) -> Tensor:
        return keys.materialise() @ self.query(x)[..., None] / math.sqrt(x.shape[1])
