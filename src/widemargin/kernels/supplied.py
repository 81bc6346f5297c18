"""Kernels whose values the user supplies, from a function or in a matrix."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing  # public, despite its name

from widemargin.kernels.evaluator import Sweep
from widemargin.kernels.gram import count_rows
from widemargin.kernels.stored import gather, write
from widemargin.kernels.tiles import Terms
from widemargin.runtime.scratch import scratch
from widemargin.runtime.team import Team

TILE_ENTRIES = 1 << 19
DIAGONAL_ROWS = 16  # in each square that a function is asked for, to learn the diagonal

_calling = threading.RLock()  # A user's function need not be safe in threads.


class SuppliedKernel(ABC):
    """Both a source of an evaluator and that evaluator, since nothing depends on the data."""

    dtype: type = np.float64
    cost: float

    @abstractmethod
    def tile(self, left: Any, index: np.ndarray, right: Any, right_index: np.ndarray) -> np.ndarray:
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
        outputs, lines = np.unique(terms.outputs, return_inverse=True)
        weights = sparse.csr_array((terms.weights, (lines, terms.rows)), (len(outputs), len(index)))
        step = max(TILE_ENTRIES // max(len(index), 1), 1)

        def sweep(
            right: Any,
            right_index: np.ndarray,
            begin: int,
            end: int,
            addresses: np.ndarray,
            sums: np.ndarray,
        ) -> None:
            for first in range(begin, end, step):
                last = min(first + step, end)
                tile = self.tile(left, index, right, right_index[first:last])
                tile = np.require(tile, np.float64, ["C", "W"])
                if len(addresses):
                    write(tile, addresses, first)
                else:
                    sums[outputs, first:last] += weights @ tile

        return sweep


class Precomputed(SuppliedKernel):
    """A row is its kernel values with every training row. A support vector is its number."""

    cost = 2.0  # low, so that the cache makes no second copy

    def diagonal(self, rows: np.ndarray) -> np.ndarray:
        return rows.diagonal().astype(np.float64) if rows.ndim == 2 else np.ones(len(rows))

    def tile(
        self, left: np.ndarray, index: np.ndarray, right: np.ndarray, right_index: np.ndarray
    ) -> np.ndarray:
        if left is not right:
            return right[np.ix_(right_index, left[index])].T
        if left.dtype != np.float64 or left.strides[1] != 8:
            return left[np.ix_(index, right_index)]
        tile = scratch("precomputed", len(index) * len(right_index), np.float64)
        tile = tile.reshape(len(index), len(right_index))
        addresses = left.ctypes.data + index.astype(np.intp) * left.strides[0]
        rows, columns = map(np.arange, tile.shape)
        gather(addresses, tile.ravel(), right_index, rows, columns, tile)
        return tile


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

    def __init__(self, function: Callable[[Any, Any], Any]) -> None:
        self.function = function

    def diagonal(self, rows: Any) -> np.ndarray:
        count = count_rows(rows)
        diagonal = np.empty(count)
        for begin in range(0, count, DIAGONAL_ROWS):
            index = np.arange(begin, min(begin + DIAGONAL_ROWS, count))
            diagonal[index] = self.tile(rows, index, rows, index).diagonal()
        return diagonal

    def tile(self, left: Any, index: np.ndarray, right: Any, right_index: np.ndarray) -> np.ndarray:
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
        return values.T


def take_rows(X: Any, index: np.ndarray | slice) -> Any:
    """Rows of a matrix, a table or a list."""
    if isinstance(X, np.ndarray) or sparse.issparse(X) or hasattr(type(X), "is_spread"):
        return X[index]
    return _safe_indexing(X, index if isinstance(index, slice) else index.astype(np.intp))
