"""One page with sortable tables, learning curves, confusion matrices and predictions that turn."""

import json
import math
from collections import defaultdict
from contextlib import suppress
from typing import Any

import numpy as np

from zoo.metrics import METRICS
from zoo.report import tables
from zoo.report.pages import page
from zoo.report.previews import gallery_of
from zoo.report.ranking import Ranking, Row
from zoo.report.results import Result
from zoo.report.scenes import scene_of, swatches
from zoo.report.tables import Report, plain
from zoo.runs.folder import HISTORY

MOST_ROWS, MOST_SEEDS, MOST_POINTS = 10, 5, 12_000


def render(report: Report) -> str:
    figures = [_figures(section.ranking) for section in report.sections]
    words = {"published": tables.PUBLISHED, "unscored": tables.UNSCORED, "legend": tables.LEGEND}
    has_plots = any(any(one.values()) for one in figures)
    return page("report.html", has_plots, report=report, figures=figures, words=words)


def _figures(ranking: Ranking) -> dict[str, Any]:
    rows, gallery = ranking.rows[:MOST_ROWS], gallery_of(ranking)
    curves: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for row in rows:
        for result in row.results[:MOST_SEEDS]:
            for title, points in _curves(result, ranking.metrics[0]).items():
                curves[title].append({"row": plain(row.label), "rank": row.rank, "seed": result.seed, "points": points})
    return {
        "curves": {title: lines for title, lines in curves.items() if any(len(one["points"]) > 1 for one in lines)},
        "confusions": [found for row in rows if (found := _confusion(row))],
        "samples": [[scene_of(panel, MOST_POINTS) for panel in panels] for panels in gallery.samples],
        "legend": swatches(gallery.legend),
    }


def _curves(result: Result, metric: str) -> dict[str, list[tuple[float, float]]]:
    """A run may lack its history, or a line of it: the tables need neither."""
    wanted = {
        "train/loss": ("Training loss", 1.0),
        f"val/{metric}": (f"Validation {METRICS[metric].title}", METRICS[metric].scale),
    }
    lines, curves = [], defaultdict(list)
    with suppress(OSError):
        lines = (result.folder / HISTORY).read_bytes().splitlines() if result.folder else []
    for line in lines:
        for key, (title, scale) in wanted.items():
            with suppress(ValueError, KeyError, TypeError):
                entry = json.loads(line)
                if math.isfinite(entry["step"] + entry[key]):
                    curves[title].append((entry["step"], entry[key] * scale))
    return curves


def _confusion(row: Row) -> dict[str, Any] | None:
    """Summed over the row's seeds."""
    if not (classes := row.results[0].details.classes):
        return None
    counts = [one.details.confusion for one in row.results if one.details.confusion and one.details.classes == classes]
    if not counts:
        return None
    return {"row": plain(row.label), "classes": list(map(plain, classes)), "counts": np.sum(counts, 0).tolist()}
