"""Compile every Triton kernel for one architecture with no card present, and print what came out as JSON.

The backend's own methods ask for the launches, so the kernels get the types and options that they get on a card.
This needs a process of its own, because Triton can't compile where its interpreter is switched on.
"""

import json
import re
import sys
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from zoo import ops
from zoo.ops.backends.gpu import BACKEND
from zoo.ops.clouds import check_clouds


def search(dtype, k):
    small, large = (check_clouds(torch.rand(size, 3, dtype=dtype), None) for size in (2048, 80_000))
    BACKEND.knn(large, large, k)
    BACKEND.fps(small, [512])
    BACKEND.fps(large, [512])


def reduce_edges(dtype, width, groups, every_term):
    def leaf(*shape):
        return torch.zeros(shape, dtype=dtype, requires_grad=True)

    terms = (leaf(5, width), leaf(5, 16, 3), leaf(3, width)) if every_term else ()
    edges = ops.Edges(leaf(9, width), torch.zeros(5, 16, dtype=torch.long), *terms)
    results = (
        *BACKEND.edge_moments(edges, torch.ones(5, 16, dtype=torch.bool) if every_term else None),
        BACKEND.edge_linear(edges, leaf(width), leaf(width), leaf(groups, width)),
        BACKEND.edge_sum(edges, leaf(5, 16, groups)),
        BACKEND.edge_max(edges),
    )
    sum(result.sum() for result in results).backward()


def main(capability):
    target, run, compiled = GPUTarget("cuda", capability, 32), triton.JITFunction.run, {}

    def compile_only(self, *arguments, warmup, **options):
        kernel = run(self, *arguments, warmup=True, **options)
        compiled[kernel.hash] = kernel

    triton.JITFunction.run = compile_only
    triton.runtime.driver.set_active(
        SimpleNamespace(get_current_device=lambda: 0, get_current_stream=lambda _: 0, get_current_target=lambda: target)
    )
    search(torch.float32, 16)
    search(torch.float64, 1)
    reduce_edges(torch.float32, 64, 8, every_term=True)
    reduce_edges(torch.float64, 1, 1, every_term=False)
    summaries = [
        {
            "name": kernel.name,
            "target": re.search(r"\.target (\w+)", kernel.asm["ptx"])[1],
            "instructions": sorted(set(re.findall(r"^\s+(?:@\S+ )?([a-z][\w.]+)\s", kernel.asm["ptx"], re.MULTILINE))),
            "machine_code": len(kernel.asm["cubin"]),
            "shared_memory": kernel.metadata.shared,
        }
        for kernel in compiled.values()
    ]
    print(json.dumps(summaries))


if __name__ == "__main__":
    main(int(sys.argv[1]))
