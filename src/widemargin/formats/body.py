"""A table's rows of data, all of one width. Whatever is left out or mended is said."""

import re
from dataclasses import dataclass, field

import numpy as np

from widemargin.formats.cells import is_number
from widemargin.formats.dataset import DataError
from widemargin.formats.dialect import COMMENT
from widemargin.formats.header import Heading
from widemargin.formats.records import TELLING_BYTES, Records
from widemargin.formats.splitting import WHITESPACE, Splitter

MOST_FOOTER_ROWS = 10
HABIT = 0.05  # Where this share of the rows is short, their writer drops empty cells at the end.

_TOTAL = re.compile(r"((grand )?totals?|sum(me)?|gesamt|合计|总计):?", re.IGNORECASE)
_PROSE = re.compile(r"( \S+){3}|[\u3001-\uffff]{6}")  # several words, or a Chinese clause
_MEAN = re.compile(r"(mean|average|平均值?):?", re.IGNORECASE)  # These may be a class, too.
_COMMENT_STARTS = b"#` \t\v\f\xc2\xe2\xe3"  # The last three begin other spaces.


@dataclass
class Body:
    rows: Records
    width: int
    skipped: list[int]  # the lines that hold something other than data or the header
    notes: list[str] = field(default_factory=list)


def _is_footer(row: list[str], heading: Heading, sample: list[list[str]]) -> bool:
    place, first = next(((k, cell) for k, cell in enumerate(row) if cell), (0, ""))
    if is_number(first) or sum(other[place : place + 1] == [first] for other in sample) > 1:
        return False
    rest = [cell for cell in row[place + 1 :] if cell]
    if not rest:
        return len(row) < heading.width or place in heading.numeric
    is_mean = _MEAN.fullmatch(first) and (place in heading.numeric or not all(row))
    return bool(is_mean or _TOTAL.fullmatch(first)) and all(map(is_number, rest))


def _spilling_column(heading: Heading, sample: list[list[str]]) -> int | None:
    """The last named column, if it is free text: separators in it are often left unquoted."""
    last = max(k for k, name in enumerate(heading.names or ["x"] * heading.width) if name or not k)
    rows = [row for row in sample if len(row) > last]
    if 1 < last == heading.width - 1:  # An extra cell might as well have shifted the others.
        return None
    is_prose = 2 * sum(bool(_PROSE.search(row[last])) for row in rows) > len(rows)
    return last if is_prose and 2 * sum(any(row[last + 1 :]) for row in rows) < len(rows) else None


def _even_out(body: Body, splitter: Splitter, may_spill: bool, unit: str) -> None:
    """Give every row the table's width, or refuse one that a lost or extra cell has shifted."""
    width, separator, rows = body.width, splitter.separator, body.rows
    widths = rows.widths
    short, long = (np.flatnonzero(each).tolist() for each in (widths < width, widths > width))
    is_habit = len(short) >= max(3, HABIT * len(rows)) and widths.mean() > HABIT * width
    if short and (separator == WHITESPACE or not is_habit):
        raise _uneven(f"{unit} {rows.lines[short[0]]}", widths[short[0]], width)
    texts = {place: rows.text(place) + separator * int(width - widths[place]) for place in short}
    spilled = 0
    for place in long:
        text, extra = rows.text(place), int(widths[place] - width)
        if separator != WHITESPACE and text.endswith(separator * extra):
            texts[place] = text[:-extra]
            continue
        cells = splitter.split_keeping_spaces(text)
        spills = bool("".join(cells[width:]).strip())
        if spills and not may_spill:
            raise _uneven(f"{unit} {rows.lines[place]}", widths[place], width)
        spilled += spills
        rest = separator.join(cells[width - 1 :]).rstrip(separator + " ")
        texts[place] = splitter.join([*cells[: width - 1], rest])
    body.rows = rows.rewritten(texts)
    if short:
        body.notes.append(f"{len(short):,} short rows end in missing cells")
    if spilled:
        body.notes.append(f"text that spills over its column joined in {spilled:,} rows")


def _intruders(records: Records, heading: Heading, width: int) -> list[int]:
    """Among the data may be comments, and the header again where files were joined."""
    found = []
    if heading.header_row is not None and width > 1:
        header = records.text(heading.header_row)
        beginning = (bytes([code]) for code in header.encode()[:TELLING_BYTES])
        found += records.find(header.__eq__, beginning)
    if b"#" in records.content or b"`" in records.content:
        comments = records.find(COMMENT.match, [_COMMENT_STARTS])
        found += [k for k in comments if 0 in heading.numeric or records.widths[k] != heading.width]
    return found


def find_body(
    records: Records, splitter: Splitter, heading: Heading, sample: list[list[str]], unit: str
) -> Body:
    """`sample` is the first rows of data as cells. `unit` is what messages call a line."""
    start, end = heading.first_row, len(records)
    while heading.width > 1 and end > max(start + 1, len(records) - MOST_FOOTER_ROWS):
        if not _is_footer(splitter.split(records.text(end - 1)), heading, sample):
            break
        end -= 1
    spilling = _spilling_column(heading, sample)
    width = heading.width if spilling is None else spilling + 1
    left_out = {*range(start), *_intruders(records, heading, width), *range(end, len(records))}
    skipped = records.lines[sorted(left_out - {heading.header_row})].tolist()
    body = Body(records.without(list(left_out)), width, skipped)
    _even_out(body, splitter, spilling is not None, unit)
    return body


def _uneven(place: str, count: int, width: int) -> DataError:
    return DataError(
        f"{place} has {count} cell{'s' * int(count != 1)} where the table has {width}. Correct it, "
        "or give the right --sep."
    )
