"""Sums of a Gaussian kernel so narrow that most of its values are negligible.

Both sides of a sum are sorted by the cells of a grid, so that the rows of a tile are neighbours.
A tile is passed over if its boxes prove that all its values are below the exponential's floor.
Those are exactly 0, so neither the grid nor the other rows in a batch change any result.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from widemargin.kernels.boxes import Boxes, plan_visits
from widemargin.kernels.evaluator import Evaluator, no_terms, padded
from widemargin.kernels.layout import Matrix
from widemargin.kernels.measures import Product, Squared
from widemargin.kernels.rows import Rows
from widemargin.kernels.tiled import NEGLIGIBLE, Arranged, TiledEvaluator
from widemargin.kernels.tiles import EXPONENTIAL, TALL, Terms
from widemargin.runtime.compiled import compiled
from widemargin.runtime.team import Team

FEWEST_ROWS, MOST_FEATURES = 1024, 512
PAIRS, SAMPLE = 256, 4096  # on which features are ranked, and rows on which the gain is measured
MOST_NEAR = 0.6  # the share of the values that may remain, if sorting is to pay
CELL_ROWS, MOST_EDGES = 32, 1024  # They keep tests of boxes far fewer than kernel values.
SORTING_COST = 10.0  # nanoseconds for a right row


class Grid(NamedTuple):
    """A row's *key* has a digit for each feature that parts rows, the most telling first."""

    step: float
    corner: np.ndarray  # of the dense features; that of the common ones is 0
    units: np.ndarray  # what each feature's digit is worth

    def keys(self, rows: Rows) -> np.ndarray:
        keys = np.empty(len(rows.dense))
        _read_digits(self, rows, keys)
        return keys


@compiled
def _read_digits(grid: Grid, rows: Rows, keys: np.ndarray) -> None:
    (step, corner, units), (dense, bounds, columns, values, _) = grid, rows
    for row in range(len(keys)):
        key = 0.0
        for feature in range(len(corner)):
            if units[feature]:
                key += (
                    np.floor(max(dense[row, feature] - corner[feature], 0) / step) * units[feature]
                )
        for entry in range(bounds[row, 0], bounds[row, 1]):
            key += np.floor(values[entry] / step) * units[columns[entry]]
        keys[row] = key


@dataclass(frozen=True, kw_only=True)
class LocalEvaluator(TiledEvaluator):
    floor: int = NEGLIGIBLE
    grid: Grid
    near_share: float = 1.0  # of the values, in tiles that are not passed over

    def sum_cost(self, left_rows: int) -> float:
        return SORTING_COST + self.near_share * super().sum_cost(left_rows + TALL)

    def arrange(self, X: Matrix, team: Team) -> Arranged:
        arranged, count = super().arrange(X, team), X.shape[0]
        keys = self.grid.keys(arranged.rows)
        # A frequent key has a cell of its own, and those between two such share one.
        edges = np.unique(np.sort(keys)[:: max(CELL_ROWS, count // MOST_EDGES)])
        cells = (edges.searchsorted(keys) + edges.searchsorted(keys, "right")).astype(np.uint16)
        boxes = Boxes.around(
            arranged.rows, np.arange(count, dtype=np.uint32), cells, self.layout.depth
        )
        return arranged._replace(cells=cells, boxes=boxes)

    def _planner(self, left: Arranged, index: np.ndarray, terms: Terms) -> Callable[..., Any]:
        """`plan_visits` for these left rows."""
        groups = (np.arange(len(index)) // TALL).astype(np.uint16)
        tiles = Boxes.around(left.rows, index, groups, self.layout.depth)
        firsts = (terms.rows // TALL).searchsorted(np.arange(len(tiles.least)))
        width = padded(1, self.dtype)
        return partial(plan_visits, tiles, firsts, limit=_squared_reach(self), width=width)

    def measure_near_share(self, X: Matrix, team: Team) -> float:
        rows = self.arrange(X, team)
        index = rows.cells.argsort(kind="stable").astype(np.uint32)
        _, visits = self._planner(rows, index, no_terms(self.dtype))(rows.boxes, rows.cells)
        return float(np.mean(visits >= 0))

    def prepare(self, left: Arranged, index: np.ndarray, terms: Terms) -> Callable[..., None]:
        if not len(terms.rows):
            return super().prepare(left, index, terms)
        order = left.cells[index].argsort(kind="stable")
        index, places = index[order], np.empty(len(order), np.uint32)
        places[order] = np.arange(len(order))
        terms = terms._replace(rows=places[terms.rows]).ordered()
        plain, plan = super().prepare(left, index, terms), self._planner(left, index, terms)

        def sweep(
            right: Arranged,
            right_index: np.ndarray,
            begin: int,
            end: int,
            addresses: np.ndarray,
            sums: np.ndarray,
        ) -> None:
            if self.is_thin(right):
                plain(right, right_index, begin, end, addresses, sums)
                return
            near, visits = plan(right.boxes, right.cells.take(right_index[begin:end]))
            near += begin
            own = sums.take(near, axis=1)
            plain(right, right_index.take(near), 0, len(near), addresses, own, visits)
            sums[:, near] = own

        return sweep


def _squared_reach(evaluator: TiledEvaluator) -> float:
    """Past it a value is under half the floor, which leaves ample room for rounding."""
    gamma = evaluator.formula.gamma / (2 if isinstance(evaluator.measure, Product) else 1)
    return (1 - NEGLIGIBLE) * math.log(2) / gamma


def _spaced(X: Matrix, count: int) -> Matrix:
    return X[np.arange(min(count, X.shape[0])) * X.shape[0] // min(count, X.shape[0])]


def _plan_grid(evaluator: TiledEvaluator, X: Matrix) -> Grid | None:
    """None if few pairs of rows are far apart."""
    layout, sample, reach = evaluator.layout, _spaced(X, 2 * PAIRS), _squared_reach(evaluator)
    sample = sample[:, layout.order[: layout.depth]]
    sample = (sample.toarray() if sparse.issparse(sample) else sample).astype(np.float64)
    squares = np.square(sample[:PAIRS] - sample[PAIRS:])
    if np.count_nonzero(squares.sum(axis=1) <= reach) > MOST_NEAR * PAIRS:
        return None
    # Two features that each differ by a step put rows out of reach, as two categories do.
    step, lows = math.sqrt(reach / 2), sample.min(axis=0)
    partings = np.count_nonzero(squares >= reach / 2, axis=0)
    telling = np.argsort(-partings, kind="stable")[: np.count_nonzero(partings)]
    units, digits = np.zeros(layout.depth), np.ceil((sample.max(axis=0) - lows) / step) + 1
    units[telling] = np.cumprod(1 / digits[telling])
    return Grid(step, lows[: len(layout.centre)] - layout.centre, units)


def localise(evaluator: Evaluator, X: Matrix, team: Team) -> Evaluator:
    """A `LocalEvaluator` in its place, if that would pass over much of X's matrix."""
    if not (
        type(evaluator) is TiledEvaluator
        and isinstance(evaluator.measure, Product | Squared)
        and evaluator.formula.kind == EXPONENTIAL
        and 1e-30 < evaluator.formula.gamma < 1e20
        and X.shape[0] >= FEWEST_ROWS
        and evaluator.layout.depth <= MOST_FEATURES
    ):
        return evaluator
    with np.errstate(over="ignore", invalid="ignore"):
        grid = _plan_grid(evaluator, X)
    if grid is None:
        return evaluator
    local = LocalEvaluator(evaluator.measure, evaluator.formula, evaluator.layout, grid=grid)
    near_share = local.in_precision(np.float32).measure_near_share(_spaced(X, SAMPLE), team)
    return replace(local, near_share=near_share) if near_share <= MOST_NEAR else evaluator
