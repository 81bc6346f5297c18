"""Cells parsed by their columns' kinds. Nothing is learned here, so all folds share the work."""

import warnings
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from widemargin.preparation.columns import Column, identity
from widemargin.preparation.dates import read_dates
from widemargin.preparation.faults import CellError
from widemargin.text import terms


@dataclass(frozen=True)
class Counts:
    """How often each row has each name: a text's terms, or the one name of its category."""

    matrix: Any
    names: pd.Index

    def __getitem__(self, rows: Any) -> "Counts":
        return Counts(self.matrix[rows], self.names)


@dataclass(frozen=True)
class Cells:
    columns: list[Column] | None  # None for a plain matrix
    numbers: Any  # all numeric columns: an array with NaN where missing, or a CSR matrix
    others: list[Any]  # for each other column in use, days or `Counts`

    def __len__(self) -> int:
        return int(self.numbers.shape[0])

    def __getitem__(self, rows: Any) -> "Cells":
        others = [each[rows] for each in self.others]
        return replace(self, numbers=self.numbers[rows], others=others)

    def features(self, encode: Callable[["Cells"], Any]) -> Any:
        """Rows that are held elsewhere are encoded there."""
        return encode(self)


def other_columns(columns: list[Column] | None) -> list[Column]:
    return [each for each in columns or [] if each.is_used and each.kind != "number"]


def _count_categories(cells: pd.Series) -> Counts:
    codes, spellings = pd.factorize(cells)
    # An empty cell, whose code is -1, is a category too.
    places, names = pd.factorize(np.array([*map(identity, spellings), ""], object))
    entries = np.ones(len(cells)), places[codes], np.arange(len(cells) + 1)
    return Counts(sparse.csr_array(entries, (len(cells), len(names))), pd.Index(names, object))


def _count_terms(cells: pd.Series) -> Counts:
    places: dict[str, int] = defaultdict(count().__next__)
    indices, values, ends = array("i"), array("f"), array("q", [0])
    for text, is_missing in zip(cells.tolist(), cells.isna(), strict=True):
        tally = Counter(() if is_missing else terms(str(text)))
        indices.extend(map(places.__getitem__, tally))
        values.extend(tally.values())
        ends.append(len(indices))
    entries = np.asarray(values), np.asarray(indices), np.asarray(ends)
    matrix = sparse.csr_array(entries, (len(cells), len(places)))
    return Counts(matrix, pd.Index(list(places), object))


def _read_numbers(frame: pd.DataFrame) -> np.ndarray:
    words = [name for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]
    converted = frame.assign(**{each: pd.to_numeric(frame[each], "coerce") for each in words})
    numbers = converted.to_numpy(np.float64, na_value=np.nan)
    is_bad = np.isinf(numbers) | (np.isnan(numbers) & frame.notna().to_numpy(bool))
    if is_bad.any():
        row, place = np.argwhere(is_bad)[0]
        fault = "is not a number like the column's others. Correct or empty it."
        raise CellError(int(row), frame.columns[place], frame.iat[row, place], fault)
    return numbers


def read_cells(frame: pd.DataFrame, columns: list[Column]) -> Cells:
    """Columns are found by name. Those that are not in use may be absent.

    The result's columns have the order that their dates showed.
    """
    for each in columns:
        if each.is_used and each.name not in frame.columns:
            raise ValueError(f"X has no column {each.name!r}, which the model was trained on.")
    numbers = _read_numbers(frame[[each.name for each in columns if each.kind == "number"]])
    others, settled = list[Any](), {}
    for each in other_columns(columns):
        cells = frame[each.name]
        if each.kind != "date":
            others.append((_count_terms if each.kind == "text" else _count_categories)(cells))
            continue
        days, order = read_dates(cells, each.date_order)
        if each.date_order not in (None, order):
            message = f"The dates in {each.name!r} do not fit {each.date_order}, and were read as"
            warnings.warn(f"{message} {order}.", stacklevel=2)
        others.append(days)
        settled[each] = replace(each, date_order=order)
    return Cells([settled.get(each, each) for each in columns], numbers, others)
