from math import log

import pytest
import torch

from zoo.models.convolutions import Reconstruction
from zoo.tasks import LOSSES

# Probabilities 0.8 and 0.5 for two occupied voxels, 0.2 and 0.75 for two empty ones.
LOGITS = torch.tensor([[log(4), 0, -log(4), log(3)]])
BATCH = {"target": torch.tensor([[True, True, False, False]])}
SQUARED = (0.2**2 + 0.5**2 + 0.2**2 + 0.75**2) / 4
BY_HAND = [
    ("weighted_bce", {}, -(2 * log(0.8) + 2 * log(0.5) + log(0.8) + log(0.25)) / 4),
    ("weighted_bce", {"weight": 1}, -log(0.8 * 0.5 * 0.8 * 0.25) / 4),
    ("bce_squared", {}, -(2 * log(0.8) + 2 * log(0.5) + log(0.8) + log(0.25)) / 4 + SQUARED),
    ("bce_squared", {"weight": 1, "squared": 3}, -log(0.8 * 0.5 * 0.8 * 0.25) / 4 + 3 * SQUARED),
    ("dice", {}, 1 - (2 * 1.3 + 1) / (2.25 + 2 + 1)),
    ("focal", {}, -(0.75 * (0.04 * log(0.8) + 0.25 * log(0.5)) + 0.25 * (0.04 * log(0.8) + 0.5625 * log(0.25))) / 4),
    ("simple_focal", {}, -(0.04 * log(0.8) + 0.25 * log(0.5) + 0.04 * log(0.8) + 0.5625 * log(0.25)) / 4),
    ("simple_focal", {"k": 0.5}, -(2 * 0.2**0.5 * log(0.8) + 0.5**0.5 * log(0.5) + 0.75**0.5 * log(0.25)) / 4),
    ("squared_error", {}, SQUARED),
]


@pytest.mark.parametrize(("name", "settings", "expected"), BY_HAND)
def test_each_loss_matches_its_formula(name, settings, expected):
    assert LOSSES.create(name, **settings)(Reconstruction(LOGITS), BATCH).item() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize(("name", "settings"), [case[:2] for case in BY_HAND])
def test_losses_and_gradients_stay_finite_at_extreme_logits(name, settings, dtype):
    logits = torch.tensor([[6e4, -6e4, 6e4, -6e4]], dtype=dtype, requires_grad=True)
    loss = LOSSES.create(name, **settings)(Reconstruction(logits), BATCH)
    loss.backward()
    assert 0 < loss < torch.inf and logits.grad.isfinite().all()


def test_dice_is_taken_per_sample():
    logits, truth = torch.tensor([[50.0, 50, 50], [-50, -50, -50]]), torch.tensor([[1, 1, 1], [1, 0, 0]])
    assert LOSSES.create("dice")(Reconstruction(logits), {"target": truth}).item() == pytest.approx((0 + 0.5) / 2)


@pytest.mark.parametrize(("progress", "share"), [(0, 0), (0.125, 0.5), (0.9, 1)])
def test_the_coarse_shape_and_a_drawn_code_add_their_terms(progress, share):
    mean, variance = torch.tensor([[1.0, -2.0]]), torch.tensor([[0.5, 3.0]])
    normal = torch.distributions.Normal
    divergence = torch.distributions.kl_divergence(normal(mean, variance.sqrt()), normal(0, 1)).sum().item()
    output = Reconstruction(LOGITS, coarse=0 * LOGITS, mean=mean, log_variance=variance.log())
    found = LOSSES.create("squared_error")(output, BATCH | {"progress": progress})
    assert found.item() == pytest.approx(SQUARED + 0.5 * 0.25 + share * 0.1 * divergence / 4, rel=1e-5)
