"""The optional Open3D, and the surface that it fits to points."""

from importlib import import_module
from typing import Any

import numpy as np

from zoo.errors import ConfigError, DataError
from zoo.io.mesh import Mesh


def import_open3d() -> Any:
    try:
        return import_module("open3d")
    except (ImportError, OSError) as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "open3d":
            raise ConfigError("Open3D is not installed. Add it with: pip install open3d") from None
        cause = str(error).partition("\n")[0]
        raise ConfigError(f"Open3D doesn't load ({cause}). Install the library that it lacks.") from None
