"""Shapes with several views each, be they pictures or scans. Training draws one, and scoring takes each in turn."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from zoo.datasets.base import Item, Rng, Sample, Split, rng_for


class _Turn(np.random.Generator):
    """Makes a training item load one given view, and learns how many it has."""

    view, count = 0, 1


def pick_view(count: int, rng: Rng) -> int:
    if isinstance(rng, _Turn):
        rng.count = count
        return rng.view
    return int(rng.integers(count))


def every_view(item: Item) -> Iterator[Sample]:
    """All the samples that a training item draws from with `pick_view`."""
    turn = _Turn(rng_for(item.name).bit_generator)
    while turn.view < turn.count:
        yield item.load(turn)
        turn.view += 1


def by_view(packed: Split, pick: Callable[[int | None, Sample, Rng], Sample], count: int | None) -> Split:
    """Each shape once for each of its first `count` views, or once with a view drawn at every load."""
    if count is None:
        return packed.map(partial(pick, None))
    views = [packed.map(partial(pick, view), f"#{view}").items for view in range(count)]
    return Split(item for items in zip(*views, strict=True) for item in items)
