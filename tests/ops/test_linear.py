import pytest
import torch
from torch.testing import assert_close

from zoo import ops


@pytest.mark.parametrize("has_bias", [True, False])
@pytest.mark.parametrize(
    ("rows", "inputs", "outputs"), [((3, 70), 160, 130), ((150,), 130, 160), ((900,), 48, 33), ((2,), 5, 4)]
)
def test_linear_matches_float64_on_a_slice_of_a_weight(backend, rows, inputs, outputs, has_bias):
    torch.manual_seed(0)
    leaves = [torch.randn(shape).requires_grad_() for shape in ((*rows, inputs), (outputs, inputs + 3), (outputs,))]
    x, weight, bias = leaves
    found = ops.linear(x, weight[:, 3:], bias if has_bias else None).mul_(2)
    expected = (2 * (x.double() @ weight[:, 3:].double().T + has_bias * bias)).float()
    upstream = torch.randn_like(found)
    assert_close(found, expected, rtol=1e-5, atol=1e-4)
    gradients = (torch.autograd.grad(y, leaves, upstream, materialize_grads=True) for y in (found, expected))
    assert_close(*gradients, rtol=1e-4, atol=1e-3)


def test_linear_follows_autocast():
    with torch.autocast("cpu", torch.bfloat16):
        assert ops.linear(torch.ones(256, 256), torch.ones(256, 256)).dtype == torch.bfloat16
