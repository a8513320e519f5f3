"""AdaPoinTr."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from zoo.errors import ConfigError
from zoo.models.completion.backbone import ProxyTransformer, initialise, small_normal
from zoo.models.completion.parts import MLP, Completion, check_positive, largest, take
from zoo.models.registry import register_model
from zoo.ops.dispatch import uncompiled

NOISE_LIMIT = 5  # standard deviations


@contextmanager
def _without_tf32() -> Iterator[None]:
    matmul = torch.backends.cuda.matmul
    before, matmul.fp32_precision = matmul.fp32_precision, "ieee"
    try:
        yield
    finally:
        matmul.fp32_precision = before


class Denoised(NamedTuple):
    """A completion, with what the denoising loss needs."""

    coarse: Tensor
    dense: Tensor
    noisy: Tensor  # (B, D, 3), the denoising queries' centres
    patches: Tensor  # (B, D, S, 3), the surface that each found around itself


@register_model("adapointr", task="completion")
class AdaPoinTr(ProxyTransformer):
    """AdaPoinTr: PoinTr with a bank of queries and a denoising task (Yu et al. 2023).

    Args:
        queries: Patches to generate, chosen from as many predicted centres and half as many input points.
        patch_points: Points in each.
        denoising: Jittered input points that join the queries in training.
        noise: The jitter's standard deviation.
        proxies, options: See `ProxyTransformer`.
    """

    def __init__(
        self,
        queries: int = 512,
        patch_points: int = 32,
        proxies: Sequence[int] = (512, 256),
        denoising: int = 64,
        noise: float = 0.01,
        **options: Any,
    ) -> None:
        check_positive(queries=queries, patch_points=patch_points)
        if denoising < 0 or noise < 0:
            raise ConfigError(f"denoising is {denoising} and noise is {noise}. Give zero or more for each.")
        super().__init__(proxies, qkv_bias=True, eps=1e-6, **options)
        width, code = self.width, self.code_width
        self.queries, self.denoising, self.noise = queries, denoising, noise
        self.embed_pos = MLP(3, (self.proxy_width, width), nn.GELU)
        self.embed_features = MLP(self.proxy_width, (code // 2, width), nn.GELU)
        self.code = MLP(width, (code, code), nn.GELU)
        self.centres = MLP(code, (code, 3 * queries), nn.GELU)
        # A hard sort passes no gradient, so the ranker keeps its first weights, as in the authors' code.
        self.ranker = MLP(3, (code // 4, code // 4, 1), nn.GELU).requires_grad_(False)
        self.query = MLP((code, 3), (code, code, width), nn.GELU)
        self.offsets = MLP((width, width), (code // 2, 3 * patch_points), nn.GELU)
        initialise(small_normal, self.embed_pos, self.embed_features, self.code, self.centres, self.ranker, self.query)

    @uncompiled
    def select(self, bank: Tensor) -> Tensor:
        # The scores differ in the fourth decimal, which half precision and TF32 round away.
        with torch.no_grad(), torch.autocast(bank.device.type, enabled=False), _without_tf32():
            best = self.ranker(bank)[..., 0].argsort(dim=1, descending=True, stable=True)
        return take(bank, best[:, : self.queries])

    def forward(self, partial: Tensor) -> Completion | Denoised:
        """Complete (B, N, 3) clouds. `coarse` is the patches' centres, and `dense` the patches, without the input."""
        order = self.sampling_order(partial, max(self.queries // 2, self.denoising))
        pos, x = self.proxies(partial, order)
        x, index = self.embed_features(x) + self.embed_pos(pos), self.neighbours(pos, pos)
        for block in self.encoder:
            x = block(x, index)
        code, seen = largest(self.code(x)), take(partial, order)
        coarse = self.select(torch.cat([self.centres(code).view(len(x), -1, 3), seen[:, : self.queries // 2]], 1))
        hidden = self.denoising if self.training else 0
        noisy = seen[:, :hidden] + self.noise * torch.randn_like(seen[:, :hidden]).clamp(-NOISE_LIMIT, NOISE_LIMIT)
        centres = torch.cat([coarse, noisy], 1)
        features = self.decode(self.query(code, centres), centres, x, pos, hidden)
        patches = self.offsets(largest(features), features).unflatten(2, (-1, 3)) + centres[:, :, None]
        dense = patches[:, : self.queries].flatten(1, 2)
        return Denoised(coarse, dense, noisy, patches[:, self.queries :]) if hidden else Completion(coarse, dense)
