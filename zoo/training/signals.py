"""Requests to stop: Ctrl-C, SIGTERM, and the warning that submitit sends before it requeues a job."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

STOPS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def _handled(numbers: Iterable[int], handler: Callable[[int, object], None]) -> Iterator[None]:
    in_main = threading.current_thread() is threading.main_thread()  # only that one gets signals
    before = {number: signal.signal(number, handler) for number in numbers if in_main}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


@contextmanager
def interruptible() -> Iterator[None]:
    """Let SIGTERM raise `KeyboardInterrupt`. Only the first does, since a launcher may pass on a second."""
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise KeyboardInterrupt

    with _handled([signal.SIGTERM], interrupt):
        yield


@contextmanager
def stop_requests(pass_on: Callable[[], None] = lambda: None) -> Iterator[list[int]]:
    """Collect the requests in a list, so that the caller can save first. A second Ctrl-C acts as usual.

    If a launcher listens for SIGUSR2, that is a request too, and the launcher hears it when the block ends.
    """
    received: list[int] = []
    warning = getattr(signal, "SIGUSR2", None)
    delayed = [warning] if warning and callable(signal.getsignal(warning)) else []

    def note(number: int, _: object) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)
        pass_on()

    try:
        with _handled([*STOPS, *delayed], note):
            yield received
    finally:
        for number in set(delayed) & set(received):
            signal.raise_signal(number)
