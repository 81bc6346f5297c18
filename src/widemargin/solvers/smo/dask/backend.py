"""The CPU's workspace, with the rounds' work on the workers.

Between changes of the awake rows, their scores and kept kernel rows live on the shards, and a round
moves only a block's rows. The driver's process keeps a few numbers for each row, among them every
coefficient, from which lost scores are computed again.
"""

from contextlib import suppress

import numpy as np

from widemargin.kernels.spread import SpreadGram
from widemargin.solvers.smo.backend import Order, Round, Survey
from widemargin.solvers.smo.cache import RowCache
from widemargin.solvers.smo.cpu import CpuBackend
from widemargin.solvers.smo.dask.awake import PartLost, SpreadAwake
from widemargin.solvers.smo.problem import Problem, Solution
from widemargin.solvers.smo.rounds import LARGEST_BLOCK, ROUND_COST
from widemargin.solvers.smo.workspace import BlockMatrices, CpuWorkspace


class DaskBackend(CpuBackend):
    """With several problems, one's block is solved while the workers update another."""

    gram: SpreadGram

    def __init__(self, gram: SpreadGram, budget: float | None) -> None:
        """`budget` is for each shard's cache."""
        super().__init__(gram, RowCache(0, 1, is_shared=False))
        self._budget = budget

    def open(self, problem: Problem) -> "DaskWorkspace":
        return DaskWorkspace(problem, self.gram, self.cache, self._matrices, self._budget)

    def attempt(self, problem: Problem) -> None:
        return None

    def is_small(self, variables: int) -> bool:
        return False


class DaskWorkspace(CpuWorkspace):
    _gram: SpreadGram

    def __init__(
        self,
        problem: Problem,
        gram: SpreadGram,
        cache: RowCache,
        matrices: BlockMatrices,
        budget: float | None,
    ) -> None:
        self._budget = budget
        self._spread: SpreadAwake | None = None
        super().__init__(problem, gram, cache, matrices)

    @property
    def entry_cost(self) -> float:
        """So low that the driver takes its largest block, which hides the round trips."""
        return 2 * ROUND_COST / LARGEST_BLOCK**2

    def survey(self) -> Survey:
        if not self._spread:
            return super().survey()
        pulls, sizes = self._pulls, (len(self._places), self._spread.idle, self._awake.target.size)
        return Survey(pulls.gap, pulls.levels.tolist(), *sizes, pulls.free)

    def _choose(self, order: Order, bound_share: float) -> np.ndarray:
        if not self._spread:
            return super()._choose(order, bound_share)
        return self._spread.choose(order, self._kept, bound_share)

    def step(self, order: Order) -> None:
        if order.size >= self._awake.target.size:
            self._collect()
        elif not self._spread:
            self._before = self._awake.score.copy(), self._weights.copy()
            self._own_updater = self._updater
            self._spread = SpreadAwake(self._gram, self._budget, self._updater.rows, self._pulls)
            self._updater = self._spread  # type: ignore[assignment]
        try:
            super().step(order)
        except PartLost:
            self._collect(is_lost=True)
            self._round = Round(0, order.size, 0.0, 0.0)  # No movement would pass for being stuck.

    def _collect(self, is_lost: bool = False) -> None:
        """Take the awake rows' scores back from the workers, or else compute them again."""
        if not self._spread:
            return
        spread, self._spread, self._updater = self._spread, None, self._own_updater
        with suppress(PartLost):
            if not is_lost:
                spread.collect()
                super().survey()
                return
        self._awake.score[:], weights = self._before
        self._store_awake()
        self._catch_up(self._places, weights)
        self._awake.score[:] = self._all.score[self._places]
        super().survey()

    def shrink(self) -> None:
        self._collect()
        super().shrink()

    def wake(self) -> bool:
        self._collect()
        return super().wake()

    def widen(self) -> None:
        self._collect()
        super().widen()

    def close(self) -> Solution:
        self._collect()
        return super().close()
