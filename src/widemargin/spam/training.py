"""The linear machine on messages' features, and scores of messages that it did not train on."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from widemargin.runtime.team import Team
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.driver import solve
from widemargin.solvers.linear.loss import Point
from widemargin.solvers.linear.margins import MarginLoss
from widemargin.spam.features import SLOTS, values
from widemargin.spam.packing import unpack

COST = 10.0
FOLDS = 5
TOLERANCE, FOLD_TOLERANCE = 1e-3, 1e-2
MOST_PASSES = 1000


def _matrix(packed: Sequence[bytes]) -> sparse.csr_array:
    sizes, slots = zip(*map(unpack, packed), strict=True)
    columns = np.concatenate(slots, dtype=np.int32)
    entries = np.array(list(map(values, sizes)), np.float32).repeat(np.ravel(sizes))
    starts = np.cumsum([0, *map(len, slots)])
    starts = starts.astype(np.int32) if len(columns) < 2**31 else starts
    return sparse.csr_array((entries, columns, starts), (len(packed), SLOTS))


def folds_of(identities: Iterable[bytes]) -> np.ndarray:
    """A message keeps its fold for life, whatever the order of learning."""
    return np.array([identity[0] for identity in identities]) % FOLDS


class Machine:
    """Minimises |w|^2 / 2 + COST x the squared hinge loss, over any subset of its messages.

    The intercept is at most 0. Otherwise mail unlike anything learned, as in a new language, could
    be blocked for want of evidence. A free intercept is the sum of the duals, and that sum is
    positive exactly where the bound holds the intercept at 0.
    """

    def __init__(self, packed: Sequence[bytes], is_spam: np.ndarray) -> None:
        self.signs = np.where(is_spam, 1.0, -1.0)
        X, self._team = _matrix(packed), Team(None)
        self._free, self._bound = Design(X, 1.0, self._team), Design(X, 0.0, self._team)

    def _design(self, duals: np.ndarray) -> Design:
        return self._free if duals.sum() < 0 else self._bound

    def _solve(self, is_used: np.ndarray, duals: np.ndarray, tolerance: float) -> np.ndarray:
        loss = MarginLoss.of(self.signs, COST * is_used, None, is_squared=True)
        design, start = self._design(duals), loss.feasible(duals[None])
        point = Point(design.combine(start), start)
        if start.any():
            # Among thousands of rows, the solver's tolerance could overlook a single new one.
            loss.descend(design, point, (start[0] == 0).nonzero()[0], tolerance, visits=1, seed=0)
        for _ in range(2):
            point.passes = 0
            if not solve(design, loss, point, False, tolerance, MOST_PASSES, seed=0):
                raise ValueError(f"training did not converge in {MOST_PASSES} passes.")
            last, design = design, self._design(point.duals)
            if design is last:
                break
        return point.duals[0]

    def normal(self, duals: np.ndarray) -> np.ndarray:
        """The weights, and then the intercept."""
        return self._design(duals).combine(duals[None])[0]

    def scores(self, normal: np.ndarray, is_wanted: np.ndarray) -> np.ndarray:
        return self._free.times(normal[None], is_wanted.nonzero()[0])[0]

    def fit(
        self, is_used: np.ndarray, start: np.ndarray, folds: np.ndarray, wanted: Iterable[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The optimal duals, found from `start`, and held-out scores.

        A used row in a wanted fold gets its score when that fold is left out, and the others NaN.
        """
        duals, scores = np.empty(len(folds)), np.full(len(folds), np.nan)

        def leave_out(fold: int | None) -> None:
            if fold is None:
                duals[:] = self._solve(is_used, start, TOLERANCE)
            elif (is_held := is_used & (folds == fold)).any():
                normal = self.normal(self._solve(is_used & ~is_held, start, FOLD_TOLERANCE))
                scores[is_held] = self.scores(normal, is_held)

        self._team.run(leave_out, [None, *wanted])
        return duals, scores
