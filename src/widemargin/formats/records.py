"""Cutting text into rows that a CSV parser cannot misread.

A parser takes any quote at the start of a cell for CSV's, and a stray one then swallows the rows up
to the next. Here such a row is split at each separator instead, and quoted properly.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from widemargin.formats.cells import is_number

WHITESPACE, NO_SEPARATOR = " ", "\0"  # Decoded text has no NUL.

_QUOTED = r'"(?:[^"]++|"")*+"'


@dataclass(frozen=True)
class Records:
    """Parallel lists, without the empty rows."""

    texts: list[str]
    widths: list[int]
    lines: list[int]  # where each starts, from 1


class Splitter:
    def __init__(self, separator: str) -> None:
        self.separator = separator
        is_whitespace = separator == WHITESPACE
        marks = " \t" if is_whitespace else re.escape(separator)
        pad = "" if is_whitespace else " *+"
        start, between = f"(?<![^{marks}])", f"[{marks}]{'++' * is_whitespace}"
        cell = rf'{pad}(?:{_QUOTED}{pad}|(?!")[^{marks}\n]*+)'
        self._quoted = re.compile(rf"{start}{pad}{_QUOTED}{pad}(?![^{marks}])")
        self._opening = re.compile(rf'{start}{pad}"')
        self._cell, self._cell_pattern = re.compile(rf"{start}{cell}"), cell
        clean = rf'{pad}(?:{_QUOTED}{pad}|[^{marks}"]*+)'
        self._clean = re.compile(rf"{clean}(?:{between}{clean})*+")
        self._between = between
        self._blank = f'{separator} \t"\x1a\xa0\u3000\f'

    def split_keeping_spaces(self, record: str) -> list[str]:
        if '"' not in record:
            return self._split_plainly(record)
        return [
            cell.strip()[1:-1].replace('""', '"') if cell.lstrip(" ").startswith('"') else cell
            for cell in self._cell.findall(record)
            if cell or self.separator != WHITESPACE
        ]

    def split(self, record: str) -> list[str]:
        return list(map(str.strip, self.split_keeping_spaces(record)))

    def join(self, cells: Sequence[str]) -> str:
        return self.separator.join('"' + cell.replace('"', '""') + '"' for cell in cells)

    def _split_plainly(self, line: str) -> list[str]:
        return line.split(None if self.separator == WHITESPACE else self.separator)

    def _widths(self, lines: list[str]) -> list[int]:
        if (separator := self.separator) == WHITESPACE:
            return [len(line.split()) for line in lines]
        return [line.count(separator) + 1 for line in lines]

    def _are_rows(self, lines: list[str], usual: set[tuple[int, int, str]]) -> bool:
        """Whether the lines between two quotes are whole rows, and not one cell's lines."""
        rows = [self._split_plainly(line) for line in lines]
        width = len(rows[0])
        if width == 1 or any(len(row) != width for row in rows):
            return False
        return any(
            all(map(is_number, column))
            or all(cell and (width, place, cell) in usual for cell in column[1:])
            for place, column in enumerate(zip(*rows, strict=True))
        )

    def _mend_quotes(self, text: str, lines: list[str]) -> list[str]:
        """Rewrites `lines`, and returns them with each quoted cell as one letter, for counting."""
        bare, offset, end = lines.copy(), 0, 0
        plain = (self._split_plainly(line) for line in lines[:300] if '"' not in line)
        usual = {(len(row), place, cell) for row in plain for place, cell in enumerate(row[:20])}
        # A bound on its cells keeps the search for the end of a row of several lines short.
        cell, most = self._cell_pattern, 3 * max(self._widths(lines[:300])) + 5
        record = re.compile(rf"{cell}(?:{self._between}{cell}){{0,{most}}}+(?![^\n])")
        for place, line in enumerate(lines):
            start, offset = offset, offset + len(line) + 1
            if place < end:
                lines[place] = ""
            elif '"' not in line:
                continue
            elif self._clean.fullmatch(line):  # the usual case, and five times as quick
                bare[place] = "q".join(line.split('"')[::2])
            else:
                bare[place] = self._quoted.sub("q", line)
                if not self._opening.search(bare[place]):
                    continue
                match = record.match(text, start)
                if match and not self._are_rows(match[0].split("\n"), usual):
                    lines[place], end = match[0], place + match[0].count("\n") + 1
                else:
                    lines[place] = self.join(self._split_plainly(line))
                bare[place] = self._quoted.sub("q", lines[place])
        return bare

    def records(self, text: str) -> Records:
        if self.separator == WHITESPACE:
            text = text.replace("\u3000", " ").replace("\xa0", " ")
        lines = text.split("\n")
        bare = self._mend_quotes(text, lines) if '"' in text else lines
        blank = self._blank
        kept = [place for place, line in enumerate(lines) if line.strip(blank)]
        widths = self._widths([bare[place] for place in kept])
        return Records([lines[place] for place in kept], widths, [place + 1 for place in kept])
