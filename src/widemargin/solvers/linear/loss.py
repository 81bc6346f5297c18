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


class Curvature(NamedTuple):
    """Row i's Hessian in its scores is diag(`diagonal[:, i]`) - c c', with c = `coupling[:, i]`."""

    diagonal: np.ndarray
    coupling: np.ndarray | None


class Loss(Protocol):
    @property
    def is_smooth(self) -> bool:
        """Whether `duals_at` and `curvature` apply."""

    def feasible(self, duals: np.ndarray) -> np.ndarray:
        """The nearest duals within their bounds."""

    def violations(self, scores: np.ndarray, duals: np.ndarray) -> np.ndarray:
        """How far each row is from optimal, in units of score; negative if it has room."""

    def value(self, scores: np.ndarray) -> float:
        """The total loss."""

    def bound(self, scores: np.ndarray, duals: np.ndarray) -> float:
        """The lower bound on `value` that `duals` give."""

    def descend(
        self,
        design: Design,
        point: Point,
        rows: np.ndarray,
        tolerance: float,
        visits: int,
        seed: int,
    ) -> int:
        """Dual coordinate descent over `rows`, until none violates by more than `tolerance` or
        about `visits` rows were visited. Returns how many were."""

    def smoothed(self, duals: np.ndarray, width: float) -> "Loss":
        """With its kinks rounded over `width` (relative to the targets' scale), and shifted so
        that optimal `duals` stay optimal: a step of the proximal point method."""

    def duals_at(self, scores: np.ndarray) -> np.ndarray:
        """Minus the gradient in the scores."""

    def curvature(self, duals: np.ndarray) -> Curvature:
        """Where `duals_at` gave these."""


@inlined
def shuffle(items: np.ndarray, count: int, state: np.uint64) -> np.uint64:
    """Shuffle the first `count`. Numba's own generator has one state for a whole thread."""
    for last in range(count - 1, 0, -1):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = ((state >> np.uint64(32)) * np.uint64(last + 1)) >> np.uint64(32)
        items[last], items[other] = items[other], items[last]
    return state
