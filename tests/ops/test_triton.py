"""What the Triton backend promises beyond the contract that it shares with the others."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

from zoo import ZooError, ops

pytest.importorskip("triton")

SEARCH_KERNELS = {"encode", "enclose", "walk", "sample_whole", "sample_pruned"}
EDGE_KERNELS = {f"{op}{way}" for op in ("moments", "linear", "weighted_sum", "largest") for way in ("", "_backward")}


def without_interpreter(*arguments):
    environment = {**os.environ, "TRITON_INTERPRET": "0"}
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("capability", [80, 90])
def test_every_kernel_compiles(capability):
    done = without_interpreter(Path(__file__).with_name("compile_kernels.py"), str(capability))
    assert done.returncode == 0, done.stderr
    kernels = json.loads(done.stdout)
    assert {kernel["name"] for kernel in kernels} == SEARCH_KERNELS | EDGE_KERNELS
    for kernel in kernels:
        assert kernel["target"].startswith(f"sm_{capability}") and kernel["machine_code"] > 0
        assert kernel["shared_memory"] <= 48 * 1024
        # The interpreter can't show these: a fused or flushed distance ranks differently, and TF32 loses digits.
        # ptxas may fuse a multiplication that doesn't name its rounding.
        banned = r"^fma|^mad\..*f\d|^mul\.f|ftz" if kernel["name"] in SEARCH_KERNELS else r"tf32"
        assert not [name for name in kernel["instructions"] if re.search(banned, name)], kernel["name"]


def test_cpu_tensors_are_refused_outside_the_interpreter():
    code = "import torch; from zoo import ops\nwith ops.use_backend('triton'): ops.fps(torch.rand(5, 3), 2)"
    assert "ops=triton runs on cuda, not on cpu" in without_interpreter("-c", code).stderr


@pytest.mark.skipif(torch.cuda.is_available(), reason="only the interpreter can count a kernel's steps")
def test_searches_skip_most_of_a_cloud(deep_trees, monkeypatch):
    from zoo.ops.backends.gpu import fps, knn, tree

    measured = []

    def distance(a, b):
        measured.append(None)
        return tree.distance.fn(a, b)

    for module in (knn, fps):
        monkeypatch.setattr(module, "distance", distance)
    points = torch.rand(256, 3, generator=torch.manual_seed(0)) * torch.tensor([1, 1, 0])
    ops.knn(points, points[:1] + 0.01, 4)
    assert 0 < len(measured) <= 64 / 8  # of 64 leaves
    measured.clear()
    ops.fps(points, 30)
    assert 30 <= len(measured) <= 30 * 8 / 2  # 8 branches at each step


def test_float64_gradients_match_finite_differences(triton_backend):
    torch.manual_seed(0)
    shapes = (4, 6), (3, 6), (3, 2, 3), (3, 6), (6,), (6,), (2, 6), (3, 2, 3)
    index = torch.tensor([[0, 1], [3, 1], [2, 0]])

    def every_op(source, target, geometry, projection, scale, shift, weight, weights):
        edges = ops.Edges(source, index, target, geometry, projection)
        results = *ops.edge_moments(edges), ops.edge_linear(edges, scale, shift, weight), ops.edge_sum(edges, weights)
        return sum(result.sin().sum() for result in (*results, ops.edge_max(edges)))

    leaves = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    assert torch.autograd.gradcheck(every_op, leaves, fast_mode=True, nondet_tol=1e-12)


def test_edge_linear_with_more_outputs_than_one_block(triton_backend):
    torch.manual_seed(0)
    leaves = [torch.randn(shape, requires_grad=True) for shape in ((5, 70), (70,), (70,), (80, 70))]
    edges = ops.Edges(leaves[0], torch.randint(5, (3, 2)))
    found = ops.edge_linear(edges, *leaves[1:])
    expected = (leaves[0][edges.index] * leaves[1] + leaves[2]).relu() @ leaves[3].T
    assert_close(found, expected, rtol=1e-4, atol=1e-4)
    upstream = torch.randn_like(found)
    assert_close(*(torch.autograd.grad(y, leaves, upstream) for y in (found, expected)), rtol=1e-4, atol=1e-3)


def test_deterministic_mode_is_refused(triton_backend):
    found = ops.edge_max(ops.Edges(torch.ones(2, 4, requires_grad=True), torch.tensor([[0, 1]])))
    torch.use_deterministic_algorithms(True)
    try:
        with pytest.raises(ZooError, match="use ops=torch"):
            found.sum().backward()
    finally:
        torch.use_deterministic_algorithms(False)


def test_the_gpu_benchmark_runs_on_the_cpu():
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-m", "benchmarks.gpu", "--smoke"], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(name in done.stdout for name in ("zoo (triton)", "cdist", "Point Transformer", "PoinTr"))
