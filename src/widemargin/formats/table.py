"""Text tables of numbers with one column of labels."""

import io
import re

import numpy as np
import pandas as pd

from widemargin.formats.dataset import DataError, Dataset, tidy_labels
from widemargin.formats.dialect import (
    SEPARATORS,
    TARGET_NAMES,
    WHITESPACE,
    Dialect,
    find_dialect,
    split,
)

MISSING = "", "?", "na", "n/a", "nan", "null", "#n/a"

# Nothing but separators, or a comment; a spreadsheet's #DIV/0! is neither.
_EMPTY = re.compile(r'[\s,;|"\x1a]*$|\s*#+(\s|$)')


def _parse(lines: list[str], numbers: list[int], dialect: Dialect) -> pd.DataFrame:
    try:
        frame = pd.read_csv(
            io.StringIO("\n".join(lines)),
            sep=r"\s+" if dialect.separator == WHITESPACE else dialect.separator,
            decimal=dialect.decimal,
            header=None,
            skipinitialspace=True,
            na_filter=False,
            low_memory=False,
        )
        if frame.shape == (len(lines), dialect.width):
            return frame
    except pd.errors.ParserError:
        pass
    for number, line in zip(numbers, lines, strict=True):
        if line.count('"') % 2:
            raise DataError(f"line {number} has a quote that does not close. Remove or close it.")
        if (width := len(split(line, dialect.separator))) != dialect.width:
            raise DataError(
                f"line {number} has {width} cells where most have {dialect.width}. Correct it."
            )
    raise DataError("its quotes do not pair up. Remove them, or save it again as CSV.")


def _find_target(names: list[str] | None, width: int, target: str | None) -> int:
    if names is None and target is None:
        return width - 1
    numbered = int(target) - 1 if target and target.isdecimal() else -1
    is_numbered = 0 <= numbered < width
    if names is None:
        if not is_numbered:
            raise DataError(f"it has no header, so --target must be a number from 1 to {width}.")
        return numbered
    folded = [name.casefold() for name in names]
    if target is not None and names.count(target) == 1:
        return names.index(target)
    # Beside a column with a label's other names, y is a coordinate.
    for wanted in (TARGET_NAMES[:-1], TARGET_NAMES) if target is None else ([target.casefold()],):
        found = [place for place, name in enumerate(folded) if name in wanted]
        if len(found) == 1:
            return found[0]
    if is_numbered:
        return numbered
    shown = ", ".join(map(repr, names[:30])) + (", ..." if len(names) > 30 else "")
    raise DataError(f"say which column holds the labels with --target. The columns are {shown}.")


def _as_numbers(column: pd.Series, decimal: str) -> np.ndarray:
    """With NaN for each cell that is not a number."""
    if column.dtype.kind not in "iuf":
        text = column.astype(str).str.strip()
        if decimal == ",":
            text = text.str.translate(str.maketrans(",.", ".,"))
        column = pd.to_numeric(text, errors="coerce")
    return np.asarray(column, np.float64)


def read_table(all_lines: list[str], target: str | None) -> Dataset:
    numbers = [number for number, line in enumerate(all_lines, 1) if not _EMPTY.match(line)]
    if not numbers:
        raise DataError("it has no rows.")
    lines = [all_lines[number - 1] for number in numbers]
    dialect = find_dialect(lines)
    numbers = numbers[dialect.first_row :]
    frame = _parse(lines[dialect.first_row :], numbers, dialect)
    # A separator at the end of each line leaves a column with no name and nothing in it.
    header = dialect.header or [""] * dialect.width
    frame = frame[
        [k for k in frame if header[k] or frame[k].dtype.kind in "iuf" or (frame[k] != "").any()]
    ]
    names = dialect.header and [header[place] for place in frame.columns]
    place = _find_target(names, frame.shape[1], target)
    titles = [repr(name) for name in names] if names else [str(k + 1) for k in frame.columns]

    def refuse(column: int, is_bad: np.ndarray, fault: str) -> None:
        if is_bad.any():
            row = int(is_bad.argmax())
            cell = str(frame.iat[row, column])[:40]
            raise DataError(f"line {numbers[row]}, column {titles[column]}: {cell!r} {fault}")

    columns = [_as_numbers(column, dialect.decimal) for _, column in frame.items()]
    labels = columns[place]
    if 2 * np.count_nonzero(np.isfinite(labels)) <= len(labels):
        labels = frame.iloc[:, place].astype(str).str.strip().to_numpy(str)
        is_missing = np.isin(np.char.lower(labels), MISSING)
        refuse(place, is_missing, "is no label. Fill it in or remove the line.")
    else:
        refuse(place, ~np.isfinite(labels), "is not a number like the other labels. Correct it.")
    features = [column for column in range(len(columns)) if column != place]
    if not features:
        raise DataError("it has labels but no features.")
    for column in features:
        fault = f"is not a number such as 1{dialect.decimal}5. Correct or remove it."
        refuse(column, ~np.isfinite(columns[column]), fault)

    found = [f"separated by {SEPARATORS[dialect.separator]}", f"labels in column {titles[place]}"]
    if dialect.decimal == ",":
        found.append("decimal commas")
    if dialect.first_row > bool(names):
        found.append(f"data from line {numbers[0]}")
    X = np.column_stack([columns[column] for column in features])
    return Dataset(X, tidy_labels(labels), ", ".join(found), names and [names[k] for k in features])
