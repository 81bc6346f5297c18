"""A table's rows of data, all of one width. Whatever is left out or mended is said."""

import re
from dataclasses import dataclass, field

from widemargin.formats.cells import is_number
from widemargin.formats.dataset import DataError
from widemargin.formats.dialect import COMMENT
from widemargin.formats.header import Heading
from widemargin.formats.records import WHITESPACE, Records, Splitter

MOST_FOOTER_ROWS = 10
HABIT = 0.05  # Where this share of the rows is short, their writer drops empty cells at the end.

_TOTAL = re.compile(r"((grand )?totals?|sum(me)?|gesamt|合计|总计):?", re.IGNORECASE)
_MEAN = re.compile(r"(mean|average|平均值?):?", re.IGNORECASE)  # These may be a class, too.


@dataclass
class Body:
    texts: list[str]
    lines: list[int]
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
    is_prose = 2 * sum(row[last].count(" ") > 2 for row in rows) > len(rows)
    return last if is_prose and 2 * sum(any(row[last + 1 :]) for row in rows) < len(rows) else None


def find_body(
    records: Records, splitter: Splitter, heading: Heading, sample: list[list[str]], unit: str
) -> Body:
    """`sample` is the first rows of data as cells. `unit` is what messages call a line."""
    start, end, texts = heading.first_row, len(records.texts), records.texts
    while heading.width > 1 and end > max(start + 1, len(texts) - MOST_FOOTER_ROWS):
        if not _is_footer(splitter.split(texts[end - 1]), heading, sample):
            break
        end -= 1
    outside = (*range(start), *range(end, len(texts)))
    skipped = [records.lines[place] for place in outside if place != heading.header_row]
    spilling = _spilling_column(heading, sample)
    width = heading.width if spilling is None else spilling + 1
    body = Body([], [], width, skipped)

    header = None if heading.header_row is None else texts[heading.header_row]
    separator, has_comments = splitter.separator, 0 in heading.numeric
    short, spilled = [], 0
    rows = zip(texts[start:end], records.widths[start:end], records.lines[start:end], strict=True)
    for text, count, line in rows:
        is_comment = (count != width or (has_comments and "#" in text)) and COMMENT.match(text)
        if is_comment or (text == header and width > 1):
            skipped.append(line)
            continue
        if count < width:
            short.append((line, count))
            text += separator * (width - count)
        elif (
            count > width and separator != WHITESPACE and text.endswith(separator * (count - width))
        ):
            text = text[: width - count]
        elif count > width:
            cells = splitter.split(text)
            if spilling is None and any(cells[width:]):
                raise _uneven(f"{unit} {line}", count, width)
            spilled += any(cells[width:])
            rest = separator.join(cells[width - 1 :]).rstrip(separator)
            text = splitter.join([*cells[: width - 1], rest])
        body.texts.append(text)
        body.lines.append(line)

    if short and (separator == WHITESPACE or len(short) < max(3, HABIT * len(body.texts))):
        raise _uneven(f"{unit} {short[0][0]}", short[0][1], width)
    if short:
        body.notes.append(f"{len(short):,} short rows end in missing cells")
    if spilled:
        body.notes.append(f"text that spills over its column joined in {spilled:,} rows")
    return body


def _uneven(place: str, count: int, width: int) -> DataError:
    return DataError(
        f"{place} has {count} cell{'s' * (count != 1)} where the table has {width}. Correct it, "
        "or give the right --sep."
    )
