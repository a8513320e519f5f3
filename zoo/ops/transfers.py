"""Between the host and a device. Reading a device's tensor stalls the host until all queued work is done."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor

_waiting: ContextVar[bool] = ContextVar("waiting", default=True)


@contextmanager
def without_waiting() -> Iterator[None]:
    """Inside this block the ops skip the checks that would read a device's tensors. CPU tensors are still checked.

    A position that isn't finite then gets arbitrary neighbours, and makes its cloud's `chamfer` NaN or infinite.
    """
    token = _waiting.set(False)
    try:
        yield
    finally:
        _waiting.reset(token)


def may_read(tensor: Tensor) -> bool:
    return tensor.device.type == "cpu" or _waiting.get()


def send(values: Tensor | Sequence[int], device: torch.device) -> Tensor:
    """Copy host values to a device without waiting for it, which takes pinned memory."""
    tensor = torch.as_tensor(values)
    if device.type == "cuda" and tensor.device.type == "cpu":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)
