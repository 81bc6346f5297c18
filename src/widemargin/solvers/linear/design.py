"""The data matrix, read in place, with a constant last column for the intercept."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from widemargin.runtime.team import Team
from widemargin.solvers.linear.rows import (
    add_products,
    add_rows,
    add_squares,
    gather,
    multiply,
    square_rows,
)

TASK_ENTRIES = 1 << 18
BLOCK_ENTRIES = 1 << 15  # copied at a time for BLAS, so that they stay in the cache
# Partial results are added in a fixed order, so their number must not follow the threads'.
MOST_PARTS = 16
# Nanoseconds for each product in X'X, and for each entry in X w.
DENSE_PRODUCT_COST, SPARSE_PRODUCT_COST, ENTRY_COST = 0.05, 0.8, 1.0


class Design:
    """`rows`, where a method takes them, are row numbers; None stands for all."""

    is_local = True  # whether single rows can be read, as coordinate descent does

    def __init__(self, X: Any, bias: float, team: Team) -> None:
        dtype = X.dtype if X.dtype in (np.float32, np.float64) else np.float64
        self.is_sparse = sparse.issparse(X)
        if self.is_sparse:
            self.X = X = X.astype(dtype, copy=False)
            self.arrays: tuple[np.ndarray, Any, np.ndarray] = X.indptr, X.indices, X.data
        else:
            self.X = X = np.ascontiguousarray(X, dtype)
            self.arrays = np.arange(len(X) + 1) * X.shape[1], None, X.ravel()
        self.bias, self.team = float(bias), team
        self.count, self.width = X.shape[0], X.shape[1] + 1
        self.row_entries = X.size / max(self.count, 1) + 1
        self._all = np.arange(self.count)
        dense = self.width**2 * DENSE_PRODUCT_COST + self.width * ENTRY_COST
        pairs = self.row_entries**2 * SPARSE_PRODUCT_COST
        self._goes_by_pairs = self.is_sparse and pairs < dense
        self.gram_cost = pairs if self._goes_by_pairs else dense  # nanoseconds for each row

    def _share(self, job: Callable[[int, int], object], count: int, outputs: int = 1) -> None:
        work = count * outputs * self.row_entries
        if work < TASK_ENTRIES:
            job(0, count)
        else:
            self.team.share(lambda span: job(*span), count, work * ENTRY_COST, 1)

    def _add_up(
        self, job: Callable[[int, int, np.ndarray], None], count: int, shape: tuple[int, int]
    ) -> np.ndarray:
        """The sum of what `job` adds to an array of zeros, over ranges of `count` rows."""
        pairs = count * self.row_entries / max(2 * TASK_ENTRIES, 4 * shape[0] * shape[1])
        if pairs < 1:
            job(0, count, total := np.zeros(shape))
            return total
        parts = min(2 * int(pairs), MOST_PARTS)
        totals = np.zeros((parts, *shape))
        edges = [count * number // parts for number in range(parts + 1)]
        self.team.run(lambda k: job(edges[k], edges[k + 1], totals[k]), range(parts))
        return totals.sum(axis=0)

    @cached_property
    def squared_norms(self) -> np.ndarray:
        """Without the constant."""
        norms = np.empty(self.count)

        def square(begin: int, end: int) -> None:
            if self.is_sparse:
                square_rows(*self.arrays, norms, np.zeros(self.width), begin, end)
            else:
                rows = self.X[begin:end]
                np.einsum("ij,ij->i", rows, rows, dtype=np.float64, out=norms[begin:end])

        self._share(square, self.count)
        return norms

    @cached_property
    def transposed(self) -> Any:
        """A copy of sparse rows by columns, the constant's among them."""
        constant = sparse.csc_array(np.full((self.count, 1), self.bias))
        return sparse.hstack([self.X.tocsc(), constant], "csc", np.float64).T

    def times(self, normals: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """normals @ X[rows].T"""
        rows = self._all if rows is None else rows
        scores = np.empty((len(normals), len(rows)))
        job = partial(multiply, *self.arrays, self.bias, rows, normals, scores)
        self._share(job, len(rows), len(normals))
        return scores

    def combine(self, duals: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """duals @ X[rows]"""
        rows = self._all if rows is None else rows
        job = partial(add_rows, *self.arrays, self.bias, rows, duals)
        return self._add_up(job, len(rows), (len(duals), self.width))

    def combine_squares(self, duals: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """`combine`, with each stored entry squared."""
        job = partial(add_squares, *self.arrays, self.bias, rows, duals)
        return self._add_up(job, len(rows), (len(duals), self.width))

    def take(self, rows: np.ndarray, weights: np.ndarray) -> Any:
        """A copy of X[rows] in float64, each row times the root of its weight."""
        if not self.is_sparse:
            copy = np.zeros((len(rows), self.width))
            gather(*self.arrays, self.bias, rows, weights, copy)
            return copy
        constant = sparse.csr_array(np.full((len(rows), 1), self.bias))
        chosen = sparse.hstack([sparse.csr_array(self.X[rows]), constant], "csr", np.float64)
        chosen.data *= np.sqrt(weights).repeat(np.diff(chosen.indptr))
        return chosen

    def gram(self, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """X[rows]' diag(weights) X[rows]"""
        entries = self.row_entries if self._goes_by_pairs else self.width
        step = max(int(BLOCK_ENTRIES / entries), min(4 * self.width, 1024))

        def add(begin: int, end: int, total: np.ndarray) -> None:
            for first in range(begin, end, step):
                self.team.check()
                span = slice(first, min(first + step, end))
                arguments = *self.arrays, self.bias, rows[span], weights[span]
                if self._goes_by_pairs:
                    add_products(*arguments, total)
                    continue
                block = np.zeros((span.stop - first, self.width))
                top = gather(*arguments, block)
                if top < len(block):
                    total -= np.dot(block[top:].T, block[top:])
                    block = block[:top]
                total += np.dot(block.T, block)

        total = self._add_up(add, len(rows), (self.width, self.width))
        return total + total.T if self._goes_by_pairs else total

    def joint_gram(self, bends: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The Hessian in all outputs' normals, where a row's in its scores is diag(d) - d d' /
        sum(d), for its column d of `bends`. That is a sum over the pairs of outputs."""
        outputs, is_bent = len(bends), bends > 0
        total, sums = np.zeros((outputs, self.width, outputs, self.width)), bends.sum(axis=0)
        for first in range(outputs):
            own = is_bent[first].nonzero()[0]
            shared = is_bent[:first, own]
            for second in np.flatnonzero(shared.any(axis=1)):
                both = own[shared[second]]
                gram = self.gram(bends[first, both] * bends[second, both] / sums[both], rows[both])
                total[first, :, first] += gram
                total[second, :, second] += gram
                total[first, :, second] = total[second, :, first] = -gram
        return total.reshape(outputs * self.width, -1)
