"""Networks: plain modules that take keyword arguments and only predict. Importing a family registers it."""

from zoo.models import aan, completion, lookup, pix2vox, point_transformer, pointnet2  # noqa: F401
from zoo.models.registry import MODELS, create_model, list_models, register_model

__all__ = ["MODELS", "create_model", "list_models", "register_model"]
