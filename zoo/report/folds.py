"""S3DIS's 6-fold score: six models, each tested on another area, with their counts pooled before dividing."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean

import numpy as np

from zoo.metrics import scores_of_counts
from zoo.report.differences import identity, without
from zoo.report.results import Details, Result, Times

AREAS = [f"test on Area {area}" for area in range(1, 7)]
SIX_FOLD = "6-fold"


def six_fold_results(results: Iterable[Result]) -> list[Result]:
    """One for each config and seed that was tested on all six areas. Where an area was repeated, the latest counts."""
    folds: dict[tuple[object, ...], dict[str, Result]] = defaultdict(dict)
    for result in sorted(results, key=lambda result: result.finished):
        is_fold = result.data.name == "S3DIS" and result.data.split in AREAS and result.split == "test"
        if is_fold and any(map(any, result.details.confusion)):
            config = identity(without(result.config, ["data.test_area"]))
            folds[config, result.seed, result.protocol, *result.details.classes][result.data.split] = result
    return [_pooled([found[area] for area in AREAS]) for found in folds.values() if len(found) == len(AREAS)]


def _pooled(folds: Sequence[Result]) -> Result:
    first = folds[0]
    counts = np.sum([fold.details.confusion for fold in folds], axis=0)
    scores = scores_of_counts(counts, first.details.classes, iou=True)
    training = [seconds for fold in folds if (seconds := fold.time.train_seconds) is not None]
    latencies = [seconds for fold in folds if (seconds := fold.time.latency_seconds) is not None]
    note = " ".join(dict.fromkeys(fold.data.note for fold in folds if fold.data.note))
    changes = {
        "files": [file for fold in folds for file in fold.files],
        "data": first.data.model_copy(update={"split": SIX_FOLD, "note": note}),
        "fingerprint": hashlib.sha256(ascii([fold.fingerprint for fold in folds]).encode()).hexdigest()[:16],
        "samples": sum(fold.samples for fold in folds),
        "config": without(first.config, ["data.test_area"]),
        "details": Details(**scores["details"]),
        "time": Times(
            train_seconds=sum(training) if len(training) == len(folds) else None,
            latency_seconds=fmean(latencies) if latencies else None,
        ),
    }
    return first.model_copy(update=scores | changes)
