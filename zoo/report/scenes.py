"""Clouds, meshes and images as the data that `web/scenes.js` draws."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from zoo.io import Mesh, voxel_mesh
from zoo.pictures import Panel

Scene = dict[str, Any]


def _packed(values: np.ndarray, kind: str) -> str:
    return base64.b64encode(np.ascontiguousarray(values, kind).tobytes()).decode()


def _positions(pos: np.ndarray) -> dict[str, Any]:
    """In float32 from their own corner, so that map coordinates keep their millimetres."""
    origin = pos.min(0) if len(pos) else np.zeros(3)
    return {"origin": origin.tolist(), "pos": _packed(pos - origin, "<f4")}


def _hex(color: np.ndarray) -> str:
    return "#" + bytes(color.astype(np.uint8)).hex()


def surface(mesh: Mesh, color: np.ndarray) -> dict[str, Any]:
    return _positions(mesh.vertices) | {"faces": _packed(mesh.faces, "<u4"), "color": _hex(color)}


def swatches(legend: Mapping[str, np.ndarray]) -> dict[str, str]:
    return {name: _hex(color) for name, color in legend.items()}


def scene_of(panel: Panel, most_points: int) -> Scene:
    if panel.image is not None:
        from PIL import Image

        Image.fromarray(panel.image).save(png := io.BytesIO(), "png")
        return {"title": panel.title, "image": f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"}
    title, pos, colors, _, cubes = panel.thinned(most_points)
    assert pos is not None and colors is not None
    if not cubes:
        return {"title": title, "shapes": [_positions(pos) | {"colors": _packed(colors, "u1")}]}
    return {"title": title, "shapes": [_cubes(pos[(colors == c).all(1)], c) for c in np.unique(colors, axis=0)]}


def _cubes(centres: np.ndarray, color: np.ndarray) -> dict[str, Any]:
    index = np.rint(centres - (corner := centres.min(0))).astype(np.int64)
    grid = np.zeros(index.max(0) + 1, bool)
    grid[*index.T] = True
    mesh = voxel_mesh(grid)
    return surface(Mesh(mesh.vertices + corner - 0.5, mesh.faces), color)
