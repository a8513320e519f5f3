"""Timing contenders side by side."""

import statistics
import time
from collections.abc import Callable, Mapping


def race(contenders: Mapping[str, Callable[[], object]], seconds: float = 1.0, least: int = 3) -> dict[str, float]:
    """Median milliseconds of each contender. After a warm-up they take turns, each for about `seconds` in all.

    A turn is a short pause and then a burst of calls. Without the pause, the threads of the contender before would
    still be spinning on the cores.
    """
    estimates = {}
    for name, run in contenders.items():
        for _ in range(2):  # the first call may compile
            start = time.perf_counter()
            run()
            estimates[name] = time.perf_counter() - start
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for turn in range(max(least, 10)):
        for name, run in contenders.items():
            if turn >= least and sum(times[name]) > seconds:
                continue
            time.sleep(0.02)
            for _ in range(max(1, int(seconds / 10 / estimates[name]))):
                start = time.perf_counter()
                run()
                times[name].append(time.perf_counter() - start)
    return {name: 1000 * statistics.median(found) for name, found in times.items()}


def milliseconds(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
