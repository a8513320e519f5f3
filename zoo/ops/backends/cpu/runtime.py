"""How kernels are compiled, cached and spread over cores. Threading is settled here and nowhere else.

Kernels are serial and release the GIL. They run on torch's own threads, because a second pool would fight
those while they spin between ops, and Numba's `parallel=True` aborts in forked loader workers. So
`torch.set_num_threads` governs the kernels too, and loader workers, which set it to 1, start no threads.
"""

import ctypes
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import numba
import torch

Kernel = Callable[..., Any]
T = TypeVar("T")

MIN_SHARED_WORK = 100_000  # in nanoseconds, roughly; less isn't worth waking a thread for

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p)
_parallel_for = getattr(ctypes.CDLL(torch._C.__file__), "torch_parallel_for", None)  # torch's stable C interface


def kernel(function: Kernel) -> Kernel:
    """Compile on first use, and keep the result on disk."""
    # Numba notices edits to a kernel's own file only. Its name is part of the cache key, so this covers the rest.
    function.__qualname__ += f"_{_SOURCES:x}"
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the package nor the user's cache folder is writable
        return numba.njit(**_OPTIONS)(function)


def helper(function: Kernel) -> Kernel:
    """A function that kernels call, inlined into them."""
    options: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    return numba.njit(**options)(function)


def in_parallel(function: Callable[[int, int], T], work: float) -> list[T]:
    """Return `function(part, parts)` for every part, one part a thread. `work` is the total in nanoseconds."""
    parts = max(1, min(torch.get_num_threads(), int(work / MIN_SHARED_WORK) * 2))
    if parts == 1:
        return [function(0, 1)]
    if _parallel_for is None:  # torch 2.9, and Windows
        with ThreadPoolExecutor(parts) as pool:
            return list(pool.map(function, range(parts), [parts] * parts))
    results: dict[int, T] = {}
    errors: list[BaseException] = []

    def run(begin: int, end: int, _: object) -> None:
        try:
            for part in range(begin, end):
                results[part] = function(part, parts)
        except BaseException as error:  # ctypes would swallow it
            errors.append(error)

    _parallel_for(ctypes.c_int64(0), ctypes.c_int64(parts), ctypes.c_int64(1), _Callback(run), None)
    if errors:
        raise errors[0]
    if len(results) < parts:  # Ctrl-C arrived between the callback's entry and its `try`
        raise KeyboardInterrupt
    return [results[part] for part in range(parts)]
