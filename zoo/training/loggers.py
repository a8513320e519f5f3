"""Loggers pass on what a run has written to its folder. So one that fails loses nothing, and can catch up later."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from zoo.bounds import Positive
from zoo.errors import Interrupted
from zoo.progress import log
from zoo.registry import Registry
from zoo.runs.folder import RunFolder

Ending = Literal["finished", "stopped", "failed"]


class Mirror(Protocol):
    def update(self) -> None:
        """Called after each save."""

    def close(self, ending: Ending) -> None: ...


LOGGERS: Registry[Callable[[RunFolder], Mirror | None]] = Registry("logger")


@LOGGERS.register("local")
@dataclass
class Local:
    """Only the files of the run folder."""

    def __call__(self, run: RunFolder) -> None:
        return None


@LOGGERS.register("wandb")
@dataclass
class Wandb:
    """Weights & Biases. conf/logger/wandb.yaml explains each setting."""

    project: str | None = None
    entity: str | None = None
    title: str | None = None
    group: str | None = None
    tags: tuple[str, ...] = ()
    mode: Literal["online", "offline"] | None = None
    artifact: bool = True
    patience_seconds: Positive = 600

    def __call__(self, run: RunFolder) -> Mirror:
        from zoo.training.wandb_mirror import WandbMirror

        return WandbMirror(run, **vars(self))


@contextmanager
def logged(node: Mapping[str, Any], run: RunFolder) -> Iterator[Callable[[], None]]:
    """Yield what to call after each save. The logger's faults become warnings."""

    def attempt(action: Callable[[], Any]) -> Any:
        try:
            return action()
        except Exception as error:
            message = "logger=%s failed, and the run goes on in %s: %s"
            return log.warning(message, name, run.path, error, exc_info=log.isEnabledFor(logging.DEBUG))

    settings = dict(node)
    name = settings.pop("name")
    if (mirror := attempt(lambda: LOGGERS.create(name, **settings)(run))) is None:
        yield lambda: None
        return
    ending: Ending = "failed"
    try:
        yield lambda: attempt(mirror.update)
        ending = "finished"
    except (Interrupted, KeyboardInterrupt):
        ending = "stopped"
        raise
    finally:
        attempt(lambda: mirror.close(ending))
