"""Pinhole cameras, and what they see of a mesh. Rays are cast by Embree, so no display or OpenGL is needed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from zoo.errors import DataError, check_choice
from zoo.io import Mesh


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole at `eye` that looks at `target` and takes a square picture.

    Attributes:
        up: The direction that appears upwards.
        fov: The angle in degrees between the picture's opposite edges.
        size: Pixels a side.
    """

    eye: ArrayLike
    target: ArrayLike = (0.0, 0.0, 0.0)
    up: ArrayLike = (0.0, 0.0, 1.0)
    fov: float = 30.0
    size: int = 128

    def axes(self) -> np.ndarray:
        """(3, 3) unit rows: the picture's right, its top, and the way back from `target` to `eye`."""
        back = _unit(np.subtract(self.eye, self.target, dtype=np.float64))
        right = np.cross(_unit(np.asarray(self.up, np.float64)), back)
        if np.linalg.norm(right) < 1e-9:  # looking straight up or down, any roll will do
            right = np.cross(np.eye(3)[np.abs(back).argmin()], back)
        right = _unit(right)
        return np.stack([right, np.cross(back, right), back])

    def directions(self) -> np.ndarray:
        """(size, size, 3) unit rays through the pixels' centres, from the top left."""
        right, top, back = self.axes()
        steps = ((np.arange(self.size) + 0.5) * 2 / self.size - 1) * np.tan(np.radians(self.fov) / 2)
        return _unit(steps[None, :, None] * right - back - steps[:, None, None] * top)


class Hits(NamedTuple):
    """Where rays first meet a mesh. All but `mask` have one row per hit, in the order of `array[mask]`.

    Attributes:
        mask: Whether each ray hits; (size, size) for a camera.
        pos: (N, 3) float64, in the mesh's own frame and units.
        normals: (N, 3) unit normals, turned to face the ray, so that the faces' winding doesn't matter.
        faces: (N,) rows of the mesh's faces.
    """

    mask: np.ndarray
    pos: np.ndarray
    normals: np.ndarray
    faces: np.ndarray


class Scene:
    """A mesh made ready for many rays. It may be open, inside out, in any units and far from the origin.

    Attributes:
        bounds: (2, 3) corners of the box around the faces.
        centre: That box's middle.
        radius: The distance from `centre` to the farthest corner of a face.
    """

    def __init__(self, mesh: Mesh) -> None:
        from embreex import mesh_construction, rtcore_scene

        corners = np.asarray(mesh.vertices, np.float64)[mesh.faces]
        with np.errstate(invalid="ignore", over="ignore"):
            cross = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
            self._faces = np.flatnonzero(np.isfinite(cross).all(axis=1) & cross.any(axis=1))
        if not len(self._faces):
            raise DataError("The mesh has no face with an area, so there is nothing to see. Export it again.")
        corners = corners[self._faces]
        self._normals = _unit(cross[self._faces])
        self.bounds = np.stack([corners.min(axis=(0, 1)), corners.max(axis=(0, 1))])
        self.centre = self.bounds.mean(axis=0)
        self.radius = float(np.linalg.norm(corners - self.centre, axis=2).max())
        # Embree works in float32. Its robust mode keeps rays from slipping between neighbouring faces.
        self._embree = rtcore_scene.EmbreeScene(robust=True)
        mesh_construction.TriangleMesh(self._embree, self._to_unit_ball(corners))

    def orbit(
        self, azimuth: float, elevation: float, up: str = "z", size: int = 128, fov: float = 30.0, fill: float = 1.0
    ) -> Camera:
        """A camera that looks at the centre, from where the ball around the mesh spans `fill` of the picture.

        Angles are in degrees. The azimuth turns anticlockwise seen from above, from x when z is up (and from z when
        y is up, from y when x is up).
        """
        check_choice("up", up, "xyz")
        turn, rise, shift = np.radians(azimuth), np.radians(elevation), "zxy".index(up)
        away = np.roll([np.cos(turn) * np.cos(rise), np.sin(turn) * np.cos(rise), np.sin(rise)], shift)
        distance = self.radius / np.sin(np.arctan(fill * np.tan(np.radians(fov) / 2)))
        return Camera(self.centre + away * distance, self.centre, np.roll([0.0, 0.0, 1.0], shift), fov, size)

    def view(self, camera: Camera) -> Hits:
        """What each of a camera's pixels sees."""
        return self.cast(camera.eye, camera.directions())

    def cast(self, origins: ArrayLike, directions: ArrayLike) -> Hits:
        """The first hits of any rays. `origins` and the unit `directions` broadcast to (..., 3)."""
        starts, ways = np.broadcast_arrays(np.asarray(origins, np.float64), np.asarray(directions, np.float64))
        shape, starts, ways = starts.shape[:-1], starts.reshape(-1, 3), ways.reshape(-1, 3)
        found = self._embree.run(self._to_unit_ball(starts), ways.astype(np.float32), output=True)
        mask = found["primID"] >= 0
        faces, ways = found["primID"][mask], ways[mask]
        pos = starts[mask] + ways * (found["tfar"][mask, None].astype(np.float64) * self.radius)
        normals = self._normals[faces]
        normals[np.einsum("ij,ij->i", normals, ways) > 0] *= -1
        return Hits(mask.reshape(shape), pos, normals, self._faces[faces])

    def _to_unit_ball(self, points: np.ndarray) -> np.ndarray:
        return ((points - self.centre) / self.radius).astype(np.float32)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
