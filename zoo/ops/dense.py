"""The linear map, which is most of a transformer's time."""

from torch import Tensor

from zoo.ops.dispatch import backend_for


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`torch.nn.functional.linear`, by the fastest float32 matrix product that the backend has. It follows autocast."""
    return backend_for(x.device).linear(x, weight, bias)
