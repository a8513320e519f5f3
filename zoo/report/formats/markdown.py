"""GitHub's Markdown."""

import re
from collections.abc import Iterable, Iterator

from zoo.report.published import Figures
from zoo.report.tables import LEGEND, PUBLISHED, UNSCORED, Report, Table, plain

# An underscore within a word is plain text already. The others would start a list, a link or an emoji.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=^\d)[.)](?!\S)|:(?=\S)|(?<=www)\.")


def render(report: Report) -> str:
    lines = [line for table in report.tables for line in _table(table)]
    if report.sections:
        lines += [f"The best is bold. {LEGEND}", ""]
    if report.problems:
        listed = [f"- {_escaped(f'{path}: {problem}')}" for path, problem in report.problems.items()]
        lines += [f"### {UNSCORED}", "", *listed, ""]
    return "\n".join(lines)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", plain(text))


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _table(table: Table) -> Iterator[str]:
    titles = [_escaped(column.title) for column in table.columns]
    rules = ["---:" if column.is_numeric else "---" for column in table.columns]
    yield from (f"### {_escaped(table.title)}", "")
    if table.notes:
        yield from (_escaped(" ".join(table.notes)), "")
    yield from (_row(titles), _row(rules))
    for line in table.measured:
        yield _row(f"**{cell.text}**" if cell.best else _escaped(cell.text) for cell in line.cells)
    if table.published:
        scores = slice(2, table.scores_end)
        yield from ("", _row([PUBLISHED, *titles[scores], "Source"]), _row(["---", *rules[scores], "---"]))
    for cells, figures in table.published:
        assert isinstance(figures, Figures)
        yield _row(
            [*(_escaped(cell.text) for cell in cells[1:]), f"[{_escaped(figures.credit)}]({figures.source.url})"]
        )
    yield ""
