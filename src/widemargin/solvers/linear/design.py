"""The data matrix, read in place, with a constant last column for the intercept."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from widemargin.runtime.compiled import compiled, inlined, inlined_sum
from widemargin.runtime.simd import prefetch
from widemargin.runtime.team import Team

TASK_ENTRIES = 1 << 19
# Partial results are added in a fixed order, so their number must not follow the threads'.
MOST_PARTS = 16
# Nanoseconds for each product in X'X, and for each entry in X w.
DENSE_PRODUCT_COST, SPARSE_PRODUCT_COST, ENTRY_COST = 0.05, 8.0, 1.0


@inlined_sum
def dot(
    starts: np.ndarray, columns: Any, values: np.ndarray, row: int, normal: np.ndarray
) -> float:
    """A row, without its constant, times `normal`. `columns` is None for a dense matrix."""
    first, total = np.uintp(starts[row]), 0.0
    for entry in range(first, np.uintp(starts[row + 1])):
        column = entry - first if columns is None else np.uintp(columns[entry])
        total += values[entry] * normal[column]
    return total


@inlined
def add_row(
    starts: np.ndarray,
    columns: Any,
    values: np.ndarray,
    row: int,
    factor: float,
    normal: np.ndarray,
) -> None:
    first = np.uintp(starts[row])
    for entry in range(first, np.uintp(starts[row + 1])):
        column = entry - first if columns is None else np.uintp(columns[entry])
        normal[column] += factor * values[entry]


@inlined
def prefetch_row(starts: np.ndarray, columns: Any, values: np.ndarray, row: int) -> None:
    """Rows visited in random order would each begin with a wait for memory."""
    for entry in range(starts[row], min(starts[row + 1], starts[row] + 128), 8):
        prefetch(values, entry)
        if columns is not None:
            prefetch(columns, entry)


@compiled
def _multiply(
    starts: np.ndarray,
    columns: Any,
    values: np.ndarray,
    rows: np.ndarray,
    normals: np.ndarray,
    scores: np.ndarray,
    begin: int,
    end: int,
) -> None:
    for place in range(begin, end):
        for output in range(len(normals)):
            scores[output, place] = dot(starts, columns, values, rows[place], normals[output])


@compiled
def _combine(
    starts: np.ndarray,
    columns: Any,
    values: np.ndarray,
    rows: np.ndarray,
    duals: np.ndarray,
    normals: np.ndarray,
    begin: int,
    end: int,
) -> None:
    for place in range(begin, end):
        for output in range(len(normals)):
            if duals[output, place]:
                add_row(starts, columns, values, rows[place], duals[output, place], normals[output])


@compiled
def _square_rows(
    starts: np.ndarray, columns: Any, values: np.ndarray, norms: np.ndarray, zeros: np.ndarray
) -> None:
    """By way of a dense row, since a sparse one may hold a column twice."""
    for row in range(len(norms)):
        add_row(starts, columns, values, row, 1.0, zeros)
        for entry in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
            column = entry - np.uintp(starts[row]) if columns is None else np.uintp(columns[entry])
            norms[row] += zeros[column] * zeros[column]
            zeros[column] = 0


class Design:
    """`rows`, where a method takes them, are row numbers; None stands for all."""

    can_descend = True  # whether coordinate descent can read the rows

    def __init__(self, X: Any, bias: float, team: Team) -> None:
        dtype = X.dtype if X.dtype in (np.float32, np.float64) else np.float64
        if sparse.issparse(X):
            self.X = X = X.astype(dtype, copy=False)
            self.arrays: tuple[np.ndarray, Any, np.ndarray] = X.indptr, X.indices, X.data
        else:
            self.X = X = np.ascontiguousarray(X, dtype)
            self.arrays = np.arange(len(X) + 1) * X.shape[1], None, X.ravel()
        self.bias, self.team = float(bias), team
        self.count, self.width = X.shape[0], X.shape[1] + 1
        self.row_entries = X.size / max(self.count, 1) + 1
        self._all = np.arange(self.count)

    @cached_property
    def squared_norms(self) -> np.ndarray:
        norms = np.full(self.count, self.bias**2)
        _square_rows(*self.arrays, norms, np.zeros(self.width))
        return norms

    @property
    def gram_cost(self) -> float:
        """Nanoseconds for each row of `gram`."""
        dense = self.width**2 * DENSE_PRODUCT_COST + self.width * ENTRY_COST
        is_sparse = sparse.issparse(self.X)
        return min(dense, self.row_entries**2 * SPARSE_PRODUCT_COST) if is_sparse else dense

    def times(self, normals: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """normals @ X[rows].T"""
        rows = self._all if rows is None else rows
        scores = np.empty((len(normals), len(rows)))
        job = partial(_multiply, *self.arrays, rows, normals, scores)
        self.team.share(
            lambda span: job(*span), len(rows), scores.size * self.row_entries * ENTRY_COST, 1
        )
        scores += self.bias * normals[:, -1:]
        return scores

    def _add_up(self, count: int, size: int, part: Callable[[int, int], np.ndarray]) -> np.ndarray:
        """The sum of `part` over ranges of `count` rows, each result having `size` entries."""
        work = count * self.row_entries
        parts = int(max(min(work / max(TASK_ENTRIES / 2, 4 * size), MOST_PARTS), 1))
        if parts == 1:
            return part(0, count)
        results: dict[int, np.ndarray] = {}
        edges = [count * number // parts for number in range(parts + 1)]
        self.team.run(lambda k: results.update({k: part(edges[k], edges[k + 1])}), range(parts))
        return np.asarray(sum(results[number] for number in range(parts)))

    def combine(self, duals: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """duals @ X[rows]"""
        chosen = self._all if rows is None else rows

        def part(begin: int, end: int) -> np.ndarray:
            normals = np.zeros((len(duals), self.width))
            _combine(*self.arrays, chosen, duals, normals, begin, end)
            return normals

        normals = self._add_up(len(chosen), self.width, part)
        normals[:, -1] = self.bias * duals.sum(axis=1)
        return normals

    def combine_squares(self, duals: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """`combine`, with each entry squared."""
        squares = self.X[rows].power(2) if sparse.issparse(self.X) else self.X[rows] ** 2
        return Design(squares, self.bias**2, self.team).combine(duals)

    def take(self, rows: np.ndarray, factors: np.ndarray, columns: np.ndarray | None = None) -> Any:
        """A copy of X[rows, columns] in float64, each row times its factor."""
        chosen, constant = self.X[rows], self.bias * factors[:, None]
        if sparse.issparse(chosen):
            scaled = sparse.diags_array(factors) @ sparse.csr_array(chosen)
            result = sparse.hstack([scaled, sparse.csr_array(constant)], format="csr")
        else:
            result = np.empty((len(rows), self.width))
            np.multiply(chosen, factors[:, None], out=result[:, :-1])
            result[:, -1:] = constant
        return result if columns is None else result[:, columns]

    def gram(
        self, rows: np.ndarray, factors: np.ndarray, columns: np.ndarray | None = None
    ) -> np.ndarray:
        """A'A, where row i of A is X[rows[i], columns] times each of `factors[:, i]` in turn."""
        size = len(factors) * (self.width if columns is None else len(columns))
        is_sparse = self.gram_cost < self.width**2 * DENSE_PRODUCT_COST
        step = max(
            int(TASK_ENTRIES / len(factors) / (self.row_entries if is_sparse else self.width)), 256
        )

        def part(begin: int, end: int) -> np.ndarray:
            total = np.zeros((size, size))
            for first in range(begin, end, step):
                self.team.check()
                span = slice(first, min(first + step, end))
                pieces = [self.take(rows[span], each[span], columns) for each in factors]
                if is_sparse:
                    A = sparse.hstack(pieces, format="csr")
                    total += (A.T @ A).toarray()
                else:
                    pieces = [each.toarray() if sparse.issparse(each) else each for each in pieces]
                    A = np.hstack(pieces) if len(pieces) > 1 else pieces[0]
                    total += A.T @ A
            return total

        return self._add_up(len(rows), size * size // 8, part)
