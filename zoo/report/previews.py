"""Several runs' predictions for the same samples, from the previews that each run keeps."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from zoo import pictures
from zoo.errors import DataError
from zoo.io.checks import reading
from zoo.pictures import Panel
from zoo.progress import log
from zoo.report.ranking import Ranking, Row
from zoo.report.tables import plain
from zoo.runs.folder import PREVIEWS

MOST_RUNS, MOST_SAMPLES = 4, 4
SHARED = ("Input", "Truth")


class Gallery(NamedTuple):
    samples: list[list[Panel]]  # the input and the truth, then each run's prediction
    legend: dict[str, np.ndarray]


def gallery_of(ranking: Ranking) -> Gallery:
    """Of the best rows that have previews. A damaged preview is passed over with a warning."""
    gallery = Gallery([], {})
    shown = _previewed(ranking)
    for number in range(MOST_SAMPLES):
        panels: list[Panel] = []
        for row, folder in shown:
            if not (path := folder / f"{number}.npz").is_file():
                continue
            try:
                with reading(path):
                    own = [_checked(panel) for panel in pictures.load_panels(path)]
                    prediction = [panel for panel in own if panel.title not in SHARED][-1]
                    gallery.legend.update({plain(name): rgb for name, rgb in pictures.load_legend(path).items()})
            except DataError as error:
                log.warning("Left out a preview. %s", plain(error))
                continue
            caption = [
                row.label,
                *(line for line in prediction.title.split("\n") if line not in ("Prediction", "Dense")),
            ]
            panels = panels or [panel for panel in own if panel.title in SHARED]
            panels.append(prediction._replace(title="\n".join(map(plain, caption))))
        if panels:
            gallery.samples.append(panels)
    return gallery


def _checked(panel: Panel) -> Panel:
    if panel.image is None and not (panel.pos is not None and panel.pos.shape[1:] == (3,)):
        raise ValueError("a panel has neither points nor an image")
    return panel.thinned()


def _previewed(ranking: Ranking) -> list[tuple[Row, Path]]:
    """Previews are evenly spaced, so runs show the same samples only if they asked for as many."""
    shown: list[tuple[Row, Path]] = []
    wanted = None
    for row in ranking.rows:
        for result in row.results:
            count = result.config.get("previews")
            count = min(count, result.samples) if isinstance(count, int) else None
            if result.folder is None or result.previewed_split != result.split or wanted not in (None, count):
                continue
            if (folder := result.folder / PREVIEWS).is_dir():
                wanted = count
                shown.append((row, folder))
                break
        if len(shown) == MOST_RUNS:
            break
    return shown


def draw_galleries(path: Path, rankings: Sequence[Ranking]) -> Iterator[Path]:
    """Write one picture for each table that has previews, numbered if there are several, and yield their names."""
    galleries = [gallery for gallery in map(gallery_of, rankings) if gallery.samples]
    if not galleries:
        raise DataError(
            f"There is nothing to draw in {path}: no run has previews of this split. "
            "Make some with: zoo eval run=RUN previews=4 output=DIR"
        )
    for number, gallery in enumerate(galleries, 1):
        target = path if len(galleries) == 1 else path.with_stem(f"{path.stem}-{number}")
        pictures.draw(target, gallery.samples, gallery.legend)
        yield target
