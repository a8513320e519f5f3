"""A few steps of every task on a card, from the command line to the result."""

import json
import math

import pytest
import torch


@pytest.fixture
def train(device, demo, tmp_path, monkeypatch):
    """Train the demo and check its result. Unless it is compiled, any wait after the first step is an error."""
    from zoo.cli import main
    from zoo.training.loop import Loop

    step = Loop._step

    def watched(loop, *arguments):
        torch.cuda.set_sync_debug_mode("error" if loop.state.step and not loop.trainer.compile else "default")
        try:
            return step(loop, *arguments)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    if device == "cuda":
        monkeypatch.setattr(Loop, "_step", watched)

    def run(*overrides):
        assert main(["train", *demo, f"trainer.accelerator={device}", f"output={tmp_path}", *overrides]) == 0
        result = json.loads((tmp_path / "result.json").read_text())
        assert result["steps"] == 4 and result["metrics"] and all(map(math.isfinite, result["metrics"].values()))
        assert (tmp_path / "previews/0.png").exists()  # a preview that fails only warns

    return run


def test_the_defaults(train):
    train()


def test_triton_in_bf16_with_the_pyramid_on_the_card(train):
    train("ops=triton", "trainer.precision=bf16-mixed", "trainer.pyramid=model")


@pytest.mark.parametrize("demo", ["demo_completion"], indirect=True)
def test_a_compiled_model(train, backend):
    train(f"ops={backend}", "trainer.compile=true")
