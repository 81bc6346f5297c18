"""Kernels whose values the user supplies, from a function or in a matrix."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing  # public, despite its name

from widemargin.kernels.evaluator import Sweep, padded
from widemargin.kernels.gram import count_rows
from widemargin.kernels.stored import sum_tiles, sweep_lines
from widemargin.kernels.tiles import TALL, Terms
from widemargin.runtime.scratch import scratch
from widemargin.runtime.team import Team

DIAGONAL_ROWS = 16  # in each square that a function is asked for, to learn the diagonal

_calling = threading.RLock()  # A user's function need not be safe in threads.


class Part(NamedTuple):
    """Some rows and columns of a matrix of floats, which may lie in memory in any order."""

    matrix: np.ndarray
    rows: np.ndarray
    columns: np.ndarray

    @classmethod
    def whole(cls, matrix: np.ndarray) -> "Part":
        return cls(np.require(matrix, np.float64, "A"), *map(np.arange, matrix.shape))


class SuppliedKernel(ABC):
    """Both a source of an evaluator and that evaluator, since nothing depends on the data."""

    dtype: type = np.float64
    cost: float
    part_entries: int  # asked for at a time

    @abstractmethod
    def part(self, left: Any, index: np.ndarray, right: Any, right_index: np.ndarray) -> Part:
        """K[left[index], right[right_index]]"""

    @abstractmethod
    def diagonal(self, rows: Any) -> np.ndarray: ...

    def evaluator(self, X: Any, may_centre: bool, is_careful: bool = False) -> Self:
        return self

    def in_precision(self, dtype: type) -> Self:
        return self

    def sum_cost(self, left_rows: int) -> float:
        return self.cost * (left_rows + 1)

    def arrange(self, X: Any, team: Team) -> Any:
        return X

    def scales(self, rows: Any) -> np.ndarray:
        return np.sqrt(np.abs(self.diagonal(rows)))

    def prepare(self, left: Any, index: np.ndarray, terms: Terms) -> Sweep:
        width = padded(1, np.float64)
        step = padded(max(self.part_entries // max(len(index), 1), 1), np.float64)

        def sweep(
            right: Any,
            right_index: np.ndarray,
            begin: int,
            end: int,
            addresses: np.ndarray,
            sums: np.ndarray,
        ) -> None:
            for first in range(begin, end, step):
                chosen = right_index[first : min(first + step, end)]
                matrix, rows, columns = self.part(left, index, right, chosen)
                down, across = map(np.intp, matrix.strides)
                like = np.empty(0, matrix.dtype)
                where = like, matrix.ctypes.data + rows * down, columns * across, first
                if len(addresses) or abs(across) < abs(down):
                    sweep_lines(*where, addresses, terms, sums)
                else:
                    sum_tiles(*where, scratch("tile", (TALL + 1) * width, np.float64), terms, sums)

        return sweep


class Precomputed(SuppliedKernel):
    """A row is its kernel values with every training row. A support vector is its number."""

    cost = 2.0  # low, so that the cache makes no second copy
    part_entries = 1 << 22

    def diagonal(self, rows: np.ndarray) -> np.ndarray:
        return rows.diagonal().astype(np.float64) if rows.ndim == 2 else np.ones(len(rows))

    def part(
        self, left: np.ndarray, index: np.ndarray, right: np.ndarray, right_index: np.ndarray
    ) -> Part:
        part = (
            Part(left, index, right_index)
            if left is right
            else Part(right.T, left[index], right_index)
        )
        if right.dtype in (np.float64, np.float32) and right.flags.aligned:
            return part
        return Part.whole(part.matrix[np.ix_(part.rows, part.columns)])


def check_square(matrix: np.ndarray) -> None:
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"A precomputed kernel must be a square matrix, not {matrix.shape}.")
    step = len(matrix) // 512 + 1
    sample = matrix[::step, ::step].astype(np.float64)
    if np.abs(sample - sample.T).max() > 1e-3 * np.abs(sample).max():
        raise ValueError(
            "A precomputed kernel must be symmetric. Pass K(X, X) rather than X; if that is what "
            "this is, use (K + K.T) / 2."
        )


class Function(SuppliedKernel):
    """`function(A, B)` gives the matrix between two collections of any objects."""

    cost = 30.0
    part_entries = 1 << 19

    def __init__(self, function: Callable[[Any, Any], Any]) -> None:
        self.function = function

    def diagonal(self, rows: Any) -> np.ndarray:
        count = count_rows(rows)
        diagonal = np.empty(count)
        for begin in range(0, count, DIAGONAL_ROWS):
            index = np.arange(begin, min(begin + DIAGONAL_ROWS, count))
            diagonal[index] = self.part(rows, index, rows, index).matrix.diagonal()
        return diagonal

    def part(self, left: Any, index: np.ndarray, right: Any, right_index: np.ndarray) -> Part:
        A, B = take_rows(right, right_index), take_rows(left, index)
        with _calling:
            values = self.function(A, B)
        values = np.asarray(values.toarray() if sparse.issparse(values) else values, np.float64)
        if values.shape != (len(right_index), len(index)):
            raise ValueError(
                f"The kernel function was given {len(right_index)} and {len(index)} rows, so it "
                f"should return a matrix of that shape, not {values.shape}."
            )
        if not np.isfinite(values).all():
            raise ValueError("The kernel function returned NaN or infinity.")
        return Part.whole(values.T)


def take_rows(X: Any, index: np.ndarray | slice) -> Any:
    """Rows of a matrix, a table or a list."""
    if isinstance(X, np.ndarray) or sparse.issparse(X) or hasattr(type(X), "is_spread"):
        return X[index]
    return _safe_indexing(X, index if isinstance(index, slice) else index.astype(np.intp))
