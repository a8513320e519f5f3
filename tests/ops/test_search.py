"""The contract of knn, fps and chamfer, on every backend."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree

from zoo import ZooError, ops

SHAPES = ["blob", "duplicates", "one spot", "flat", "collinear", "lattice", "far off", "outlier", "sorted"]


def make_cloud(rng, shape, size):
    """Coordinates are small multiples of 1/8, so that distances are exact in any precision, and ties are common."""
    pos = rng.integers(-200, 200, (size, 3)) / 8
    match shape:
        case "duplicates":
            pos = pos[rng.integers(0, max(1, size // 5), size)]
        case "one spot":
            pos[:] = pos[0]
        case "flat":
            pos[:, 1] = 3
        case "collinear":
            pos = pos[:, :1] * [1, -1, 0]
        case "lattice":
            pos = rng.integers(0, 4, (size, 3)).astype(float)
        case "far off":
            pos += 100_000
        case "outlier":
            pos[rng.integers(size)] = [200, -200, 200]
        case "sorted":
            pos = np.sort(pos, 0)
    return pos


def make_batch(seed, shape, sizes, dtype=torch.float32):
    rng = np.random.default_rng(seed)
    pos = np.concatenate([make_cloud(rng, shape, size) for size in sizes])
    return torch.tensor(pos, dtype=dtype), torch.tensor([0, *sizes]).cumsum(0)


def slow_knn(points, queries, k):
    sq_dist = ((queries[:, None].double() - points.double()) ** 2).sum(-1).numpy()
    index = np.argsort(sq_dist, axis=1, kind="stable")[:, :k]
    spare = ((0, 0), (0, k - index.shape[1]))
    nearest = np.take_along_axis(sq_dist, index, 1)
    return np.hstack([index, index[:, :1].repeat(spare[1][1], 1)]), np.pad(nearest, spare, constant_values=np.inf)


def slow_fps(points, count):
    points, picked = points.double().numpy(), [0]
    gap = np.full(len(points), np.inf)
    while len(picked) < count:
        gap = np.minimum(gap, ((points - points[picked[-1]]) ** 2).sum(1))
        gap[picked[-1]] = -1
        picked.append(int(gap.argmax()))
    return np.array(picked)


def check_knn(seed, shape, pairs, k):
    points, ptr = make_batch(seed, shape, [n for n, _ in pairs])
    queries, query_ptr = make_batch(seed + 1, shape, [m for _, m in pairs])
    index, sq_dist = ops.knn(points, queries, k, ptr, query_ptr)
    for (a, b), (c, d) in zip(pairwise(ptr.tolist()), pairwise(query_ptr.tolist()), strict=True):
        expected_index, expected_sq_dist = slow_knn(points[a:b], queries[c:d], k)
        assert_array_equal(index[c:d] - a, expected_index)
        assert_array_equal(sq_dist[c:d], expected_sq_dist)


def check_fps(seed, shape, pairs):
    points, ptr = make_batch(seed, shape, [n for n, _ in pairs])
    counts = [min(pair) for pair in pairs]
    expected = [slow_fps(points[a:b], n) + a for (a, b), n in zip(pairwise(ptr.tolist()), counts, strict=True)]
    picked = ops.fps(points, torch.tensor(counts), ptr)
    assert_array_equal(picked, np.concatenate(expected))
    again = ops.fps(points[picked], counts, torch.tensor([0, *counts]).cumsum(0))
    assert_array_equal(again, np.arange(len(picked)))


def check_chamfer(seed, shape, pairs, norm):
    a, ptr = make_batch(seed, shape, [n for n, _ in pairs])
    b, b_ptr = make_batch(seed + 1, shape, [m for _, m in pairs])
    expected = []
    for x, y in zip(a.tensor_split(ptr[1:-1]), b.tensor_split(b_ptr[1:-1]), strict=True):
        there, back = KDTree(y).query(x)[0], KDTree(x).query(y)[0]
        expected.append((there.mean() + back.mean()) / 2 if norm == 1 else (there**2).mean() + (back**2).mean())
    assert_allclose(ops.chamfer(a, b, norm, ptr, b_ptr), expected, rtol=1e-5)


seeds, shapes = st.integers(0, 2**16), st.sampled_from(SHAPES)
sizes = st.sampled_from([1, 2, 3, 15, 16, 17, 33, 100, 256, 257, 700])
ragged = st.lists(st.tuples(sizes, sizes), min_size=1, max_size=4)


@given(seed=seeds, shape=shapes, pairs=ragged, k=st.sampled_from([1, 2, 3, 8, 16, 21, 130]))
def test_knn_matches_a_full_sort(compiled_backend, seed, shape, pairs, k):
    check_knn(seed, shape, pairs, k)


@given(seed=seeds, shape=shapes, pairs=ragged)
def test_fps_matches_the_greedy_loop(compiled_backend, seed, shape, pairs):
    check_fps(seed, shape, pairs)


@given(seed=seeds, shape=shapes, pairs=ragged, norm=st.sampled_from([1, 2]))
def test_chamfer_matches_a_kd_tree(compiled_backend, seed, shape, pairs, norm):
    check_chamfer(seed, shape, pairs, norm)


@pytest.mark.parametrize(("shape", "k"), list(zip(SHAPES, [1, 8, 3, 16, 2, 21, 8, 3, 1], strict=True)))
def test_small_ragged_batches(backend, shape, k):
    check_knn(k, shape, [(2, 3), (70, 33)], k)
    check_fps(k, shape, [(1, 1), (33, 12), (3, 3)])


@pytest.mark.parametrize("norm", [1, 2])
def test_a_small_ragged_chamfer(backend, norm):
    check_chamfer(norm, "lattice", [(1, 17), (33, 2)], norm)


def test_a_long_list_of_neighbours(backend):
    check_knn(0, "lattice", [(140, 9)], 130)


@pytest.mark.parametrize("shape", SHAPES)
def test_triton_prunes_without_changing_the_answer(deep_trees, shape):
    check_knn(0, shape, [(3, 1), (41, 9)], 3)
    check_fps(0, shape, [(3, 2), (19, 19 if shape in ("duplicates", "one spot", "lattice") else 7)])


@pytest.mark.parametrize(("shift", "dtype"), [(0, torch.float32), (1e3, torch.float32), (5e6, torch.float64)])
def test_large_and_far_off_clouds(interpreted, shift, dtype):
    size, count = (600, 20) if interpreted else (20_000, 100)
    points = (torch.rand(size, 3, generator=torch.manual_seed(0), dtype=torch.float64) + shift).to(dtype)
    queries = points[::50] + 0.25
    assert_allclose(ops.knn(points, queries, 8).sq_dist.sqrt(), KDTree(points).query(queries, 8)[0], rtol=1e-5)
    assert_array_equal(ops.fps(points, count), slow_fps(points, count))


def test_backends_agree_bit_for_bit(interpreted):
    size, count = (40, 15) if interpreted else (1500, 400)
    points = torch.randn(3, size, 3, generator=torch.manual_seed(1))
    with ops.use_backend("torch"):
        expected = *ops.knn(points, points, 16), ops.fps(points, count)
    assert all(map(torch.equal, (*ops.knn(points, points, 16), ops.fps(points, count)), expected))


def test_dense_batches_count_within_each_cloud(backend):
    points, queries = make_batch(0, "blob", [50] * 3)[0].view(3, 50, 3), make_batch(1, "blob", [7] * 3)[0].view(3, 7, 3)
    index, sq_dist = ops.knn(points, queries, 4)
    assert index.shape == sq_dist.shape == (3, 7, 4)
    assert_array_equal(index, [slow_knn(p, q, 4)[0] for p, q in zip(points, queries, strict=True)])
    assert_array_equal(ops.fps(points, 9), [slow_fps(p, 9) for p in points])
    assert_allclose(ops.chamfer(points, queries), [ops.chamfer(p, q)[0] for p, q in zip(points, queries, strict=True)])


def test_a_batch_searched_in_itself_needs_one_ptr(backend):
    points, ptr = make_batch(0, "blob", [5, 30])
    assert_array_equal(ops.knn(points, points, 1, ptr).index[:, 0], np.arange(35))
    assert_array_equal(ops.chamfer(points, points, ptr=ptr), [0, 0])


@pytest.mark.parametrize("norm", [1, 2])
def test_chamfer_gradient(interpreted, norm):
    a, b = (
        torch.rand(2, n, 3, generator=torch.manual_seed(n), dtype=torch.float64, requires_grad=True) for n in (6, 9)
    )
    assert torch.autograd.gradcheck(lambda a, b: ops.chamfer(a, b, norm), (a, b), fast_mode=interpreted)
    ops.chamfer(a, a.detach().clone(), norm).sum().backward()
    assert torch.equal(a.grad, torch.zeros_like(a))


def test_autocast_and_half_inputs_keep_full_precision(interpreted):
    size = 30 if interpreted else 300
    a, b = (torch.rand(2, size, 3, generator=torch.manual_seed(seed)).bfloat16() for seed in (0, 1))
    expected = *ops.knn(a.float(), b.float(), 5), ops.fps(a.float(), 20), ops.chamfer(a.float(), b.float())
    with torch.autocast("cpu"):
        found = *ops.knn(a, b, 5), ops.fps(a, 20), ops.chamfer(a, b)
    assert all(map(torch.equal, found, expected))


def test_strided_inputs(backend):
    wide = torch.rand(6, 200, generator=torch.manual_seed(0)).T[::2, 1:4]
    assert torch.equal(ops.knn(wide, wide, 3).index, ops.knn(wide.contiguous(), wide.contiguous(), 3).index)


@pytest.mark.parametrize("value", [torch.nan, torch.inf, -torch.inf, 1e30])
def test_bad_positions_raise(backend, value):
    good = torch.rand(40, 3)
    bad = good.clone()
    bad[7, 1] = value
    for call in (
        lambda: ops.knn(bad, good, 2),
        lambda: ops.knn(good, bad, 2),
        lambda: ops.fps(bad, 2),
        lambda: ops.chamfer(good, bad),
        lambda: ops.interpolate(good, good, bad),
    ):
        with pytest.raises(ValueError, match=r"Point 7 of .* must be finite"):
            call()


@pytest.mark.parametrize("value", [torch.nan, torch.inf, 1e30])
def test_an_unchecked_position_spoils_only_its_own_chamfer(backend, monkeypatch, value):
    monkeypatch.setattr("zoo.ops.clouds.may_read", lambda _: False)  # as on a device, inside `without_waiting`
    a, b = torch.rand(2, 2, 9, 3)
    a[1, 7, 0] = value
    assert ops.chamfer(a, b).isfinite().tolist() == [True, False]


@pytest.mark.parametrize(
    "ptr", [[0, 5], [0, 11], [1, 10], [0, 7, 3, 10], [0, 4, 4, 10], [0, -2, 10], [10], [], [[0, 10]], [0.0, 10.0]]
)
def test_bad_offsets_raise(backend, ptr):
    points, ptr = torch.rand(10, 3), torch.tensor(ptr)
    for call in (
        lambda: ops.knn(points, points, 2, ptr),
        lambda: ops.fps(points, 1, ptr),
        lambda: ops.pool(points, ptr),
    ):
        with pytest.raises(ValueError, match="ptr"):
            call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: ops.knn(p, p, 0), "at least 1"),
        (lambda p: ops.knn(p[:, :2], p, 1), r"\(10, 2\)"),
        (lambda p: ops.knn(p[:0], p, 1), "at least one point"),
        (lambda p: ops.knn(p.numpy(), p, 1), "torch.Tensor"),
        (lambda p: ops.knn(p, p[:4], 1, torch.tensor([0, 5, 10])), "query_ptr"),
        (lambda p: ops.knn(p[None], p, 1), "both dense or both packed"),
        (lambda p: ops.fps(p, 11), "from 1 to its 10 points"),
        (lambda p: ops.fps(p, 0.25), "whole number"),
        (lambda p: ops.fps(p, [1, 2]), "one for each"),
        (lambda p: ops.chamfer(p, p, norm=3), "CD-L1"),
        (lambda p: ops.pool(p, reduce="meen"), "Did you mean mean"),
    ],
)
def test_bad_arguments_raise(call, message):
    with pytest.raises(ZooError, match=message):
        call(torch.rand(10, 3))
