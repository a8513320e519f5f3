"""Which backend runs an op."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple, ParamSpec, TypeVar

import torch

from zoo.errors import ConfigError, suggest
from zoo.ops.backends.plain import BACKEND, Backend

P = ParamSpec("P")
T = TypeVar("T")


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


class _Choice(threading.local):
    """`torch.compile` can read this and a dict, where a ContextVar or a cached function would split its graph."""

    def __init__(self) -> None:
        self.name = "auto"


_chosen = _Choice()
_loaded = {"torch": BACKEND}


def available_backends() -> list[str]:
    """The backends whose packages are installed."""
    return [name for name, entry in BACKENDS.items() if all(map(find_spec, entry.packages))]


def _load(name: str) -> Backend:
    if name in _loaded:
        return _loaded[name]
    if name not in BACKENDS:
        raise ConfigError(f"ops={name} is not a backend. {suggest(name, ['auto', *BACKENDS])}")
    entry = BACKENDS[name]
    try:
        return _loaded.setdefault(name, import_module(f"zoo.ops.backends.{entry.module}").BACKEND)
    except (ImportError, OSError) as error:
        raise ConfigError(f"ops={name} needs {' and '.join(entry.packages)}: {error}. {entry.remedy}") from error


@contextmanager
def use_backend(name: str) -> Iterator[None]:
    """Run the ops inside this block on one backend. `auto` is Numba for CPU tensors and torch for others."""
    if name != "auto":
        _load(name)
    before, _chosen.name = _chosen.name, name
    try:
        yield
    finally:
        _chosen.name = before


def chosen_backend() -> str:
    return _chosen.name


def backend_for(device: torch.device) -> Backend:
    name = _chosen.name
    if name == "auto":
        name = "numba" if device.type == "cpu" else "torch"
    backend = _load(name)
    if backend.devices is not None and device.type not in backend.devices:
        raise ConfigError(f"ops={name} runs on {' or '.join(backend.devices)}, not on {device}. Use ops=auto.")
    return backend


def uncompiled(function: Callable[P, T]) -> Callable[P, T]:
    """Keep a function out of `torch.compile`, which would unroll a search's loops and change its rounding.

    Unlike `torch.compiler.disable` as a decorator, this doesn't spend seconds on importing the compiler.
    """

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return (torch.compiler.disable(function) if torch.compiler.is_compiling() else function)(*args, **kwargs)

    return call
