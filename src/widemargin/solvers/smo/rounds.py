"""The policy of block SMO: what to solve next, and when to shrink.

Every decision but the deadline rests on counts and modelled costs, so a fit repeats exactly.
"""

import math
import time
from dataclasses import dataclass, replace

from widemargin.solvers.smo.backend import Order, Survey, Workspace
from widemargin.solvers.smo.block import enough_steps
from widemargin.solvers.smo.problem import Outcome, Problem, Solution
from widemargin.solvers.smo.stopping import Judge

SMALLEST_BLOCK, LARGEST_BLOCK = 128, 2048
ROUND_COST = 150e3  # nanoseconds that a round takes besides its arithmetic
# A block is solved only to this share of the gap, since the other rows will move it again.
BLOCK_REDUCTION = 0.1
WHOLE_REDUCTION = 1e-5  # and one of all awake rows to this, which float32 can still resolve
# Where no block holds the free variables and few of them interact, scattered ones take a step each
# in a round. Neighbours take many, so a block of those is solved much further.
LOCAL_BLOCK, LOCAL_REDUCTION = 1024, 0.005
TINY = 50  # rows, up to which two more digits take microseconds
SURVEY_COST, SHRINK_COST = 10, 30  # nanoseconds for each awake row
NEWTON_BUDGET = 200  # multiplications per entry of the block, at first


@dataclass(frozen=True)
class Limits:
    steps: float = math.inf  # for each problem
    deadline: float = math.inf  # on the `time.monotonic` clock
    shrinking: bool = True


def block_size(survey: Survey, entry_cost: float, last_moved: float) -> int:
    """Large enough to hide a round's overhead and to hold the free variables with room to spare,
    and small enough that its matrix costs little beside the update."""
    smallest = max(math.sqrt(2 * ROUND_COST / entry_cost), SMALLEST_BLOCK)
    size = min(max(survey.awake / 24, 2.5 * survey.free, smallest), LARGEST_BLOCK)
    if survey.free > LARGEST_BLOCK:  # No block holds them all, so one need hold only what moves.
        size = min(size, max(3 * last_moved, smallest))
    is_nearly_all = survey.variables <= min(max(1.5 * size, 3 * smallest), LARGEST_BLOCK)
    return survey.variables if is_nearly_all else int(size)


class Run:
    """One problem, advanced a round at a time."""

    def __init__(self, space: Workspace, problem: Problem, limits: Limits, steps: int) -> None:
        self._space, self._problem, self._limits, self._steps = space, problem, limits, steps
        self._judge, self._may_shrink = Judge(space, problem), limits.shrinking
        self.gap, self._rounds = math.inf, 0
        self._cut_short: Outcome | None = None
        self._newton_budget, self._last_moved = 0.0, math.inf
        # Shrinking waits until idle rows have cost as much as it would (ski rental).
        self._waste = self._price = 0.0
        self._stepped_from: tuple[Survey, int] | None = None

    def advance(self) -> bool:
        """Do the next piece of work. Returns False once there is none."""
        space, judge = self._space, self._judge
        if self._stepped_from:
            self._take_stock(*self._stepped_from)
        survey = space.survey()
        self.gap = survey.gap
        if self._cut_short:
            return False
        judge.see(survey)
        if judge.is_stuck or self.gap <= judge.goal:
            # Rounding could otherwise have rows fall asleep and wake for ever.
            self._may_shrink &= not judge.is_stuck
            self._waste = self._price = 0.0
            if not space.wake():
                return not judge.is_settled()
            judge.start_afresh()
        elif cut_short := self._limit_reached():
            self._cut_short = cut_short
            space.wake()
        elif self._should_shrink(survey):
            space.shrink()
            self._waste = self._price = 0.0
        else:
            self._step(survey)
        return True

    def close(self) -> Solution:
        solution, unresolved = self._space.close(), self._judge.unresolved
        if unresolved is not None:
            solution = replace(solution, gap=unresolved, outcome=Outcome.OUT_OF_PRECISION)
        return replace(solution, steps=self._steps, outcome=self._cut_short or solution.outcome)

    def _limit_reached(self) -> Outcome | None:
        if self._steps >= self._limits.steps:
            return Outcome.OUT_OF_STEPS
        deadline = self._limits.deadline
        is_timed = self._rounds > 0 and deadline < math.inf
        is_late = is_timed and time.monotonic() + self._space.wake_seconds() > deadline
        return Outcome.OUT_OF_TIME if is_late else None

    def _should_shrink(self, survey: Survey) -> bool:
        is_due = self._waste > self._price * survey.awake + ROUND_COST
        return self._may_shrink and is_due and 4 * survey.idle > survey.awake

    def _step(self, survey: Survey) -> None:
        size = block_size(survey, self._space.entry_cost, self._last_moved)
        is_thorough = size >= survey.variables or (self._newton_budget and 2 * survey.free < size)
        reduction = WHOLE_REDUCTION if is_thorough else BLOCK_REDUCTION
        is_crowded = survey.free > LARGEST_BLOCK and size > LOCAL_BLOCK / 2 and not is_thorough
        if is_local := is_crowded and self._space.is_short_sighted:
            size, reduction = min(size, LOCAL_BLOCK), LOCAL_REDUCTION
        tolerance = max(0.95 * self._judge.goal, reduction * self.gap)
        if len(self._problem.rows) <= TINY:
            tolerance /= 100
        tolerance = max(tolerance, self._judge.floor / 2)
        steps = int(min(enough_steps(size), self._limits.steps - self._steps))
        order = Order(size, tolerance, steps, self._newton_budget, self._limits.deadline, is_local)
        self._space.step(order)
        self._stepped_from = survey, size

    def _take_stock(self, survey: Survey, size: int) -> None:
        done, self._stepped_from = self._space.last_round(), None
        self._steps, self._rounds = self._steps + done.steps, self._rounds + 1
        self._waste += survey.idle * (done.repeat_cost + SURVEY_COST)
        self._price, self._last_moved = done.restart_cost + SHRINK_COST, done.moved
        if done.steps >= enough_steps(size):
            self._newton_budget = max(4 * self._newton_budget, NEWTON_BUDGET * size * size)
        if self._newton_budget or not done.moved or self._rounds % 4 == 0:
            self._judge.watch(has_moved=done.moved > 0)
