"""Text tables as people save them: finding the separator, the header and the first row."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np

from zoo.errors import DataError
from zoo.io.checks import AnyPath, check_claim, naming, reading
from zoo.io.cloud import AXES, Cloud
from zoo.io.columns import KNOWN_NAMES, SKIP, UNIT, Names, cloud_from_array, plain_name, split_names
from zoo.io.rows import Lines, RowParser, as_text, is_missing, split_cells, to_number, uncommented, write_rows

_DELIMITERS = (";", "\t", "|", ",")
_HEAD_LINES = 200
_PTS_COLUMNS = {4: "x,y,z,intensity", 7: "x,y,z,intensity,r,g,b"}
_SUFFIX_COLUMNS = {".xyzn": "x,y,z,nx,ny,nz", ".xyzrgb": "x,y,z,r,g,b"}
_HEADER_LEAD = re.compile(r"^[#/% ]*(?:[\w ]+:\s+)?")  # as in "# Columns: x y z"


@dataclass
class _Table:
    values: np.ndarray
    header: list[str] | None
    text: frozenset[int]
    counted: bool


def read_table(source: AnyPath | bytes, name: str = "The table") -> np.ndarray:
    """Read the numbers in a text file as (N, C) float64, passing over titles, a header and comments.

    Args:
        source: A path, or the content of a file.
        name: What errors call the content. A path speaks for itself.
    """
    if isinstance(source, bytes | bytearray):
        with naming(name):
            return _parse(BytesIO(source), allow_text=False).values
    with reading(path := Path(source)):
        return _parse(path.open("rb"), allow_text=False).values


def read_text_points(path: Path, columns: Names) -> Cloud:
    table = _parse(path.open("rb"), allow_text=True)
    width = table.values.shape[1]
    if columns is None and table.header is None:
        if table.text:
            raise DataError(
                f"column {min(table.text) + 1} holds words, and there is no header. "
                f"Name the columns in order, with {SKIP} for any to skip, for example columns={SKIP},x,y,z."
            )
        suffix = path.suffix.lower()
        columns = _PTS_COLUMNS.get(width) if table.counted and suffix == ".pts" else _SUFFIX_COLUMNS.get(suffix)
    names = table.header if columns is None else split_names(columns)
    return cloud_from_array(table.values, names and [SKIP if i in table.text else n for i, n in enumerate(names)])


def write_text_points(path: Path, cloud: Cloud) -> None:
    columns = cloud.columns()
    with path.open("w", encoding="utf-8", newline="\n") as file:
        if path.suffix.lower() == ".csv":
            delimiter = ","
            file.write(",".join(columns) + "\n")
        else:
            delimiter = " "
            if len(columns) > len(AXES):
                file.write(f"# {' '.join(columns)}\n")
        write_rows(file, list(columns.values()), delimiter)


def _parse(file: IO[bytes], allow_text: bool) -> _Table:
    with as_text(file) as lines:
        head = list(islice(lines, _HEAD_LINES))
        start, counts = _find_first_row(head)
        delimiter, cells = _split_row(head[start])
        header = _find_header(head[:start], delimiter, len(cells))
        # Only a header shows that empty cells at the end of the first row are columns.
        width = max(len(cells), len(header or ()) if delimiter and head[start].count(delimiter) >= len(cells) else 0)
        text = _text_columns(head[start:], delimiter, width) if allow_text else frozenset()
        parser = RowParser(width, delimiter, text, counts or None)
        values = parser.read(Lines(chain(head[start:], lines), start + 1), things="rows")
    check_claim(sum(counts), len(values), "rows")
    return _Table(values, header, text, bool(counts))


def _count_numbers(cells: list[str]) -> int:
    return sum(to_number(cell) is not None or is_missing(cell) for cell in cells if cell)


def _split_row(line: str) -> tuple[str | None, list[str]]:
    """The delimiter that finds the most numbers in a line, and the cells that it makes."""
    line = uncommented(line)
    splits = [(d, split_cells(line, d)) for d in (*_DELIMITERS, None) if d is None or d in line]
    return max(splits, key=lambda split: _count_numbers(split[1]))


def _find_rows(head: list[str]) -> Iterator[tuple[int, list[str]]]:
    """The index and cells of each line that is data rather than a title."""
    unsure: list[tuple[int, list[str]]] = []
    for index, line in enumerate(head):
        delimiter, cells = _split_row(line)
        numbers, filled = _count_numbers(cells), sum(map(bool, cells))
        if numbers and numbers == filled:
            yield from unsure
            yield index, cells
            unsure = []
        elif numbers >= 3 or 2 * numbers > filled:
            # Numbers among words, as in "Origin: 1 2 3", are a title only if a header follows.
            unsure.append((index, cells))
        elif _count_known(_split_header(line, delimiter)) >= 3:
            unsure = []
    yield from unsure


def _find_first_row(head: list[str]) -> tuple[int, list[int]]:
    """The index of the first line of data, and the count of rows above it, if there is one."""
    rows = _find_rows(head)
    if (first := next(rows, None)) is None:
        raise DataError(
            f"there is no row of numbers in its first {_HEAD_LINES} lines. Save it as UTF-8 text with a row a point."
        )
    (start, cells), (following, next_cells) = first, next(rows, first)
    if len(cells) == 1 and cells[0].isdecimal() and len(next_cells) > 1:
        return following, [int(cells[0])]
    if _is_numbered_header(cells) and len(cells) == len(next_cells) and "." in head[following]:
        return following, []
    return start, []


def _is_numbered_header(cells: list[str]) -> bool:
    """Whether these are the names that pandas gives to unnamed columns."""
    names = cells[1:] if cells[:1] == [""] else cells
    return len(names) >= 3 and names == [str(number) for number in range(len(names))]


def _find_header(lines: list[str], delimiter: str | None, width: int) -> list[str] | None:
    """The names in whichever of the lines above the data is a header, rather than a title or a row of units."""
    unknown = None
    for line in reversed(lines):
        names = _split_header(line, delimiter)
        if _count_known(names) >= 3 and (len(names) >= width or uncommented(line)):
            return names
        cells = split_cells(uncommented(line), delimiter)
        if len(cells) == width and (delimiter or _count_known(cells)) and not _is_numbered_header(cells):
            unknown = cells
    return unknown


def _split_header(line: str, delimiter: str | None) -> list[str]:
    """The names in a line. A header added later may have another separator than the rows below it."""
    bare = _HEADER_LEAD.sub("", UNIT.sub("", line))
    return max((split_cells(bare, d) for d in (delimiter, *_DELIMITERS, None)), key=_count_known)


def _count_known(names: list[str]) -> int:
    return sum(plain_name(name) in KNOWN_NAMES for name in names)


def _text_columns(lines: list[str], delimiter: str | None, width: int) -> frozenset[int]:
    """The columns with words and no numbers in the first rows. A word among numbers is a fault to report."""
    rows = (split_cells(uncommented(line), delimiter) for line in lines[:10])
    words: set[int] = set()
    numbers: set[int] = set()
    for cells in rows:
        for column, cell in enumerate(cells[:width]):
            if not is_missing(cell):
                (words if to_number(cell) is None else numbers).add(column)
    return frozenset(words - numbers)
