import copy

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from zoo.training.muon import Muon, orthogonalised


def step(model, optimizers, seed):
    model.zero_grad()
    model(torch.randn(200, 3, generator=torch.Generator().manual_seed(seed))).sin().mean().backward()
    for optimizer in optimizers:
        optimizer.step()


def test_hidden_matrices_follow_torchs_muon_and_the_rest_its_adamw():
    torch.manual_seed(0)
    ours = nn.Sequential(nn.Linear(3, 16), nn.ReLU(), nn.Linear(16, 24))
    theirs, start = copy.deepcopy(ours), ours[2].weight.detach().clone()
    hidden, rest = [theirs[2].weight], [*theirs[0].parameters(), theirs[2].bias]
    optimizer = Muon(ours.parameters(), lr=1e-3, weight_decay=0.1)
    peers = (
        torch.optim.Muon(hidden, 1e-3, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, 1e-3, weight_decay=0.1),
    )
    for seed in range(4):
        step(ours, [optimizer], seed)
        step(theirs, peers, seed)
    assert_close(ours[0].weight, theirs[0].weight, rtol=0, atol=1e-5)
    moved = theirs[2].weight - start
    assert (ours[2].weight - start - moved).norm() < 0.3 * moved.norm()  # torch's works in bfloat16


def test_a_restored_optimizer_continues_exactly():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(3, 16), nn.Linear(16, 16))
    optimizer = Muon(model.parameters(), fused=True)
    step(model, [optimizer], 0)
    other = copy.deepcopy(model)
    restored = Muon(other.parameters(), fused=True)
    restored.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    step(model, [optimizer], 1)
    step(other, [restored], 1)
    assert_close(other.state_dict(), model.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("shape", [(3, 20, 50), (2, 300, 260)])
def test_singular_vectors_stay_and_values_come_near_one(shape):
    x = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    u, _, vh = torch.linalg.svd(x, full_matrices=False)
    middle = u.mT @ orthogonalised(x) @ vh.mT
    values = middle.diagonal(dim1=1, dim2=2)
    assert_close(middle, values.diag_embed(), rtol=0, atol=1e-3)
    assert 0.65 < values.min() < values.max() < 1.25
