"""What `zoo view` shows of a file, in a window or on a page."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from zoo import io
from zoo.errors import ConfigError, DataError, check_choice
from zoo.io.arrays import map_npy
from zoo.io.checks import reading
from zoo.io.columns import Names, are_whole
from zoo.io.surface import import_open3d
from zoo.pictures import Panel
from zoo.report.pages import page
from zoo.report.scenes import scene_of, surface, swatches

SUFFIXES = io.POINT_SUFFIXES | io.MESH_SUFFIXES | io.VOXEL_SUFFIXES
MOST_IN_A_WINDOW, MOST_ON_A_PAGE = 20_000_000, 200_000  # points, or a page's faces
MOST_LABELS = 64
SURFACE = np.array([110, 155, 215], np.uint8)


@dataclass
class Sight:
    """A cloud or a mesh, with its axes reordered so that the vertical one is last."""

    name: str
    content: Panel | io.Mesh
    caption: str
    axes: str
    legend: dict[str, np.ndarray] = field(default_factory=dict)


def read_sight(path: Path, up: str = "z", color: str | None = None, columns: Names = None) -> Sight:
    """`color` is `rgb`, `height` or a field's name. By default it is the first there is of `label` and those two."""
    order = np.roll([0, 1, 2], 2 - "xyz".index(up))  # a rotation, so nothing is mirrored
    axes = "".join("xyz"[axis] for axis in order)
    with reading(path, SUFFIXES) as suffix:
        is_grid = suffix == ".binvox" or (suffix == ".npy" and _is_grid(map_npy(path).shape))
    if is_grid or io.is_mesh(path):
        if color is not None:
            raise ConfigError(f"color={color} is for point clouds, and {path} is not one. Leave it out.")
        mesh, caption = _grid(path) if is_grid else _mesh(path)
        return Sight(path.name, io.Mesh(mesh.vertices[:, order], mesh.faces), caption, axes)
    cloud = io.read_points(path, columns)
    valid = np.isfinite(cloud.pos).all(1)
    if not valid.any():
        raise DataError(f"{path} has no valid point to show. Export it again.")
    choices = [
        *(["label"] if "label" in cloud.fields else []),
        *(["rgb"] if cloud.colors is not None else []),
        "height",
    ]
    check_choice("color", color := (color or choices[0]).lower(), {*choices, *cloud.fields})
    colors, legend = _painted(cloud.fields[color]) if color in cloud.fields else (None, {})
    panel = Panel("", cloud.pos[:, order], cloud.colors if color == "rgb" else colors)
    return Sight(path.name, panel, f"{valid.sum():,} points, coloured by {color}", axes, legend)


def _is_grid(shape: tuple[int, ...]) -> bool:
    """A range image has three axes too, but few columns."""
    return len(shape) == 3 and (len(set(shape)) == 1 or min(shape) >= 10)


def _grid(path: Path) -> tuple[io.Mesh, str]:
    if not (grid := io.read_voxels(path)).any():
        raise DataError(f"{path} has no occupied voxel to show. If it is a prediction, lower the threshold.")
    return io.voxel_mesh(grid), f"{grid.sum():,} voxels of {' x '.join(map(str, grid.shape))}"


def _mesh(path: Path) -> tuple[io.Mesh, str]:
    mesh = io.read_mesh(path)
    if not len(faces := mesh.faces[np.isfinite(mesh.vertices).all(1)[mesh.faces].all(1)]):
        raise DataError(f"{path} has no valid face to show. Export it again.")
    used, faces = np.unique(faces, return_inverse=True)
    return io.Mesh(mesh.vertices[used], faces.reshape(-1, 3)), f"{faces.size // 3:,} triangles"


def _painted(values: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """A few whole numbers are labels. Anything else runs along a colour map, without its outliers."""
    values = values.astype(np.float64)
    if are_whole(values) and len(ids := np.unique(values).astype(np.int64)) <= MOST_LABELS:
        return io.label_colors(values), dict(zip(map(str, ids), io.label_colors(ids), strict=True))
    from matplotlib import colormaps

    known = values[np.isfinite(values)]
    low, high = np.percentile(known, [1, 99]) if len(known) else (0, 1)
    ramp = colormaps["viridis"].with_extremes(bad="grey")
    legend = {f"{low + share * (high - low):.4g}": np.array(ramp(share, bytes=True)[:3]) for share in (0.0, 0.5, 1.0)}
    return ramp((values - low) / (high - low or 1), bytes=True)[:, :3], legend


def as_page(sight: Sight) -> str:
    content, caption = sight.content, sight.caption
    if isinstance(content, io.Mesh) and len(content.faces) > MOST_ON_A_PAGE:
        content = Panel("", io.sample_surface(content, MOST_ON_A_PAGE, np.random.default_rng(0))[0])
        caption += f", shown as {MOST_ON_A_PAGE:,} points"
    elif isinstance(content, Panel) and content.pos is not None and len(content.pos) > MOST_ON_A_PAGE:
        caption += f"; at most {MOST_ON_A_PAGE:,} are shown"
    scene = (
        {"shapes": [surface(content, SURFACE)]} if isinstance(content, io.Mesh) else scene_of(content, MOST_ON_A_PAGE)
    )
    scene |= {"title": caption}
    return page("view.html", title=sight.name, scene=scene, axes=sight.axes, legend=swatches(sight.legend))


def show_in_window(sight: Sight) -> None:
    """Returns when the window is closed. Raises ConfigError where none can be opened."""
    if sys.platform not in ("darwin", "win32") and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise ConfigError("There is no display.")
    open3d = import_open3d()
    vectors = open3d.utility.Vector3dVector
    # OpenGL draws in float32, which map coordinates would outgrow.
    if isinstance(content := sight.content, io.Mesh):
        corners = (content.vertices - content.vertices[0])[content.faces.ravel()]  # unshared, so that edges stay sharp
        faces = open3d.utility.Vector3iVector(np.arange(len(corners), dtype=np.int32).reshape(-1, 3))
        geometry = open3d.geometry.TriangleMesh(vectors(corners), faces)
        geometry.compute_vertex_normals().paint_uniform_color(SURFACE / 255)
    else:
        _, pos, colors, *_ = content.thinned(MOST_IN_A_WINDOW)
        assert pos is not None and colors is not None
        geometry = open3d.geometry.PointCloud(vectors(np.ascontiguousarray(pos - pos[0])))
        geometry.colors = vectors(np.ascontiguousarray(colors / 255))
    window = open3d.visualization.Visualizer()
    with open3d.utility.VerbosityContextManager(open3d.utility.VerbosityLevel.Error):
        if not window.create_window(ascii(sight.name)[1:-1], 1280, 800):
            raise ConfigError("Open3D can't open a window on this display.")
    try:
        window.add_geometry(geometry)
        options, camera = window.get_render_option(), window.get_view_control()
        options.point_size, options.mesh_show_back_face = 3, True
        camera.set_front([0.47, -0.75, 0.47])
        camera.set_up([0, 0, 1])
        camera.set_zoom(0.9)
        window.run()
    finally:
        window.destroy_window()
