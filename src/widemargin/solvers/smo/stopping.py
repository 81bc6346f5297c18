"""When to believe the gap, when to turn to float64, and when even that cannot do."""

import math

from widemargin.solvers.smo.backend import Survey, Workspace
from widemargin.solvers.smo.problem import Problem

AIM = 0.95  # of the tolerance; the rest is room for rounding
NOISE_SAFETY = 8  # In float64 the error is taken to be at most so many times the noise.
HARMLESS = 100  # times the noise, which if the tolerance has room for needs no measuring
MOST_REFRESHES = 3
PATIENCE = 30  # looks without a smaller gap, once it is near the noise
COARSEST = 1e-3  # A tighter tolerance is reached in stages, so it does not make noise worse.


class Judge:
    def __init__(self, space: Workspace, problem: Problem) -> None:
        self._space, self._problem, self._tolerance = space, problem, problem.tolerance
        self._aim = AIM
        self._gap = self._best_gap = self._doubt = math.inf
        self._first_gap = self._noise = 0.0
        self._refreshes = self._vain_looks = 0
        self._was_recomputed = False
        self.unresolved: float | None = None  # what the gap may be, if float64 could not do

    @property
    def goal(self) -> float:
        return self._aim * self._tolerance

    @property
    def floor(self) -> float:
        """The gap below which steps would follow noise. Float32's noise can be removed later."""
        return 0.0 if self._space.is_narrow else self._noise

    @property
    def is_stuck(self) -> bool:
        """Whether rounding keeps the gap from falling, or has swamped the whole problem."""
        is_clear = self.floor <= min(self._gap, self._first_gap) and self._gap < math.inf
        return not is_clear or self._vain_looks >= PATIENCE

    def see(self, survey: Survey) -> None:
        self._gap, self._first_gap = survey.gap, self._first_gap or max(survey.gap, 1.0)
        self._tolerance = self._problem.tolerance_at(survey.levels)

    def start_afresh(self) -> None:
        """The next gap is not to be compared with earlier ones."""
        self._best_gap, self._vain_looks = math.inf, 0

    def watch(self, has_moved: bool) -> None:
        """Look at the noise after a round."""
        self._noise = self._space.noise()
        if not has_moved:
            self._vain_looks = PATIENCE
        elif self._gap < self._best_gap:
            self._best_gap, self._vain_looks = self._gap, 0
        elif self._gap < 1000 * self.floor:
            self._vain_looks += 1
        # Refreshes repair a moderate error in less time than float64 would take.
        moderate = min(50 * max(self._tolerance, COARSEST), 1000 * self._gap)
        if self._space.is_narrow and not self._noise <= moderate:
            self._widen()

    def is_settled(self) -> bool:
        """With every row awake and no more to gain, whether the run may end."""
        self._noise = self._space.noise()
        if self._gap + HARMLESS * self._noise <= self._tolerance:
            return True
        return self._settle_float32() if self._space.is_narrow else self._settle_float64()

    def _widen(self) -> None:
        self._space.widen()
        self._noise = self._space.noise()
        self.start_afresh()

    def _aim_lower(self, doubt: float) -> None:
        self._aim = min(1 - 1.1 * doubt / self._tolerance, 0.95 * self._aim)

    def _settle_float32(self) -> bool:
        if self._gap + self._doubt <= self._tolerance:
            return True
        doubt = math.inf if self.is_stuck else self._space.audit()
        if self._gap + doubt <= self._tolerance:
            return True
        if doubt < self._tolerance / 2:
            self._doubt = 1.1 * doubt  # The few steps that remain change no error by much.
            self._aim_lower(doubt)
        elif doubt < math.inf and self._refreshes < MOST_REFRESHES:
            self._space.refresh()
            self._refreshes += 1
        else:
            self._widen()
        return False

    def _settle_float64(self) -> bool:
        doubt, asked = NOISE_SAFETY * self._noise, self._problem.tolerance
        is_in_reach = doubt < 0.8 * self._tolerance
        if is_in_reach and not self._was_recomputed:  # Errors add up over the rounds.
            self._was_recomputed = True
            self._widen()
            return False
        if is_in_reach and self._tolerance - doubt < self._gap <= self.goal:
            self._aim_lower(doubt)
            return False
        # What a divisor asked beyond the problem's own tolerance need only keep three digits.
        if not self._gap + doubt <= min(asked, self._tolerance / asked * max(asked, COARSEST)):
            self.unresolved = self._gap + doubt
        return True
