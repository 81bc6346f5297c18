"""From separated cells to a table: its layout is found, and then its rows are parsed."""

import re

from widemargin.formats.body import find_body
from widemargin.formats.dataset import DataError, listed
from widemargin.formats.dialect import (
    describe_separator,
    find_decimal,
    find_separator,
    first_lines,
    sample_rows,
)
from widemargin.formats.header import find_heading
from widemargin.formats.options import Expected, ReadOptions
from widemargin.formats.parsing import Parser
from widemargin.formats.records import Records, find_records
from widemargin.formats.splitting import WHITESPACE, Splitter
from widemargin.formats.table import Table, unique_names

_MARKUP = re.compile(
    r'\s*+((\[\s*+)?\{\s*+"|\[\s*+\[\s*+[-\d"]|<(\?xml|!doctype|html|table))', re.I
)


def read_records(
    source: str,
    records: Records,
    splitter: Splitter,
    options: ReadOptions,
    expected: Expected,
    kind: str,
    unit: str = "line",
) -> Table:
    """`kind` starts the description, and `unit` is what messages call a line."""
    if not records:
        raise DataError("it has no rows. Check that it was saved whole.")
    separator = splitter.separator
    rows = sample_rows(records, splitter)
    heading = find_heading(rows, separator == WHITESPACE, options.header, expected)
    rows = rows[heading.first_row :]
    body = find_body(records, splitter, heading, rows, unit)
    if not body.rows:
        raise DataError("it has a header but no rows. If that line is data, give --no-header.")
    places = [f"{unit} {line}" for line in records.lines[heading.first_row :][: len(rows)]]
    decimal = options.decimal or find_decimal(rows, places, separator)
    parser = Parser(body.rows, body.width, separator, decimal)

    given = heading.names or [""] * body.width
    frame = parser.frame()
    is_filled = frame.notna().any().sort_index().tolist()
    # Separators at the ends of lines leave columns with no name and nothing in them. Without a
    # header, columns are known by their place, so those between others stay.
    kept = [place for place in range(body.width) if given[place] or is_filled[place]]
    if not kept:
        raise DataError("all its cells are empty. Check that it was saved whole.")
    if heading.names is None:
        last = max(kept[-1], min(len(expected.names), body.width) - 1)
        kept = list(range(0 if expected.has_header is not None else kept[0], last + 1))
    place_of = dict(zip(unique_names(given[place] for place in kept), kept, strict=True))
    frame = frame[kept].set_axis(list(place_of), axis=1)

    notes = [kind, "no header"]
    if heading.header_row is not None:
        notes[1] = f"header on {unit} {records.lines[heading.header_row]}"
    if decimal == ",":
        notes.append("decimal commas")
    if skipped := body.skipped:
        notes.append(f"{unit}{'s' * (len(skipped) > 1)} {listed(skipped, 5)} skipped as not data")
    return Table(
        source,
        frame,
        heading.names is not None,
        ", ".join(notes + body.notes),
        body.rows.lines,
        lambda name, rows: parser.text([place_of[name]], rows).iloc[:, 0].str.strip(),
        decimal,
        unit,
    )


def read_delimited(
    source: str, content: bytes, encoding: str, options: ReadOptions, expected: Expected
) -> Table:
    """`content` is UTF-8, and `encoding` is what the file was in."""
    head = first_lines(content)
    if options.sep is None and _MARKUP.match(head):
        raise DataError("it is JSON, XML or a web page, not a table. Save it as CSV.")
    splitter = Splitter(find_separator(head, options.sep, expected))
    if head.startswith(("sep=", '"sep=')):
        content = content[len(head.partition("\n")[0].encode()) :]
    kind = describe_separator(splitter.separator)
    if not content.isascii():
        kind = f"{encoding} text, {kind}"
    return read_records(source, find_records(content, splitter), splitter, options, expected, kind)
