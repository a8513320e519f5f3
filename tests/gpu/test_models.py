"""Each family's forward and backward pass on a card: against the CPU's, and without a wait."""

import pytest
import torch

from zoo import ops


@pytest.mark.parametrize("training", [False, True])
def test_outputs_and_gradients_match(both_sides, prepare_step, monkeypatch, training):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    dtype = torch.float64 if training else torch.float32  # the statistics of small batches magnify float32's rounding
    results = both_sides(lambda where: prepare_step(where, dtype, training)())
    # A rounding that tips one ReLU or maximum changes a few gradients outright, so these compare as whole vectors.
    for found, expected, tolerance in zip(*results, (1e-4, 1e-2), strict=True):
        assert (found.cpu() - expected).norm() <= tolerance * expected.norm()


def test_a_bf16_step_never_waits(device, backend, prepare_step):
    if device != "cuda":
        pytest.skip("only a card can report a wait")
    run = prepare_step(device)
    with ops.use_backend(backend), ops.without_waiting(), torch.autocast(device, torch.bfloat16):
        run()  # the first pass compiles kernels and sets up libraries
        torch.cuda.set_sync_debug_mode("error")
        try:
            results = run()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    assert all(result.isfinite().all() for result in results)
