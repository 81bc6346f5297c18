"""Newton steps on the primal, which no scaling of the columns slows down."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.loss import Loss, Point
from widemargin.solvers.linear.penalty import Line, Penalty

MOST_TRIALS = 60  # of a step's length


def _search(
    loss_at: Callable[[float], tuple[float, float, float]],
    penalty_at: Line,
    fall: float,
    longest: float,
) -> tuple[float, float]:
    """The step length at which the objective stops falling, given how fast it starts to, and the
    loss there. The last call of `loss_at` is at that length."""
    low, low_slope, high, high_slope, trial = 0.0, -fall, math.inf, math.inf, 1.0
    for _ in range(MOST_TRIALS):
        length = trial
        (value, slope, bend), (own_slope, own_bend) = loss_at(length), penalty_at(length)
        slope, bend = slope + own_slope, bend + own_bend
        if slope < 0:
            low, low_slope = length, slope
        else:
            high, high_slope = length, slope
        if abs(slope) <= fall / 30 or low >= min(longest, 0.999 * high):
            break
        trial = length - slope / bend if bend > 0 else math.inf
        if high == math.inf:
            trial = min(trial, 4 * length)
        elif not low < trial < high:
            share = low_slope / (low_slope - high_slope)
            trial = low + (high - low) * min(max(0.1, share), 0.9)
    return length, value


def minimise(
    design: Design, loss: Loss, penalty: Penalty, point: Point, tolerance: float, most_passes: int
) -> bool:
    """For a smooth loss: step until the model promises less than `tolerance`^2 of the objective."""
    scores = design.times(point.normals) if point.normals.any() else np.zeros(point.duals.shape)
    bends, last_fall = np.empty(scores.shape), math.inf
    value, _, _ = loss.expand(scores, scores, point.duals, bends, 0.0)
    while point.passes < most_passes:
        design.team.check()
        point.passes += 1
        objective, pull = penalty.value(point.normals) + abs(value), design.combine(point.duals)
        direction = penalty.direction(point.normals, pull, bends)
        line = penalty.along(point.normals, direction)
        fall = float(np.vdot(pull, direction)) - line(0.0)[0]
        if not math.isfinite(fall + objective):
            raise ValueError("The data holds values too large for float64. Scale the features.")
        if fall <= 0:
            return True
        change = design.times(direction)
        loss_at = partial(loss.expand, scores, change, point.duals, bends)
        length, value = _search(loss_at, line, fall, penalty.longest_step)
        point.normals += length * direction
        change *= length
        scores += change
        is_at_rounding = last_fall / 2 < fall < 1e-15 * objective
        if fall <= tolerance**2 * objective or is_at_rounding:
            return True
        last_fall = fall
    return False
