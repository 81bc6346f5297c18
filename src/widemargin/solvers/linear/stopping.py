"""When a point under the L2 penalty counts as solved."""

from typing import NamedTuple

import numpy as np

from widemargin.solvers.linear.loss import Loss, Point


class Verdict(NamedTuple):
    is_solved: bool
    violations: np.ndarray
    worst: float
    allowed_gap: float  # a duality gap that would do


def judge(
    loss: Loss, point: Point, scores: np.ndarray, tolerance: float, bias: float = 0
) -> Verdict:
    """Solved means that no row violates by more than `tolerance`, or else that the duality gap is
    small. Given `bias`, an intercept that lags behind the duals' sum counts in both.

    The normals' error goes with the gap's square root, so the gap allowed goes with the square of
    `tolerance`: 1e-5 of the objective at the default.
    """
    violations, value, bound = loss.assess(scores, point.duals)
    lag = bias * point.duals.sum(axis=1) - point.normals[:, -1] if bias else np.zeros(1)
    worst = max(float(violations.max()), bias * float(np.abs(lag).max()))
    objective = value + float(np.square(point.normals).sum()) / 2
    gap = value - bound + float(np.square(lag).sum()) / 2
    share = min(1000 * tolerance**2, tolerance)
    if share < 1e-14:  # The gap's own rounding is larger.
        return Verdict(worst <= tolerance, violations, worst, 0.0)
    is_solved = worst <= tolerance or gap <= share * objective < np.inf
    return Verdict(is_solved, violations, worst, share * (objective - gap))
