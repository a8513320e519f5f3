"""Choosing a backend, and the Numba backend's behaviour in threads and worker processes."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from zoo import ZooError, ops
from zoo.ops.backends.cpu import runtime


def search(seed):
    points = torch.rand(30_000, 3, generator=torch.Generator().manual_seed(seed))
    return torch.cat([ops.knn(points, points, 4).index.flatten(), ops.fps(points, 500)])


def test_an_unknown_backend_names_the_nearest():
    with pytest.raises(ZooError, match="Did you mean numba"), ops.use_backend("nubma"):
        pass


def test_a_backend_refuses_a_device_that_it_lacks():
    features = torch.empty(4, 2, device="meta")
    assert ops.pool(features).shape == (1, 2)
    with ops.use_backend("numba"), pytest.raises(ZooError, match="runs on cpu"):
        ops.pool(features)


def test_kernels_run_in_forked_loader_workers_after_the_parent_used_them():
    expected = [search(seed) for seed in range(2)]
    loader = torch.utils.data.DataLoader(range(2), batch_size=None, collate_fn=search, num_workers=2, timeout=120)
    assert all(map(torch.equal, loader, expected))


def test_kernels_run_from_several_threads():
    with ThreadPoolExecutor(3) as pool:
        assert all(map(torch.equal, pool.map(search, range(3)), map(search, range(3))))


@pytest.mark.parametrize("torch_pool", [True, False])
def test_the_thread_count_changes_no_answer(monkeypatch, torch_pool):
    if not torch_pool:
        monkeypatch.setattr(runtime, "_parallel_for", None)
    source, index = torch.randn(900, 64, requires_grad=True), torch.randint(900, (3000, 8))

    def answers(threads):
        torch.set_num_threads(threads)
        return search(0), torch.autograd.grad(ops.edge_max(ops.Edges(source, index)).sum(), source)[0]

    before = torch.get_num_threads()
    try:
        assert all(map(torch.equal, answers(1), answers(3)))
    finally:
        torch.set_num_threads(before)
