"""A whole document that pdflatex compiles. Each table in it can be pasted into a paper that loads the same packages."""

import re
from collections.abc import Iterable, Iterator

from zoo.report.published import Figures
from zoo.report.tables import LEGEND, PUBLISHED, RUNS, UNSCORED, Cell, Report, Table, plain

PREAMBLE = r"""\documentclass{article}
\usepackage[a4paper,landscape,margin=15mm]{geometry}
\usepackage[T1]{fontenc}
\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\usepackage{array,booktabs}
\setlength{\parindent}{0pt}
\pagestyle{empty}"""
SCORES_ACROSS, SCORES_ACROSS_WITH_SPREADS = 11, 9
TEXT_CM = 7.5  # what the wrapped text of a row shares
SHORT_TEXT, LETTERS_IN_A_CM, LINES_DOWN = 16, 4.5, 36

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
    """As one plain tabular for each page. A longtable would need a second pass, and fails in two columns."""
    columns = [column for column in table.columns if column != RUNS]
    wraps = [
        column.kind == "text" and any(len(line.cells[i].text) > SHORT_TEXT for line in table.measured)
        for i, column in enumerate(columns)
    ]
    width = TEXT_CM / max(1, sum(wraps))
    paragraph = rf">{{\raggedright\arraybackslash}}p{{{width:.1f}cm}}"
    layout = "".join(paragraph if wrap else "lr"[c.is_numeric] for c, wrap in zip(columns, wraps, strict=True))
    pages: list[list[str]] = [[]]
    room = LINES_DOWN
    for line in table.measured:
        longest = max((len(cell.text) for cell, wrap in zip(line.cells, wraps, strict=False) if wrap), default=0)
        height = 1 + int(longest / (width * LETTERS_IN_A_CM))
        if height > room and pages[-1]:
            pages.append([])
            room = LINES_DOWN
        pages[-1].append(_row(map(_cell, line.cells, wraps)))
        room -= height
    credits = list(dict.fromkeys(line.origin.credit for line in table.published if isinstance(line.origin, Figures)))
    if table.published:
        if len(table.published) + 4 > room:
            pages.append([])
        pages[-1] += [r"\midrule"] * bool(pages[-1]) + list(_published(table, len(columns), credits))
    for rows in pages:
        yield r"\begin{minipage}{\linewidth}\raggedright"
        if rows is pages[0]:
            yield from (
                rf"\subsection*{{{_escaped(table.title)}}}",
                _escaped(" ".join(table.notes)) + r"\par\smallskip",
            )
        yield from (rf"\begin{{tabular}}{{{layout}}}", r"\toprule", _row(_escaped(c.title) for c in columns))
        yield from (r"\midrule", *rows, r"\bottomrule", r"\end{tabular}\par\smallskip")
        if rows is pages[-1] and credits:
            listed = " ".join(rf"\textsuperscript{{{n}}}{_escaped(credit)}." for n, credit in enumerate(credits, 1))
            yield rf"{{\footnotesize {listed}\par}}"
        yield from (r"\end{minipage}\par\bigskip", "")


def _published(table: Table, across: int, credits: list[str]) -> Iterator[str]:
    yield _row([rf"\multicolumn{{{across}}}{{l}}{{\emph{{{PUBLISHED}}}}}"])
    for cells, figures in table.published:
        assert isinstance(figures, Figures)
        method = rf"{_escaped(figures.method)}\textsuperscript{{{credits.index(figures.credit) + 1}}}"
        yield _row(["", method, *(cell.text for cell in cells[2:])])
