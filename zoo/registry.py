"""Names for models, datasets, losses and transforms. Configs and run folders can reach code only through these."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any, Generic, TypeVar

from zoo.errors import ConfigError, check_choice, suggest

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

TASK_NAMES = ("classification", "part_segmentation", "semantic_segmentation", "completion", "reconstruction")


@dataclass(frozen=True)
class Entry(Generic[T]):
    name: str
    build: Callable[..., T]
    tasks: tuple[str, ...]

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.build) or "").partition("\n")[0]


class Registry(Generic[T]):
    def __init__(self, kind: str) -> None:
        self.kind = kind
        self._entries: dict[str, Entry[T]] = {}

    def register(self, name: str, task: str | Iterable[str] = TASK_NAMES) -> Callable[[F], F]:
        """Decorate a class or factory to make it available as `name`, for one task or several."""
        tasks = (task,) if isinstance(task, str) else tuple(task)
        for one in tasks:
            check_choice("task", one, TASK_NAMES)

        def add(build: F) -> F:
            if name in self._entries:
                raise ConfigError(f"A {self.kind} named {name} is already registered. Choose another name.")
            self._entries[name] = Entry(name, build, tasks)
            return build

        return add

    def names(self, task: str | None = None) -> list[str]:
        load_installed_plugins()
        if task is not None:
            check_choice("task", task, TASK_NAMES)
        return sorted(name for name, entry in self._entries.items() if task is None or task in entry.tasks)

    def __getitem__(self, name: str) -> Entry[T]:
        if name not in self._entries and name not in self.names():
            raise ConfigError(
                f"No {self.kind} is named {name}. {suggest(name, self._entries)} "
                "If it is your own, import its module first (plugins=[my_module] on the command line)."
            )
        return self._entries[name]

    def create(self, name: str, /, **arguments: Any) -> T:
        build = self[name].build
        check_names(build, arguments, f"The {self.kind} {name}")
        return build(**arguments)


def parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """A callable's named parameters, or also the key `**` where it takes any.

    The `**options` of a class stand for the keyword-only parameters of its base class, if that has some.
    """
    found = inspect.signature(function).parameters.values()
    named = {"**" if p.kind is p.VAR_KEYWORD else p.name: p for p in found if p.kind is not p.VAR_POSITIONAL}
    if "**" in named and inspect.isclass(function) and function.__base__ not in (None, object):
        inherited = {name: p for name, p in parameters(function.__mro__[1]).items() if p.kind is p.KEYWORD_ONLY}
        if inherited:
            del named["**"]
            return inherited | named
    return named


def check_names(function: Callable[..., Any], given: Iterable[str], owner: str) -> None:
    known = parameters(function)
    for name in given:
        if name not in known and "**" not in known:
            raise ConfigError(f"{owner} has no setting {name}. {suggest(name, known)}")


def import_plugins(modules: Any) -> None:
    """Import the modules that a user named on the command line. Names in a run folder's files never get here."""
    for name in [modules] if isinstance(modules, str) else modules:
        try:
            import_module(name)
        except ModuleNotFoundError as error:
            raise ConfigError(f"plugins={name}: {error}. Install it, or add its folder to PYTHONPATH.") from None


@cache
def load_installed_plugins() -> None:
    """Import the packages that declare a `zoo3d.plugins` entry point, so that they register their names."""
    for plugin in entry_points(group="zoo3d.plugins"):
        plugin.load()
