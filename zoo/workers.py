"""Running jobs in worker processes, in order."""

import re
import signal
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import wait
from typing import Any, TypeVar

import torch
from torch.utils.data import DataLoader

from zoo.errors import ZooError

J = TypeVar("J")
T = TypeVar("T")

_TORCH_LOST_ONE = re.compile(r"DataLoader worker .*(killed by signal|exited unexpectedly)|allocate shared memory")


class _WorkerLost(RuntimeError):
    pass


def in_workers(function: Callable[[J], T], jobs: Sequence[J], workers: int, pin: bool = False) -> Generator[T]:
    """Yield `function(job)` for each job, computed ahead by so many processes, or here if that is 0.

    Close the generator to stop the workers early. `pin` puts the results' tensors in page-locked memory.
    """
    workers = min(workers, len(jobs))
    loader: DataLoader[Any] = DataLoader(
        jobs,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=_Guarded(function),
        num_workers=workers,
        # A launcher may have changed the default. A fork starts at once, and knows the user's plugins.
        multiprocessing_context="fork" if workers and sys.platform == "linux" else None,
        pin_memory=pin,
        worker_init_fn=_leave_signals_to_parent,
        generator=torch.Generator(),  # or starting the loader would draw from the global one
    )
    with signals_held():  # until a new worker has come to ignore them
        results: Any = iter(loader)
    try:
        for result in results:
            if isinstance(result, ZooError):
                raise result
            yield result
    except (ConnectionError, EOFError, FileNotFoundError) as error:
        # A worker hands its tensors over when asked, so one that dies may be noticed here before torch notices.
        if workers and wait([worker.sentinel for worker in results._workers], timeout=1):
            raise _WorkerLost from error
        raise
    finally:
        if workers:  # a traceback may keep the loader alive, and Python's exit would wait for its workers forever
            results._shutdown_workers()


@contextmanager
def lost_workers(remedy: str) -> Iterator[None]:
    """Explain a worker's sudden end. Torch reports it from a signal handler, so anywhere in the block."""
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, _WorkerLost) or _TORCH_LOST_ONE.search(str(error)):
            cause = "A worker process has ended, most likely for lack of memory or of space in /dev/shm."
            raise ZooError(f"{cause} {remedy}") from None
        raise


@contextmanager
def signals_held() -> Iterator[None]:
    """Processes that are started in this block get no SIGINT or SIGTERM until they unblock them."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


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
