"""Updating the awake rows' scores, from kept kernel rows where that pays and afresh otherwise."""

import numpy as np

from widemargin.kernels.gram import Gram
from widemargin.solvers.smo.cache import REPLAY_COST, KeptRows, RowCache
from widemargin.solvers.smo.selection import Pulls

# Nanoseconds spent on each of a row's values before it is worth the fresh memory to keep it.
KEEP_AFTER = 6.0
FEWEST_TO_KEEP = 1024  # awake rows
DEAR = 3.5  # nanoseconds for a kernel value
# Shares of the rows: that must have moved for the violators to foretell the rest, and that must
# then have moved or be violators.
TELLING, MOST = 0.04, 0.65


class Updater:
    """Serves one problem for as long as its awake rows, which come in `segments`, stay the same.

    `left` has the left row for each place that may move; by default those are the awake rows.
    """

    def __init__(
        self,
        gram: Gram,
        cache: RowCache,
        segments: tuple[np.ndarray, ...],
        may_share: bool,
        left: np.ndarray | None = None,
    ) -> None:
        self._gram, self._cache = gram, cache
        self.rows, self._may_share = np.concatenate(segments), may_share and cache.is_shared
        self._segments = segments if self._may_share else (self.rows,)
        self._left = self.rows if left is None else left
        self._spent = np.zeros(len(self._left))
        self._kept: KeptRows | None = None
        self._wanted = 0
        self._cost = cost = gram.evaluator.sum_cost(1) - gram.evaluator.sum_cost(0)
        # Sums may pass over values that a kept row must have, and then cost less than a replay.
        is_worthwhile = cost > 1.5 * REPLAY_COST and len(self.rows) > FEWEST_TO_KEEP
        self._limit = KEEP_AFTER + gram.cost - cost if is_worthwhile else np.inf
        self._may_keep_all = is_worthwhile and cost > DEAR and left is None and not self._may_share

    def release(self) -> None:
        if self._kept:
            self._kept.release()

    def _shelves(self) -> KeptRows:
        self._kept = self._kept or KeptRows(
            self._cache, self._gram, self._segments, self._may_share, self._left
        )
        return self._kept

    def look_ahead(self, pulls: Pulls) -> None:
        """Keep the whole matrix if most rows look like moving, since symmetry halves its cost."""
        if self._may_keep_all and np.count_nonzero(self._spent) > TELLING * len(self.rows):
            self._may_keep_all = False
            if np.count_nonzero(pulls.past_level() | (self._spent > 0)) > MOST * len(self.rows):
                self._spent[:], self._wanted = self._limit, len(self.rows)
                self._shelves().keep_all()

    def fill(self, places: np.ndarray, out: np.ndarray) -> None:
        if self._kept:
            self._kept.fill(places, out)
        else:
            self._gram.fill(self.rows[places], out)

    def update(
        self, score: np.ndarray, places: np.ndarray, changes: np.ndarray, is_free: np.ndarray
    ) -> tuple[float, float]:
        """Add changes @ K[rows[places], rows] to `score`. Returns the costs of a `Round`."""
        gram, rows, cost = self._gram, self.rows, self._cost
        earlier = self._spent[places]
        # A variable at a bound is less likely to move again.
        self._spent[places] = spent = earlier + np.where(is_free, cost, cost / 3)
        is_wanted = spent >= self._limit
        wanted = int(np.count_nonzero(is_wanted))
        if wanted < len(places):
            score += gram.apply(self._left[places[~is_wanted]], changes[~is_wanted], rows)
        if wanted:
            score += self._shelves().apply(places[is_wanted], changes[is_wanted])

        wanted_before = int(np.count_nonzero(is_wanted & (earlier >= self._limit)))
        self._wanted += wanted - wanted_before
        room = self._cache.budget / (len(rows) * np.dtype(gram.dtype).itemsize)
        hits = wanted_before * min(room / max(self._wanted, 1), 1)
        repeats = int(np.count_nonzero(earlier))
        return hits * REPLAY_COST + (repeats - hits) * cost, min(self._wanted, room) * cost
