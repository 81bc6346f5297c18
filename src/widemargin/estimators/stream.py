"""The rows that an incremental model keeps, and where each of its problems last stood."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from widemargin.estimators.training import Training
from widemargin.kernels.functions import Kernel
from widemargin.solvers.smo.problem import Problem, Scores

NEAR_ROWS = 3  # for each support vector, that take part in an update from its start


class Standing(NamedTuple):
    """A solved problem. Arrays run over its rows."""

    rows: np.ndarray  # places in the stream's arrays
    weights: np.ndarray
    scores: Scores | None
    level: float
    # Forgotten rows, with their coefficients, that `scores` still count.
    leavers: tuple[Any, np.ndarray] | None = None

    def without(self, is_kept: np.ndarray, places: np.ndarray, X: Any) -> "Standing":
        stays = is_kept[self.rows]
        gone = (~stays & (self.weights != 0)).nonzero()[0]
        scores = self.scores and self.scores._replace(values=self.scores.values[stays])
        leavers = (X[self.rows[gone]], self.weights[gone]) if len(gone) else None
        return Standing(places[self.rows[stays]], self.weights[stays], scores, self.level, leavers)

    def resume(self, problem: Problem, training: Training) -> Problem:
        start, values = np.zeros((2, training.X.shape[0]))
        start[self.rows] = self.weights
        start = training.copies.merge(start) if training.copies.is_merged else start
        own = start[problem.rows]
        # The linear kernel's centre follows the rows, and its scores are cheap.
        is_stale = training.origin is not None or np.count_nonzero(own) < np.count_nonzero(start)
        if self.scores is None or is_stale:
            return problem.started(own)
        values[:], values[self.rows] = np.nan, self.scores.values
        values = values[problem.rows]
        # A few rows more or less move the margin little, so far rows need only one last look.
        is_likely, near = None, NEAR_ROWS * np.count_nonzero(own) + 500
        if 1.5 * near < len(own):
            distances = np.nan_to_num(problem.distances(values, self.level))
            is_likely = distances <= np.partition(distances, near)[near]
        if self.leavers:
            values -= training.gram.apply_outside(*self.leavers, problem.rows)
        return replace(
            problem.started(own, self.scores._replace(values=values)), is_likely=is_likely
        )


def _is_text(labels: np.ndarray) -> bool:
    return isinstance(labels[0], str | bytes)


@dataclass(frozen=True)
class Stream:
    """`standings` only save time: without them the next update starts from nothing."""

    X: Any
    y: np.ndarray
    weights: np.ndarray
    numbers: np.ndarray  # of arrival, rising
    arrived: int
    kernel: Kernel | None = None  # as the first batch resolved it
    settings: tuple[Any, ...] = ()  # the parameters that it was resolved from
    standings: dict[Hashable, Standing] = field(default_factory=dict)

    @classmethod
    def of(cls, X: Any, y: np.ndarray, weights: np.ndarray) -> "Stream":
        return cls(X.copy(), y.copy(), weights, np.arange(len(y)), len(y))

    def extended(self, X: Any, y: np.ndarray, weights: np.ndarray) -> "Stream":
        """The first batch decides whether rows are kept dense or sparse."""
        if len(self.y) and _is_text(y) != _is_text(self.y):
            raise ValueError(f"Labels such as {y[0]!r} are not like the earlier {self.y[0]!r}.")
        if sparse.issparse(self.X):
            X = sparse.vstack([self.X, sparse.csr_array(X)], format="csr")
        else:
            X = np.concatenate([self.X, X.toarray() if sparse.issparse(X) else X])
        arrived = self.arrived + len(y)
        return replace(
            self,
            X=X,
            y=np.concatenate([self.y, y]) if len(self.y) else y.copy(),
            weights=np.concatenate([self.weights, weights]),
            numbers=np.concatenate([self.numbers, np.arange(self.arrived, arrived)]),
            arrived=arrived,
        )

    def without(self, places: np.ndarray) -> "Stream":
        is_kept = np.ones(len(self.y), bool)
        is_kept[places] = False
        kept, new_places = is_kept.nonzero()[0], is_kept.cumsum() - 1
        return replace(
            self,
            X=self.X[kept] if sparse.issparse(self.X) else self.X.take(kept, axis=0),
            y=self.y[kept],
            weights=self.weights[kept],
            numbers=self.numbers[kept],
            standings={
                name: each.without(is_kept, new_places, self.X)
                for name, each in self.standings.items()
            },
        )

    def find(self, indices: Any, may_be_gone: bool) -> np.ndarray:
        """The places of the rows with these numbers of arrival."""
        numbers = np.ravel(list(indices) if isinstance(indices, set | frozenset) else indices)
        if len(numbers) and numbers.dtype.kind not in "iu":
            raise TypeError(f"forget takes whole row numbers, not {numbers.dtype} values.")
        is_wild = (numbers < 0) | (numbers >= self.arrived)
        if is_wild.any():
            raise ValueError(
                f"There is no row {numbers[is_wild][0]}: the rows that have arrived are numbered "
                f"from 0 to {self.arrived - 1}."
            )
        places = np.searchsorted(self.numbers, numbers)
        is_held = np.append(self.numbers, -1)[places] == numbers
        if not (may_be_gone or is_held.all()):
            raise ValueError(
                f"Row {numbers[~is_held][0]} is already forgotten. Rows keep the numbers that they "
                "arrived with; `row_numbers_` lists those that are left."
            )
        return places[is_held]
