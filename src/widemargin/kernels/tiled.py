"""Evaluators for the kernels that compiled tiles compute."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from widemargin.kernels import tiles
from widemargin.kernels.evaluator import Sweep, padded
from widemargin.kernels.layout import Layout, Matrix
from widemargin.kernels.measures import ChiSquare, Measure, Product, Squared
from widemargin.kernels.rows import Rows, arrange
from widemargin.kernels.tiles import EXPONENTIAL, POLYNOMIAL, TALL, Formula, Postings, Terms
from widemargin.runtime.scratch import scratch
from widemargin.runtime.team import Team

PACKING_ROWS = 16  # Packing a panel costs as much as multiplying it with so many rows.


class Arranged(NamedTuple):
    rows: Rows
    norms: np.ndarray  # the size of what a product of the row with itself adds up


@dataclass(frozen=True)
class TiledEvaluator:
    """An exponential of a `Product` is the Gaussian: the offsets complete the square."""

    measure: Measure
    formula: Formula
    layout: Layout
    dtype: type = np.float64

    @property
    def cost(self) -> float:
        return self.layout.cost * (1 if self.dtype is np.float32 else 2.2)

    def sum_cost(self, left_rows: int) -> float:
        return self.cost * (left_rows + PACKING_ROWS)

    def in_precision(self, dtype: type) -> "TiledEvaluator":
        return replace(self, dtype=dtype) if isinstance(self.measure, Product) else self

    def arrange(self, X: Matrix, team: Team) -> Arranged:
        if isinstance(self.measure, ChiSquare) and X.size and X.min() < 0:
            raise ValueError("Negative values in data: the chi-squared kernel needs X >= 0.")
        rows, (squares, sizes, dense_squares) = arrange(X, self.layout, self.dtype, team)
        if not isinstance(self.measure, Product):
            norms = squares if isinstance(self.measure, Squared) else sizes
            rows.offsets[:] = -norms
            return Arranged(rows, norms)
        with np.errstate(over="ignore"):
            norms = squares + dense_squares
            if self.formula.kind == EXPONENTIAL:
                rows.offsets[:] = norms * -0.5
        return Arranged(rows, norms)

    def scales(self, rows: Arranged) -> np.ndarray:
        kind, gamma, coef0, degree = self.formula
        is_narrow = self.dtype is np.float32
        with np.errstate(over="ignore", invalid="ignore"):
            reach = gamma * rows.norms + abs(coef0)
            if kind == POLYNOMIAL:
                scales, limit = np.sqrt(max(degree, 1) * reach**degree), 1e6 if is_narrow else 1e140
            elif kind == EXPONENTIAL:
                # Past these limits a difference of large squares has too few digits left.
                exact_limit = 1e3 if isinstance(self.measure, Product) else 1e7
                scales, limit = np.sqrt(1 + reach), 300 if is_narrow else exact_limit
            else:
                scales, limit = np.sqrt(1 + reach), 300 if is_narrow else 1e140
        is_sound = scales < limit
        if is_narrow:
            is_sound &= (rows.norms < 1e30) & (1e-30 < gamma < 1e20)
        return np.where(is_sound, scales, np.inf)

    def diagonal(self, rows: Arranged) -> np.ndarray:
        kind, gamma, coef0, degree = self.formula
        if kind == EXPONENTIAL:
            return np.ones(len(rows.norms))
        base = gamma * rows.norms + coef0
        return base**degree if kind == POLYNOMIAL else np.tanh(base)

    def prepare(self, left: Arranged, index: np.ndarray, terms: Terms) -> Sweep:
        postings, width = self._post(left.rows, index), padded(1, self.dtype)
        panel_end = (TALL + self.layout.depth + 1) * width
        size = panel_end + ((len(index) + 1) * width if self.layout.rare else 0)

        def sweep(
            right: Arranged,
            right_index: np.ndarray,
            begin: int,
            end: int,
            addresses: np.ndarray,
            sums: np.ndarray,
        ) -> None:
            space = scratch("sweep", size, self.dtype)
            tile, panel, rare = (
                space[: TALL * width],
                space[TALL * width : panel_end],
                space[panel_end:],
            )
            is_square = right_index is index and len(addresses) > 0
            tiles.sweep(
                self.measure,
                self.formula,
                left.rows,
                index,
                postings,
                right.rows,
                right_index,
                begin,
                end,
                panel,
                tile,
                rare,
                addresses,
                is_square,
                terms,
                sums,
            )

        return sweep

    def _post(self, left: Rows, index: np.ndarray) -> Postings | None:
        """The inverted index of the left rows' rare features."""
        if not self.layout.rare:
            return None
        size = int((left.bounds[index, 2] - left.bounds[index, 1]).sum())
        starts = np.zeros(self.layout.rare + 2, np.uint32)
        postings = Postings(starts, np.empty(size, np.uint32), np.empty(size, self.dtype))
        tiles.post(left, index, postings)
        return postings
