"""The residual block and the transitions between resolutions (figure 4 of the paper)."""

from torch import Tensor, nn
from torch.nn.functional import one_hot

from zoo import ops
from zoo.models.layers import Linear, Norm, Unit, spread
from zoo.models.pyramid import Level


class Block(nn.Module):
    def __init__(self, width: int, attention: nn.Module) -> None:
        super().__init__()
        self.enter = Unit(width, width, bias=False)
        self.attention, self.attention_norm = attention, Norm(width)
        self.leave, self.leave_norm = Linear(width, width, bias=False), Norm(width)

    def forward(self, x: Tensor, level: Level) -> Tensor:
        mixed = self.attention_norm(self.attention(self.enter(x), level), relu=True)
        return self.leave_norm(self.leave(mixed), residual=x, relu=True)


class TransitionDown(nn.Module):
    """Gives each sample the maximum of a unit applied to [offset, features] of its neighbours in the finer level."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear, self.norm = Linear(3 + inputs, outputs, bias=False), Norm(outputs)

    def forward(self, x: Tensor, level: Level) -> Tensor:
        down, weight = level.down, self.linear.weight
        assert down is not None
        source, projection = down.sources(ops.linear(x, weight[:, 3:])), weight[:, :3].T
        scale, shift = self.norm.of_edges(ops.Edges(source, down.index, None, down.offsets, projection), down.mask)
        # The shift and the ReLU commute with the maximum. The scale, which may be negative, has to come before it.
        return (
            ops.edge_max(ops.Edges(source * scale, down.index, None, down.offsets, projection * scale)) + shift
        ).relu_()


class TransitionUp(nn.Module):
    """Adds a level's interpolated features to the encoder's features of the finer level."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.skip, self.coarse = Unit(outputs, outputs), Unit(inputs, outputs)

    def forward(self, x: Tensor, level: Level, skip: Tensor) -> Tensor:
        return self.skip(skip) + level.lift(self.coarse(x))


class Context(nn.Module):
    """Starts the decoder: gives each coarsest point its cloud's mean and, for parts, its category."""

    def __init__(self, width: int, num_categories: int = 0) -> None:
        super().__init__()
        self.summary = Linear(width, width)
        self.category = Linear(num_categories, 2 * width) if num_categories else None
        self.merge = Unit((4 if num_categories else 2) * width, width)

    def forward(self, x: Tensor, level: Level, category: Tensor | None) -> Tensor:
        own, mean, kind = self.merge.linear.weight.tensor_split([x.shape[1], 2 * x.shape[1]], 1)
        shared = ops.linear(self.summary(ops.pool(x, level.ptr)).relu(), mean, self.merge.linear.bias)
        if self.category is not None:
            assert category is not None
            shared = shared + ops.linear(self.category(one_hot(category, self.category.in_features).to(x)).relu(), kind)
        return self.merge.norm(ops.linear(x, own) + spread(shared, level.ptr, len(x)), relu=True)
