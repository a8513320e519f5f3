"""From a file of points or triangles to a sample: the same step for training and for prediction."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from zoo import io
from zoo.datasets.base import Rng, Sample
from zoo.errors import DataError, suggest
from zoo.io.columns import Names

SURFACE_POINTS = 10_000  # as in the resampled ModelNet40
SHAPE_SUFFIXES = io.POINT_SUFFIXES | io.MESH_SUFFIXES


def read_shape(path: Path, rng: Rng, columns: Names = None, spacing: float | None = None) -> io.Cloud:
    """A file's points. A mesh is sampled, with normals: `SURFACE_POINTS` times, or more to fill a given `spacing`."""
    if not io.is_mesh(path):
        return io.read_points(path, columns)
    mesh, count = io.read_mesh(path), SURFACE_POINTS
    if spacing is not None:
        a, b, c = mesh.vertices[mesh.faces.T]
        area = np.nansum(np.linalg.norm(np.cross(b - a, c - a), axis=1)) / 2
        count = int(np.clip(4 * area / spacing**2, count, 1000 * count))
    try:
        pos, normals, _ = io.sample_surface(mesh, count, rng)
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    return io.Cloud(pos, normals=normals)


def cloud_sample(cloud: io.Cloud, features: Sequence[str], name: object) -> Sample:
    """The valid points with these features. `pos` stays float64, and `row` is each point's place in the cloud."""
    row = np.flatnonzero(np.isfinite(cloud.pos).all(1))
    if not len(row):
        raise DataError(f"{name}: none of its {len(cloud):,} points has finite coordinates. Export it again.")
    arrays, fields = {"pos": cloud.pos}, []
    for feature in features:
        if feature not in ("color", "normal"):
            fields.append(field_of(cloud, feature, name).astype(np.float32))
        elif (values := cloud.colors if feature == "color" else cloud.normals) is not None:
            arrays[feature] = values
        else:
            raise DataError(
                f"{name} has no {feature}s, and the model takes them. Export it with them, name them with columns= "
                "if it is a plain table, or use a model trained without."
            )
    if fields:
        arrays["fields"] = np.stack(fields, 1)
    for key in {"normal", "fields"} & arrays.keys():
        arrays[key] = np.nan_to_num(arrays[key], posinf=0, neginf=0)  # estimators and sensors leave gaps
    return {key: values if len(row) == len(cloud) else values[row] for key, values in arrays.items()} | {"row": row}


def field_of(cloud: io.Cloud, field: str, name: object) -> np.ndarray:
    if field.lower() not in cloud.fields:
        raise DataError(f"{name} has no field {field}. {suggest(field, cloud.fields)} In a plain table, set columns=.")
    return cloud.fields[field.lower()]
