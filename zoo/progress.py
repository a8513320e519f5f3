"""Messages and progress bars. Both go to standard error, so that standard output holds only results."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

log = logging.getLogger("zoo")


@contextmanager
def progress(title: str, total: int, done: int = 0) -> Iterator[Callable[..., None]]:
    """Yield `advance(count=1, note="")`. The bar shows on a terminal, if the `zoo` logger lets information through."""
    if not (sys.stderr.isatty() and log.isEnabledFor(logging.INFO)):
        yield lambda count=1, note="": None
        return
    from rich import progress as bars

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("left {task.fields[note]}", markup=False),
    )
    with bars.Progress(*columns, console=_console(), transient=True, refresh_per_second=2) as shown:
        task = shown.add_task(title, total=total, completed=done, note="")
        yield lambda count=1, note="": shown.update(task, advance=count, note=note)


@cache
def _console() -> "Console":
    """Bars nest only on a shared console."""
    from rich.console import Console

    return Console(stderr=True)


class _ToStandardError(logging.Handler):
    """Looks the stream up for each message, since a progress bar replaces it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


def show_messages(level: int = logging.INFO) -> None:
    log.handlers, log.propagate = [_ToStandardError()], False
    log.setLevel(level)
