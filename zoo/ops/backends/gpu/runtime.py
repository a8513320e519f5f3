"""How kernels are launched. Triton compiles each on first use and keeps the result on disk."""

from typing import Any

import torch
import triton

INTERPRETED = bool(triton.knobs.runtime.interpret)  # TRITON_INTERPRET=1 runs kernels on the CPU, for tests


def launch(kernel: Any, grid: tuple[int, ...], device: torch.device, *arguments: Any, **options: Any) -> None:
    """Queue a kernel on the device's current stream.

    Multiplications and additions round separately unless `enable_fp_fusion` says otherwise. Fused, they would give
    other distances than the other backends, and a box could come out farther away than a point inside it.
    """
    with torch.cuda.device(device if device.type == "cuda" else -1):
        kernel[grid](*arguments, **{"enable_fp_fusion": False, **options})
