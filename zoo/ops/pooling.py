"""Pooling features over each cloud."""

from torch import Tensor

from zoo.errors import ConfigError, suggest
from zoo.ops.clouds import at_least_float32, check_offsets
from zoo.ops.dispatch import backend_for

REDUCTIONS = ("mean", "max", "sum")


def pool(features: Tensor, ptr: Tensor | None = None, reduce: str = "mean") -> Tensor:
    """Reduce each cloud's features to one row, differentiably.

    Args:
        features: (N, C) packed from B clouds, or dense (B, N, C).
        ptr: (B + 1,) offsets of the packed clouds; one cloud if omitted.
        reduce: `mean`, `max` or `sum`.

    Returns:
        (B, C).
    """
    if reduce not in REDUCTIONS:
        raise ConfigError(f"reduce={reduce} is not a reduction. {suggest(reduce, REDUCTIONS)}")
    offsets = check_offsets(features, ptr, "features", "ptr")
    return backend_for(features.device).pool(at_least_float32(features).flatten(0, -2), offsets, reduce)
