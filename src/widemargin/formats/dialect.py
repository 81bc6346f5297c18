"""Finding a text table's separator, decimal mark and header."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from widemargin.formats.dataset import DataError

WHITESPACE = " "
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", WHITESPACE: "spaces"}
MISSING = frozenset({"", "?", "-", "na", "n/a", "nan", "null", "none", "#n/a"})
SAMPLE_LINES = 300

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Dialect:
    separator: str
    decimal: str
    header: list[str] | None
    first_row: int  # the place of the first line of data
    width: int


def split(line: str, separator: str) -> list[str]:
    if separator == WHITESPACE:
        line = line.strip().replace("\t", " ")
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _usual_width(rows: list[list[str]]) -> int:
    return max(Counter(map(len, rows)).items(), key=lambda pair: pair[::-1])[0]


def _fitness(lines: list[str], separator: str) -> tuple[bool, float, float]:
    """The right separator gives lines of one width, and leaves the numbers whole."""
    rows = [split(line, separator) for line in lines]
    width = _usual_width(rows)
    cells = [cell for row in rows if len(row) == width for cell in row]
    filled = [cell for cell in cells if cell] or [""]
    numbers = sum(map(is_number, filled)) / len(filled)
    return width > 1, round(len(cells) / width / len(rows), 1), numbers


def find_dialect(lines: list[str]) -> Dialect:
    """`lines` are a file's, without the empty ones."""
    sample = lines[:SAMPLE_LINES]
    separator = max(SEPARATORS, key=lambda each: _fitness(sample, each))
    rows = [split(line, separator) for line in sample]
    width = _usual_width(rows)
    if width < 2:
        raise DataError(
            "it has only one column. Put the features and then the label on each line, with "
            "spaces, tabs, commas or semicolons between them."
        )
    body = [row for row in rows[len(rows) // 2 :] if len(row) == width] or rows[-1:]
    numeric = [
        k
        for k, cells in enumerate(zip(*body, strict=True))
        if 2 * sum(map(is_number, cells)) > len(cells)
    ]

    def is_data(row: list[str]) -> bool:
        """Even a damaged row of data must not pass for a title, which would drop it unseen."""
        filled = [cell for cell in row if cell.casefold() not in MISSING]
        if len(row) != width:
            return bool(filled) and all(map(is_number, filled[:-1] or filled))
        return any(is_number(row[k]) for k in numeric) and all(
            is_number(row[k]) or row[k].casefold() in MISSING for k in numeric
        )

    first_row = next((place for place, row in enumerate(rows) if is_data(row)), None)
    if first_row is None:
        raise DataError("it has no row of numbers. Every column but the label must hold numbers.")
    above = rows[first_row - 1] if first_row else []
    has_names = len(above) in (width, width - 1) and sum(map(bool, above)) >= max(
        len(numeric) - 1, 2
    )
    header = (
        [*above, ""][:width]
        if has_names and (len(above) == width or not any(row[-1] for row in body))
        else None
    )
    for row in rows[: first_row - bool(header)]:
        if (
            len(row) == width
            and any(is_number(row[k]) for k in numeric)
            and all(row[k] for k in numeric)
        ):
            first_row, header = rows.index(row), None
            break
    numbers = [cell for row in rows[first_row:] for cell in row if is_number(cell)]
    commas, points = (sum(mark in cell for cell in numbers) for mark in ",.")
    return Dialect(separator, "," if commas > points else ".", header, first_row, width)
