"""Finding a text table's separator, decimal mark and header."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from widemargin.formats.dataset import DataError

WHITESPACE = " "
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", WHITESPACE: "spaces"}
TARGET_NAMES = "label", "target", "class", "y"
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


def _is_data(row: list[str], width: int, labels: set[str]) -> bool:
    """Even a damaged row of data must not pass for a title, which would drop it unseen."""
    filled = [cell for cell in row if cell]
    if len(row) != width:
        numbers = sum(map(is_number, filled))
        return 2 * numbers > len(filled) or (numbers > 0 and all(map(is_number, filled[:-1])))
    # Columns may be named by numbers, but the label's name gives such a header away.
    if {cell.casefold() for cell in row} & (set(TARGET_NAMES) - labels):
        return False
    return any(map(is_number, row)) and 2 * len(filled) >= width


def _find_header(above: list[list[str]], body: list[list[str]]) -> list[str] | None:
    """Among the rows above the data, which may also be titles and units."""
    width = len(body[0])
    # Lines that end in a separator have an empty cell more than their header.
    widths = (width,) if any(row[-1] for row in body) else (width, width - 1)
    rows = [
        [*row, ""][:width]
        for row in above
        if len(row) in widths and sum(map(bool, row)) > max(width // 2, 1)
    ]
    named = [row for row in rows if any(cell.casefold() in TARGET_NAMES for cell in row)]
    return (
        named[-1] if named else max(rows[::-1], key=lambda row: len(set(row) - {""}), default=None)
    )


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
    body = [row for row in rows if len(row) == width]
    body = body[len(body) // 2 :]
    # A name is a label instead if it comes twice, or is the "y" of yes and no.
    counts = Counter(cell.casefold() for row in rows for cell in row)
    labels = {name for name in TARGET_NAMES if counts[name] > 1 or (name == "y" and counts["n"])}
    first_row = next((k for k, row in enumerate(rows) if _is_data(row, width, labels)), None)
    if first_row is None:
        raise DataError("it has no row of numbers. Every column but the label must hold numbers.")
    numbers = [cell for row in rows[first_row:] for cell in row if is_number(cell)]
    commas, points = (sum(mark in cell for cell in numbers) for mark in ",.")
    header = _find_header(rows[:first_row], body)
    return Dialect(separator, "," if commas > points else ".", header, first_row, width)
