"""Rows of numbers in text: the part that tables share with ASCII PLY, PCD, OFF and OBJ."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from io import TextIOWrapper
from itertools import islice
from typing import IO

import numpy as np

from zoo.errors import DataError
from zoo.io.checks import check_claim, check_limit

_BLOCK = 50_000
_SPREADSHEET_ERROR = r"#(?:N/A|[A-Z/0]+[!?])"
_MISSING = re.compile(rf"|na|n/a|null|none|{_SPREADSHEET_ERROR}", re.IGNORECASE)
_COMMENT = re.compile(rf"^\s*//|(?<!\S)(?!{_SPREADSHEET_ERROR})#")


def as_text(file: IO[bytes]) -> TextIOWrapper:
    return TextIOWrapper(file, encoding="utf-8-sig", errors="replace")


def uncommented(line: str) -> str:
    return _COMMENT.split(line, maxsplit=1)[0] if "#" in line or "//" in line else line


def split_cells(line: str, delimiter: str | None) -> list[str]:
    """A line's cells, without quotes, padding or the empty cells at its end."""
    if '"' in line:
        cells = next(csv.reader([line.strip("\r\n ")], delimiter=delimiter or " ", skipinitialspace=True))
    else:
        cells = line.split(delimiter)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def to_number(cell: str) -> float | None:
    """The number in a cell, with either decimal mark. None if there is something else."""
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


class Lines:
    """A cursor over the lines of a file that knows their numbers."""

    def __init__(self, lines: Iterable[str], number: int = 1) -> None:
        self._lines = iter(lines)
        self.number = number

    def take(self, count: int) -> list[str]:
        block = list(islice(self._lines, count))
        self.number += len(block)
        return block

    def parse(
        self, parse_block: Callable[[list[str], int], tuple[np.ndarray, int]], count: int | None, things: str
    ) -> Iterator[np.ndarray]:
        """Parse `count` rows, or all that are left, in blocks: memory stays bounded, and an odd line slows only one.

        `parse_block` takes lines and the first one's number, and returns their values and how many rows they held.
        """
        done = 0
        while block := self.take(_BLOCK if count is None else max(0, min(_BLOCK, count - done))):
            if any(uncommented(line).strip() for line in block):
                values, rows = parse_block(block, self.number - len(block))
                done += rows
                check_limit(done, things)
                yield values
        if count is not None:
            check_claim(count, done, things)


@dataclass
class RowParser:
    """Reads rows of `width` cells.

    Attributes:
        delimiter: None for any white space.
        text: Columns that hold words. They read as NaN.
        counts: The counts of rows met so far, if a line with one integer is such a count, as in PTS.
    """

    width: int
    delimiter: str | None = None
    text: frozenset[int] = frozenset()
    counts: list[int] | None = None
    _marks: dict[str, int] = field(default_factory=dict)

    def read(self, lines: Lines, count: int | None = None, things: str = "points") -> np.ndarray:
        """The next `count` rows, or all that are left, as (N, width) float64."""
        return np.concatenate([np.empty((0, self.width)), *lines.parse(self._parse_block, count, things)])

    def _parse_block(self, block: list[str], first: int) -> tuple[np.ndarray, int]:
        """Leave a regular block to NumPy, and go line by line only to repair a block or to name its fault."""
        content = "".join(block)
        marks = {mark for mark in ".," if mark != self.delimiter and mark in content}
        if len(marks | self._marks.keys()) < 2:
            with suppress(ValueError):
                table = np.loadtxt(
                    [line.replace(",", ".") for line in block] if "," in marks else block,
                    delimiter=self.delimiter,
                    comments=None,
                    quotechar='"',
                    converters=dict.fromkeys(self.text, lambda _: np.nan),
                    ndmin=2,
                )
                if table.shape[1] == self.width:
                    if marks and not self.text:
                        (mark,) = marks
                        self._marks.setdefault(mark, next(n for n, line in enumerate(block, first) if mark in line))
                    return table, len(table)
        rows = [row for number, line in enumerate(block, first) if (row := self._parse_line(line, number))]
        return np.array(rows).reshape(-1, self.width), len(rows)

    def _parse_line(self, line: str, number: int) -> list[float]:
        line = uncommented(line)
        cells = split_cells(line, self.delimiter)
        if not cells:
            return []
        if self.counts is not None and len(cells) == 1 and cells[0].isdecimal():
            self.counts.append(int(cells[0]))
            return []
        if self.delimiter and line.count(self.delimiter) >= self.width - 1:
            cells += [""] * (self.width - len(cells))
        if len(cells) != self.width:
            raise DataError(
                f"line {number} has {len(cells)} values where {self.width} are expected: {line.strip()[:80]!r}. "
                "Correct or remove the line; if it is the last, the file may be truncated."
            )
        for column in self.text:
            cells[column] = ""
        self._check_marks("".join(cells), number)
        return [self._parse_cell(cell, number) for cell in cells]

    def _check_marks(self, digits: str, number: int) -> None:
        for mark in ".,":
            if mark in digits:
                self._marks.setdefault(mark, number)
        if len(self._marks) == 2:
            raise DataError(
                f"numbers have a point on line {self._marks['.']} and a comma on line {self._marks[',']}, so either "
                "may separate thousands. Save it with one decimal mark and no thousands separator."
            )

    @staticmethod
    def _parse_cell(cell: str, number: int) -> float:
        value = to_number(cell)
        if value is None and not is_missing(cell):
            raise DataError(f"line {number} has {cell[:40]!r} where a number is expected. Correct or remove the line.")
        return np.nan if value is None else value


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell) is not None


def write_rows(file: IO[str], columns: Sequence[np.ndarray], delimiter: str = " ", prefix: str = "") -> None:
    """Write (N,) columns as N lines. Doubles get 15 digits, which is nanometres for map coordinates."""
    formats = ["%d" if c.dtype.kind != "f" else "%.15g" if c.itemsize == 8 else "%.9g" for c in columns]
    line = prefix + delimiter.join(formats) + "\n"
    for start in range(0, len(columns[0]), _BLOCK):
        # One format operation a block is several times quicker than np.savetxt's one a row.
        block = np.stack([column[start : start + _BLOCK] for column in columns], axis=1, dtype=object)
        file.write(line * len(block) % tuple(block.ravel()))
