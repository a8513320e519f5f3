"""The classifier and the two segmenters (section 3.5 of the paper)."""

from collections.abc import Sequence
from functools import partial
from typing import Any, get_args

from torch import Tensor, nn

from zoo import ops
from zoo.errors import ConfigError, check_choice
from zoo.models.layers import Unit, head
from zoo.models.point_transformer.blocks import Block, Context, TransitionDown, TransitionUp
from zoo.models.point_transformer.layer import Operator, PointTransformerLayer, Position
from zoo.models.pyramid import Padding, Pyramid, PyramidNetwork, PyramidPlan
from zoo.models.registry import register_model

BLOCKS = {26: (1, 1, 1, 1, 1), 38: (1, 2, 2, 2, 2), 50: (1, 2, 3, 5, 2)}
STAGES = 5
STRIDE = 4


class PointTransformer(PyramidNetwork):
    """The encoder, and the settings that all three networks take.

    Args:
        in_features: Channels of `features`. The positions are always fed as three more.
        decoder: Whether a decoder follows.
        depth: 26, 38 or 50, or the number of blocks in each stage.
        width: Channels of the first stage. Each later stage doubles them.
        k: Neighbours for attention and for the transitions down: one number, or one for each stage.
        share, operator, position, softmax: See `PointTransformerLayer`.
        padding: See `PyramidPlan`.
    """

    def __init__(
        self,
        in_features: int,
        decoder: bool,
        *,
        depth: int | Sequence[int] = 26,
        width: int = 32,
        k: int | Sequence[int] = (8, 16, 16, 16, 16),
        share: int = 8,
        operator: Operator = "vector",
        position: Position = "relative",
        softmax: bool = True,
        padding: Padding = "mask",
    ) -> None:
        blocks = BLOCKS.get(depth, ()) if isinstance(depth, int) else tuple(depth)
        if len(blocks) != STAGES or min(blocks) < 0:
            raise ConfigError(f"depth is {depth}. Choose 26, 38 or 50, or list the blocks of the {STAGES} stages.")
        check_choice("padding", padding, get_args(Padding))
        ks = (k,) * STAGES if isinstance(k, int) else tuple(k)
        if len(ks) != STAGES or min(ks) < 1:
            raise ConfigError(f"k is {k}. Give one positive number, or one for each of the {STAGES} stages.")
        if width < 1:
            raise ConfigError(f"width is {width}. Give a positive multiple of share={share}.")
        super().__init__(PyramidPlan((STRIDE,) * (STAGES - 1), ks[1:], ks, up=decoder, padding=padding), in_features)
        layer = partial(PointTransformerLayer, share=share, operator=operator, position=position, softmax=softmax)
        self.widths = widths = [width * 2**stage for stage in range(STAGES)]
        self.stem = Unit(3 + in_features, width, bias=False)
        self.down = nn.ModuleList(TransitionDown(finer, 2 * finer) for finer in widths[:-1])
        self.encoder = nn.ModuleList(
            nn.ModuleList(Block(c, layer(c)) for _ in range(count)) for c, count in zip(widths, blocks, strict=True)
        )
        if decoder:
            self.up = nn.ModuleList(TransitionUp(2 * finer, finer) for finer in widths[:-1])
            self.decoder = nn.ModuleList(Block(c, layer(c)) for c in widths)

    def encode(self, x: Tensor, pyramid: Pyramid) -> list[Tensor]:
        """Each level's features, finest first."""
        found = []
        for stage, level in enumerate(pyramid):
            x = self.down[stage - 1](x, level) if stage else self.stem(x)
            for block in self.encoder[stage].children():
                x = block(x, level)
            found.append(x)
        return found

    def decode(self, x: Tensor, skips: list[Tensor], pyramid: Pyramid) -> Tensor:
        """From the coarsest level's features to the finest's."""
        x = self.decoder[-1](x, pyramid[-1])
        for stage in reversed(range(STAGES - 1)):
            x = self.decoder[stage](self.up[stage](x, pyramid[stage + 1], skips[stage]), pyramid[stage])
        return x


@register_model("point_transformer_cls", task="classification")
class PointTransformerClassifier(PointTransformer):
    """Point Transformer for shape labels."""

    def __init__(self, num_classes: int = 40, in_features: int = 0, dropout: float = 0.5, **options: Any) -> None:
        super().__init__(in_features, False, **options)
        self.head = head([self.widths[-1], 256, 128, num_classes], dropout)

    def forward(self, pos: Tensor, features: Tensor | None, ptr: Tensor, pyramid: Pyramid | None = None) -> Tensor:
        """(N, 3) positions, (N, C) features or None, and (B + 1,) offsets -> (B, classes) logits."""
        x, pyramid = self.inputs(pos, features, ptr, pyramid)
        return self.head(ops.pool(self.encode(x, pyramid)[-1], pyramid[-1].ptr))


@register_model("point_transformer_seg", task="semantic_segmentation")
class PointTransformerSegmenter(PointTransformer):
    """Point Transformer's U-Net, for a label on every point of a scene."""

    def __init__(self, num_classes: int = 13, in_features: int = 3, **options: Any) -> None:
        super().__init__(in_features, True, **options)
        self.context = Context(self.widths[-1])
        self.head = head([self.widths[0], self.widths[0], num_classes])

    def forward(self, pos: Tensor, features: Tensor | None, ptr: Tensor, pyramid: Pyramid | None = None) -> Tensor:
        """(N, 3) positions, (N, C) features or None, and (B + 1,) offsets -> (N, classes) logits."""
        x, pyramid = self.inputs(pos, features, ptr, pyramid)
        skips = self.encode(x, pyramid)
        return self.head(self.decode(self.context(skips[-1], pyramid[-1], None), skips, pyramid))


@register_model("point_transformer_partseg", task="part_segmentation")
class PointTransformerPartSegmenter(PointTransformer):
    """Point Transformer's U-Net, for the parts of a shape whose category is known."""

    def __init__(self, num_classes: int = 50, num_categories: int = 16, in_features: int = 3, **options: Any) -> None:
        super().__init__(in_features, True, **options)
        self.context = Context(self.widths[-1], num_categories)
        self.head = head([self.widths[0], self.widths[0], num_classes])

    def forward(
        self, pos: Tensor, features: Tensor | None, ptr: Tensor, category: Tensor, pyramid: Pyramid | None = None
    ) -> Tensor:
        """As the scene segmenter, with (B,) categories -> (N, parts of all categories) logits."""
        x, pyramid = self.inputs(pos, features, ptr, pyramid)
        skips = self.encode(x, pyramid)
        return self.head(self.decode(self.context(skips[-1], pyramid[-1], category), skips, pyramid))
