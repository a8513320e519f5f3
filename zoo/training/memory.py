"""The allocator's settings for training, and what to say when memory runs out."""

import ctypes
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from zoo.errors import ZooError
from zoo.workers import lost_workers

_TRIM_THRESHOLD, _MMAP_MAX = -1, -4
_NO_MEMORY = re.compile("can't allocate memory|out of memory|std::bad_alloc")


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. By default it returns them to the system, and every step faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_MMAP_MAX, 0)
        libc.mallopt(_TRIM_THRESHOLD, 2**31 - 1)


@contextmanager
def memory_advice() -> Iterator[None]:
    try:
        with lost_workers("Lower data.num_workers, or set it to 0."):
            yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or _NO_MEMORY.search(str(error)):
            raise ZooError(
                "Out of memory. Raise trainer.accumulate, which keeps the batch size, lower data.batch_size, or set "
                "trainer.precision=bf16-mixed. For scenes, lower task.max_points."
            ) from None
        raise
