"""A table as it was read: columns of numbers or of text, and where each row came from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from widemargin.formats.cells import MISSING_IN_ANY_CASE, is_gap, name_key, parse_number
from widemargin.formats.dataset import DataError

MOST_LEVELS = 20  # More different whole numbers than this are measurements, not categories.
SAMPLE_CELLS = 1000


@dataclass(frozen=True, eq=False)
class Table:
    source: str  # the file's name, for messages
    frame: pd.DataFrame  # float64 or text, with NaN for a missing cell
    has_header: bool
    description: str  # what was found and assumed
    lines: np.ndarray
    spell: Callable[[str, np.ndarray], pd.Series]  # reads rows of numbers again as text
    decimal: str = "."
    unit: str = "line"
    files: Sequence[str] | None = None  # of a folder, the file that each row came from

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def find(self, name: str) -> str | None:
        """The column of this name, or the only one that differs from it in case and spacing."""
        if name in self.frame:
            return name
        return self._by_key.get(name_key(name))

    @cached_property
    def _by_key(self) -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        for name in self.names:
            found[name_key(name)] = None if name_key(name) in found else name
        return found

    @cached_property
    def _numeric(self) -> set[str]:
        return set(self.frame.select_dtypes("number"))

    def place(self, row: int) -> str:
        return self.files[row] if self.files else f"{self.unit} {self.lines[row]}"

    def title(self, name: str) -> str:
        return name if name.startswith("column ") else f"column {name!r}"

    def is_numeric(self, name: str) -> bool:
        return name in self._numeric

    def spelled(self, name: str, rows: np.ndarray | None = None) -> pd.Series:
        """The cells as the file has them: +1, 007 or 1.0."""
        column = self.frame[name] if rows is None else self.frame[name].iloc[rows]
        if not self.is_numeric(name):
            return column
        cells = self.spell(name, np.arange(len(column)) if rows is None else rows)
        return cells.set_axis(column.index).rename(name).where(column.notna())

    def fault(self, row: int, name: str, complaint: str) -> DataError:
        cell = self.spelled(name, np.array([row])).fillna("").iloc[0][:40]
        place = f"{self.place(row)}, {self.title(name)}"
        return DataError(f"{self.source}: {place}: {cell!r} {complaint}")

    def numbers(self, name: str) -> np.ndarray:
        """A column that must hold numbers, with NaN for a missing cell."""
        if self.is_numeric(name):
            return self.frame[name].to_numpy()
        numbers, is_text = _parse_cells(self.frame[name], self.decimal)
        if is_text.any():
            raise self._no_number(int(is_text.argmax()), name)
        return numbers

    def refuse_stray_text(self, names: Iterable[str]) -> None:
        """One mistyped cell must not turn a column of measurements into categories."""
        for name in names:
            if self.is_numeric(name) or _is_surely_text(self.frame[name], self.decimal):
                continue
            numbers, is_text = _parse_cells(self.frame[name], self.decimal)
            numbers = numbers[~np.isnan(numbers)]
            share = len(numbers) / max(len(numbers) + is_text.sum(), 1)
            is_measured = share > 0.5 and (is_text.sum() == 1 or (numbers % 1).any())
            if is_measured or (share > 0.9 and len(np.unique(numbers)) > MOST_LEVELS):
                raise self._no_number(int(is_text.argmax()), name)

    def _no_number(self, row: int, name: str) -> DataError:
        return self.fault(
            row, name, f"is not a number such as 1{self.decimal}5. Correct or empty it."
        )


def _parse_cells(column: pd.Series, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """The numbers, and which cells are neither numbers nor gaps."""
    codes, levels = pd.factorize(column)
    cells = [*levels.tolist(), ""]  # A missing cell's code is -1.
    numbers = [parse_number(cell, decimal) for cell in cells]
    is_text = [each is None and not is_gap(cell) for each, cell in zip(numbers, cells, strict=True)]
    return np.array(numbers, float)[codes], np.array(is_text)[codes]


def _is_surely_text(column: pd.Series, decimal: str) -> bool:
    """Of a long column, by a sample: one with mostly numbers passes less than once in 10^50."""
    if column.count() <= SAMPLE_CELLS:
        return False
    rows = np.random.default_rng(0).choice(np.flatnonzero(column.notna()), SAMPLE_CELLS)
    return bool(_parse_cells(column.iloc[rows], decimal)[1].mean() > 0.75)


def _tidy_text(column: pd.Series) -> pd.Series:
    """Stripped, with NaN for a missing cell."""
    column = column.str.strip()
    is_missing = column.isin(MISSING_IN_ANY_CASE)
    return column.mask(is_missing) if is_missing.any() else column


def typed(column: pd.Series, decimal: str) -> pd.Series:
    """A column of text as numbers if every cell is a number or a gap, else as tidy text."""
    column = _tidy_text(column)
    first = [cell for cell in column.iloc[np.flatnonzero(column.notna())[:50]] if not is_gap(cell)]
    if column.notna().any() and not first and all(map(is_gap, column.dropna().unique())):
        return column  # With no number beside it, "none" is a word.
    for mark in (decimal, ".,".replace(decimal, "")):
        if all(parse_number(cell, mark) is not None for cell in first):
            numbers, is_text = _parse_cells(column, mark)
            if not is_text.any():
                return pd.Series(numbers)
    return column


def unique_names(names: Iterable[str]) -> list[str]:
    """A column without a name is "column 3", and a second "age" is "age (2)"."""
    copies: dict[str, int] = {}
    for place, given in enumerate(names, 1):
        name = base = " ".join(given.split()) or f"column {place}"
        while name in copies:
            copies[base] += 1
            name = f"{base} ({copies[base]})"
        copies[name] = 1
    return list(copies)
