"""Evaluators for the kernels that compiled tiles compute."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from widemargin.kernels import tiles
from widemargin.kernels.evaluator import padded
from widemargin.kernels.layout import Layout, Matrix
from widemargin.kernels.measures import ChiSquare, Measure, Product, Squared
from widemargin.kernels.rows import Rows, arrange
from widemargin.kernels.tiles import EXPONENTIAL, POLYNOMIAL, Formula, Postings, Terms
from widemargin.runtime.scratch import scratch
from widemargin.runtime.simd import exp2_table
from widemargin.runtime.team import Team

PACKING_ROWS = 16  # Packing a panel costs as much as multiplying it with so many rows.
# Of the polynomial in `exp2`: right to the last place of float32, or to 4e-9, and of float64.
SHORT_DEGREE, FULL_DEGREE = 6, 11
NEGLIGIBLE = -60  # the power of 2 below which an exponential is 0 in float32
# Thin lines take seconds to compile. They serve up to a share of a whole line's rows, if those cost
# so many nanoseconds each.
THIN_SHARE, THIN_FROM = 3 / 8, 1000
VISIT_ALL = np.empty((0, 0), np.intp)


class Arranged(NamedTuple):
    rows: Rows
    norms: np.ndarray  # the size of what a product of the row with itself adds up
    # For a `LocalEvaluator`: each row's cell, in the order of the grid, and the cells' `Boxes`.
    cells: np.ndarray = np.empty(0, np.uint16)
    boxes: Any = None


@dataclass(frozen=True)
class TiledEvaluator:
    """An exponential of a `Product` is the Gaussian: the offsets complete the square."""

    measure: Measure
    formula: Formula
    layout: Layout
    dtype: type = np.float64
    is_rough: bool = False  # whether exponentials in float64 take the short polynomial
    floor: int = -500  # the power of 2 below which they are 0

    @property
    def cost(self) -> float:
        return self.layout.cost * (1 if self.dtype is np.float32 else 2.2)

    def sum_cost(self, left_rows: int) -> float:
        return self.cost * (left_rows + PACKING_ROWS)

    def in_precision(self, dtype: type) -> Self:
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

    @property
    def table(self) -> np.ndarray:
        if self.dtype is np.float32:
            return exp2_table(np.float32, SHORT_DEGREE, NEGLIGIBLE)
        return exp2_table(np.float64, SHORT_DEGREE if self.is_rough else FULL_DEGREE, self.floor)

    def is_thin(self, right: Arranged) -> bool:
        """Whether these are too few right rows to be worth whole lines."""
        return len(right.norms) <= THIN_SHARE * padded(1, self.dtype)

    def prepare(self, left: Arranged, index: np.ndarray, terms: Terms) -> Callable[..., None]:
        postings, width, depth = (
            self._post(left.rows, index),
            padded(1, self.dtype),
            self.layout.depth,
        )
        size = width * tiles.scratch_lines(depth, len(index) if self.layout.rare else 0)
        fixed = self.measure, self.formula, self.table, left.rows, index, postings, terms
        may_be_thin = len(terms.rows) * self.cost > THIN_FROM

        def sweep(
            right: Arranged,
            right_index: np.ndarray,
            begin: int,
            end: int,
            addresses: np.ndarray,
            sums: np.ndarray,
            visits: np.ndarray = VISIT_ALL,
        ) -> None:
            thin = True if may_be_thin and self.is_thin(right) else None
            is_square = right_index is index and len(addresses) > 0
            span, space = (right.rows, right_index, begin, end), scratch("sweep", size, self.dtype)
            tiles.sweep(*fixed, thin, *span, depth, space, visits, addresses, is_square, sums)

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
