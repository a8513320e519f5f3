"""Completing a partial scan."""

from zoo.tasks.completion import losses  # noqa: F401
from zoo.tasks.completion.task import CompletedCloud, CompletionTask

__all__ = ["CompletedCloud", "CompletionTask"]
