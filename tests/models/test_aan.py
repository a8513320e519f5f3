import pytest
import torch
from torch.testing import assert_close

import zoo
from benchmarks.reconstruction import PlainAAN
from zoo.errors import DataError

NARROW = {"width": 0.125, "latent": 16}


@pytest.fixture
def images():
    torch.manual_seed(0)
    return torch.rand(3, 3, 127, 127)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 2e-2), (torch.float64, 1e-9)])
def test_aan_trains_and_predicts_as_plain_layers_do(images, dtype, tolerance):
    ours = zoo.create_model("aan", **NARROW)
    ours.residual_decoder.out.reset_parameters()
    plain = PlainAAN(ours).to(dtype)
    ours, images, weights = ours.to(dtype), images.to(dtype), torch.randn(3, 32, 32, 32, dtype=dtype)
    gradients = []
    for model in (ours, plain):
        (model(images)[0] * weights).sum().backward()
        gradients.append(torch.stack([parameter.grad.norm() for parameter in model.parameters()]).sort().values)
    assert_close(*gradients, rtol=tolerance, atol=0)
    with torch.no_grad():  # by the running statistics that the step above left
        assert_close(ours.eval()(images).logits, plain.eval()(images)[0])


def test_aan_starts_as_the_3dae_whose_weights_it_takes(images):
    coarse, full = (zoo.create_model(name, **NARROW).eval() for name in ("3dae", "aan"))
    assert not full.load_state_dict(coarse.state_dict(), strict=False).unexpected_keys
    output = full(images)
    assert torch.equal(output.logits, coarse(images).logits) and torch.equal(output.logits, output.coarse)
    assert output.attention.shape == (3, 4, 4)


@pytest.mark.parametrize(
    ("name", "options", "draws"), [("3dae", {}, False), ("3dae", {"sample": True}, True), ("image_vae", {}, True)]
)
def test_codes_are_drawn_only_in_training_and_only_where_asked(images, name, options, draws):
    model = zoo.create_model(name, **NARROW, **options)
    first, second = model(images), model(images)
    assert torch.equal(first.logits, second.logits) != draws
    assert (first.mean is not None) == draws
    assert torch.equal(model.eval()(images).logits, model(images).logits)


def test_a_prediction_does_not_depend_on_its_batch():
    model = zoo.create_model("voxel_vae", width=0.5, latent=8).eval()
    grids = torch.rand(9, 32, 32, 32) < 0.3  # more than one chunk
    with torch.no_grad():
        assert_close(model(grids).logits[8:], model(grids[8:]).logits)


@pytest.mark.parametrize(("name", "millions"), [("3dae", 12.98), ("aan", 21.15), ("pix2vox_f", 7.43)])
def test_full_sizes(name, millions):
    with torch.device("meta"):
        assert round(sum(p.numel() for p in zoo.create_model(name).parameters()) / 1e6, 2) == millions


@pytest.mark.parametrize("side", [127, 224])
def test_a_frozen_trunk_keeps_its_weights_and_statistics(side):
    model = zoo.create_model("pix2vox_f", trunk_width=1 / 16, width=1 / 8, frozen=True).train()
    before = {key: value.clone() for key, value in model.features.state_dict().items()}
    logits = model(torch.rand(2, 3, side, side)).logits
    logits.sum().backward()
    assert logits.shape == (2, 32, 32, 32)
    assert_close(model.features.state_dict(), before)
    assert all((p.grad is None) == name.startswith("features") for name, p in model.named_parameters())


def test_wrong_sizes_are_refused():
    with pytest.raises(DataError, match=r"\(B, 3, 127, 127\)"):
        zoo.create_model("3dae", **NARROW)(torch.rand(1, 3, 128, 128))
