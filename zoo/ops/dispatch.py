"""Which backend runs an op."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

import torch

from zoo.errors import ConfigError, suggest
from zoo.ops.backends.plain import Backend


class Entry(NamedTuple):
    module: str
    packages: tuple[str, ...]
    remedy: str = ""


BACKENDS = {
    "numba": Entry("cpu", ("numba",), "Install numba."),
    "torch": Entry("plain", ()),
    "triton": Entry("gpu", ("triton",), "Install a CUDA build of torch for Linux, which brings Triton with it."),
    "torch_cluster": Entry(
        "cluster",
        ("torch_cluster", "torch_scatter"),
        "Build them with `make torch-cluster`, or `pip install --no-build-isolation torch-cluster torch-scatter`.",
    ),
}

_chosen: ContextVar[str] = ContextVar("backend", default="auto")


def available_backends() -> list[str]:
    """The backends whose packages are installed."""
    return [name for name, entry in BACKENDS.items() if all(map(find_spec, entry.packages))]


@cache
def _load(name: str) -> Backend:
    if name not in BACKENDS:
        raise ConfigError(f"ops={name} is not a backend. {suggest(name, ['auto', *BACKENDS])}")
    entry = BACKENDS[name]
    try:
        return import_module(f"zoo.ops.backends.{entry.module}").BACKEND
    except (ImportError, OSError) as error:
        raise ConfigError(f"ops={name} needs {' and '.join(entry.packages)}: {error}. {entry.remedy}") from error


@contextmanager
def use_backend(name: str) -> Iterator[None]:
    """Run the ops inside this block on one backend. `auto` is Numba for CPU tensors and torch for others."""
    if name != "auto":
        _load(name)
    token = _chosen.set(name)
    try:
        yield
    finally:
        _chosen.reset(token)


def chosen_backend() -> str:
    return _chosen.get()


def backend_for(device: torch.device) -> Backend:
    name = _chosen.get()
    if name == "auto":
        name = "numba" if device.type == "cpu" else "torch"
    backend = _load(name)
    if backend.devices is not None and device.type not in backend.devices:
        raise ConfigError(f"ops={name} runs on {' or '.join(backend.devices)}, not on {device}. Use ops=auto.")
    return backend
