"""The linear machine on messages' features, and scores of messages that it did not train on."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from widemargin.runtime.team import Team
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.driver import solve
from widemargin.solvers.linear.loss import Point
from widemargin.solvers.linear.margins import MarginLoss
from widemargin.spam.content import Content
from widemargin.spam.features import SLOTS, blocks, values

COST = 10.0
FOLDS = 5
TOLERANCE, FOLD_TOLERANCE = 1e-3, 1e-2
MOST_PASSES = 1000
_NUMBER = np.dtype("<i4")


def pack(content: Content) -> bytes:
    """The number of blocks, the number of slots in each, and those slots."""
    found = [np.array(list(set(block.slots())), _NUMBER) for block in blocks(content)]
    return np.concatenate([[len(found), *map(len, found)], *found], dtype=_NUMBER).tobytes()


def _matrix(packed: Sequence[bytes]) -> sparse.csr_array:
    rows = [np.frombuffer(each, _NUMBER) for each in packed]
    sizes = [row[1 : row[0] + 1].tolist() for row in rows]
    columns = np.concatenate([row[row[0] + 1 :] for row in rows], dtype=np.int32)
    entries = np.array([values(each) for each in sizes], np.float32).repeat(np.ravel(sizes))
    starts = np.cumsum([0, *map(sum, sizes)])
    starts = starts.astype(np.int32) if len(columns) < 2**31 else starts
    return sparse.csr_array((entries, columns, starts), (len(rows), SLOTS))


def fold_of(identity: bytes) -> int:
    """A message keeps its fold for life, whatever the order of learning."""
    return identity[0] % FOLDS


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

    def fit(
        self, is_used: np.ndarray, duals: np.ndarray, tolerance: float = TOLERANCE
    ) -> np.ndarray:
        """The optimal duals, starting from these."""
        loss = MarginLoss.of(self.signs, COST * is_used, None, is_squared=True)
        point = Point(np.zeros((1, SLOTS + 1)), duals[None].copy())
        design = self._design(duals)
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

    def held_out_scores(
        self, is_used: np.ndarray, duals: np.ndarray, folds: np.ndarray, wanted: Iterable[int]
    ) -> np.ndarray:
        """For each used row in a wanted fold, its score when that fold is left out. Else NaN."""
        scores = np.full(len(folds), np.nan)

        def leave_out(fold: int) -> None:
            is_held = is_used & (folds == fold)
            if is_held.any():
                normal = self.normal(self.fit(is_used & ~is_held, duals, FOLD_TOLERANCE))
                scores[is_held] = self.scores(normal, is_held)

        self._team.run(leave_out, wanted)
        return scores
