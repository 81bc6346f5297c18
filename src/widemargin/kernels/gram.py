"""The kernel matrix of the training rows, computed a part at a time."""

import copy
import threading
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from widemargin.kernels.evaluator import (
    MOST_LEFT_ROWS,
    NO_ADDRESSES,
    NO_SUMS,
    Evaluator,
    Sweep,
    alternating,
    no_terms,
    one_sum,
    padded,
)
from widemargin.kernels.layout import rows_holding
from widemargin.kernels.local import localise
from widemargin.kernels.stored import row_addresses
from widemargin.kernels.tiled import TiledEvaluator
from widemargin.kernels.tiles import POLYNOMIAL
from widemargin.runtime.scratch import Reserve
from widemargin.runtime.team import Team

CHUNK_ENTRIES = 1 << 21  # of the data, held in float64 at a time for exact sums


class Source(Protocol):
    def evaluator(self, X: Any, may_centre: bool, is_careful: bool = False) -> Evaluator: ...


def count_rows(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def _add_span(
    sweep: Sweep, rows: Any, index: np.ndarray, sums: np.ndarray, span: tuple[int, int]
) -> None:
    sweep(rows, index, *span, NO_ADDRESSES, sums)


class Gram:
    """K[left, right] for any two lists of row numbers (uint32) of X."""

    _takes_short_cuts = True  # those of the compiled tiles: see `localise` and `roughened`

    def __init__(self, evaluator: Evaluator, X: Any, team: Team) -> None:
        self.evaluator, self.X, self.team = evaluator, X, team
        self.dtype, self.cost = evaluator.dtype, evaluator.cost
        self.rows = self._left = evaluator.arrange(X, team)
        self.scales = evaluator.scales(self.rows)
        self._wide: Gram | None = None
        self._lock = threading.Lock()

    @classmethod
    def of(
        cls, kernel: Source, X: Any, team: Team, *, may_narrow: bool, may_centre: bool = False
    ) -> "Gram":
        """By the fastest evaluator that the size of the numbers allows."""

        def evaluator_for(is_careful: bool) -> Evaluator:
            plain = kernel.evaluator(X, may_centre, is_careful)
            return localise(plain, X, team) if may_narrow and cls._takes_short_cuts else plain

        evaluator = evaluator_for(is_careful=False)
        if may_narrow and (narrow := evaluator.in_precision(np.float32)).dtype is np.float32:
            gram = cls(narrow, X, team)
            if 1e-6 < gram.scales.max(initial=0) < np.inf:
                return gram
            del gram
        gram = cls(evaluator, X, team)
        if not gram.scales.max(initial=0) < np.inf:
            del gram
            gram = cls(evaluator_for(is_careful=True), X, team)
        if not gram.scales.max(initial=0) < np.inf:
            raise ValueError(
                "The kernel's values are not finite or have no correct digits, because the data "
                "holds very large values. Scale the features, or lower gamma or the degree."
            )
        return gram

    def widened(self) -> "Gram":
        """The same matrix in float64."""
        if self.dtype is np.float64:
            return self
        with self._lock:
            if self._wide is None:
                self._wide = type(self)(self.evaluator.in_precision(np.float64), self.X, self.team)
            return self._wide

    def roughened(self) -> "Gram":
        """From float64, the same with exponentials that are quicker and right to eight digits."""
        evaluator = self.evaluator
        if not isinstance(evaluator, TiledEvaluator) or evaluator.formula.kind == POLYNOMIAL:
            return self
        if not self._takes_short_cuts:
            return self
        other = copy.copy(self)
        other.evaluator = replace(evaluator, is_rough=True)
        return other

    def host(self, X: Any) -> None:
        """From now on, the left rows of `filler` and `apply` are those of this other matrix."""
        self._left = self.evaluator.arrange(X, self.team)

    def filler(self, left: np.ndarray) -> Sweep:
        """A sweep that writes the left rows at their addresses."""
        return self.evaluator.prepare(self._left, left, no_terms(self.dtype))

    def fill(self, rows: np.ndarray, out: np.ndarray, only: np.ndarray | None = None) -> None:
        """Write K[rows, rows], or `only` some rows of it, into `out`, in whole lines."""
        own = slice(None) if only is None else only
        self.write(rows if only is None else rows[only], rows, row_addresses(out)[own])

    def write(self, left: np.ndarray, rows: np.ndarray, addresses: np.ndarray) -> None:
        sweep = self.filler(left)
        time = len(left) * len(rows) * self.cost
        self.team.share(
            lambda span: sweep(self.rows, rows, *span, addresses, NO_SUMS),
            *(len(rows), time, padded(1, self.dtype)),
        )

    def matrix(self, rows: np.ndarray, memory: Reserve | None = None) -> np.ndarray:
        """K[rows, rows] in float64. Its rows lie in memory padded to whole lines."""
        line = padded(len(rows), np.float64) + 8  # The 8 spread a column over the cache's sets.
        out = (memory or Reserve()).take(len(rows) * line).reshape(-1, line)
        self.widened().fill(rows, out)
        return out[:, : len(rows)]

    def strip(self, rows: np.ndarray, only: np.ndarray) -> np.ndarray:
        """K[rows[only], rows]"""
        out: np.ndarray = np.empty((len(only), padded(len(rows), self.dtype)), self.dtype)
        self.write(rows[only], rows, row_addresses(out))
        return out[:, : len(rows)]

    def variance(self, rows: np.ndarray, weights: np.ndarray) -> float:
        """The rows' mean squared distance from their centre in the kernel's space, or 0 if that
        is lost in rounding."""
        wide, shares = self.widened(), weights / weights.sum()
        length = float(shares @ wide.evaluator.diagonal(wide.rows)[rows])
        variance = length - float(shares @ wide.apply(rows, shares, rows))
        return variance if variance > 1e-13 * abs(length) else 0.0

    def apply(self, left: np.ndarray, weights: np.ndarray, right: np.ndarray) -> np.ndarray:
        """weights @ K[left, right]"""
        return self._sum(self.evaluator, self._left, left, weights, self.rows, right)

    def apply_outside(self, X: Any, weights: np.ndarray, right: np.ndarray) -> np.ndarray:
        """`apply` for the rows of another matrix; NaN if they are too large to be as accurate."""
        rows = self.evaluator.arrange(X, self.team)
        if not self.evaluator.scales(rows).max() <= 2 * self.scales.max():
            return np.full(len(right), np.nan)
        left = np.arange(len(weights), dtype=np.uint32)
        return self._sum(self.evaluator, rows, left, weights, self.rows, right)

    def apply_exactly(self, left: np.ndarray, weights: np.ndarray, right: np.ndarray) -> np.ndarray:
        """`apply` in float64, from the rows as they were given."""
        if self.X.size <= 2 * CHUNK_ENTRIES:
            return self.widened().apply(left, weights, right)
        starts = range(0, max(len(right), 1), self._chunk_rows)
        parts = (self.X[right[begin : begin + self._chunk_rows]] for begin in starts)
        return np.concatenate([self.apply_to(left, weights, part) for part in parts])

    @property
    def _chunk_rows(self) -> int:
        return max(rows_holding(self.X, CHUNK_ENTRIES), 256)

    def apply_to(self, left: np.ndarray, weights: np.ndarray, X: Any) -> np.ndarray:
        """weights @ K[left, the rows of another matrix], in float64."""
        evaluator, step = self.evaluator.in_precision(np.float64), self._chunk_rows

        def arranged(X: Any) -> tuple[Any, np.ndarray]:
            return evaluator.arrange(X, self.team), np.arange(X.shape[0], dtype=np.uint32)

        sums, columns = np.zeros(X.shape[0]), arranged(X)
        for top in range(0, len(left), step):
            part = *arranged(self.X[left[top : top + step]]), weights[top : top + step]
            sums += self._sum(evaluator, *part, *columns)
        return sums

    def _sum(
        self,
        evaluator: Evaluator,
        left_rows: Any,
        left: np.ndarray,
        weights: np.ndarray,
        right_rows: Any,
        right: np.ndarray,
    ) -> np.ndarray:
        if evaluator.dtype is np.float32:
            order = alternating(weights)
            left, weights = left[order], weights[order]
        sums = np.zeros((1, len(right)))
        for top in range(0, len(left), MOST_LEFT_ROWS):
            part = slice(top, top + MOST_LEFT_ROWS)
            sweep = evaluator.prepare(
                left_rows, left[part], one_sum(weights[part], evaluator.dtype)
            )
            time = len(right) * evaluator.sum_cost(len(left[part]))
            job = partial(_add_span, sweep, right_rows, right, sums)
            self.team.share(job, len(right), time, padded(1, evaluator.dtype))
        return sums[0]
