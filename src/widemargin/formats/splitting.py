"""One row as cells, and the mending of a row that a CSV parser would misread.

A parser takes any quote at the start of a cell for CSV's, and a stray one then swallows the rows up
to the next. Here such a row is split at each separator instead, and quoted properly.
"""

import re
from collections.abc import Sequence

from widemargin.formats.cells import is_number

WHITESPACE, NO_SEPARATOR = " ", "\0"  # Decoded text has no NUL.

_QUOTED = r'"(?:[^"]++|"")*+"'
_FIRST_LINES = re.compile(r"([^\n]*+\n?){0,300}+")


class Splitter:
    def __init__(self, separator: str) -> None:
        self.separator = separator
        is_whitespace = separator == WHITESPACE
        self.marks = marks = " \t" if is_whitespace else re.escape(separator)
        self.pad = pad = "" if is_whitespace else " *+"
        self.cell = rf'{pad}(?:{_QUOTED}{pad}|(?!")[^{marks}\n]*+)'
        self._cells = re.compile(f"(?<![^{marks}]){self.cell}")

    def split_plainly(self, line: str) -> list[str]:
        """As if quotes meant nothing."""
        return line.split(None if self.separator == WHITESPACE else self.separator)

    def split_keeping_spaces(self, row: str) -> list[str]:
        if '"' not in row:
            return self.split_plainly(row)
        return [
            cell.strip()[1:-1].replace('""', '"') if cell.lstrip(" ").startswith('"') else cell
            for cell in self._cells.findall(row)
            if cell or self.separator != WHITESPACE
        ]

    def split(self, row: str) -> list[str]:
        return list(map(str.strip, self.split_keeping_spaces(row)))

    def join(self, cells: Sequence[str]) -> str:
        return self.separator.join('"' + cell.replace('"', '""') + '"' for cell in cells)


class Mender:
    """Tells a quoted cell of several lines from a stray quote, in the light of the first rows."""

    def __init__(self, splitter: Splitter, text: str) -> None:
        self._splitter, self._text = splitter, text
        marks, pad, cell = splitter.marks, splitter.pad, splitter.cell
        start, between = f"(?<![^{marks}])", f"[{marks}]{'++' * (splitter.separator == WHITESPACE)}"
        self._quoted = re.compile(rf"{start}{pad}{_QUOTED}{pad}(?![^{marks}])")
        self._opening = re.compile(rf'{start}{pad}"')
        lines = next(_FIRST_LINES.finditer(text))[0].split("\n")
        plain = (splitter.split_plainly(line) for line in lines if '"' not in line)
        self._usual = {(len(row), *each) for row in plain for each in enumerate(row[:20])}
        # A bound on its cells keeps the search for the end of a row of several lines short.
        most = 3 * max(len(splitter.split_plainly(line)) for line in lines) + 5
        self._row = re.compile(rf"{cell}(?:{between}{cell}){{0,{most}}}+(?![^\n])")

    def _are_rows(self, lines: list[str]) -> bool:
        """Whether the lines between two quotes are whole rows, and not one cell's lines."""
        rows = [self._splitter.split_plainly(line) for line in lines]
        width = len(rows[0])
        if width == 1 or any(len(row) != width for row in rows):
            return False
        return any(
            all(map(is_number, column))
            or all(cell and (width, place, cell) in self._usual for cell in column[1:])
            for place, column in enumerate(zip(*rows, strict=True))
        )

    def row(self, line: str, offset: int) -> tuple[str, int]:
        """The row that begins with the line at this offset in the text, and its width."""
        row, bare = line, self._quoted.sub("q", line) if '"' in line else line
        if '"' in bare and self._opening.search(bare):
            match = self._row.match(self._text, offset)
            if match and not self._are_rows(match[0].split("\n")):
                row = match[0]
            else:
                row = self._splitter.join(self._splitter.split_plainly(line))
            bare = self._quoted.sub("q", row)
        return row, len(self._splitter.split_plainly(bare))
