"""All the tables as one sheet, with unrounded numbers and a column for each setting that differs."""

from collections.abc import Iterator, Sequence

from zoo.files import csv_text
from zoo.report.published import Figures
from zoo.report.tables import Line, Report, Section, Table, plain

FIRST = ("table", "kind", "rank", "model", "best in")
LAST = ("data", "data split", "split", "protocol", "fingerprint", "samples", "hardware", "runs", "source", "note")


def render(report: Report) -> str:
    records = [record for section in report.sections for record in _records(section)]
    records += [{"kind": "unscored", "runs": str(path), "note": problem} for path, problem in report.problems.items()]
    between = dict.fromkeys(key for record in records for key in record if key not in (*FIRST, *LAST))
    keys = [*FIRST, *between, *LAST]
    rows: list[Sequence[object]] = [keys, *([record.get(key, "") for key in keys] for record in records)]
    return csv_text([plain(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def _records(section: Section) -> Iterator[dict[str, object]]:
    first = section.ranking.first
    for table in (section.main, *section.breakdowns):
        shared = {"table": table.title, "data": first.data.name, "data split": first.data.split, "split": first.split}
        for line in table.measured + table.published:
            # A class may have any column's name.
            numbers = _numbers(table, line, "" if table is section.main else "of ")
            if isinstance(row := line.origin, Figures):
                credit = {"source": row.source.url, "note": row.credit}
                yield shared | {"kind": "published", "model": row.method} | numbers | credit
                continue
            yield {
                **shared,
                **numbers,
                **{key: _number_or_text(value) for key, value in row.settings.items()},
                "kind": "measured",
                "rank": row.rank,
                "model": row.model,
                "best in": "; ".join(c.title for c, cell in zip(table.columns, line.cells, strict=True) if cell.best),
                "protocol": first.protocol,
                "fingerprint": first.fingerprint,
                "samples": first.samples,
                "hardware": "; ".join(row.machines),
                "runs": "; ".join(map(str, row.places)),
                "note": row.results[0].data.note,
            }


def _numbers(table: Table, line: Line, prefix: str) -> dict[str, object]:
    numbers: dict[str, object] = {}
    for column, cell in zip(table.columns[2:], line.cells[2:], strict=False):
        if cell.value is not None:
            title = f"{prefix}{column.title}{f' ({cell.unit})' if cell.unit else ''}"
            numbers[title] = cell.value if isinstance(cell.value, int) else float(f"{cell.value:.10g}")
            if column.kind == "score":
                numbers[f"{title} spread"] = "" if cell.spread is None else float(f"{cell.spread:.10g}")
    return numbers


def _number_or_text(text: str) -> object:
    """A negative number is no formula, and needs no apostrophe."""
    try:
        return float(text) if text.startswith("-") else text
    except ValueError:
        return text
