"""A whole document that pdflatex compiles. Each table in it can be pasted into a paper that loads the same packages."""

import re
from collections.abc import Iterable, Iterator

from zoo.report.published import Figures
from zoo.report.tables import LEGEND, PUBLISHED, RUNS, UNSCORED, Cell, Report, Table, plain

PREAMBLE = r"""\documentclass{article}
\usepackage[a4paper,landscape,margin=15mm]{geometry}
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\usepackage{array,booktabs,longtable}
\setlength{\parindent}{0pt}
\setlength{\LTleft}{0pt}
\pagestyle{empty}"""
SCORES_ACROSS, SCORES_ACROSS_WITH_SPREADS = 11, 9
TEXT_CM = 7.5  # what the free text of a row shares

_NAMED = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "`": "textasciigrave", "±": "textpm"}
_SPECIAL = re.compile(r"""[\\~^`±]|[&%$#_{}]|[\[\]*]|([-,'<>])(?=\1)""")
_BREAK = re.compile(r"(?<=[/,=])(?=\S)")


def render(report: Report) -> str:
    body = [r"\begin{document}", r"\small\raggedright"]
    for section in report.sections:
        body += _table(section.main)
        for table in section.breakdowns:
            has_spreads = any(cell.spread is not None for line in table.measured for cell in line.cells)
            for block in table.blocks(SCORES_ACROSS_WITH_SPREADS if has_spreads else SCORES_ACROSS):
                body += _table(block)
    if report.sections:
        body.append(_escaped(f"The best is bold. {LEGEND}"))
    if report.problems:
        body.append(rf"\subsection*{{{UNSCORED}}}")
        body += [rf"{_breakable(f'{path}: {problem}')}\par" for path, problem in report.problems.items()]
    text = "\n".join([*body, r"\end{document}", ""])
    return "\n".join([PREAMBLE, *map(_stand_in, sorted({c for c in text if not c.isascii()})), text])


def _stand_in(character: str) -> str:
    """pdflatex stops at a character that it has no glyph for, so such a one is printed as its code."""
    code = f"{ord(character):04X}"
    known = rf"\ifcsname u8:\detokenize{{{character}}}\endcsname"
    return rf"\ifdefined\DeclareUnicodeCharacter{known}\else\DeclareUnicodeCharacter{{{code}}}{{(U+{code})}}\fi\fi"


def _escaped(text: str) -> str:
    def inert(match: re.Match[str]) -> str:
        if (character := match[0]) in _NAMED:
            return rf"\{_NAMED[character]}{{}}"
        if character in "[]*":  # after a line break, they would be read as its options
            return f"{{{character}}}"
        return rf"{character}\kern0pt{{}}" if match[1] else f"\\{character}"  # a pair would make a ligature

    return _SPECIAL.sub(inert, plain(text))


def _breakable(text: str) -> str:
    return r"\allowbreak{}".join(map(_escaped, _BREAK.split(text)))


def _row(cells: Iterable[str]) -> str:
    return rf"{' & '.join(cells)} \\"


def _cell(cell: Cell, wraps: bool) -> str:
    text = _breakable(cell.text) if wraps else _escaped(cell.text)
    return rf"\textbf{{{text}}}" if cell.best else text


def _table(table: Table) -> Iterator[str]:
    columns = [column for column in table.columns if column != RUNS]
    wraps = [column.kind == "text" and not column.is_setting for column in columns]
    paragraph = rf">{{\raggedright\arraybackslash}}p{{{TEXT_CM / max(1, sum(wraps)):.1f}cm}}"
    layout = "".join(
        paragraph if wrap else "lr"[column.is_numeric] for column, wrap in zip(columns, wraps, strict=True)
    )
    yield rf"\subsection*{{{_escaped(table.title)}}}"
    yield _escaped(" ".join(table.notes))
    yield rf"\begin{{longtable}}{{{layout}}}"
    yield from (r"\toprule", _row(_escaped(column.title) for column in columns), r"\midrule", r"\endhead")
    for line in table.measured:
        yield _row(map(_cell, line.cells, wraps))
    if table.published:
        yield from (r"\midrule", _row([rf"\multicolumn{{{len(columns)}}}{{l}}{{\emph{{{PUBLISHED}}}}}"]))
    credits: dict[str, int] = {}
    for cells, figures in table.published:
        assert isinstance(figures, Figures)
        number = credits.setdefault(figures.credit, len(credits) + 1)
        yield _row(["", rf"{_escaped(figures.method)}\textsuperscript{{{number}}}", *(c.text for c in cells[2:])])
    yield from (r"\bottomrule", r"\end{longtable}")
    if credits:
        listed = " ".join(rf"\textsuperscript{{{number}}}{_escaped(credit)}." for credit, number in credits.items())
        yield rf"{{\footnotesize {listed}\par}}"
    yield ""
