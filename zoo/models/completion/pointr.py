"""PoinTr."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from zoo.models.completion.backbone import ProxyTransformer, initialise, small_normal
from zoo.models.completion.folding import Fold, square_grid
from zoo.models.completion.parts import MLP, Completion, check_positive, largest, leaky, relu, take
from zoo.models.registry import register_model


@register_model("pointr", task="completion")
class PoinTr(ProxyTransformer):
    """PoinTr: a geometry-aware transformer that adds folded patches to the input (Yu et al. 2021).

    Args:
        queries: Patches to generate.
        patch_points: Points in each, a square number.
        fold_widths: Hidden widths of the two folds.
        proxies, options: See `ProxyTransformer`.
    """

    grid: Tensor

    def __init__(
        self,
        queries: int = 224,
        patch_points: int = 64,
        proxies: Sequence[int] = (512, 128),
        fold_widths: Sequence[int] = (256, 128),
        **options: Any,
    ) -> None:
        check_positive(queries=queries, patch_points=patch_points, fold_widths=fold_widths)
        super().__init__(proxies, qkv_bias=False, eps=1e-5, **options)
        width, code, self.queries = self.width, self.code_width, queries
        self.embed_pos = MLP(3, (self.proxy_width, width), leaky, norm=True)
        self.embed_features = MLP(self.proxy_width, (width, width), leaky, norm=True)
        self.code = MLP(width, (code, code), leaky, norm=True)
        self.centres = MLP(code, (code, 3 * queries), relu)
        self.query = MLP((code, 3), (code, code, width), leaky)
        self.folds = nn.ModuleList(Fold((sheet, width), 0, fold_widths) for sheet in (2, 3))
        self.register_buffer("grid", square_grid(patch_points, 1.0), persistent=False)
        initialise(small_normal, self.centres)
        pointwise = self.proxies.stem, self.embed_pos, self.embed_features, self.code, self.query
        initialise(lambda layer: nn.init.xavier_normal_(layer.weight), *pointwise)

    def forward(self, partial: Tensor) -> Completion:
        """Complete (B, N, 3) clouds.

        `coarse` is the patches' centres and as many input points. `dense` is the patches and then the whole input.
        """
        order = self.sampling_order(partial, self.queries)
        pos, x = self.proxies(partial, order)
        where, x, index = self.embed_pos(pos), self.embed_features(x), self.neighbours(pos, pos)
        for block in self.encoder:
            x = block(x + where, index)
        code = largest(self.code(x))
        centres = self.centres(code).view(len(x), -1, 3).to(partial.dtype)
        patches, sheet = self.decode(self.query(code, centres), centres, x, pos), self.grid
        for fold in self.folds:
            sheet = fold(sheet, patches)
        return Completion(
            torch.cat([centres, take(partial, order[:, : self.queries])], 1),
            torch.cat([(sheet + centres[:, :, None]).flatten(1, 2), partial], 1),
        )
