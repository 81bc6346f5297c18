"""From rows of separated cells to a table. pandas parses, once the layout is known."""

import io
import re
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from widemargin.formats.body import Body, find_body
from widemargin.formats.cells import MISSING
from widemargin.formats.dataset import DataError, listed
from widemargin.formats.dialect import describe_separator, find_decimal, find_separator, sample_rows
from widemargin.formats.header import find_heading
from widemargin.formats.options import Expected, ReadOptions
from widemargin.formats.records import NO_SEPARATOR, WHITESPACE, Records, Splitter
from widemargin.formats.table import Table, typed, unique_names

# The spellings that keep a column of numbers on the parser's quick path; `typed` knows them all.
_GAPS = sorted({case(word) for word in MISSING for case in (str.lower, str.upper)} | {"NaN"})
_UNIT_SEPARATOR = "\x1f"
_MARKUP = re.compile(
    r'\s*+((\[\s*+)?\{\s*+"|\[\s*+\[\s*+[-\d"]|<(\?xml|!doctype|html|table))', re.I
)


class _Parser:
    def __init__(self, body: Body, separator: str, decimal: str) -> None:
        text = "\n".join(body.texts) + "\n"
        if separator == NO_SEPARATOR or not separator.isascii():  # pandas takes one byte.
            splitter, stand_in = Splitter(separator), Splitter(_UNIT_SEPARATOR)
            text = "".join(stand_in.join(splitter.split(row)) + "\n" for row in body.texts)
            separator = _UNIT_SEPARATOR
        self.content, self.shape = text.encode(), (len(body.texts), body.width)
        self.separator, self.decimal = r"\s+" if separator == WHITESPACE else separator, decimal

    def parse(self, **options: Any) -> pd.DataFrame:
        try:
            frame = pd.read_csv(
                io.BytesIO(self.content),
                sep=self.separator,
                decimal=self.decimal,
                header=None,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=_GAPS,
                low_memory=False,
                **options,
            )
            if len(frame) == self.shape[0] and ("usecols" in options or frame.shape == self.shape):
                return frame
        except (pd.errors.ParserError, pd.errors.EmptyDataError):
            pass
        raise DataError("its cells do not line up. Save it again as CSV.")

    def text(self, places: list[int]) -> pd.DataFrame:
        return self.parse(usecols=places, dtype=str)

    def frame(self) -> pd.DataFrame:
        """Numbers are handled in one block, since a table may have many thousands of columns."""
        frame = self.parse()
        numbers = frame.select_dtypes("number")
        values = numbers.to_numpy(float)
        is_finite = ~np.isinf(values).any(axis=0)
        numbers = pd.DataFrame(values[:, is_finite], columns=numbers.columns[is_finite], copy=False)
        texts = dict(frame.drop(columns=numbers.columns).items())
        # pandas has its own ideas of True, inf and very long numbers.
        if again := [k for k, column in texts.items() if infer_dtype(column) != "string"]:
            texts |= dict(self.text(again).items())
        others = {place: typed(column, self.decimal) for place, column in texts.items()}
        return pd.concat([numbers, pd.DataFrame(others, index=frame.index)], axis=1)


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
    if not records.texts:
        raise DataError("it has no rows. Check that it was saved whole.")
    separator = splitter.separator
    rows = sample_rows(records.texts, records.widths, splitter)
    heading = find_heading(rows, separator == WHITESPACE, options.header, expected)
    rows = rows[heading.first_row :]
    body = find_body(records, splitter, heading, rows, unit)
    if not body.texts:
        raise DataError("it has a header but no rows. If that line is data, give --no-header.")
    places = [f"{unit} {line}" for line in records.lines[heading.first_row :][: len(rows)]]
    decimal = options.decimal or find_decimal(rows, places, separator)
    parser = _Parser(body, separator, decimal)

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
        np.array(body.lines),
        lambda name: parser.text([place_of[name]]).iloc[:, 0].str.strip().rename(name),
        decimal,
        unit,
    )


def read_delimited(
    source: str, text: str, encoding: str, options: ReadOptions, expected: Expected
) -> Table:
    if options.sep is None and _MARKUP.match(text):
        raise DataError("it is JSON, XML or a web page, not a table. Save it as CSV.")
    splitter = Splitter(find_separator(text, options.sep, expected))
    if text.startswith(("sep=", '"sep=')):
        text = text[len(text.partition("\n")[0]) :]
    kind = describe_separator(splitter.separator)
    if not text.isascii():
        kind = f"{encoding} text, {kind}"
    return read_records(source, splitter.records(text), splitter, options, expected, kind)
