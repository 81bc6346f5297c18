"""What the linear solvers ask of a loss."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from widemargin.runtime.compiled import inlined
from widemargin.solvers.linear.design import Design


@dataclass
class Point:
    """A solver's state, which it updates in place."""

    normals: np.ndarray  # outputs x (features + 1)
    duals: np.ndarray  # outputs x rows
    passes: float = 0  # over the data, or their worth in work; a Newton step counts as one
    # Whether the intercept must be the duals' sum. Descent is faster where it may lag behind.
    is_tied: bool = True


class Standing(NamedTuple):
    violations: np.ndarray  # how far each row is from optimal, as a score; negative if it has room
    value: float  # the total loss
    bound: float  # the lower bound on it that the duals give


class Loss(Protocol):
    @property
    def is_smooth(self) -> bool:
        """Whether `expand` applies."""

    def feasible(self, duals: np.ndarray) -> np.ndarray:
        """The nearest duals within their bounds."""

    def assess(self, scores: np.ndarray, duals: np.ndarray) -> Standing: ...

    def take(self, rows: np.ndarray) -> "Loss":
        """The loss of those rows alone."""

    def descend(
        self,
        design: Design,
        point: Point,
        rows: np.ndarray,
        tolerance: float,
        visits: int,
        seed: int,
        gap: float = 0.0,
    ) -> int:
        """Dual coordinate descent over `rows`, until none violates by more than `tolerance`, or
        about `visits` rows were visited. It may stop where their duality gap seems under `gap`.
        Returns how many were visited."""

    def smoothed(self, duals: np.ndarray, width: float) -> "Loss":
        """With its kinks rounded over `width` (relative to the targets' scale), and shifted so
        that optimal `duals` stay optimal: a step of the proximal point method."""

    def expand(
        self,
        scores: np.ndarray,
        change: np.ndarray,
        duals: np.ndarray,
        bends: np.ndarray,
        length: float,
    ) -> tuple[float, float, float]:
        """The total loss at `scores` + `length` x `change`, and its two derivatives in `length`.

        `duals` become minus its gradient in the scores, and `bends` its second derivatives. With
        several outputs, a row's Hessian is diag(d) - d d' / sum(d), for its column d of `bends`.
        """


@inlined
def shuffle(items: np.ndarray, count: int, state: np.uint64) -> np.uint64:
    """Shuffle the first `count`. Numba's own generator has one state for a whole thread.

    Many move in short runs, since neighbouring rows are read faster than scattered ones.
    """
    run = 4 if count > 4096 else 1
    for last in range(count // run - 1, 0, -1):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = ((state >> np.uint64(32)) * np.uint64(last + 1)) >> np.uint64(32)
        for place in range(run):
            first, second = last * run + place, np.intp(other) * run + place
            items[first], items[second] = items[second], items[first]
    return state
