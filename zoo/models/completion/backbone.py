"""The set-to-set transformer under PoinTr and AdaPoinTr."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from zoo import ops
from zoo.errors import ConfigError
from zoo.models.completion.parts import MLP, Joined, check_partial, check_positive, largest, leaky
from zoo.models.completion.proxies import Proxies, farthest
from zoo.models.completion.transformer import Block, BlockSettings


class ProxyTransformer(nn.Module):
    """Translates the proxies of a partial cloud into one feature for each queried patch.

    Args:
        proxies: The points left after the first and the second thinning. The latter are the encoder's tokens.
        qkv_bias, eps: The attention's biases and the layer norms' epsilon.
        width, heads, mlp_ratio: Of every transformer block.
        encoder_depth, decoder_depth: Blocks in each stack.
        geometry_layers: How many leading blocks of each stack have the geometry branch.
        k: Neighbours in that branch.
        code_width: Of the max-pooled codes, and of the MLPs that read them.
        proxy_widths, proxy_k: Channels and neighbours of the four edge convolutions.
        skip_origin: Never sample a point within 0.032 of the origin, which is how the authors pass over zero padding.
    """

    def __init__(
        self,
        proxies: Sequence[int],
        qkv_bias: bool,
        eps: float,
        *,
        width: int = 384,
        heads: int = 6,
        mlp_ratio: int = 2,
        encoder_depth: int = 6,
        decoder_depth: int = 8,
        geometry_layers: int = 1,
        k: int = 8,
        code_width: int = 1024,
        proxy_widths: Sequence[int] = (32, 64, 64, 128),
        proxy_k: int = 16,
        skip_origin: bool = False,
    ) -> None:
        super().__init__()
        check_positive(width=width, heads=heads, mlp_ratio=mlp_ratio, k=k, code_width=code_width, proxies=proxies)
        check_positive(
            encoder_depth=encoder_depth, decoder_depth=decoder_depth, proxy_widths=proxy_widths, proxy_k=proxy_k
        )
        if width % heads:
            raise ConfigError(f"width is {width}. Give a multiple of heads={heads}.")
        self.width, self.code_width, self.proxy_width = width, code_width, proxy_widths[-1]
        self.k, self.has_geometry, self.skip_origin = k, geometry_layers > 0, skip_origin
        settings = BlockSettings(width, heads, mlp_ratio, qkv_bias, eps)
        self.proxies = Proxies(proxies, proxy_widths, proxy_k)
        self.encoder = nn.ModuleList(Block(settings, i < geometry_layers, False) for i in range(encoder_depth))
        self.decoder = nn.ModuleList(Block(settings, i < geometry_layers, True) for i in range(decoder_depth))
        self.decoded_code = MLP(width, (code_width, code_width), leaky, norm=True)
        self.patch = Joined((code_width, width, 3), width)
        initialise(small_normal, self.encoder, self.decoder)

    def sampling_order(self, partial: Tensor, count: int) -> Tensor:
        """Enough farthest points for the proxies and for `count` more uses, which all take a prefix."""
        count = max(count, self.proxies.counts[0])
        check_partial(partial, count)
        return farthest(partial, count, self.skip_origin)

    def neighbours(self, points: Tensor, queries: Tensor) -> Tensor | None:
        return ops.knn(points, queries, self.k).index if self.has_geometry else None

    def decode(self, queries: Tensor, centres: Tensor, memory: Tensor, pos: Tensor, hidden: int = 0) -> Tensor:
        """(B, M, width) patch features. The last `hidden` queries see the others, but aren't seen by them."""
        mask, real = None, centres[:, : centres.shape[1] - hidden]
        index, memory_index = self.neighbours(real, real), self.neighbours(pos, centres)
        if hidden:
            is_real = torch.arange(centres.shape[1], device=centres.device) < real.shape[1]
            mask = is_real | ~is_real[:, None]
            if index is not None:
                index = torch.cat([index, ops.knn(centres, centres[:, -hidden:], self.k).index], 1)
        for block in self.decoder:
            queries = block(queries, index, memory, memory_index, mask)
        return self.patch(largest(self.decoded_code(queries)), queries, centres)


def small_normal(layer: nn.Linear) -> None:
    nn.init.trunc_normal_(layer.weight, std=0.02)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)


def initialise(rule: Callable[[nn.Linear], object], *modules: nn.Module) -> None:
    for module in modules:
        for layer in module.modules():
            if isinstance(layer, nn.Linear):
                rule(layer)
