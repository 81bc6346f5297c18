"""Telling a table's header, titles and units from its first row of data."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from widemargin.formats.cells import is_gap, is_number, known_names, name_key
from widemargin.formats.dialect import COMMENT, sample_columns, usual_width
from widemargin.formats.options import Expected

LONGEST_NAME = 40  # Where nothing else tells, a longer cell is a message.


@dataclass(frozen=True)
class Heading:
    names: list[str] | None  # "" for a column without one
    header_row: int | None
    first_row: int  # of data
    width: int
    numeric: set[int]  # the columns that hold mostly numbers


class _Sample:
    """What the first rows say about each column, and so about a row that may not be data."""

    def __init__(self, rows: list[list[str]], is_spaced: bool, expected: Expected) -> None:
        self.rows, self.is_spaced, self.expected = rows, is_spaced, expected
        self.known = known_names(expected.names)
        plain = [row for row in rows if not _is_comment(row)] or rows
        self.width = usual_width(plain)
        body = [row for row in plain if len(row) == self.width]
        places = sample_columns(self.width)
        # Where files were joined, the header comes again, and that makes no label of its names.
        is_named = any(name_key(body[0][k]) in self.known - {"y"} for k in places)
        counted = [row for row in body if row is body[0] or not (is_named and row == body[0])]
        self.counts = {k: Counter(row[k].casefold() for row in counted) for k in places}
        self.lower = body[min(len(body) // 2, 5) :]  # rows that are surely data
        filled = {k: [row[k] for row in self.lower if not is_gap(row[k])] for k in places}
        self.numeric = {
            place for place, cells in filled.items() if 2 * sum(map(is_number, cells)) > len(cells)
        }
        self.used = [k for k, cells in filled.items() if 2 * len(cells) >= len(self.lower)]

    def _is_repeated(self, place: int, cell: str) -> bool:
        return place in self.counts and self.counts[place][cell.casefold()] > 1

    def known_names(self, row: list[str]) -> int:
        """A name is a label instead if it comes again, or is the "y" of yes and no."""
        return sum(
            name_key(cell) in self.known
            and not self._is_repeated(place, cell)
            and not (cell.casefold() == "y" and place in self.counts and self.counts[place]["n"])
            for place, cell in enumerate(row)
        )

    def _counts_columns(self, row: list[str]) -> bool:
        """Whether the row is 0, 1, 2... or years in order, above numbers of another kind."""
        if self.expected.has_header is False:
            return False
        places = [place for place, cell in enumerate(row) if is_number(cell)]
        if len(places) < 3 or not all(row[place].isdecimal() for place in places):
            return False
        if any(int(row[left]) + 1 != int(row[right]) for left, right in pairwise(places)):
            return False
        below = [other for other in self.rows if other is not row and len(other) == self.width]
        return len(below) > 1 and (
            len(places) > 5
            or not any(other[place].isdecimal() for other in below for place in places[:2])
        )

    def is_data(self, row: list[str]) -> bool:
        """Even a damaged row of data must not pass for a title, which would drop it."""
        filled = [cell for cell in row if cell]
        if _is_comment(row) and (0 in self.numeric or len(row) != self.width):
            return False
        if self.known_names(row):
            return False
        if len(row) != self.width:
            numbers = sum(map(is_number, filled))
            is_numeric = numbers > 0 and all(map(is_number, filled[:-1]))
            return 2 * numbers > len(filled) or is_numeric or self._is_repeated(0, row[0])
        cells = [row[place] for place in self.numeric if not is_gap(row[place])]
        numbers = sum(map(is_number, cells))
        if numbers:
            return 2 * numbers >= len(cells) - 1 and not self._counts_columns(row)
        is_copied = self.rows.count(row) > 1 and bool(cells)  # as where files were joined
        has_class = any(
            self._is_repeated(k, cell) for k, cell in enumerate(row) if not is_gap(cell)
        )
        return has_class and len(cells) < 2 and not is_copied

    def names(self, row: list[str]) -> list[str] | None:
        """The row as a header, if it can be one."""
        if _is_comment(row) and self.is_spaced:
            row = row[1:] if self.known_names(row) else []
        if len(row) == self.width - 1 and (len(row) > 1 or self.known_names(row)):
            first, last = ([other[place] for other in self.lower] for place in (0, -1))
            if not any(last):  # Each line but the header ends in a separator.
                row = [*row, ""]
            elif len(set(first)) == len(first) and not any("." in cell for cell in first):
                row = ["", *row]  # R gives its column of row names no name.
        while len(row) > self.width and not row[-1]:
            row = row[:-1]
        if len(row) > self.width:  # Some programs leave out the empty cells that end a row.
            is_matched = sum(len(other) == len(row) for other in self.rows) > 1
            return row if not self.is_spaced and (is_matched or self.known_names(row)) else None
        if len(row) < self.width:
            return None
        used = [place for place in self.used if place or row[0]] or range(self.width)
        return row if 2 * sum(bool(row[place]) for place in used) > len(used) else None

    def is_header_of_text(self, row: list[str]) -> bool:
        """With no numbers and no known name to go by."""
        if self.expected.has_header is not None:
            return False
        classes = sum(2 * len(count) <= count.total() + 1 for count in self.counts.values())
        return classes > 1 or (classes == 1 and max(map(len, row)) <= LONGEST_NAME)


def _is_comment(row: list[str]) -> bool:
    return COMMENT.match(row[0]) is not None


def _first_data(sample: _Sample) -> int:
    rows = sample.rows
    if sample.numeric:
        first = next((k for k, row in enumerate(rows) if sample.is_data(row)), len(rows))
        # An export's details, such as "Rows,30", may hold numbers above the header.
        for place in range(first, min(first + 10, len(rows))):
            if sample.names(rows[place]) and not sample.is_data(rows[place]):
                return next((k for k in range(place, len(rows)) if sample.is_data(rows[k])), place)
            if 2 * sum(map(bool, rows[place])) >= len(sample.used):
                break
        return first
    if sample.width == 1:
        return int(sample.known_names(rows[0]) > 0)
    for place, row in enumerate(rows):
        if sample.is_data(row):
            return place
        if sample.names(row):
            return place + bool(sample.known_names(row) or sample.is_header_of_text(row))
    return 0


def find_heading(
    rows: list[list[str]], is_spaced: bool, has_header: bool | None, expected: Expected
) -> Heading:
    """`rows` are the first of a file. `has_header` is the user's word, if any."""
    sample = _Sample(rows, is_spaced, expected)
    first_row = _first_data(sample)
    above = {place: names for place in range(first_row) if (names := sample.names(rows[place]))}
    if has_header is False:
        first_row, above = min(above, default=first_row), {}
    elif has_header and not above and first_row < len(rows):
        first_row, above = first_row + 1, {first_row: rows[first_row]}
    if not above:
        return Heading(None, None, first_row, sample.width, sample.numeric)
    # Group names above the header repeat or have gaps, and so do units below it.
    place = max(above, key=lambda k: (sample.known_names(rows[k]), len(set(above[k]) - {""}), -k))
    return Heading(above[place], place, first_row, len(above[place]), sample.numeric)
