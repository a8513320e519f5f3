"""Reading another project's checkpoint without running anything that it names. Alone in `zoo.io`, this needs torch."""

import pickle
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from zoo.errors import DataError

_HOLDERS = ("state_dict", "base_model", "model")
# Trainers store their best score beside the weights, often as a NumPy number.
_NUMPY = ("numpy.dtype", "numpy.core.multiarray.scalar", "numpy._core.multiarray.scalar")


class _Skipped:
    def __init__(self, *_: object) -> None: ...

    def __setstate__(self, _: object) -> None: ...


def read_checkpoint(path: Path) -> dict[str, Tensor]:
    """The weights, without the `module.` that training on several GPUs puts before their names."""
    stand_ins: list[Any] = [(type("Skipped", (_Skipped,), {}), name) for name in _NUMPY]
    try:
        with torch.serialization.safe_globals(stand_ins):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except OSError as error:
        raise DataError(f"{path} can't be read: {error.strerror or error}. Name a whole checkpoint.") from None
    except Exception as error:  # a damaged pickle can raise anything
        named = re.search(r"GLOBAL (\S+)", str(error)) if isinstance(error, pickle.UnpicklingError) else None
        if named:
            raise DataError(
                f"{path} holds a {named[1]}, and loading that could run code. If you trust it, save its state_dict."
            ) from None
        raise DataError(f"{path} is not a whole PyTorch checkpoint. Download or copy it again.") from None
    if isinstance(content, Mapping):
        content = next((content[key] for key in _HOLDERS if isinstance(content.get(key), Mapping)), content)
    if not isinstance(content, Mapping) or not content or not all(isinstance(v, Tensor) for v in content.values()):
        raise DataError(
            f"{path} has no weights at its top or under {', '.join(_HOLDERS)}. Name the trainer's checkpoint."
        )
    return {str(name).removeprefix("module."): value for name, value in content.items()}
