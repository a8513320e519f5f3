"""PointNet++ with single-scale grouping (Qi, Yi, Su and Guibas, NeurIPS 2017): the baseline for the point tasks.

Levels keep a share of the points where the authors keep a fixed number, so clouds of any size work. A ball holds
the k nearest points within its radius, where theirs holds the first k in file order.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from zoo import ops
from zoo.errors import ConfigError
from zoo.models.layers import Linear, Norm, Unit, head, spread, units
from zoo.models.pyramid import Level, Pyramid, PyramidNetwork, PyramidPlan
from zoo.models.registry import register_model


class SetAbstraction(nn.Module):
    """Three units on [offset, features] of each point in a ball, then the maximum over the ball."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.first, self.first_norm = Linear(3 + inputs, widths[0], bias=False), Norm(widths[0])
        self.second, self.second_norm = Linear(widths[0], widths[1], bias=False), Norm(widths[1])
        self.third = Unit(widths[1], widths[2], bias=False)

    def forward(self, x: Tensor, level: Level) -> Tensor:
        # Spare slots repeat the nearest point, and count in the statistics as the authors' do.
        down, weight = level.down, self.first.weight
        assert down is not None
        edges = ops.Edges(ops.linear(x, weight[:, 3:]), down.index, None, down.offsets, weight[:, :3].T)
        hidden = ops.edge_linear(edges, *self.first_norm.of_edges(edges), self.second.weight)
        rows = self.third(self.second_norm(hidden, relu=True)).flatten(0, 1)
        return ops.edge_max(ops.Edges(rows, torch.arange(len(rows), device=rows.device).view_as(down.index)))


class PointNet2(PyramidNetwork):
    """`levels` and `lifts` list the authors' widths at `width=64`: of each set abstraction, and of each way back up."""

    def __init__(
        self, plan: PyramidPlan, in_features: int, width: int, levels: list[list[int]], lifts: Sequence[list[int]] = ()
    ) -> None:
        super().__init__(plan, in_features)
        if width < 2 or len(plan.radii) != len(levels) or min(plan.radii) <= 0:
            raise ConfigError(
                f"width is {width} and radii {plan.radii}. Give 2 or more, and {len(levels)} positive radii."
            )
        self.width = width
        self.widths = [3 + in_features, *(self.scaled(level)[-1] for level in levels)]
        self.down = nn.ModuleList(map(SetAbstraction, self.widths, map(self.scaled, levels)))
        coarse = [*(self.scaled(lift)[-1] for lift in lifts[1:]), self.widths[-1]]
        self.up = nn.ModuleList(
            units([skip + lifted, *self.scaled(lift)])
            for skip, lifted, lift in zip(self.widths, coarse, lifts, strict=False)
        )

    def scaled(self, widths: list[int]) -> list[int]:
        return [channels * self.width // 64 for channels in widths]

    def encode(self, x: Tensor, pyramid: Pyramid) -> list[Tensor]:
        found = [x]
        for abstraction, level in zip(self.down, pyramid[1:], strict=True):
            found.append(abstraction(found[-1], level))
        return found

    def decode(self, x: Tensor, skips: list[Tensor], pyramid: Pyramid) -> Tensor:
        for stage in reversed(range(len(self.up))):
            x = self.up[stage](torch.cat([skips[stage], pyramid[stage + 1].lift(x)], 1))
        return x


class ShapeNetwork(PointNet2):
    """Two levels and a summary of the whole shape."""

    def __init__(self, in_features: int, width: int, radii: Sequence[float], lifts: Sequence[list[int]] = ()) -> None:
        plan = PyramidPlan((2, 4), (32, 64), radii=tuple(radii), up=bool(lifts))
        super().__init__(plan, in_features, width, [[64, 64, 128], [128, 128, 256]], lifts)
        self.whole = units([3 + self.widths[-1], *self.scaled([256, 512, 1024])])

    def summarise(self, x: Tensor, level: Level) -> Tensor:
        return ops.pool(self.whole(torch.cat([level.pos, x], 1)), level.ptr, "max")


@register_model("pointnet2_cls", task="classification")
class PointNet2Classifier(ShapeNetwork):
    """PointNet++ for shape labels."""

    def __init__(
        self,
        num_classes: int = 40,
        in_features: int = 0,
        width: int = 64,
        radii: Sequence[float] = (0.2, 0.4),
        dropout: float = 0.5,
    ) -> None:
        super().__init__(in_features, width, radii)
        self.head = head([*self.scaled([1024, 512, 256]), num_classes], dropout)

    def forward(self, pos: Tensor, features: Tensor | None, ptr: Tensor, pyramid: Pyramid | None = None) -> Tensor:
        x, pyramid = self.inputs(pos, features, ptr, pyramid)
        return self.head(self.summarise(self.encode(x, pyramid)[-1], pyramid[-1]))


@register_model("pointnet2_partseg", task="part_segmentation")
class PointNet2PartSegmenter(ShapeNetwork):
    """PointNet++ for the parts of a shape whose category is known."""

    def __init__(
        self,
        num_classes: int = 50,
        num_categories: int = 16,
        in_features: int = 3,
        width: int = 64,
        radii: Sequence[float] = (0.2, 0.4),
        dropout: float = 0.5,
    ) -> None:
        super().__init__(in_features, width, radii, [[128, 128, 128], [256, 128]])
        self.num_categories = num_categories
        self.context = units([sum(self.scaled([256, 1024])) + num_categories, *self.scaled([256, 256])])
        self.head = head([*self.scaled([128, 128]), num_classes], dropout)

    def forward(
        self, pos: Tensor, features: Tensor | None, ptr: Tensor, category: Tensor, pyramid: Pyramid | None = None
    ) -> Tensor:
        x, pyramid = self.inputs(pos, features, ptr, pyramid)
        skips = self.encode(x, pyramid)
        shared = torch.cat([self.summarise(skips[-1], pyramid[-1]), one_hot(category, self.num_categories)], 1)
        x = self.context(torch.cat([skips[-1], spread(shared, pyramid[-1].ptr, len(skips[-1]))], 1))
        return self.head(self.decode(x, skips, pyramid))


@register_model("pointnet2_seg", task="semantic_segmentation")
class PointNet2Segmenter(PointNet2):
    """PointNet++ for a label on every point of a scene. Radii are in the scene's units."""

    def __init__(
        self,
        num_classes: int = 13,
        in_features: int = 3,
        width: int = 64,
        radii: Sequence[float] = (0.1, 0.2, 0.4, 0.8),
        dropout: float = 0.5,
    ) -> None:
        plan = PyramidPlan((4,) * 4, (32,) * 4, radii=tuple(radii), up=True)
        levels = [[32, 32, 64], [64, 64, 128], [128, 128, 256], [256, 256, 512]]
        super().__init__(plan, in_features, width, levels, [[128, 128, 128], [256, 128], [256, 256], [256, 256]])
        self.head = head([*self.scaled([128, 128]), num_classes], dropout)

    def forward(self, pos: Tensor, features: Tensor | None, ptr: Tensor, pyramid: Pyramid | None = None) -> Tensor:
        x, pyramid = self.inputs(pos, features, ptr, pyramid)
        skips = self.encode(x, pyramid)
        return self.head(self.decode(skips[-1], skips, pyramid))
