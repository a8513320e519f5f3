"""Rankings as tables of cells, which every format then prints in its own way."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from zoo.metrics import METRICS, Metric
from zoo.report.published import Benchmark, Figures, benchmark_of
from zoo.report.ranking import Ranking, Row, Score
from zoo.report.results import Result

MOST_SETTING_COLUMNS = 3  # more share one column
MOST_NAMED_RUNS = 6
PUBLISHED = "Published, not measured here"
UNSCORED = "Runs without a score"
LEGEND = "Rows with several seeds give the mean ± the sample standard deviation."


class Column(NamedTuple):
    title: str
    kind: Literal["name", "score", "number", "text"]
    higher_is_better: bool = False
    is_setting: bool = False  # whether the title is a config key

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("score", "number")


RUNS = Column("Runs", "text")  # the last of a main table


class Cell(NamedTuple):
    text: str = ""
    value: float | None = None  # unrounded, in the units that `Column.title` or `unit` names
    spread: float | None = None
    best: bool = False
    unit: str = ""


class Line(NamedTuple):
    cells: list[Cell]
    origin: Row | Figures


@dataclass
class Table:
    """The columns are the rank, the model, scores, costs and free text. A published line ends after its scores."""

    title: str
    columns: list[Column]
    measured: list[Line]
    published: list[Line]
    notes: list[str] = field(default_factory=list)

    @property
    def scores_end(self) -> int:
        return 2 + sum(column.kind == "score" for column in self.columns)

    def blocks(self, size: int) -> Iterator["Table"]:
        """Narrower tables with at most `size` scores each."""
        scores = [index for index, column in enumerate(self.columns) if column.kind == "score"]
        for start in range(0, len(scores), size):
            hidden = {*scores} - {*scores[start : start + size]}
            measured, published = (
                [Line([cell for i, cell in enumerate(line.cells) if i not in hidden], line.origin) for line in lines]
                for lines in (self.measured, self.published)
            )
            columns = [column for i, column in enumerate(self.columns) if i not in hidden]
            yield Table(self.title + " (continued)" * bool(start), columns, measured, published, self.notes)


class Section(NamedTuple):
    ranking: Ranking
    main: Table
    breakdowns: list[Table]


class Report(NamedTuple):
    sections: list[Section]
    problems: Mapping[Path, str]

    @property
    def tables(self) -> list[Table]:
        return [table for section in self.sections for table in (section.main, *section.breakdowns)]


def plain(text: object) -> str:
    """With escapes for control characters, and for the bytes of a file's name that aren't text."""
    text = str(text)
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def section_of(ranking: Ranking, per_class: bool, published: bool) -> Section:
    benchmark = benchmark_of(ranking.first) if published else None
    figures = benchmark.figures if benchmark and benchmark.is_covered_by(ranking.first) else []
    main = replace(_main_table(ranking, figures), notes=_notes(ranking, benchmark))
    return Section(ranking, main, list(_breakdowns(ranking, figures)) if per_class else [])


def _notes(ranking: Ranking, benchmark: Benchmark | None) -> list[str]:
    first, results = ranking.first, ranking.results
    scored, classes = first.details.classes_scored, len(first.details.classes)
    notes = [f"Protocol: {first.protocol}. {first.samples:,} samples, fingerprint {first.fingerprint}."]
    notes += [result.data.note for result in results]
    if scored is not None and scored < classes:
        notes.append(f"Means cover the {scored} of {classes} classes that occur in this split.")
    if len(machines := ranking.machines) == 1:
        notes.append(f"Timed on {machines[0]}.")
    if benchmark and not benchmark.is_covered_by(first):
        notes.append(f"Published figures are left out: they are for {benchmark.samples:,} samples.")
    elif benchmark:
        notes.append(benchmark.note)
    return [note for note in dict.fromkeys(notes) if note]


def _main_table(ranking: Ranking, figures: Sequence[Figures]) -> Table:
    rows = ranking.rows
    scores = {METRICS[name].title: (METRICS[name], [row.score(name) for row in rows]) for name in ranking.metrics}
    printed = [(one, {METRICS[name].title: text for name, text in one.metrics.items()}) for one in figures]
    table = _scores_table(ranking.title, rows, scores, printed)
    extra: dict[Column, Callable[[Row], Cell]] = {
        Column("Seeds", "number"): lambda row: Cell(str(len(row.results)), len(row.results)),
        Column("Params", "number"): lambda row: _count(row.results[0].parameters),
        Column("Training", "number"): lambda row: _duration([one.time.train_seconds for one in row.results]),
        Column("Latency", "number"): lambda row: _duration([one.time.latency_seconds for one in row.results]),
    }
    keys = list(dict.fromkeys(key for row in rows for key in row.settings))
    if len(keys) > MOST_SETTING_COLUMNS:
        extra[Column("Settings", "text")] = lambda row: Cell(row.settings_text)
    else:
        extra |= {Column(key, "text", is_setting=True): _setting(key) for key in keys}
    if len(ranking.machines) > 1:
        extra[Column("Timed on", "text")] = lambda row: Cell("; ".join(row.machines))
    extra[RUNS] = lambda row: Cell(_names(row.places))
    table.columns += extra
    for line, row in zip(table.measured, rows, strict=True):
        line.cells.extend(cell_of(row) for cell_of in extra.values())
    return table


def _setting(key: str) -> Callable[[Row], Cell]:
    return lambda row: Cell(row.settings.get(key, ""))


def _breakdowns(ranking: Ranking, figures: Sequence[Figures]) -> Iterator[Table]:
    for name in ranking.metrics:
        metric = METRICS[name]
        for by, values_of, printed in (
            ("class", _by_class, [(one, one.per_class.get(name, {})) for one in figures]),
            ("difficulty", _by_difficulty, [(one, one.by_difficulty.get(name, {})) for one in figures]),
        ):
            values = [[values_of(result, name) for result in row.results] for row in ranking.rows]
            if parts := dict.fromkeys(part for seeds in values for seed in seeds for part in seed):
                scores = {
                    part: (metric, [Score.of(seed.get(part) for seed in seeds) for seeds in values]) for part in parts
                }
                title = f"{ranking.title}: {metric.part_title or metric.title} by {by}"
                yield _scores_table(title, ranking.rows, scores, printed)


def _by_class(result: Result, metric: str) -> dict[str, float]:
    means = result.details.sample_mean
    return result.per_class.get(metric, {}) | ({"(sample mean)": means[metric]} if metric in means else {})


def _by_difficulty(result: Result, metric: str) -> dict[str, float]:
    return {level: values[metric] for level, values in result.details.by_difficulty.items() if metric in values}


def _scores_table(
    title: str,
    rows: Sequence[Row],
    scores: Mapping[str, tuple[Metric, Sequence[Score | None]]],
    printed: Sequence[tuple[Figures, Mapping[str, str]]],
) -> Table:
    columns = [Column("#", "number"), Column("Model", "name")]
    columns += [Column(name, "score", metric.higher_is_better) for name, (metric, _) in scores.items()]
    by_row = zip(*(_score_cells(*column) for column in scores.values()), strict=True)
    measured = [
        Line([Cell(str(row.rank), row.rank), Cell(row.model), *cells], row)
        for row, cells in zip(rows, by_row, strict=True)
    ]
    published = [
        Line(
            [Cell(), Cell(one.method), *(Cell(texts[s], float(texts[s])) if s in texts else Cell() for s in scores)],
            one,
        )
        for one, texts in printed
        if texts.keys() & scores.keys()
    ]
    return Table(title, columns, measured, published)


def _score_cells(metric: Metric, scores: Sequence[Score | None]) -> list[Cell]:
    """The best are those that tie with it as shown. A score with no rival, or one that all share, is not marked."""
    means = [score.mean for score in scores if score]
    is_contest = len({metric.show(mean) for mean in means}) > 1
    best = metric.show((max if metric.higher_is_better else min)(means)) if is_contest else None

    def cell(score: Score) -> Cell:
        text, value = metric.show(score.mean), score.mean * metric.scale
        if score.spread is None:
            return Cell(text, value, None, text == best)
        return Cell(f"{text} ± {metric.show(score.spread)}", value, score.spread * metric.scale, text == best)

    return [cell(score) if score else Cell() for score in scores]


def _count(count: int | None) -> Cell:
    if count is None:
        return Cell()
    return Cell(f"{count / 1e6:.2f} M" if count >= 100_000 else f"{count:,}", count)


def _duration(seconds: Sequence[float | None]) -> Cell:
    if (score := Score.of(seconds)) is None:
        return Cell()
    units = (("h", 3600, 7200), ("min", 60, 120), ("s", 1, 1), ("ms", 0.001, 0))
    unit, size = next((unit, size) for unit, size, least in units if score.mean >= least)
    amount = score.mean / size
    return Cell(f"{amount:.{int(amount < 100)}f} {unit}", score.mean, unit="s")


def _names(paths: Sequence[Path]) -> str:
    """As a shell would expand it: runs/{a,b}."""
    if len(paths) == 1:
        return str(paths[0])
    shared = os.path.commonprefix([path.parent.parts for path in paths])  # noqa: RUF071
    ends = [Path(*path.parts[len(shared) :]).as_posix() for path in paths[:MOST_NAMED_RUNS]]
    return str(Path(*shared, f"{{{','.join(ends)}{',...' * (len(paths) > len(ends))}}}"))
