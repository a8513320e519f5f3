"""The ops on a card against the CPU's, at the sizes of real work. This file needs neither SciPy nor Hypothesis."""

import pytest
import torch
from torch.testing import assert_close

from zoo import ZooError, ops

SHAPES = {
    "blob": lambda pos: pos,
    "lattice": lambda pos: (pos * 4).round(),
    "duplicates": lambda pos: pos[torch.randint(len(pos) // 5, (len(pos),))],
    "far off": lambda pos: pos + 1000,
    "far off in float64": lambda pos: pos.double() + 5e6,
    "outlier": lambda pos: torch.cat([pos[1:], pos[:1] * 1e12]),
    "tiny": lambda pos: pos * 1e-20,  # squared distances are subnormal
}


def batch(device, sizes, shape="blob"):
    sizes = sizes if device == "cuda" else [min(size, 20) for size in sizes]
    return SHAPES[shape](torch.randn(sum(sizes), 3)), torch.tensor([0, *sizes]).cumsum(0)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("sizes", [[1, 33, 2048], [40_000, 2, 9000]], ids=str)
def test_search_agrees_bit_for_bit(both_sides, device, tf32, sizes, shape):
    torch.manual_seed(0)
    (points, ptr), (queries, query_ptr) = batch(device, sizes, shape), batch(device, [700, 65, 1], shape)

    def search(where):
        here, asking = points.to(where), queries.to(where)
        with torch.autocast(where, torch.bfloat16):
            found = [ops.knn(here, asking, k, ptr, query_ptr) for k in (1, 3, 130 if device == "cuda" else 21)]
            return *found, ops.knn(here, here, 16, ptr), ops.fps(here, ptr.diff().clamp(max=1500), ptr)

    assert_close(*both_sides(search), rtol=0, atol=0, check_device=False)


@pytest.mark.parametrize("norm", [1, 2])
def test_chamfer_and_its_gradient(both_sides, device, norm):
    torch.manual_seed(0)
    (a, ptr), (b, b_ptr) = batch(device, [16_384, 5]), batch(device, [2048, 300])

    def chamfer(where):
        leaves = [x.detach().to(where).requires_grad_() for x in (a, b)]
        distance = ops.chamfer(*leaves, norm, ptr, b_ptr)
        return distance, torch.autograd.grad(distance.sum(), leaves)

    assert_close(*both_sides(chamfer), rtol=1e-4, atol=1e-6, check_device=False)


@pytest.mark.parametrize(("width", "k", "groups"), [(32, 8, 4), (24, 3, 3), (512, 16, 64), (128, 33, 128)])
@pytest.mark.parametrize("op", ["moments", "linear", "sum", "max"])
def test_edge_ops_and_their_gradients(both_sides, device, op, width, k, groups):
    torch.manual_seed(0)
    rows = 3001 if device == "cuda" else 3
    shapes = [(500, width), (rows, width), (rows, k, 3), (3, width), (width,), (width,), (groups, width)]
    # Eighths add and multiply exactly, so no rounding decides a ReLU or a maximum.
    values = [torch.randint(-16, 17, shape) / 8 for shape in (*shapes, (rows, k, groups))]
    index, mask = torch.randint(500, (rows, k)), torch.rand(rows, k) < 0.7

    def reduce(where):
        leaves = [value.detach().to(where).requires_grad_() for value in values]
        edges = ops.Edges(leaves[0], index.to(where), *leaves[1:4])
        with torch.autocast(where, torch.bfloat16):
            found = {
                "moments": lambda: torch.stack(ops.edge_moments(edges, mask.to(where))),
                "linear": lambda: ops.edge_linear(edges, *leaves[4:7]),
                "sum": lambda: ops.edge_sum(edges, leaves[7]),
                "max": lambda: ops.edge_max(edges),
            }[op]()
        upstream = torch.randn(found.shape, generator=torch.manual_seed(1)).to(where)
        return found.detach(), *torch.autograd.grad(found, leaves, upstream, materialize_grads=True)

    for found, expected in zip(*both_sides(reduce), strict=True):
        assert_close(found.cpu(), expected, rtol=1e-4, atol=1e-4 * float(expected.abs().max()))


def test_a_bad_position_raises_unless_the_caller_will_not_wait(device, backend):
    a, b = torch.rand(2, 2, 40, 3, device=device)
    a[1, 7, 0] = torch.nan
    with ops.use_backend(backend):
        with pytest.raises(ZooError, match="must be finite"):
            ops.chamfer(a, b)
        if device == "cuda":
            with ops.without_waiting():
                assert ops.chamfer(a, b).isfinite().tolist() == [True, False]
