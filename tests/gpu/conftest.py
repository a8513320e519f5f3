import os
from copy import deepcopy
from pathlib import Path

import pytest
import torch

import zoo
from zoo import ops

DEMOS = sorted(path.stem for path in (Path(__file__).parents[2] / "conf/experiment").glob("demo_*.yaml"))
TRANSFORMER = {
    "width": 48,
    "encoder_depth": 1,
    "decoder_depth": 1,
    "code_width": 64,
    "queries": 16,
    "proxies": (32, 16),
}
MODELS = {
    "point_transformer_seg": {"in_features": 0, "width": 16},
    "point_transformer_cls": {"width": 16, "dropout": 0.0, "padding": "first"},
    "pointnet2_seg": {"in_features": 0, "width": 8, "dropout": 0.0},
    "pointr": {**TRANSFORMER, "patch_points": 4},
    "adapointr": {**TRANSFORMER, "patch_points": 4, "denoising": 4, "noise": 0.0},
    "pcn": {"queries": 16, "code_width": 64, "fold_widths": (32, 32)},
    "aan": {"width": 0.25, "latent": 32},
}


@pytest.fixture
def device():
    """`cuda`. ZOO_REHEARSE_GPU=1 puts the CPU in its place, at small sizes, to try out the tests themselves."""
    if torch.cuda.is_available():
        return "cuda"
    if not os.environ.get("ZOO_REHEARSE_GPU"):
        pytest.skip("needs a CUDA device")
    return "cpu"


@pytest.fixture(params=["torch", "triton"])
def backend(request, device):
    """The name of a backend for the device. One that can't run is a failure, not a skip."""
    return request.param


@pytest.fixture
def both_sides(device, backend):
    """Call `function(device)` on the CPU's default backend and on the backend under test, and return both results."""

    def run(function):
        expected = function("cpu")
        with ops.use_backend(backend):
            return function(device), expected

    return run


@pytest.fixture
def tf32():
    before, torch.backends.cuda.matmul.fp32_precision = torch.backends.cuda.matmul.fp32_precision, "tf32"
    yield
    torch.backends.cuda.matmul.fp32_precision = before


@pytest.fixture(params=MODELS)
def prepare_step(request):
    """A function that puts one small network and a batch on a device, and returns its forward and backward pass."""
    torch.manual_seed(0)
    name, sizes = request.param, [3000, 1100, 9] if torch.cuda.is_available() else [300, 70, 9]
    model, packed = zoo.create_model(name, **MODELS[name]), name.endswith(("_cls", "_seg"))
    x = torch.rand((4, 3, 127, 127) if name == "aan" else (sum(sizes), 3) if packed else (4, 48, 3))
    more = (None, torch.tensor([0, *sizes]).cumsum(0)) if packed else ()

    def prepare(where, dtype=torch.float32, training=True):
        network, inputs = deepcopy(model).to(where, dtype).train(training), x.to(where, dtype)

        def run():
            output = network(inputs, *more)
            output = output if packed else output.logits if name == "aan" else output.dense
            output.float().sin().mean().backward()
            return output.detach(), torch.cat([p.grad.flatten() for p in network.parameters() if p.grad is not None])

        return run

    return prepare


@pytest.fixture(params=DEMOS)
def demo(request):
    """The overrides for a few steps of one task's demo. Training needs the whole install."""
    pytest.importorskip("hydra")
    pytest.importorskip("lightning_fabric")
    data = ["data.train=4", "data.val=2", "data.test=2", "data.batch_size=2"]
    return [f"experiment={request.param}", *data, "trainer.max_steps=4", "previews=1"]
