"""Running jobs in worker processes, in order."""

import signal
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch.utils.data import DataLoader

from zoo.errors import ZooError

J = TypeVar("J")
T = TypeVar("T")


def in_workers(function: Callable[[J], T], jobs: Sequence[J], workers: int, pin: bool = False) -> Generator[T]:
    """Yield `function(job)` for each job, computed ahead by so many processes, or here if that is 0.

    Close the generator to stop the workers early. `pin` puts the results' tensors in page-locked memory.
    """
    loader: DataLoader[Any] = DataLoader(
        jobs,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=_Guarded(function),
        num_workers=min(workers, len(jobs)),
        pin_memory=pin,
        worker_init_fn=_leave_signals_to_parent,
        generator=torch.Generator(),  # or starting the loader would draw from the global one
    )
    for result in loader:
        if isinstance(result, ZooError):
            raise result
        yield result


@dataclass
class _Guarded:
    """Returns a user's fault instead of raising it, since the loader would put a traceback into its message."""

    function: Callable[[Any], Any]

    def __call__(self, job: Any) -> Any:
        try:
            return self.function(job)
        except ZooError as error:
            return error


def _leave_signals_to_parent(_: int) -> None:
    """Ctrl-C and cluster schedulers signal the whole process group, and the parent needs its workers to stop well."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
