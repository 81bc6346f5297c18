"""A linear model's sums: X @ normals.T."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from widemargin.kernels.expansion import Finish, IsClose
from widemargin.kernels.inputs import check_row_starts
from widemargin.kernels.passes import by_tasks
from widemargin.runtime.compiled import compiled, inlined
from widemargin.runtime.simd import filled, load, multiply_add, prefetch, store
from widemargin.runtime.team import Team

LARGEST_DENSE = 1 << 23  # entries of sparse normals that are worth holding in full
FEWEST_COMPILED = 1 << 17  # products, below which SciPy's loop is not worth replacing
LANES, SIZE = 4, 32  # outputs in a vector, and its bytes
AHEAD = 12  # entries by which their weights are fetched early


@inlined
def _dot(columns: Any, values: Any, first: Any, last: Any, weights: Any, output: int) -> float:
    total, other, width = 0.0, 0.0, np.uintp(len(weights))
    for entry in range(first, last):
        column = np.uintp(columns[entry])
        if column >= width:
            return np.nan
        total, other = other, total + values[entry] * weights[column, output]
    return total + other


@compiled
def _multiply(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Sparse rows times `weights`. A row with a column out of range gets a NaN."""
    outputs, final = weights.shape[1], np.uintp(len(columns) - 1)
    for row in range(len(sums)):
        first, last = np.uintp(starts[row]), np.uintp(starts[row + 1])
        if outputs < LANES:
            for output in range(outputs):
                sums[row, output] = _dot(columns, values, first, last, weights, output)
            continue
        sums[row] = 0
        tail = filled(weights, 0.0, SIZE)
        for entry in range(first, last):
            if np.uintp(columns[entry]) >= np.uintp(len(weights)):
                tail = filled(weights, np.nan, SIZE)
                break
            later = entry + np.uintp(AHEAD)
            coming = columns[later if later < final else final] * outputs
            line, value = columns[entry] * outputs, values[entry]
            for output in range(0, outputs - LANES, LANES):
                prefetch(weights, coming + output)
                place, own = row * outputs + output, load(weights, line + output, SIZE)
                store(sums, place, multiply_add(own, value, load(sums, place, SIZE)))
            # The last vector may overlap the one before it, with which it agrees.
            prefetch(weights, coming + outputs - 1)
            tail = multiply_add(load(weights, line + outputs - LANES, SIZE), value, tail)
        store(sums, (row + 1) * outputs - LANES, tail)


class Hyperplanes:
    """The linear kernel's expansion, collapsed into one normal vector for each output."""

    def __init__(self, normals: Any) -> None:
        """Nothing is copied, so this costs no more than a call."""
        self.normals, self._weights = normals, normals.T

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.normals,)

    def prepare(self, team: Team) -> None:
        """Lay the normals out for many rows, or many calls: features x outputs."""
        weights = self._weights
        if not sparse.issparse(weights):
            self._weights = np.ascontiguousarray(weights, np.float64)
        elif math.prod(weights.shape) <= LARGEST_DENSE:
            self._weights = weights.astype(np.float64, copy=False).toarray(order="C")
        else:
            self._weights = weights.tocsr()

    def _is_compiled(self, X: Any) -> bool:
        """For a sparse X."""
        features, outputs = self._weights.shape
        is_readable = X.format == "csr" and X.dtype.char in "fd" and X.shape[1] == features
        is_worth_it = X.nnz * outputs >= FEWEST_COMPILED
        return bool(is_readable and is_worth_it and not sparse.issparse(self._weights))

    def shows_faults(self, X: Any) -> bool:
        """Whether X's entries need no check first, as any fault leaves a sum that is not finite."""
        if sparse.issparse(X):
            return self._is_compiled(X)
        # BLAS may pass over a weight of zero.
        return not sparse.issparse(self._weights) and bool(self._weights.all())

    def __call__(
        self,
        X: Any,
        team: Team,
        finish: Finish,
        is_close: IsClose | None = None,
        is_choice: bool = False,
    ) -> np.ndarray:
        features, outputs = self._weights.shape
        if 16 * X.size >= features and sparse.issparse(self._weights):
            self.prepare(team)

        def by_library(X: Any) -> np.ndarray:
            with np.errstate(over="ignore", invalid="ignore"):
                sums = (X @ self._weights).T
            return finish(sums if type(sums) is np.ndarray else sums.toarray())

        def by_own_loop(rows: np.ndarray) -> np.ndarray:
            sums = np.empty((len(rows), outputs))
            _multiply(X.indptr[rows[0] :], X.indices, X.data, self._weights, sums)
            return finish(sums.T)

        if not sparse.issparse(X):
            return by_tasks(X, 0, outputs, Team(1), by_library)  # BLAS has its own threads.
        row_cost = outputs * X.nnz / X.shape[0]
        if not self._is_compiled(X):
            return by_tasks(X, row_cost / 10, outputs, team, by_library)
        check_row_starts(X)
        self.prepare(team)
        return by_tasks(np.arange(X.shape[0]), row_cost, outputs, team, by_own_loop)
