"""The names of the models."""

from collections.abc import Callable
from typing import Any

from torch import nn

from zoo.registry import F, Registry

MODELS: Registry[nn.Module] = Registry("model")


def register_model(name: str, task: str) -> Callable[[F], F]:
    """Decorate a module class or factory, so that configs and `create_model` can name it."""
    return MODELS.register(name, task)


def create_model(name: str, **arguments: Any) -> nn.Module:
    """Build a registered model with fresh weights."""
    return MODELS.create(name, **arguments)


def list_models(task: str | None = None) -> list[str]:
    """The registered names, of one task or of all."""
    return MODELS.names(task)
