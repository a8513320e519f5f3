"""Muon (Jordan et al. 2024), with the step size of Liu et al. 2025, so that one learning rate serves all weights."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from zoo import ops

MIN_SIDE = 16  # narrower matrices read or write coordinates, and aren't hidden layers
QUINTIC = (3.4445, -4.7750, 2.0315)
ADAM_RMS = 0.2  # the typical size of an element of Adam's step


class Muon(torch.optim.AdamW):
    """Steps hidden layers' matrices and kernels along their orthogonalised momentum, and all other weights by AdamW.

    Torch's own takes only matrices, one at a time and in bfloat16, which many processors lack.
    """

    def __init__(
        self,
        params: Any,
        lr: float = 3e-3,
        momentum: float = 0.95,
        weight_decay: float = 0.01,
        fused: bool | None = None,
    ) -> None:
        if not 0 <= momentum < 1:
            raise ValueError(f"Invalid momentum: {momentum}")
        super().__init__(params, lr, weight_decay=weight_decay, fused=fused)
        for group in self.param_groups:
            group["momentum"] = momentum

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """The matrices' gradients are used up, which is how AdamW knows to pass over them."""
        loss = None if closure is None else closure()
        for group in self.param_groups:
            alike: dict[torch.Size, list[Tensor]] = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None and weight.dim() >= 2 and min(weight.flatten(1).shape) >= MIN_SIDE:
                    alike[weight.shape].append(weight)
            for weights in alike.values():
                self._step_matrices(weights, group["lr"], group["momentum"], group["weight_decay"])
        super().step()
        return loss

    @torch.no_grad()
    def _step_matrices(self, weights: list[Any], lr: float, momentum: float, decay: float) -> None:
        ahead = []
        for weight in weights:
            if not (state := self.state[weight]):
                state |= {"step": torch.zeros(()), "exp_avg": torch.zeros_like(weight)}  # the keys that Adam can load
            ahead.append(weight.grad.lerp(state["exp_avg"].lerp_(weight.grad, 1 - momentum), momentum))
            weight.grad = None
        for weight, direction in zip(weights, orthogonalised(torch.stack(ahead).flatten(2)), strict=True):
            weight.mul_(1 - lr * decay).sub_(
                direction.view_as(weight), alpha=lr * ADAM_RMS * max(direction.shape) ** 0.5
            )


def orthogonalised(x: Tensor) -> Tensor:
    """(B, M, N) matrices with their singular values brought near 1, by five Newton-Schulz steps."""
    if x.shape[1] > x.shape[2]:
        return orthogonalised(x.mT).mT
    a, b, c = QUINTIC
    x = x / torch.linalg.matrix_norm(x, keepdim=True).clamp(min=1e-12)
    for _ in range(5):
        gram = _times_transposed(x, x)
        x = _times_transposed(_times_transposed(gram, gram).mul_(c).add_(gram, alpha=b), x.mT).add_(x, alpha=a)
    return x


def _times_transposed(left: Tensor, right: Tensor) -> Tensor:
    """On a CPU, `ops.linear` does large matrices one by one faster than torch does them together."""
    if left.is_cpu and left[0].numel() * right.shape[1] >= 2**23:
        return torch.stack(list(map(ops.linear, left, right)))
    return left @ right.mT
