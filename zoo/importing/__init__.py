"""Turning the authors' checkpoints into run folders. Importing a module registers its converters."""

from zoo.importing import completion, point_transformer  # noqa: F401
from zoo.importing.runs import import_run

__all__ = ["import_run"]
