"""A table as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re

import numpy as np
import pandas as pd

_FORMULA = re.compile(r"\s*[-+=@\uff1d\uff0b\uff0d\uff20]\s*\S")
_NUMBER = re.compile(r"[-+]\d*[.,]?\d+([eE][-+]?\d+)?")


def _defuse(cell: str) -> str:
    """Spreadsheets run a cell that starts as a formula does, unless an apostrophe comes first."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _spell(column: pd.Series) -> list[str]:
    """With nothing for a missing cell. Most texts repeat or start harmlessly, and need no look."""
    if column.dtype.kind == "f":
        return ["" if value != value else f"{value:.10g}" for value in column.tolist()]
    codes, texts = pd.factorize(column)
    cells = [each if each[:1].isalnum() else _defuse(each) for each in texts.tolist()]
    return np.array([*cells, ""], object)[codes].tolist()


def as_text(table: pd.DataFrame, separator: str = ",") -> str:
    writer = csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n")
    writer.writerow(map(_defuse, table.columns))
    writer.writerows(zip(*(_spell(column) for _, column in table.items()), strict=True))
    return text.getvalue()
