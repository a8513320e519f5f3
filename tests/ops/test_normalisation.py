"""The fused norm and softmax against float64 formulas."""

import pytest
import torch

from zoo import ZooError, ops


def both(function, oracle, tensors):
    """Outputs and gradients of `function` in float32, beside the oracle's in float64."""
    found = []
    for run, dtype in ((function, torch.float32), (oracle, torch.float64)):
        inputs = [tensor.to(dtype).clone().requires_grad_() for tensor in tensors]
        out = run(*inputs)
        pull = torch.randn(out.shape, generator=torch.Generator().manual_seed(1)).to(dtype)
        found.append([value.double() for value in (out, *torch.autograd.grad(out, inputs, pull))])
    return found


@pytest.mark.parametrize("backend", ["numba", "torch"])
@pytest.mark.parametrize("shape", [(2, 1), (37, 5, 3), (301, 32), (9, 500), (60_001, 4)])
@pytest.mark.parametrize(("momentum", "added", "relu"), [(0.1, True, True), (0.3, False, False), (None, False, True)])
def test_batch_norm(backend, shape, momentum, added, relu):
    torch.manual_seed(0)
    x, width = torch.randn(shape) * 2 + 3, shape[-1]
    before = torch.rand(width) + 2, torch.rand(width) + 3
    running, rows = tuple(values.clone() for values in before), x.double().view(-1, width)

    def oracle(x, gain, bias, residual=0):
        flat = x.view(-1, width)
        mean, variance = before if momentum is None else (flat.mean(0), flat.var(0, correction=0))
        y = (x - mean) / (variance + 1e-5).sqrt() * gain + bias + residual
        return y.relu() if relu else y

    def fused(x, gain, bias, residual=None):
        return ops.batch_norm(x, gain, bias, running, momentum, 1e-5, residual, relu)

    with ops.use_backend(backend):
        ours, expected = both(fused, oracle, [x, torch.randn(width), torch.randn(width), *[torch.randn(shape)] * added])
    for value, wanted in zip(ours, expected, strict=True):
        assert (value - wanted).norm() <= 1e-4 * (wanted.norm() + 1)
    for now, old, batch in zip(running, before, (rows.mean(0), rows.var(0)), strict=True):
        torch.testing.assert_close(now, old.lerp(batch.float(), momentum or 0.0), rtol=1e-4, atol=1e-5)


def test_batch_norm_far_from_zero_and_with_nan():
    x = torch.randn(4000, 3, generator=torch.Generator().manual_seed(0)) + 10_000
    settings = torch.ones(3), torch.zeros(3), (torch.zeros(3), torch.ones(3)), 0.1
    torch.testing.assert_close(ops.batch_norm(x, *settings).std(0), torch.ones(3), atol=1e-3, rtol=0)
    x[5, 1] = torch.nan
    assert ops.batch_norm(x, *settings, relu=True).isnan().all(0).tolist() == [False, True, False]


def test_batch_norm_refuses_misfits():
    running = torch.zeros(3), torch.ones(3)
    with pytest.raises(ZooError, match="gains"):
        ops.batch_norm(torch.ones(5, 4), *running, running, None)
    with pytest.raises(ZooError, match="two rows"):
        ops.batch_norm(torch.ones(1, 3), *running, running, 0.1)


@pytest.mark.parametrize(("k", "width"), [(8, 4), (16, 1), (16, 8), (3, 32), (1, 16), (5, 3)])
def test_neighbour_softmax(k, width):
    scores = torch.randn(700, k, width, generator=torch.Generator().manual_seed(0))
    scores[:100] *= 60  # far past where exp underflows
    scores[100:200, 1:] = -torch.inf  # masked slots
    ours, expected = both(ops.neighbour_softmax, lambda x: x.softmax(1), [scores])
    for value, wanted in zip(ours, expected, strict=True):
        torch.testing.assert_close(value, wanted, rtol=1e-5, atol=5e-7)
    assert not ours[0][100:200, 1:].any()
