"""The tasks and their losses. Importing a module registers them."""

from zoo.tasks import classification, completion, label_losses, parts, reconstruction, scenes, voxel_losses  # noqa: F401
from zoo.tasks.base import LOSSES, TASKS, Prediction, Task, register_loss

__all__ = ["LOSSES", "TASKS", "Prediction", "Task", "register_loss"]
