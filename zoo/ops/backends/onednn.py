"""Float32 linear maps through oneDNN, which ships inside torch.

Torch gives its matrix products to MKL, which leaves AVX-512 unused on AMD processors and so runs at half speed.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

MIN_WORK = 2**20  # multiplications; below this, setting up a product takes longer than MKL does to finish it

_USABLE = torch.backends.cpu.get_cpu_capability() == "AVX512" and hasattr(torch.ops.mkldnn, "_linear_pointwise")


def suits(x: Tensor, weight: Tensor) -> bool:
    return (
        _USABLE
        and x.numel() * len(weight) >= MIN_WORK
        and x.dtype == weight.dtype == torch.float32
        and x.shape[-1] == weight.shape[-1]
        and bool(torch.backends.mkldnn.enabled)
        and not torch.is_autocast_enabled("cpu")
        and not torch.compiler.is_compiling()
    )


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`x @ weight.T + bias`. oneDNN has fast code only for a weight that is dense in one order or the other."""
    weight = weight if weight.T.is_contiguous() else weight.contiguous()
    return torch.ops.mkldnn._linear_pointwise(x, weight, None if bias is None else bias.contiguous(), "none", [], "")


def _rounded(x: Tensor) -> Tensor:
    """As a matrix, with rows of zeros up to one of 8 sizes in each doubling.

    oneDNN compiles and keeps a kernel for each shape, and packed batches hardly ever have the same number of rows.
    """
    rows = x.reshape(-1, x.shape[-1])
    spare = -len(rows) % 2 ** max(0, len(rows).bit_length() - 4)
    return torch.cat([rows, rows.new_zeros(spare, rows.shape[1])]) if spare else rows


def _rows_product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    leading = x.shape[:-1]
    return _product(_rounded(x), weight, bias)[: leading.numel()].view(*leading, len(weight))


def _summed_products(a: Tensor, b: Tensor) -> Tensor:
    """`a.T @ b`. oneDNN's first operand is copied into transposed order, so it is the narrower of the two."""
    if min(a.shape[1], b.shape[1]) < 128:  # too little work would follow the copy
        return a.T @ b
    a, b = _rounded(a).T, _rounded(b).T
    return _product(a, b) if len(a) <= len(b) else _product(b, a).T.contiguous()


class Linear(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        # Detached, the result is no view of oneDNN's own, and so may be changed in place.
        return _rows_product(x, weight, bias).detach()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        rows, d_rows = x.reshape(-1, x.shape[-1]), d_out.reshape(-1, len(weight))
        d_x = _rows_product(d_out, weight.T) if ctx.needs_input_grad[0] else None
        d_weight = _summed_products(d_rows, rows) if ctx.needs_input_grad[1] else None
        return d_x, d_weight, d_rows.sum(0) if ctx.needs_input_grad[2] else None
