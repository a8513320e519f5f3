"""The geometry-aware transformer blocks of PoinTr and AdaPoinTr."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu_, scaled_dot_product_attention

from zoo import ops
from zoo.models.completion.parts import MLP, SLOPE
from zoo.models.completion.proxies import difference_edges
from zoo.models.layers import Linear


@dataclass(frozen=True)
class BlockSettings:
    width: int
    heads: int
    mlp_ratio: int
    qkv_bias: bool
    eps: float

    def norm(self) -> nn.LayerNorm:
        return nn.LayerNorm(self.width, self.eps)


class Geometry(nn.Module):
    """An edge convolution over each token's nearest tokens in space, merged into what attention found."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.edge = nn.Linear(2 * width, width)
        self.merge = Linear(2 * width, width)

    def forward(self, attended: Tensor, x: Tensor, memory: Tensor, index: Tensor) -> Tensor:
        local = ops.edge_max(difference_edges(self.edge.weight, memory, x, index)).view(x.shape)
        return self.merge(torch.cat([attended, leaky_relu_(local + self.edge.bias, SLOPE)], 2))


class Attention(nn.Module):
    """One pre-norm residual step of self-attention, or of cross-attention into a memory."""

    def __init__(self, settings: BlockSettings, geometry: bool, cross: bool = False) -> None:
        super().__init__()
        width, self.heads = settings.width, settings.heads
        self.norm = settings.norm()
        if cross:
            self.memory_norm = settings.norm()
            self.q, self.k, self.v = (Linear(width, width, settings.qkv_bias) for _ in range(3))
        else:
            self.qkv = Linear(width, 3 * width, settings.qkv_bias)
        self.out = Linear(width, width)
        self.geometry = Geometry(width) if geometry else None

    def forward(
        self, x: Tensor, index: Tensor | None, memory: Tensor | None = None, mask: Tensor | None = None
    ) -> Tensor:
        """`index` is each token's (B, M, k) neighbours. `mask`, (M, M), is true where a row may see a column."""
        h = self.norm(x)
        if memory is None:
            memory, parts = h, self.qkv(h).chunk(3, 2)
        else:
            memory = self.memory_norm(memory)
            parts = self.q(h), self.k(memory), self.v(memory)
        q, k, v = (part.unflatten(2, (self.heads, -1)).transpose(1, 2) for part in parts)
        step = self.out(scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(2))
        return x + (step if self.geometry is None else self.geometry(step, h, memory, index))


class Block(nn.Module):
    """Self-attention, cross-attention in a decoder, and a feed-forward step."""

    def __init__(self, settings: BlockSettings, geometry: bool, decoder: bool) -> None:
        super().__init__()
        self.own = Attention(settings, geometry)
        self.cross = Attention(settings, geometry, cross=True) if decoder else None
        self.norm = settings.norm()
        self.mlp = MLP(settings.width, (settings.mlp_ratio * settings.width, settings.width), nn.GELU)

    def forward(
        self,
        x: Tensor,
        index: Tensor | None,
        memory: Tensor | None = None,
        memory_index: Tensor | None = None,
        mask: Tensor | None = None,
    ) -> Tensor:
        x = self.own(x, index, mask=mask)
        if self.cross is not None:
            x = self.cross(x, memory_index, memory)
        return x + self.mlp(self.norm(x))
