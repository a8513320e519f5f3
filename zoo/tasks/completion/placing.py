"""Bringing a user's scan into the frame of the training data, and its completion back."""

import os
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from zoo import io
from zoo.datasets.kitti import box_heading
from zoo.datasets.transforms.geometry import upright
from zoo.datasets.transforms.scans import box_of
from zoo.errors import ConfigError, DataError
from zoo.io.checks import AnyPath

# What measures 1 in the data's frame: the longest side of a shape's box, its diagonal, or the shape's radius.
Unit = Literal["side", "diagonal", "radius"]
Numbers = Sequence[float] | np.ndarray

SLACK = 1.25  # how far past the training shapes a scan may reach
SMALLEST = 0.02  # the least size of a scan, as a share of theirs


class Placement(NamedTuple):
    centre: np.ndarray
    scale: float
    turn: np.ndarray  # a rotation, to multiply rows by

    def into(self, pos: np.ndarray) -> np.ndarray:
        return ((pos - self.centre) @ self.turn / self.scale).astype(np.float32)

    def back(self, pos: np.ndarray) -> np.ndarray:
        return pos.astype(np.float64) @ self.turn.T * self.scale + self.centre


def by_scan(pos: np.ndarray, up: str, data_up: str) -> Placement:
    return Placement(*box_of(pos), upright(up, data_up))


def by_numbers(centre: Numbers | None, scale: float | None, up: str, data_up: str) -> Placement:
    middle = np.zeros(3) if centre is None else _numbers("centre", centre, "[x,y,z]", 3)
    size = 1.0 if scale is None else float(_numbers("scale", scale, "a length above zero", 1)[0])
    if size <= 0:
        raise ConfigError(f"scale={scale} is not valid. Give a length above zero.")
    return Placement(middle, size, upright(up, data_up))


def by_box(box: Numbers | AnyPath, unit: Unit, up: str, data_up: str) -> Placement:
    """`box` is the whole shape's lowest and highest corner, or eight corners in KITTI's order, or a file of either."""
    given = io.read_table(box) if isinstance(box, str | os.PathLike) else box
    corners = _numbers("box", given, "[x0,y0,z0,x1,y1,z1], eight corners or a file of them", 6, 24).reshape(-1, 3)
    turn, stand = upright(up, data_up), upright(up, "z")
    if len(corners) == 8:
        turn = stand @ box_heading(corners @ stand, "box")[1] @ upright("z", data_up)
    sides = np.ptp(corners @ turn, axis=0)
    if not sides.any():
        raise ConfigError(f"box={box} has no size. Give two opposite corners of the whole shape.")
    scale = {"side": sides.max(), "diagonal": np.linalg.norm(sides), "radius": np.linalg.norm(sides) / 2}[unit]
    return Placement(corners.mean(0), float(scale), turn)


def check_placed(pos: np.ndarray, unit: Unit, name: object) -> None:
    """Refuse a scan that weights for a fixed frame can't make sense of."""
    reach, found, size = 1.0 if unit == "radius" else 0.5, float(np.abs(pos).max()), box_of(pos)[1]
    if found > SLACK * reach or size < SMALLEST * 2 * reach:
        raise DataError(
            f"{name} is {size:.3g} long and reaches {found:.3g} from the centre, but these weights know shapes that "
            f"fill -{reach} to {reach}. Say where the whole shape is, with box=[x0,y0,z0,x1,y1,z1] or with "
            "centre=[x,y,z] and scale=, or use a *_meshes model, which needs neither."
        )


def _numbers(key: str, given: object, form: str, *counts: int) -> np.ndarray:
    try:
        values = np.asarray(given, np.float64).ravel()
    except (TypeError, ValueError):
        values = np.empty(0)
    if len(values) not in counts or not np.isfinite(values).all():
        raise ConfigError(f"{key}={given} is not valid. Give {form}.")
    return values
