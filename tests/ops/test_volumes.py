import pytest
import torch
from torch.nn.functional import batch_norm, conv3d
from torch.testing import assert_close

from zoo import ops
from zoo.errors import DataError


def operands(shape):
    torch.manual_seed(0)
    channels = shape[-1]
    return [torch.randn(size, requires_grad=True) for size in (shape, channels, channels, (3, 3, 3, channels))]


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize(
    "shape", [(2, 3, 5, 8, 2), (3, 1, 2, 6, 8), (1, 4, 1, 3, 48), (2, 2, 3, 5, 8), (2, 3, 3, 16, 3)]
)
def test_normed_conv3d_matches_three_layers(backend, shape, fixed):
    given = operands(shape)
    x, gain, bias, taps = (tensor.double() for tensor in given)
    moments = (torch.randn(shape[-1]).double(), torch.rand(shape[-1]).double() + 0.5) if fixed else None
    normed = batch_norm(x.movedim(-1, 1) + 3, *(moments or (None, None)), gain, bias, training=not fixed)
    expected = conv3d(normed.relu(), taps.movedim(-1, 0)[None], padding=1)[:, 0].float()
    found, mean, variance = ops.normed_conv3d(given[0] + 3, *given[1:], moments)
    assert_close(found, expected, atol=1e-4, rtol=1e-4)
    rows = x.flatten(0, 3) + 3
    assert_close((mean.double(), variance.double()), moments or (rows.mean(0), rows.var(0, False)), atol=1e-5, rtol=0)
    weights = torch.randn_like(expected)
    gradients = [torch.autograd.grad(values, given, weights) for values in (found, expected)]
    assert_close(*gradients, atol=2e-4, rtol=1e-4)


def test_normed_conv3d_passes_nan_on(backend):
    x, *rest = (tensor.detach() for tensor in operands((1, 5, 5, 4, 8)))
    x[0, 0, 0, 0, 0] = torch.nan
    found = ops.normed_conv3d(x, *rest, (torch.zeros(8), torch.ones(8)))[0]
    assert found[0, :2, :2, :2].isnan().all() and found.isnan().sum() == 8


def test_normed_conv3d_refuses_other_channels():
    x, gain, bias, taps = operands((1, 2, 2, 2, 8))
    with pytest.raises(DataError, match=r"\(3, 3, 3, C\)"):
        ops.normed_conv3d(x, gain[:4], bias, taps)
