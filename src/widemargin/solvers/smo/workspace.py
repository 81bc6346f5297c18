"""One problem in progress, with its arrays in this process's memory."""

import math
import threading
import time
from functools import cached_property

import numpy as np

from widemargin.kernels.evaluator import alternating
from widemargin.kernels.gram import Gram
from widemargin.kernels.stored import replay, row_addresses
from widemargin.solvers.smo.backend import Order, Round, Survey
from widemargin.solvers.smo.block import Block, blank_matrix, solve_by_smo
from widemargin.solvers.smo.cache import RowCache
from widemargin.solvers.smo.newton import solve_by_newton
from widemargin.solvers.smo.problem import Problem, Scores, Solution, are_same, repair
from widemargin.solvers.smo.rounding import Auditor, predict_noise
from widemargin.solvers.smo.selection import Pulls, Variables
from widemargin.solvers.smo.updates import Updater

FEWEST_TO_SHRINK = 512
SIGHT_SAMPLE, SIGHT_SHARE = 256, 0.98  # rows, and the share of their values in the nearest tenth
MOST_NOISE = 16  # in inherited scores, as a multiple of what fresh ones would have
MOST_DOUBT = 30  # and as a multiple of the tolerance


class BlockMatrices(threading.local):
    """Each thread's block matrix. One of a whole problem serves the next on the same rows."""

    _key: tuple[object, ...] = ()

    def forget(self) -> None:
        self._key = ()

    def recall(self, key: tuple[object, ...]) -> np.ndarray | None:
        return self._matrix if are_same(key, self._key) else None

    def blank(self, size: int, dtype: type, key: tuple[object, ...] = ()) -> np.ndarray:
        self._key, self._matrix = key, blank_matrix("block", size, dtype)
        return self._matrix


class CpuWorkspace:
    """See `Workspace`. A *place* is a position among the problem's rows or among the awake ones."""

    def __init__(
        self,
        problem: Problem,
        gram: Gram,
        cache: RowCache,
        matrices: BlockMatrices,
        is_hurried: bool = False,
    ) -> None:
        self._is_hurried = is_hurried
        self._problem, self._gram, self._cache, self._matrices = problem, gram, cache, matrices
        count, coefficient = len(problem.rows), repair(problem)
        bounds = problem.lower, problem.upper
        score = np.zeros(count)
        self._all = Variables(problem.target, score, coefficient, *bounds, problem.group_numbers)
        self._weights = coefficient.sum(axis=0)
        self._auditor: Auditor | None = None
        self._kept = np.empty(0, np.intp)  # the last block's free variables
        # Seconds to a modelled nanosecond: the least seen, since overheads slow small updates.
        self._pace: float | None = None
        self._set_awake(np.arange(count))
        # Rows that fell asleep together, with the weights for which their scores hold.
        self._sleepers: list[tuple[np.ndarray, np.ndarray]] = []
        self._inherited = Scores(score)
        if not self._inherit(problem.start, problem.start_scores) and self._weights.any():
            self._catch_up(self._places, np.zeros(count))
        if problem.is_likely is not None:
            self._sleep(problem.is_likely)

    def _inherit(self, start: np.ndarray | None, known: Scores | None) -> bool:
        """Take over the start's scores, unless they are much less accurate than fresh ones."""
        if start is None or known is None or known.doubt > MOST_DOUBT * self._problem.tolerance:
            return False
        if known.noise > MOST_NOISE * self.noise():
            return False
        self._inherited, is_known = known, ~np.isnan(known.values)
        np.copyto(self._all.score, known.values, where=is_known)
        self._catch_up(is_known.nonzero()[0], start.sum(axis=0))
        if not is_known.all():
            self._catch_up((~is_known).nonzero()[0], np.zeros(len(is_known)))
        return True

    @property
    def entry_cost(self) -> float:
        return self._gram.cost

    @property
    def is_narrow(self) -> bool:
        return self._gram.dtype is np.float32

    @cached_property
    def is_short_sighted(self) -> bool:
        rows = self._problem.rows
        sample = rows[np.arange(SIGHT_SAMPLE) * len(rows) // SIGHT_SAMPLE]
        values = np.sort(np.abs(self._gram.strip(sample, np.arange(SIGHT_SAMPLE))), axis=1)[:, :-1]
        totals = values.sum(axis=1, dtype=np.float64)
        shares = values[:, -SIGHT_SAMPLE // 10 :].sum(axis=1) / np.maximum(totals, 1e-300)
        return bool(np.median(shares) > SIGHT_SHARE)

    def _set_awake(self, places: np.ndarray) -> None:
        is_all = len(places) == len(self._weights)
        segments = self._problem.segments if is_all else (self._problem.rows[places],)
        self._places, self._awake = places, self._all if is_all else self._all.take(places)
        self._pulls = Pulls(self._awake, len(self._problem.sums))
        self._updater = Updater(self._gram, self._cache, segments, may_share=is_all)

    def _change_awake(self, places: np.ndarray) -> None:
        self._updater.release()
        copy, place = np.divmod(self._kept, len(self._places))
        old = self._places[place]
        new = np.minimum(np.searchsorted(places, old), len(places) - 1)
        self._kept = (copy * len(places) + new)[places[new] == old]
        self._set_awake(places)

    def _store_awake(self) -> None:
        if self._awake is not self._all:
            self._all.score[self._places] = self._awake.score
            self._all.coefficient[:, self._places] = self._awake.coefficient

    def survey(self) -> Survey:
        self._pulls.measure()
        if not self._is_hurried:
            self._updater.look_ahead(self._pulls)
        awake, idle = len(self._places), 0
        if awake > FEWEST_TO_SHRINK:
            self._is_busy = self._pulls.violates()
            idle = awake - int(np.count_nonzero(self._is_busy))
        pulls, variables = self._pulls, self._awake.target.size
        return Survey(pulls.gap, pulls.levels.tolist(), awake, idle, variables, pulls.free)

    def _block_matrix(self, places: np.ndarray, is_wide: bool) -> np.ndarray:
        gram = self._gram.widened() if is_wide else self._gram
        is_whole = len(places) == self._all.target.size
        key = (gram, len(self._all.target), *self._problem.segments) if is_whole else ()
        matrix = self._matrices.recall(key)
        if matrix is None:
            matrix = self._matrices.blank(len(places), gram.dtype, key)
            if gram is self._gram:
                self._updater.fill(places, matrix)
            else:
                gram.fill(self._updater.rows[places], matrix)
        return matrix

    def _choose(self, order: Order, bound_share: float) -> np.ndarray:
        pulls, rows = self._pulls, self._updater.rows
        if not order.is_local:
            return pulls.choose(order.size, self._kept, bound_share)
        centres = rows[pulls.worst()[pulls.worst_group]]
        nearness = self._gram.apply(centres, np.ones(2), rows)
        return pulls.choose_near(order.size, nearness, bound_share)

    def step(self, order: Order) -> None:
        awake, pulls, groups = self._awake, self._pulls, len(self._problem.sums)
        used = int(np.count_nonzero(self._weights))
        chosen = self._choose(order, max(used - pulls.free, 0) / max(used, 1))
        places = chosen % len(self._places)
        before, lower, upper, group = (array.take(chosen) for array in awake[2:])
        gradient = awake.target.take(chosen) - awake.score[places] - pulls.levels[group]
        after, steps = before.copy(), 0
        matrix = self._block_matrix(places, is_wide=order.newton_budget > 0)
        block = Block(matrix, gradient, after, lower, upper, group)

        def may_go_on(spent: float) -> bool:
            self._gram.team.check()
            return spent < order.newton_budget and time.monotonic() < order.deadline

        if order.newton_budget:
            steps = solve_by_newton(block, groups, order.tolerance, order.steps, may_go_on)
        smo_steps = solve_by_smo(block, groups, order.tolerance, order.steps - steps)

        awake.coefficient.put(chosen, after)
        is_free, moved = (lower < after) & (after < upper), (after != before).nonzero()[0]
        self._kept, places, changes = chosen[is_free], places[moved], (after - before)[moved]
        self._weights[self._places[places]] = awake.coefficient[:, places].sum(axis=0)
        costs = 0.0, 0.0
        if len(chosen) == awake.target.size:
            self._update_from_block(matrix, moved, changes)
        elif len(moved):
            started = time.perf_counter()
            costs = self._updater.update(awake.score, places, changes, is_free[moved])
            modelled = len(self._places) * self._gram.evaluator.sum_cost(len(moved))
            if not costs[1]:
                pace = (time.perf_counter() - started) / modelled
                self._pace = min(self._pace or pace, pace)
        self._round = Round(steps + smo_steps, len(moved), *costs)

    def last_round(self) -> Round:
        return self._round

    def _update_from_block(
        self, matrix: np.ndarray, moved: np.ndarray, changes: np.ndarray
    ) -> None:
        """A block of all awake variables already has every value that the update needs."""
        if matrix.dtype == np.float32:
            order = alternating(changes)
            moved, changes = moved[order], changes[order].astype(np.float32)
        sums, count = np.zeros(matrix.shape[1]), len(self._places)
        replay(row_addresses(matrix)[moved], changes, 0, count, sums)
        self._awake.score[:] += sums[:count]

    def shrink(self) -> None:
        self._is_busy[self._kept % len(self._places)] = True
        self._sleep(self._is_busy)

    def _sleep(self, is_busy: np.ndarray) -> None:
        self._store_awake()
        self._sleepers.append((self._places[~is_busy], self._weights.copy()))
        self._change_awake(self._places[is_busy])

    def _catch_up(self, places: np.ndarray, weights: np.ndarray) -> None:
        """Bring scores that hold for `weights` up to date."""
        rows, moved = self._problem.rows, (self._weights != weights).nonzero()[0]
        changes = self._weights[moved] - weights[moved]
        self._all.score[places] += self._gram.apply(rows[moved], changes, rows[places])

    def wake(self) -> bool:
        if not self._sleepers:
            return False
        self._store_awake()
        while self._sleepers:
            self._catch_up(*self._sleepers.pop())
        self._change_awake(np.arange(len(self._weights)))
        return True

    def wake_seconds(self) -> float:
        cost = self._gram.evaluator.sum_cost
        return (self._pace or 1e-9) * sum(
            len(places) * cost(int(np.count_nonzero(self._weights != weights)))
            for places, weights in self._sleepers
        )

    def noise(self) -> float:
        scales = self._gram.scales[self._problem.rows]
        return math.hypot(
            predict_noise(scales, self._weights, self._gram.dtype), self._inherited.noise
        )

    def audit(self) -> float:
        rows, doubt = self._problem.rows, self._inherited.doubt
        self._auditor = self._auditor or Auditor(self._gram, rows, self._weights, doubt)
        return self._auditor.audit(self._pulls)

    def refresh(self) -> None:
        assert self._auditor
        self._auditor.refresh(self._pulls)

    def widen(self) -> None:
        self._store_awake()
        self._gram, self._sleepers = self._gram.widened(), []
        self._change_awake(np.arange(len(self._weights)))
        self._all.score[:] = 0
        self._inherited, self._auditor = Scores(self._all.score), None
        self._catch_up(self._places, np.zeros(len(self._weights)))

    def close(self) -> Solution:
        self._updater.release()
        _, score, coefficient, *_ = self._all
        support = np.flatnonzero(coefficient.any(axis=0))
        doubt = self._auditor.left_over if self._auditor else self._inherited.doubt
        return Solution(
            support,
            self._problem.rows[support],
            coefficient[:, support],
            self._pulls.levels,
            self._pulls.peaks[:, 0],
            squared_norm=float((self._weights * score).sum()),
            gap=self._pulls.gap,
            scores=Scores(score, self.noise(), doubt) if self._problem.keeps_scores else None,
        )
