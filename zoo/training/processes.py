"""Child processes that end with their parent, and hand back their result or their fault."""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import connection, resource_tracker
from typing import Any
from unittest.mock import patch

from zoo.errors import Interrupted, ZooError
from zoo.progress import log, show_messages
from zoo.training.places import quiet_torch
from zoo.training.signals import STOPS, interruptible
from zoo.workers import signals_held

# A server imports these once and is then forked, which spares each child several seconds. It never touches a GPU.
PRELOADED = ["zoo.training.runner", "torch._dynamo"]


@dataclass
class Parent:
    """A child's line to its parent. It can be passed on to the child's own children."""

    line: connection.Connection

    def ask(self) -> Any:
        """Wait for the parent's `Child.answer`."""
        self.line.send((False, None))
        return self.line.recv()


class Child:
    """Runs the picklable `function(parent)`. Ctrl-C doesn't reach it: the parent decides, and calls `stop`."""

    def __init__(self, function: Callable[[Parent], Any], threads: int, environment: Mapping[str, str]) -> None:
        self.done = False
        self.outcome: Any = None  # once done: the function's result, or an exception
        variables = {**os.environ, **environment}
        with _starting() as context:
            self.line, theirs = context.Pipe()
            arguments = (function, Parent(theirs), threads, variables, log.getEffectiveLevel())
            self.process = context.Process(target=_serve, args=arguments)
            self.process.start()
        theirs.close()

    def receive(self) -> None:
        """After `ready` has named it. If it isn't `done` then, it waits for an answer."""
        with suppress(EOFError, OSError):
            if self.line.poll():
                self.done, self.outcome = self.line.recv()
                return
        self.process.join()
        code = self.process.exitcode
        cause = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"ended with status {code}"
        advice = "If memory ran out, raise trainer.accumulate or lower data.batch_size."
        self.done, self.outcome = True, ZooError(f"A training process {cause}. {advice}")

    def answer(self, value: Any) -> None:
        with suppress(OSError):  # its end is reported by the next `receive`
            self.line.send(value)

    def stop(self) -> None:
        """Ask it to save and end."""
        if not self.done:
            self.process.terminate()

    def close(self) -> None:
        self.process.join(10 if self.done else 0)
        self.process.kill()
        self.process.join()
        self.line.close()


def ready(children: Iterable[Child], timeout: float | None = None) -> list[Child]:
    """Wait for those that have ended or ask something."""
    watched = {child: {child.line, child.process.sentinel} for child in children if not child.done}
    found = connection.wait([one for both in watched.values() for one in both], timeout)
    return [child for child, both in watched.items() if both.intersection(found)]


@contextmanager
def _starting() -> Iterator[Any]:
    methods, default = multiprocessing.get_all_start_methods(), multiprocessing.get_start_method(allow_none=True)
    context: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
    if sys.platform == "linux":
        context.set_forkserver_preload(PRELOADED)
        resource_tracker.ensure_running()  # which would let the held signals through
    if default not in methods:  # joblib's own, which a child is told to use and wouldn't know
        multiprocessing.set_start_method(None, force=True)
    path = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"}  # the server imports what we would
    try:
        with signals_held(), patch.dict(os.environ, path | quiet_torch()):  # so it outlives a signal to the whole group
            yield context
    finally:
        multiprocessing.set_start_method(default, force=True)


def _serve(function: Callable[[Parent], Any], parent: Parent, threads: int, variables: dict, level: int) -> None:
    import torch

    os.environ.clear()
    os.environ.update(variables, OMP_NUM_THREADS=str(threads))
    torch.set_num_threads(threads)
    show_messages(level)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    for number in STOPS:
        signal.signal(number, lambda *_: None)
    try:
        with interruptible():
            if hasattr(signal, "pthread_sigmask"):
                signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPS)
            outcome = function(parent)
    except ZooError as error:
        outcome = error
    except KeyboardInterrupt:
        outcome = Interrupted("Stopped.")
    except Exception:  # which may not be picklable
        outcome = RuntimeError(f"In a child process:\n{traceback.format_exc()}")
    parent.line.send((True, outcome))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
