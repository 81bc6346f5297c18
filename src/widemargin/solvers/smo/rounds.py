"""The policy of block SMO: what to solve next, when to shrink, and when to believe the gap.

Every decision but the deadline rests on counts and modelled costs, so a fit repeats exactly.
"""

import math
import time
from dataclasses import dataclass, replace

from widemargin.solvers.smo.backend import Order, Round, Survey, Workspace
from widemargin.solvers.smo.problem import Outcome, Problem, Solution

LARGEST_BLOCK = 2048
ROUND_COST = 150e3  # nanoseconds that a round takes besides its arithmetic
# A block is solved only to this share of the gap, since the other rows will move it again.
BLOCK_REDUCTION = 0.1
WHOLE_REDUCTION = 1e-5  # and one of all awake rows to this, which float32 can still resolve
TINY = 50  # rows, up to which two more digits take microseconds
STEPS_PER_VARIABLE = 40  # A block that needs more is ill-conditioned.
NEWTON_BUDGET = 200  # multiplications per entry of the block, at first
NOISE_SAFETY = 8  # In float64 the error is taken to be at most so many times the noise.
MOST_REFRESHES = 3
PATIENCE = 30  # rounds without a smaller gap, once it is near the noise


@dataclass(frozen=True)
class Limits:
    steps: float = math.inf  # for each problem
    deadline: float = math.inf  # on the `time.monotonic` clock
    shrinking: bool = True


def block_size(survey: Survey, entry_cost: float, last_moved: float) -> int:
    """Large enough to hide a round's overhead and to hold the free variables with room to spare,
    and small enough that its matrix costs little beside the update."""
    smallest = math.sqrt(2 * ROUND_COST / entry_cost)
    size = min(max(survey.awake / 24, 2.5 * survey.free, smallest, 64), LARGEST_BLOCK)
    if survey.free > LARGEST_BLOCK:  # No block holds them all, so one need hold only what moves.
        size = min(size, max(3 * last_moved, smallest))
    is_nearly_all = survey.variables <= min(max(1.5 * size, 3 * smallest), LARGEST_BLOCK)
    return survey.variables if is_nearly_all else int(size)


class Run:
    """One problem, advanced a round at a time."""

    def __init__(self, space: Workspace, problem: Problem, limits: Limits, steps: int) -> None:
        self._space, self._problem, self._limits, self._steps = space, problem, limits, steps
        self.gap, self._tolerance = math.inf, problem.tolerance
        self._aim = 0.95  # of the tolerance; the rest is room for rounding
        self._outcome = Outcome.SOLVED
        self._rounds = self._refreshes = self._idle_rounds = 0
        self._noise, self._best_gap, self._first_gap = 0.0, math.inf, math.inf
        self._newton_budget, self._last_moved = 0.0, math.inf
        # Shrinking waits until idle rows have cost as much as it would (ski rental).
        self._waste = self._price = 0.0

    @property
    def _goal(self) -> float:
        return self._aim * self._tolerance

    def advance(self) -> bool:
        """Do the next piece of work. Returns False once there is none."""
        survey = self._space.survey()
        self.gap = survey.gap
        if not self._rounds:
            self._first_gap = max(self.gap, 1.0)
        if divisor := self._problem.divisor:
            self._tolerance = self._problem.tolerance * min(max(divisor(survey.levels), 0), 1)
        if self._outcome is not Outcome.SOLVED:
            return False
        if self.gap <= self._goal or self._is_at_noise():
            return self._wake() or not self._is_settled()
        if self._steps >= self._limits.steps:
            self._stop(Outcome.OUT_OF_STEPS)
        elif self._rounds and self._is_out_of_time():
            self._stop(Outcome.OUT_OF_TIME)
        elif self._should_shrink(survey):
            self._space.shrink()
            self._waste = self._price = 0.0
        else:
            self._step(survey)
        return True

    def close(self) -> Solution:
        doubt = NOISE_SAFETY * self._noise if self._outcome is Outcome.OUT_OF_PRECISION else 0
        solution = self._space.close()
        return replace(solution, gap=solution.gap + doubt, steps=self._steps, outcome=self._outcome)

    def _stop(self, outcome: Outcome) -> None:
        self._outcome = outcome
        self._wake()

    def _wake(self) -> bool:
        self._waste = self._price = 0.0
        self._best_gap = math.inf
        woke = self._space.wake()
        if woke and self._idle_rounds:
            # Leaves one round's grace, so that a gap that cannot fall still ends the run.
            self._idle_rounds = PATIENCE - 1
        return woke

    def _is_out_of_time(self) -> bool:
        deadline = self._limits.deadline
        return deadline < math.inf and time.monotonic() + self._space.wake_seconds() > deadline

    def _should_shrink(self, survey: Survey) -> bool:
        is_due = self._waste > self._price * survey.awake + ROUND_COST
        return self._limits.shrinking and is_due and 4 * survey.idle > survey.awake

    def _is_at_noise(self) -> bool:
        """Whether rounding keeps the gap from falling further, or has swamped the problem."""
        if self._idle_rounds >= PATIENCE:
            return True
        return not self._space.is_narrow and not min(self.gap, self._first_gap) >= self._noise

    def _step(self, survey: Survey) -> None:
        space = self._space
        size = block_size(survey, space.entry_cost, self._last_moved)
        is_thorough = size >= survey.variables or (self._newton_budget and 2 * survey.free < size)
        tolerance = max(
            0.95 * self._goal, self.gap * (WHOLE_REDUCTION if is_thorough else BLOCK_REDUCTION)
        )
        if len(self._problem.rows) <= TINY:
            tolerance /= 100
        if not space.is_narrow:
            tolerance = max(tolerance, self._noise / 2)
        enough = STEPS_PER_VARIABLE * max(size, 250)
        steps = int(min(enough, self._limits.steps - self._steps))
        done = space.step(Order(size, tolerance, steps, self._newton_budget, self._limits.deadline))
        self._steps, self._rounds = self._steps + done.steps, self._rounds + 1
        self._waste += survey.idle * (done.repeat_cost + 10)
        self._last_moved = done.moved
        self._price = done.restart_cost + 30
        if done.steps >= enough:
            self._newton_budget = max(4 * self._newton_budget, NEWTON_BUDGET * size * size)
        if self._newton_budget or not done.moved or self._rounds % 4 == 0:
            self._watch_rounding(done)

    def _watch_rounding(self, done: Round) -> None:
        self._noise = self._space.noise()
        if not done.moved:
            self._idle_rounds = PATIENCE
        elif self.gap < self._best_gap:
            self._best_gap, self._idle_rounds = self.gap, 0
        elif self.gap < 1000 * self._noise and not self._space.is_narrow:
            self._idle_rounds += 1
        # Refreshes repair a moderate error in less time than float64 would take.
        limit = min(50 * max(self._tolerance, 1e-3), 1000 * self.gap)
        if self._space.is_narrow and self._noise > limit:
            self._widen()

    def _widen(self) -> None:
        self._space.widen()
        self._noise, self._best_gap, self._idle_rounds = self._space.noise(), math.inf, 0
        self._waste = self._price = 0.0

    def _is_settled(self) -> bool:
        """With every row awake and no more to gain, whether the run may end."""
        self._noise = self._space.noise()
        if self.gap + 100 * self._noise <= self._tolerance:
            return True
        return (
            self._is_settled_in_float32()
            if self._space.is_narrow
            else self._is_settled_in_float64()
        )

    def _aim_lower(self, doubt: float) -> None:
        self._aim = min(1 - 1.1 * doubt / self._tolerance, 0.95 * self._aim)

    def _is_settled_in_float32(self) -> bool:
        if self.gap > self._goal:
            self._widen()
            return False
        doubt = self._space.audit()
        if self.gap + doubt <= self._tolerance:
            return True
        if doubt < self._tolerance / 2:
            self._aim_lower(doubt)
        elif self._refreshes < MOST_REFRESHES:
            self._space.refresh()
            self._refreshes += 1
        else:
            self._widen()
        return False

    def _is_settled_in_float64(self) -> bool:
        doubt, asked = NOISE_SAFETY * self._noise, self._problem.tolerance
        is_in_reach = doubt < 0.8 * self._tolerance
        if is_in_reach and self._refreshes <= MOST_REFRESHES:
            # Errors add up over the rounds, so start again from the coefficients, once.
            self._refreshes = MOST_REFRESHES + 1
            self._widen()
            return False
        if is_in_reach and self._tolerance - doubt < self.gap <= self._goal:
            self._aim_lower(doubt)
            return False
        # What a divisor asked beyond the problem's own tolerance need only keep three digits.
        if not self.gap + doubt <= min(asked, self._tolerance / asked * max(asked, 1e-3)):
            self._outcome = Outcome.OUT_OF_PRECISION
        return True
