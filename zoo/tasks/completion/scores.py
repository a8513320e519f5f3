"""Chamfer distances, F-Score, Fidelity and MMD, and their means."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from zoo import ops
from zoo.datasets.base import Split
from zoo.datasets.scans import DIFFICULTIES
from zoo.models.completion.library import Library
from zoo.progress import log
from zoo.tasks.base import Scores

F_DISTANCE = 0.01

_latest: dict[str, Library] = {}


class Scored(NamedTuple):
    category: int
    difficulty: int | None
    values: dict[str, float]


def against_truth(dense: Tensor, complete: Tensor, padding: Tensor | None = None) -> dict[str, float]:
    """One (N, 3) cloud's scores. As published, the points marked as `padding` count in the F-Score alone."""
    there, back = ops.nearest_distances(dense, complete)
    precision, recall = (float((one < F_DISTANCE).double().mean()) for one in (there, back))
    if padding is not None and padding.any():
        there, back = ops.nearest_distances(dense[~padding], complete)
    there, back = there.double(), back.double()
    return {
        "cd_l1": float(there.mean() + back.mean()) / 2,
        "cd_l2": float(there.square().mean() + back.square().mean()),
        "f_score": 2 * precision * recall / (precision + recall or 1),
    }


@ops.use_backend("auto")  # these clouds are on the host
def against_references(dense: Tensor, scan: Tensor, references: Split) -> dict[str, float]:
    """The scores of a scan without truth. Neither cloud holds padding."""
    fidelity = float(ops.knn(dense, scan, 1).sq_dist.double().mean())
    return {"fidelity": fidelity, "mmd": _library(references).nearest(dense)[1]}


def _library(references: Split) -> Library:
    """Built once. Each batch brings its own copy of the split, so its fingerprint is what identifies it."""
    if (key := references.fingerprint) not in _latest:
        _latest.clear()
        clouds = [item.load(references.rng(i))["complete"] for i, item in enumerate(references.items)]
        stacked = torch.from_numpy(np.stack(clouds))
        del clouds
        log.info("Indexing %s reference shapes for MMD.", f"{len(stacked):,}")
        _latest[key] = Library(stacked, nodes=4 * stacked.shape[1])
    return _latest[key]


def summarise(records: Sequence[Scored], categories: Sequence[str]) -> Scores:
    """The headline is the mean over the categories that occur, as in the papers."""
    groups: dict[str, list[dict[str, float]]] = defaultdict(list)
    for record in sorted(records, key=lambda record: record.category):
        groups[categories[record.category] if categories else "all"].append(record.values)
    means = {category: _mean(values) for category, values in groups.items()}
    metrics = _mean(list(means.values()))
    details: dict[str, object] = {
        "categories_scored": len(means),
        "sample_mean": _mean([record.values for record in records]),
    }
    if len(levels := {record.difficulty for record in records if record.difficulty is not None}) > 1:
        details["by_difficulty"] = {
            DIFFICULTIES[level]: summarise([r for r in records if r.difficulty == level], categories).metrics
            for level in sorted(levels)
        }
    return Scores(metrics, {name: {c: mean[name] for c, mean in means.items()} for name in metrics}, details)


def _mean(rows: Sequence[dict[str, float]]) -> dict[str, float]:
    return {name: fmean(row[name] for row in rows) for name in rows[0]}
