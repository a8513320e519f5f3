"""A 3D deep-learning zoo. Every name here is imported on first use, so `import zoo` costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from zoo import io, ops
    from zoo.datasets import register_dataset, register_transform
    from zoo.errors import ZooError
    from zoo.models import create_model, list_models, register_model
    from zoo.predictor import load
    from zoo.tasks import register_loss

__all__ = [
    "ZooError",
    "create_model",
    "io",
    "list_models",
    "load",
    "ops",
    "register_dataset",
    "register_loss",
    "register_model",
    "register_transform",
]

_HOMES = {
    "ZooError": "errors",
    "create_model": "models",
    "list_models": "models",
    "load": "predictor",
    "register_dataset": "datasets",
    "register_loss": "tasks",
    "register_model": "models",
    "register_transform": "datasets",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"zoo.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"zoo.{name}")
    raise AttributeError(f"module 'zoo' has no attribute {name!r}")
