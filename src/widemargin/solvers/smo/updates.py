"""Updating the awake rows' scores, from kept kernel rows where that pays and afresh otherwise."""

import numpy as np

from widemargin.kernels.gram import Gram
from widemargin.solvers.smo.cache import REPLAY_COST, KeptRows, RowCache

# Nanoseconds spent on each of a row's values before it is worth the fresh memory to keep it.
KEEP_AFTER = 6.0
EAGER = 3 * KEEP_AFTER  # a cost at which even a row that moves to a bound is kept at once
FEWEST_TO_KEEP = 1024  # awake rows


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
        self._segments, self._may_share = segments, may_share
        self.rows = np.concatenate(segments)
        if not (may_share and cache.is_shared):
            self._segments = (self.rows,)
        self._left = self.rows if left is None else left
        self._spent = np.zeros(len(self._left))
        self._kept: KeptRows | None = None
        self._wanted = 0
        # Whether any row that moves is worth keeping, and the kept rows are a part of a square.
        self._is_eager = (
            left is None and gram.evaluator.sum_cost(1) - gram.evaluator.sum_cost(0) > EAGER
        )
        # How many of the last block's rows had never moved, and the share of those that then did.
        self._newcomers, self._promise = 0, 0.0

    def release(self) -> None:
        if self._kept:
            self._kept.release()

    def fill(self, places: np.ndarray, out: np.ndarray) -> None:
        self._newcomers = len(places) - int(np.count_nonzero(self._spent[places]))
        if self._kept:
            # A row computed now serves the block too, but is wasted if it does not move.
            if self._is_eager and (1 - self._promise) * (len(self.rows) - self._wanted) < len(
                places
            ):
                self._kept.fetch(places)
            self._kept.fill(places, out)
        else:
            self._gram.fill(self.rows[places], out)

    def update(
        self, score: np.ndarray, places: np.ndarray, changes: np.ndarray, is_free: np.ndarray
    ) -> tuple[float, float]:
        """Add changes @ K[rows[places], rows] to `score`. Returns the costs of a `Round`."""
        gram, rows = self._gram, self.rows
        cost = gram.evaluator.sum_cost(1) - gram.evaluator.sum_cost(0)
        earlier = self._spent[places]
        # A variable at a bound is less likely to move again.
        self._spent[places] = spent = earlier + np.where(is_free, cost, cost / 3)
        # Sums may pass over values that a kept row must have.
        is_worthwhile = cost > 1.5 * REPLAY_COST and (self._is_eager or len(rows) > FEWEST_TO_KEEP)
        limit = KEEP_AFTER + gram.cost - cost if is_worthwhile else np.inf
        is_wanted = spent >= limit
        wanted = int(np.count_nonzero(is_wanted))
        if wanted < len(places):
            score += gram.apply(self._left[places[~is_wanted]], changes[~is_wanted], rows)
        if wanted:
            self._kept = self._kept or KeptRows(
                self._cache, gram, self._segments, self._may_share, self._left
            )
            if self._is_eager:
                self._kept.fetch(places[is_wanted])
            score += self._kept.apply(places[is_wanted], changes[is_wanted])

        wanted_before = int(np.count_nonzero(is_wanted & (earlier >= limit)))
        self._wanted += wanted - wanted_before
        room = self._cache.budget / (len(rows) * np.dtype(gram.dtype).itemsize)
        hits = wanted_before * min(room / max(self._wanted, 1), 1)
        repeats = int(np.count_nonzero(earlier))
        self._promise = (len(places) - repeats) / max(self._newcomers, 1)
        return hits * REPLAY_COST + (repeats - hits) * cost, min(self._wanted, room) * cost
