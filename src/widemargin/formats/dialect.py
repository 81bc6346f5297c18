"""Finding a text table's separator and decimal mark, from its first rows."""

import re
from collections import Counter
from dataclasses import dataclass

from widemargin.formats.cells import PLAIN_NUMBER, is_number, known_names, name_key, parse_number
from widemargin.formats.dataset import DataError
from widemargin.formats.options import Expected
from widemargin.formats.records import Records, find_records
from widemargin.formats.splitting import NO_SEPARATOR, WHITESPACE, Splitter

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", "\uff0c": "commas"}
SPELLED_OUT = {"tab": "\t", "\\t": "\t", "space": WHITESPACE, "none": NO_SEPARATOR}
SAMPLE_ROWS, SAMPLE_CELLS, SAMPLE_COLUMNS = 300, 5000, 100
COMMENT = re.compile(r"\s*(#+(\s|$)|```)")  # A spreadsheet's #DIV/0! is no comment.

_HEAD = re.compile(rb"(\s*+[^\n]++){0,%d}+" % SAMPLE_ROWS)


def first_lines(content: bytes) -> str:
    return next(_HEAD.finditer(content))[0].decode()


def usual_width(rows: list[list[str]]) -> int:
    return max(Counter(map(len, rows)).items(), key=lambda pair: pair[::-1])[0]


def sample_rows(records: Records, splitter: Splitter) -> list[list[str]]:
    """The first rows as cells: fewer of a wide table."""
    count = max(30, SAMPLE_CELLS // max(records.widths[:SAMPLE_ROWS]))
    return [splitter.split(text) for text in records[: min(count, SAMPLE_ROWS)].texts()]


def sample_columns(width: int) -> list[int]:
    """Of a wide table, its first and last columns."""
    half = SAMPLE_COLUMNS // 2
    return [*range(min(half, width)), *range(max(half, width - half), width)]


@dataclass(frozen=True)
class _Fit:
    """How the first rows look under one separator."""

    is_table: bool = False
    even: float = 0  # the share of rows that have the usual width
    numbers: float = 0  # the share of cells that are numbers
    words: float = 0  # the other cells, to a row
    has_runs: bool = False  # whether many rows have a cell of several numbers, such as "5 2.5"


def _fit(head: str, separator: str, expected: Expected) -> _Fit:
    if separator not in head and separator != WHITESPACE:
        return _Fit()
    splitter = Splitter(separator)
    records = find_records(head.encode(), splitter)
    if max(records.widths, default=0) < 2:
        return _Fit()
    plain = [place for place, text in enumerate(records.texts()) if not COMMENT.match(text)]
    rows = sample_rows(records[plain] if plain else records, splitter)
    width = usual_width(rows)
    if width < 2:
        return _Fit()
    body = [row for row in rows if len(row) == width]
    even = len(body) / (len(rows) - min(rows.index(body[0]), 5))  # Titles do not count.
    columns = [[row[place] for row in body] for place in sample_columns(width)]
    cells = [cell for column in columns for cell in column if cell] or [""]
    words = [cell for cell in cells if not is_number(cell)]
    share = 1 - len(words) / len(cells)
    runs = sum(all(map(is_number, word.split() or [""])) for word in words)

    # Lines of prose have spaces and commas too, so these need more to speak for them.
    known = known_names(expected.names)
    has_names = any(name_key(cell) in known for row in rows[:2] for cell in row)
    has_classes = any(2 * len(set(column)) <= len(column) for column in columns)
    is_spaced = separator == WHITESPACE or head.count(separator) == head.count(separator + " ")
    if has_names and (separator != WHITESPACE or even > 0.8):
        is_table = True
    elif len(expected.names) == 2 and expected.has_header is not None and width > 2:
        is_table = False
    elif share >= 0.3:
        is_table = even >= 0.5
    elif is_spaced or separator == "\uff0c":
        is_expected = len(expected.names) > 2 and len(expected.names) - width in (0, 1)
        is_table = even > 0.8 and (has_classes or is_expected)
    else:
        is_table = even >= (0.5 if has_classes else 0.8)
    return _Fit(is_table, round(even, 1), share, len(words) / len(body), 2 * runs > len(body))


def find_separator(head: str, given: str | None, expected: Expected) -> str:
    """The right one gives rows of one width, and leaves the numbers whole."""
    if given is not None:
        separator = SPELLED_OUT.get(given.lower(), given)
        if len(separator) != 1 or separator in '"\n':
            raise DataError(f"--sep must be one character, tab, space or none, not {given!r}.")
        return separator
    if stated := re.match(r'"?sep=([^"\n])"?\n', head):  # Excel's way of saying it
        return stated[1]
    head = re.sub(r"\n\n+", "\n", head)
    if name_key(head.strip().partition("\n")[0].strip('"')) in known_names(expected.names):
        return NO_SEPARATOR
    fits = {separator: _fit(head, separator, expected) for separator in SEPARATORS}
    separator = max(fits, key=lambda key: (fits[key].is_table, fits[key].even, fits[key].numbers))
    best = fits[separator]
    if best.is_table and not best.has_runs:
        return separator
    # Decimal commas, or a few tabs among the spaces, make another separator seem to fit.
    spaces = _fit(head, WHITESPACE, expected)
    is_better = spaces.numbers > best.numbers and spaces.words < best.words - 0.1
    if spaces.is_table and (not best.is_table or (is_better and spaces.even >= best.even)):
        return WHITESPACE
    return separator if best.is_table else NO_SEPARATOR


def describe_separator(separator: str) -> str:
    if separator == NO_SEPARATOR:
        return "one column"
    return "separated by " + (SEPARATORS | {WHITESPACE: "spaces"}).get(separator, repr(separator))


def find_decimal(rows: list[list[str]], places: list[str], separator: str) -> str:
    """The mark under which more of the cells are numbers. 1,234 is one under either."""
    marked = (cell for row in rows for cell in row if "." in cell or "," in cell)
    if all(map(PLAIN_NUMBER.fullmatch, marked)):
        return "."
    votes: Counter[str] = Counter()
    doubtful = None
    for line, row in zip(places, rows, strict=False):
        for cell in (row[place] for place in sample_columns(len(row))):
            marks = [mark for mark in ".," if parse_number(cell, mark) is not None]
            if len(marks) == 1:
                votes[marks[0]] += 1
            elif marks and "," in cell:
                doubtful = doubtful or f"{line}: {cell!r}"
    if doubtful and not votes and separator != ",":
        raise DataError(
            f"{doubtful} may be a fraction or thousands. Give the decimal mark: --decimal , or "
            "--decimal ."
        )
    return "," if votes[","] > votes["."] else "."
