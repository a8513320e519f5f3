"""Aligned text. rich's own tables would cut numbers short in a narrow window, and take seconds for a sweep."""

import sys
from collections.abc import Iterator

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from zoo.report.published import Figures
from zoo.report.tables import LEGEND, PUBLISHED, UNSCORED, Cell, Column, Line, Report, Table, plain

GAP = "  "
FILE_WIDTH = 120


def show(report: Report) -> None:
    """In a window, free text that doesn't fit goes below its row. In a pipe, a row is always one line."""
    if sys.stdout.isatty():
        console = Console(highlight=False)
        console.print(Text("\n").join(_lines(report, console.width, fold=True)), soft_wrap=True)
    else:
        sys.stdout.write(render(report))


def render(report: Report) -> str:
    return "".join(f"{line.plain.rstrip()}\n" for line in _lines(report, FILE_WIDTH, fold=False))


def _lines(report: Report, width: int, fold: bool) -> Iterator[Text]:
    for section in report.sections:
        yield from _table(section.main, width if fold else None)
        for table in section.breakdowns:
            rank, model, *scores = _widths(table)
            for block in table.blocks(max(1, (width - rank - model - len(GAP)) // (max(scores) + len(GAP)))):
                yield from _table(block, width if fold else None)
    if report.sections:
        yield Text(f"* marks the best. {LEGEND}", "dim")
    if report.problems:
        yield Text("\n" * bool(report.sections) + UNSCORED, "bold")
        yield from (Text(plain(f"{path}: {problem}")) for path, problem in report.problems.items())


def _heading(column: Column) -> str:
    return plain(column.title) + " " * (column.kind == "score")


def _text(cell: Cell, column: Column) -> str:
    return plain(cell.text) + ("" if column.kind != "score" else "*" if cell.best else " ")


def _widths(table: Table) -> list[int]:
    lines = table.measured + table.published
    return [
        max(cell_len(_heading(column)), *(cell_len(_text(line.cells[i], column)) for line in lines if line.cells[i:]))
        for i, column in enumerate(table.columns)
    ]


def _table(table: Table, room: int | None) -> Iterator[Text]:
    columns, widths = table.columns, _widths(table)
    is_folded = room is not None and sum(widths) + len(GAP) * (len(widths) - 1) > room
    shown = sum(column.kind != "text" or not is_folded for column in columns)
    indent = " " * widths[0] + 2 * GAP
    scores_end = sum(width + len(GAP) for width in widths[: table.scores_end])

    def aligned(texts: list[str], bold: set[int]) -> Text:
        row = Text()
        for i, text in enumerate(texts[:shown]):
            padding = " " * (widths[i] - cell_len(text))
            padded = padding + text if columns[i].is_numeric else text + padding
            row.append(GAP * bool(i) + padded, "bold green" if i in bold else None)
        row.rstrip()
        return row

    def rows(line: Line) -> Iterator[Text]:
        row = aligned(list(map(_text, line.cells, columns)), {i for i, cell in enumerate(line.cells) if cell.best})
        if isinstance(line.origin, Figures):
            row.pad_right(scores_end - row.cell_len)  # the source takes the place of the costs
            fits = room is None or scores_end + len(line.origin.credit) <= room
            yield row + ("" if fits else f"\n{indent}") + Text(line.origin.credit, "dim")
            return
        yield row
        if shown < len(columns):
            pairs = zip(columns[shown:], line.cells[shown:], strict=True)
            rest = [
                f"{column.title}={cell.text}" if column.is_setting else cell.text for column, cell in pairs if cell.text
            ]
            yield Text(indent + plain(GAP.join(rest)), "dim")

    yield Text(plain(table.title), "bold")
    yield from (Text(plain(note), "dim") for note in table.notes)
    yield aligned(list(map(_heading, columns)), set())
    yield Text("-" * (sum(widths[:shown]) + len(GAP) * (shown - 1)), "dim")
    for line in table.measured:
        yield from rows(line)
    if table.published:
        yield Text(f"{PUBLISHED}:", "italic")
    for line in table.published:
        yield from rows(line)
    yield Text()
