"""What a kernel supplies to training and prediction."""

from collections.abc import Callable
from functools import cache
from typing import Any, Protocol

import numpy as np

from widemargin.kernels.tiles import LINE, Terms
from widemargin.runtime.team import Team

# (right rows, their index, begin, end, addresses, sums), as `tiles.sweep` takes them. Given the
# very index that it was prepared with, a sweep may fill any part of the symmetric result.
Sweep = Callable[[Any, np.ndarray, int, int, np.ndarray, np.ndarray], None]

MOST_LEFT_ROWS = 2048  # in one sweep, which bounds its scratch and its time
NO_ADDRESSES = np.empty(0, np.intp)
NO_SUMS = np.empty((0, 0))


class Evaluator(Protocol):
    """A kernel, set up for one kind of data and one precision."""

    @property
    def dtype(self) -> type: ...

    @property
    def cost(self) -> float:
        """Nanoseconds per kernel value on one core."""

    def sum_cost(self, left_rows: int) -> float:
        """Nanoseconds per right row for a weighted sum over so many left rows."""

    def in_precision(self, dtype: type) -> "Evaluator":
        """The same in `dtype`, or in float64 if that is all it has."""

    def arrange(self, X: Any, team: Team) -> Any:
        """X as the rows that sweeps read."""

    def scales(self, rows: Any) -> np.ndarray:
        """K[i, j] has a rounding error near `scales[i] * scales[j]` units of the last place.

        A row that this evaluator cannot serve has an infinite scale.
        """

    def diagonal(self, rows: Any) -> np.ndarray:
        """K[i, i] for each row."""

    def prepare(self, left: Any, index: np.ndarray, terms: Terms) -> Sweep:
        """A function that sweeps these left rows over any right rows."""


def padded(columns: int, dtype: type) -> int:
    """`columns`, rounded up to whole lines."""
    width = LINE // (4 if dtype is np.float32 else 8)
    return -(-columns // width) * width


def alternating(weights: np.ndarray) -> np.ndarray:
    """An order that keeps the running sum of `weights` near zero, and so its rounding small."""
    is_positive, sizes = weights > 0, np.abs(weights)
    rising = (sizes * is_positive).cumsum()
    return np.argsort(np.where(is_positive, rising, sizes.cumsum() - rising), kind="stable")


@cache
def no_terms(dtype: type) -> Terms:
    return Terms(np.empty(0, np.uint32), np.empty(0, np.uint32), np.empty(0, dtype))


def one_sum(weights: np.ndarray, dtype: type) -> Terms:
    count = len(weights)
    return Terms(
        np.arange(count, dtype=np.uint32), np.zeros(count, np.uint32), weights.astype(dtype)
    )
