"""The one problem that every kernel machine is, and its solution.

    maximise  t.b - b'Kb / 2   over  lower <= b <= upper,  the sum of b fixed in each group

The gradient is t - Kb. A group's *gap* is the largest gradient among its variables that can rise
minus the smallest among those that can fall; b is optimal when no gap is positive.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

GOLDEN_RATIO = (5**0.5 - 1) / 2  # Its multiples' fractions are spread as evenly as any.
# A variable this near a bound, for its size, is put on it: left free, it would set the intercept.
ROUNDING = 1e-13


class Scores(NamedTuple):
    """K b for each of a problem's rows, with what the next problem must know of its error."""

    values: np.ndarray  # NaN where it is not known
    noise: float = 0.0  # the rounding error predicted for all the problems that added to it
    doubt: float = 0.0  # a bound on the error in rows that were left out of a refresh

    def times(self, factor: float) -> "Scores":
        return Scores(factor * self.values, factor * self.noise, factor * self.doubt)


# Neither a problem nor a solution is ever changed, but freezing would triple the time to make one.
@dataclass
class Problem:
    """Arrays have shape (variables per row, rows): regression has two variables to a row.

    `segments` are arrays of row numbers (uint32) that together list the problem's rows. Problems
    of a batch that hold the very same array share the kernel values within it.
    """

    segments: tuple[np.ndarray, ...]
    target: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    tolerance: float
    sums: tuple[float, ...] = (0.0,)
    groups: np.ndarray | None = None  # int8 numbers into `sums`; None if there is one group
    start: np.ndarray | None = None  # need not be feasible
    start_scores: Scores | None = None  # at `start`, to save computing them
    is_likely: np.ndarray | None = None  # Rows that are not likely to move start asleep.
    # From the groups' levels, what the solution will be divided by. Under 1, `tolerance` is too.
    divisor: Callable[[Sequence[float]], float] | None = None
    keeps_scores: bool = False  # whether the solution is to hold K b

    @cached_property
    def rows(self) -> np.ndarray:
        return np.concatenate(self.segments)

    @cached_property
    def group_numbers(self) -> np.ndarray:
        return np.zeros(self.target.shape, np.int8) if self.groups is None else self.groups

    def tolerance_at(self, levels: Sequence[float]) -> float:
        return self.tolerance * (min(max(self.divisor(levels), 0), 1) if self.divisor else 1)

    def varied(self, **changes: Any) -> "Problem":
        """`replace`, on the same rows and groups, in a tenth of its time."""
        other = object.__new__(Problem)
        other.__dict__.update(self.__dict__, **changes)
        return other

    def scaled(self, factors: np.ndarray | float) -> "Problem":
        """With each row's bounds multiplied. A row with the factor 0 still gets its score."""
        return self.varied(lower=self.lower * factors, upper=self.upper * factors)

    def within(self, places: np.ndarray) -> "Problem":
        """On some of the rows, from no start. It must have one group, whose sum is 0."""
        target, lower, upper = (
            each.take(places, axis=1) for each in (self.target, self.lower, self.upper)
        )
        return Problem((self.rows[places],), target, lower, upper, self.tolerance)

    def distances(self, scores: np.ndarray, level: float) -> np.ndarray:
        """How far each row is from the margin, or the tube's edge, in a problem of one group."""
        return np.abs(self.target - scores - level).min(axis=0)

    def started(self, weights: np.ndarray, scores: Scores | None = None) -> "Problem":
        """From one coefficient for each row."""
        is_split = len(self.target) > 1
        start = [np.maximum(weights, 0), np.minimum(weights, 0)] if is_split else [weights]
        return self.varied(start=np.array(start), start_scores=scores)


def are_same(key: tuple[object, ...], other: tuple[object, ...]) -> bool:
    """Whether two keys, such as a matrix and a problem's segments, hold the very same objects."""
    return len(key) == len(other) > 0 and all(map(operator.is_, key, other))


class Outcome(Enum):
    SOLVED = "solved"
    OUT_OF_STEPS = "out of steps"
    OUT_OF_TIME = "out of time"
    OUT_OF_PRECISION = "out of precision"


@dataclass
class Solution:
    """Only the rows that have a coefficient, so that a large batch stays small."""

    support: np.ndarray  # places among the problem's rows
    rows: np.ndarray  # the same as row numbers
    coefficients: np.ndarray  # (variables per row, len(support))
    levels: np.ndarray  # the gradient at each group's free variables
    ceilings: np.ndarray  # each group's largest gradient among the variables that can rise
    squared_norm: float  # b'Kb
    gap: float
    scores: Scores | None
    steps: int = 0
    outcome: Outcome = Outcome.SOLVED

    def weights(self, rows: int) -> np.ndarray:
        """One coefficient for each of the problem's `rows`."""
        weights = np.zeros(rows)
        weights[self.support] = self.coefficients.sum(axis=0)
        return weights

    def continued(self, problem: Problem, factor: float = 1) -> Problem:
        """A problem on the same rows, started from this solution times `factor`."""
        start = np.zeros(problem.target.shape)
        start[:, self.support] = factor * self.coefficients
        scores = self.scores and self.scores.times(factor)
        return problem.varied(start=start, start_scores=scores, is_likely=None)


def repair(problem: Problem) -> np.ndarray:
    """A feasible point near the problem's start: clipped, with each group's sum restored."""
    start = 0.0 if problem.start is None else problem.start
    point = np.minimum(np.maximum(start, problem.lower), problem.upper)
    if not any(problem.sums) and not point.any():
        return point
    reach = point * (1 + ROUNDING)
    point = np.where(reach > problem.upper, problem.upper, point)
    np.copyto(point, problem.lower, where=reach < problem.lower)
    flat, lower, upper = point.reshape(-1), problem.lower.ravel(), problem.upper.ravel()
    for group, wanted in enumerate(problem.sums):
        value = flat if problem.groups is None else flat[problem.groups.ravel() == group]
        missing = wanted - value.sum()
        slack = ROUNDING * np.abs(value).sum()
        if abs(missing) <= slack:
            continue
        members = np.flatnonzero(problem.group_numbers == group)
        # Free variables give way first, then those in use. Data often comes sorted, so the
        # rest are taken from all over.
        scatter = members * GOLDEN_RATIO
        is_free = (lower[members] < value) & (value < upper[members])
        members = members[np.argsort(scatter - np.floor(scatter) - 2 * is_free - (value != 0))]
        limit = (upper if missing > 0 else lower)[members]
        reached = np.cumsum(np.abs(limit - flat[members]))
        whole = np.searchsorted(reached, abs(missing) + slack, side="right")
        flat[members[:whole]] = limit[:whole]
        rest = abs(missing) - (reached[whole - 1] if whole else 0.0)
        if whole < len(members) and rest > slack:
            last = members[whole]
            flat[last] = np.clip(flat[last] + np.copysign(rest, missing), lower[last], upper[last])
        elif rest > 1e-9 * abs(missing) + slack:
            raise ValueError(f"No point within the bounds has the sum {wanted:g}.")
    return point
