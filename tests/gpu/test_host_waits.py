"""No training step waits for its device. These tests need no card.

They run on the meta device, whose tensors have no values: `.item()`, a boolean index or anything else that would read
one raises. A blocking copy to the device waits as well, so those are watched for.
"""

import sys
import traceback
from contextlib import contextmanager, nullcontext

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from zoo import ops


def on(kind, values):
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor) and value.device.type == kind]


class NoBlockingCopies(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        result, name = function(*args, **kwargs), function.__name__
        if name in ("tensor", "as_tensor", "new_tensor"):
            copied = name != "as_tensor" or not on("meta", args)
        else:  # a host scalar travels as a kernel's argument, unless it is what gets moved
            copied = any(value.dim() or name in ("to", "copy_") for value in on("cpu", args))
        if copied and on("meta", (args, result)) and not kwargs.get("non_blocking"):
            callers = [frame.f_code for frame, _ in traceback.walk_stack(sys._getframe())]
            assert ops.send.__code__ in callers, f"{name} copies to the device and waits"
        return result


@pytest.fixture(params=["torch", "triton"])
def never_waiting(request, monkeypatch):
    """A context in which a wait raises. Triton's launches, which never wait, are left out."""
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # the meta device has none
    if request.param == "triton":
        pytest.importorskip("triton")
        monkeypatch.setattr("zoo.ops.backends.gpu.BACKEND.devices", ("meta",))
        for module in ("tree", "knn", "fps", "edge_functions"):
            monkeypatch.setattr(f"zoo.ops.backends.gpu.{module}.launch", lambda *_, **__: None)

    @contextmanager
    def context():
        with ops.use_backend(request.param), NoBlockingCopies():
            yield

    return context


@pytest.mark.parametrize(
    "wait",
    [
        lambda x: x.sum().item(),
        lambda x: x[x > 0],
        lambda x: x.long().flatten().bincount(),
        lambda x: x[torch.arange(2)],
        lambda x: torch.ones(2).to(x),
        lambda x: x.new_tensor([1, 2]),
        lambda x: ops.knn(x, x, 2),
    ],
)
def test_a_wait_is_noticed(never_waiting, wait):
    with never_waiting(), pytest.raises((RuntimeError, AssertionError), match=r"(?i)meta|waits"):
        wait(torch.empty(5, 3, device="meta"))


def test_chamfer_and_a_pruned_search_never_wait(never_waiting):
    a, ptr = torch.empty(20_000, 3, device="meta", requires_grad=True), torch.tensor([0, 15_000, 20_000])
    with never_waiting(), ops.without_waiting():
        ops.chamfer(a, a[ops.fps(a, 3, ptr)], 1, ptr, torch.tensor([0, 3, 6])).sum().backward()
    assert a.grad.shape == a.shape


def test_no_network_waits(never_waiting, prepare_step):
    step = prepare_step("meta")
    with never_waiting(), ops.without_waiting():
        assert len(step()[1])


@pytest.mark.filterwarnings("ignore:.*meta device")
@pytest.mark.parametrize("never_waiting", ["torch"], indirect=True)
def test_the_loop_reads_one_report_a_step_and_nothing_else(never_waiting, demo, monkeypatch):
    from lightning_fabric import Fabric
    from lightning_fabric.strategies import SingleDeviceStrategy

    from zoo.cli.composition import compose_plain
    from zoo.training.batches import Loader
    from zoo.training.checkpoints import State
    from zoo.training.config import check_config
    from zoo.training.job import prepare
    from zoo.training.loop import Loop

    class Reports(TorchFunctionMode):
        """Stands in for the copy to the host, which a card makes in the background."""

        count = 0

        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function.__name__ == "to" and args[1:] == ("cpu",) and "non_blocking" in kwargs:
                self.count += 1
                return torch.zeros(args[0].shape)
            return function(*args, **(kwargs or {}))

    # The meta device has no fused optimisers.
    job = prepare(
        check_config(compose_plain([*demo, "data.num_workers=0", "optimizer.fused=false", "trainer.clip_norm=1"]))
    )
    monkeypatch.setattr("lightning_fabric.accelerators.CPUAccelerator.setup_device", lambda *_: None)
    fabric, task = Fabric(accelerator="cpu", strategy=SingleDeviceStrategy("meta")), job.blueprint.task
    task = task.fitted(job.model, job.train)
    pieces = list(Loader.of(fabric, job.config, task, job.model, job.train).for_training(0, 1))
    loop = Loop(fabric, job, task, None, State(""))
    loop._set_up()
    with never_waiting(), Reports() as reports:
        loop._step(pieces, stop=False)
    assert reports.count == loop.state.step == 1
