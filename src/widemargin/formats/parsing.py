"""From rows of one width to columns of numbers or text. pandas parses, a piece to a thread."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from widemargin.formats.cells import MISSING_IN_ANY_CASE
from widemargin.formats.dataset import DataError
from widemargin.formats.records import Records
from widemargin.formats.splitting import NO_SEPARATOR, WHITESPACE, Splitter
from widemargin.formats.table import typed
from widemargin.runtime.team import Team

# The parser holds some 25 bytes a cell, and spends on each column what 1,000 of its cells take.
PIECE_CELLS, FEWEST_PIECE_ROWS = 1 << 18, 2048

_UNIT_SEPARATOR = "\x1f"


def _in_threads(job: Callable[[Any], Any], tasks: list[Any]) -> list[Any]:
    outcomes: list[Any] = [None] * len(tasks)

    def work(place: int) -> None:
        outcomes[place] = job(tasks[place])

    Team(None).run(work, range(len(tasks)))
    return outcomes


class Parser:
    def __init__(self, rows: Records, width: int, separator: str, decimal: str) -> None:
        self._rows, self._width, self._separator, self._decimal = rows, width, separator, decimal

    def _parse(self, rows: Records, **options: Any) -> pd.DataFrame:
        separator = self._separator
        if separator == NO_SEPARATOR or not separator.isascii():  # pandas takes one byte.
            split, join = Splitter(separator).split, Splitter(separator := _UNIT_SEPARATOR).join
            content = "".join(join(split(row)) + "\n" for row in rows.texts()).encode()
        else:
            content = rows.joined()
        try:
            frame = pd.read_csv(
                io.BytesIO(content),
                sep=r"\s+" if separator == WHITESPACE else separator,
                decimal=self._decimal,
                header=None,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=MISSING_IN_ANY_CASE,
                low_memory=False,
                **options,
            )
            if len(frame) == len(rows) and ("usecols" in options or frame.shape[1] == self._width):
                return frame
        except (pd.errors.ParserError, pd.errors.EmptyDataError):
            pass
        raise DataError("its cells do not line up. Save it again as CSV.")

    def _pieces(self, count: int) -> list[slice]:
        step = max(PIECE_CELLS // self._width, FEWEST_PIECE_ROWS)
        return [slice(start, start + step) for start in range(0, count, step)]

    def text(self, places: list[int], rows: Any = slice(None)) -> pd.DataFrame:
        chosen = self._rows[rows]
        parts = _in_threads(
            lambda piece: self._parse(chosen[piece], usecols=places, dtype=str),
            self._pieces(len(chosen)),
        )
        return pd.concat(parts, ignore_index=True)

    def _read_piece(self, piece: slice, values: np.ndarray) -> tuple[set[int], dict[int, Any]]:
        """Puts its numbers in `values`. Returns their columns, and the columns of text."""
        frame = self._parse(self._rows[piece])
        numbers = frame.select_dtypes("number")
        block = numbers.to_numpy(float).T
        values[numbers.columns, piece] = block
        others = frame.drop(columns=numbers.columns).items()
        # pandas has its own ideas of True, inf and very long numbers.
        texts = {place: column for place, column in others if infer_dtype(column) == "string"}
        return set(numbers.columns[~np.isinf(block).any(axis=1)]), texts

    def frame(self) -> pd.DataFrame:
        """Columns by their places. Numbers are one block, since there may be thousands of them."""
        values = np.empty((self._width, len(self._rows)))
        found = _in_threads(
            lambda each: self._read_piece(each, values), self._pieces(len(self._rows))
        )
        numeric = sorted(set.intersection(*(places for places, _ in found)))
        texts = {
            place: pd.concat([own[place] for _, own in found], ignore_index=True)
            for place in set.intersection(*(set(own) for _, own in found))
        }
        if again := sorted(set(range(self._width)).difference(numeric, texts)):
            texts |= dict(self.text(again).items())
        for row, place in enumerate(numeric):
            values[row] = values[place]
        numbers = pd.DataFrame(values[: len(numeric)].T, columns=numeric, copy=False)
        columns = _in_threads(lambda column: typed(column, self._decimal), list(texts.values()))
        others = pd.DataFrame(dict(zip(texts, columns, strict=True)), numbers.index)
        return pd.concat([numbers, others], axis=1)
