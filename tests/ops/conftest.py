from dataclasses import fields, is_dataclass, replace
from functools import partial

import pytest
import torch

from zoo import ops

INTERPRETED = set() if torch.cuda.is_available() else {"triton"}


def moved(value, device):
    if isinstance(value, torch.Tensor):
        return value.to(device)
    if is_dataclass(value):
        return replace(value, **{field.name: moved(getattr(value, field.name), device) for field in fields(value)})
    return tuple(moved(item, device) for item in value) if isinstance(value, tuple) else value


def run_on(device, method, *arguments):
    there = {id(argument): moved(argument, device) for argument in arguments}  # what was one object stays one
    return moved(method(*(there[id(argument)] for argument in arguments)), "cpu")


def use(name, monkeypatch):
    if name not in ops.available_backends():
        pytest.skip(f"the {name} backend is not installed")
    if name == "triton":  # the tests hold CPU tensors, which travel to the card and back where there is one
        from zoo.ops.backends.gpu import BACKEND

        device = "cpu" if INTERPRETED else "cuda"
        monkeypatch.setattr(BACKEND, "devices", ("cpu",))
        for method, function in vars(type(BACKEND)).items():
            if callable(function) and not method.startswith("_"):
                monkeypatch.setattr(BACKEND, method, partial(run_on, device, getattr(BACKEND, method)))
    with ops.use_backend(name):
        yield name


@pytest.fixture(params=ops.BACKENDS)
def backend(request, monkeypatch):
    """Run a test once on each backend that is installed. Without a card, Triton's kernels run in its interpreter."""
    yield from use(request.param, monkeypatch)


@pytest.fixture(params=[name for name in ops.BACKENDS if name not in INTERPRETED])
def compiled_backend(request, monkeypatch):
    """The same without the interpreter, for a test that has a smaller twin there."""
    yield from use(request.param, monkeypatch)


@pytest.fixture
def interpreted(backend):
    """Whether the backend needs small sizes: the interpreter takes milliseconds for each step of a kernel."""
    return backend in INTERPRETED


@pytest.fixture
def triton_backend(monkeypatch):
    yield from use("triton", monkeypatch)


@pytest.fixture
def deep_trees(triton_backend, monkeypatch):
    """The Triton backend with trees so narrow that a few dozen points reach every level and every skip."""
    monkeypatch.setattr("zoo.ops.backends.gpu.tree.LEAF", 4)
    monkeypatch.setattr("zoo.ops.backends.gpu.tree.FAN", 2)
    monkeypatch.setattr("zoo.ops.backends.gpu.knn.GROUP", 8)
    monkeypatch.setattr("zoo.ops.backends.gpu.fps.MAX_WHOLE", 8)
    monkeypatch.setattr("zoo.ops.backends.gpu.fps.MAX_BRANCHES", 8)
