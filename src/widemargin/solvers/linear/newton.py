"""Newton steps on the primal, which no scaling of the columns slows down."""

import numpy as np

from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.loss import Loss, Point
from widemargin.solvers.linear.penalties import Penalty

NARROWEST = 1e-7  # rounding of a kink, below which the steps would lose too many digits


def _step_length(
    loss: Loss,
    penalty: Penalty,
    point: Point,
    direction: np.ndarray,
    scores: np.ndarray,
    change: np.ndarray,
    fall: float,
) -> float:
    """Where the objective stops falling along `direction`, given how fast it starts to."""
    from scipy.optimize import brentq  # It is slow to import, and most text never comes here.

    known = {0.0: -fall}

    def slope(length: float) -> float:
        if length not in known:
            along = np.einsum("ij,ij->", loss.duals_at(scores + length * change), change)
            value = penalty.slope(point.normals, direction, length) - along
            known[length] = 0.0 if abs(value) <= fall / 100 else value
        return known[length]

    return 1.0 if slope(1.0) <= 0 else brentq(slope, 0.0, 1.0, xtol=1e-18, rtol=1e-3, disp=False)


def _minimise(
    design: Design, loss: Loss, penalty: Penalty, point: Point, tolerance: float, most_passes: int
) -> bool:
    """For a smooth loss: step until the model promises less than `tolerance`^2 of the objective."""
    scores, last_fall = design.times(point.normals), np.inf
    while point.passes < most_passes:
        point.passes += 1
        point.duals = duals = loss.duals_at(scores)
        objective = penalty.value(point.normals) + abs(loss.bound(scores, duals))
        pull = design.combine(duals)
        direction = penalty.direction(point.normals, pull, loss.curvature(duals))
        fall = float((pull * direction).sum()) - penalty.slope(point.normals, direction, 0)
        if not np.isfinite(fall + objective):
            raise ValueError("The data holds values too large for float64. Scale the features.")
        if fall <= 0:
            return True
        change = design.times(direction)
        length = _step_length(loss, penalty, point, direction, scores, change, fall)
        point.normals += length * direction
        scores += length * change
        is_at_rounding = last_fall / 2 < fall < 1e-15 * objective
        if fall <= tolerance**2 * objective or is_at_rounding:
            point.duals = loss.duals_at(scores)
            return True
        last_fall = fall
    return False


def solve_by_newton(
    design: Design, loss: Loss, penalty: Penalty, point: Point, tolerance: float, most_passes: int
) -> bool:
    """Returns whether it converged. A loss with kinks is solved as a sequence of smooth ones."""
    if loss.is_smooth:
        return _minimise(design, loss, penalty, point, tolerance, most_passes)
    width, last_worst = 1.0, np.inf
    while _minimise(
        design, loss.smoothed(point.duals, width), penalty, point, min(tolerance, 1e-5), most_passes
    ):
        scores = design.times(point.normals)
        worst = loss.violations(scores, point.duals).max()
        if is_solved(loss, point, scores, worst, tolerance):
            return True
        if width <= NARROWEST and last_worst / 2 < worst < 1e-9 * np.abs(scores).max():
            return True  # Rounding allows no better.
        width, last_worst = max(width / 5, NARROWEST), worst
    return False


def is_solved(loss: Loss, point: Point, scores: np.ndarray, worst: float, tolerance: float) -> bool:
    """Whether no row violates by more than `tolerance`, or else the duality gap is small.

    The normals' error goes with the gap's square root, so the gap allowed goes with the square of
    `tolerance`: 1e-5 of the objective at the default.
    """
    if worst <= tolerance:
        return True
    allowed = min(1000 * tolerance**2, tolerance)
    if allowed < 1e-14:  # The gap's own rounding is larger.
        return False
    value = loss.value(scores)
    objective = value + np.square(point.normals).sum() / 2
    return bool(value - loss.bound(scores, point.duals) <= allowed * objective)
