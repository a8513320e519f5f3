"""The contract of the ops that carry features, on every backend: values and gradients."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.spatial import KDTree
from torch.testing import assert_close

from zoo import ops


def random(*shape):
    return torch.randn(shape).requires_grad_()


def assert_same_function(found, expected, inputs):
    assert_close(found, expected.float(), rtol=1e-4, atol=1e-4)
    upstream = torch.randn_like(found)
    for ours, theirs in zip(
        *(torch.autograd.grad(y, inputs, upstream) for y in (found, expected.float())), strict=True
    ):
        assert_close(ours, theirs, rtol=1e-4, atol=1e-4 * float(theirs.abs().max()))


@pytest.fixture(
    params=[
        (32, 8, "target geometry"),
        (64, 16, "geometry"),
        (256, 5, "target"),
        (16, 1, ""),
        (24, 3, "target geometry"),
    ],
    ids=str,
)
def case(request, interpreted):
    """Edges, the float64 tensor that they stand for, and their leaves. There are enough of them for two threads."""
    width, k, terms = request.param
    torch.manual_seed(0)
    sources, rows = (30, 1100 // min(width, 64)) if interpreted else (700, 450)  # still more than one tile
    source, index = random(sources, width), torch.randint(sources, (rows, k))
    given, values = {}, source.double()[index]
    if "target" in terms:
        given["target"] = random(rows, width)
        values = values + given["target"].double()[:, None]
    if "geometry" in terms:
        given |= {"geometry": random(rows, k, 3), "projection": random(3, width)}
        values = values + torch.einsum("mkd,dc->mkc", given["geometry"].double(), given["projection"].double())
    return ops.Edges(source, index, **given), values, [source, *given.values()]


@pytest.mark.parametrize("masked", [False, True])
def test_edge_moments(case, masked):
    edges, values, leaves = case
    mask = torch.rand(values.shape[:2]) < 0.7 if masked else None
    counted = values[mask] if masked else values.flatten(0, 1)
    expected = torch.stack([counted.mean(0), counted.var(0, correction=0)])
    assert_same_function(torch.stack(ops.edge_moments(edges, mask)), expected, leaves)


def test_edge_moments_far_from_zero(backend):
    source = torch.randn(500, 16, generator=torch.manual_seed(0)) + 3000
    variance = ops.edge_moments(ops.Edges(source, torch.arange(500).view(-1, 4)))[1]
    assert_close(variance, source.double().var(0, correction=0).float(), rtol=1e-4, atol=0)


@pytest.mark.parametrize("outputs", [2, 4, 12])
def test_edge_linear(case, outputs):
    edges, values, leaves = case
    width = values.shape[2]
    scale, shift, weight = random(width), random(width), random(outputs, width)
    expected = torch.nn.functional.linear((values * scale + shift).relu(), weight.double())
    assert_same_function(ops.edge_linear(edges, scale, shift, weight), expected, [*leaves, scale, shift, weight])


@pytest.mark.parametrize("share", [1, 8, "all"])
def test_edge_sum(case, share):
    edges, values, leaves = case
    width = values.shape[2]
    weights = random(*values.shape[:2], 1 if share == "all" else width // share)
    expected = (values * weights[..., torch.arange(width) % weights.shape[2]]).sum(1)
    assert_same_function(ops.edge_sum(edges, weights), expected, [*leaves, weights])


def test_edge_max(case):
    edges, values, leaves = case
    assert_same_function(ops.edge_max(edges), values.amax(1), leaves)


def test_the_first_maximum_takes_the_gradient(backend):
    source = torch.ones(3, 16, requires_grad=True)
    ops.edge_max(ops.Edges(source, torch.tensor([[1, 2, 0]]))).sum().backward()
    assert source.grad.sum(1).tolist() == [0, 16, 0]


def test_nan_features_stay_nan(backend):
    source = torch.ones(3, 16)
    source[1] = torch.nan
    edges, ones = ops.Edges(source, torch.tensor([[0, 1, 2]])), torch.ones(16)
    assert ops.edge_max(edges).isnan().all()
    assert ops.edge_linear(edges, ones, ones, torch.ones(4, 16))[0, 1].isnan().all()


@pytest.mark.parametrize("row", [-1, 5, 2**40])
def test_rows_out_of_range_raise(backend, row):
    edges = ops.Edges(torch.ones(5, 16), torch.tensor([[row, 0]]))
    for op in (ops.edge_max, ops.edge_moments):
        with pytest.raises((ValueError, IndexError), match="index"):
            op(edges)


def test_mismatched_shapes_raise():
    source, index = torch.ones(5, 16), torch.zeros(2, 3, dtype=torch.long)
    with pytest.raises(ValueError, match=r"target has shape \(5, 16\)"):
        ops.Edges(source, index, target=source)
    with pytest.raises(ValueError, match="must divide"):
        ops.edge_sum(ops.Edges(source, index), torch.ones(2, 3, 5))


@pytest.mark.parametrize("reduce", ["mean", "max", "sum"])
@pytest.mark.parametrize("sizes", [[1], [4, 4, 4], [1, 30, 2]])
def test_pool(backend, reduce, sizes):
    features = random(sum(sizes), 5)
    ptr = torch.tensor([0, *sizes]).cumsum(0)
    expected = torch.segment_reduce(features.double(), reduce, offsets=ptr)
    assert_same_function(ops.pool(features, ptr, reduce), expected, [features])
    if len(set(sizes)) == 1:
        assert_close(ops.pool(features.view(len(sizes), -1, 5), reduce=reduce), expected.float())


@pytest.mark.parametrize("width", [5, 32])
@pytest.mark.parametrize("size", [1, 2, 40])
def test_interpolate(backend, width, size):
    torch.manual_seed(0)
    points, queries, features = torch.rand(2, size, 3), torch.rand(2, 25, 3), torch.rand(2, size, width)
    dense = ops.interpolate(features, points, queries)
    for cloud in range(2):
        distance, index = KDTree(points[cloud]).query(queries[cloud], list(range(1, min(3, size) + 1)))
        expected = (
            np.einsum("mk,mkc->mc", 1 / distance, features[cloud].numpy()[index]) / (1 / distance).sum(1)[:, None]
        )
        assert_allclose(dense[cloud], expected, rtol=1e-4)
    flat = [x.flatten(0, 1) for x in (features, points, queries)]
    assert torch.equal(ops.interpolate(*flat, torch.arange(3) * size, torch.arange(3) * 25), dense.flatten(0, 1))
    assert_close(ops.interpolate(features, points, points), features)
