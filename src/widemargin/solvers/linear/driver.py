"""Choosing between the linear solvers, and handing over from one to the other."""

import numpy as np

from widemargin.solvers.linear.design import DENSE_PRODUCT_COST, ENTRY_COST, Design
from widemargin.solvers.linear.loss import Loss, Point
from widemargin.solvers.linear.newton import minimise
from widemargin.solvers.linear.penalty import LARGEST_SYSTEM
from widemargin.solvers.linear.ridge import Ridge
from widemargin.solvers.linear.stages import solve_kinked, solve_lasso
from widemargin.solvers.linear.stopping import judge

CALL_ENTRIES = 1 << 25  # visited between returns to Python, so that Ctrl-C is noticed
TYPICAL_PASSES = 30  # of coordinate descent on well-scaled data
MOST_DESCENT_PASSES = 300
NEWTON_OVERHEAD = 3e6  # nanoseconds of Python in the steps that a loss with kinks takes


def _descent_passes(design: Design, loss: Loss, outputs: int) -> float:
    """Coordinate descent goes first, for as long as Newton's method would take altogether."""
    size = design.width * outputs
    if not design.is_local:
        return 0
    if size > LARGEST_SYSTEM:
        return MOST_DESCENT_PASSES
    newton = 2 * design.count * design.gram_cost * outputs + 4 * size**3 * DENSE_PRODUCT_COST
    one_pass = design.count * (design.row_entries * outputs * ENTRY_COST + 20)
    if loss.is_smooth and newton < TYPICAL_PASSES * one_pass:
        return 0
    return min((newton + NEWTON_OVERHEAD) / one_pass, MOST_DESCENT_PASSES)


def _solve_by_descent(
    design: Design, loss: Loss, point: Point, tolerance: float, most_passes: float, seed: int
) -> bool:
    """Rows with room are passed over, until a pass over all of them finds that they violate."""
    is_cold, intercepts = not point.duals.any(), point.normals[:, -1]
    point.normals = np.zeros(point.normals.shape) if is_cold else design.combine(point.duals)
    if not (is_cold or point.is_tied):
        point.normals[:, -1] = intercepts
    scores = np.zeros(point.duals.shape) if is_cold else design.times(point.normals)
    call_visits = CALL_ENTRIES / design.row_entries / len(scores)
    while point.passes < most_passes:
        is_solved, violations, worst, gap = judge(loss, point, scores, tolerance, design.bias)
        if is_solved:
            return True
        design.team.check()
        visits = min(
            (most_passes - point.passes) * design.count, max(call_visits, 4 * design.count)
        )
        rows, goal = (violations > -worst / 4).nonzero()[0], max(worst / 30, tolerance / 2)
        turn = seed + int(point.passes)
        visited = loss.descend(design, point, rows, goal, int(visits) + 1, turn, 0.8 * gap)
        point.passes += visited / design.count + 1
        scores = design.times(point.normals)
    return False


def solve(
    design: Design,
    loss: Loss,
    point: Point,
    is_lasso: bool,
    tolerance: float,
    most_passes: int,
    seed: int,
) -> bool:
    """Move `point` to the optimum. Returns whether it got there."""
    point.duals = loss.feasible(point.duals) if point.duals.any() else point.duals
    if is_lasso:
        return solve_lasso(design, loss, point, tolerance, most_passes)
    passes = min(_descent_passes(design, loss, len(point.normals)), most_passes / 2)
    if passes and _solve_by_descent(design, loss, point, tolerance, passes, seed):
        return True
    point.passes = int(point.passes)
    if loss.is_smooth:
        return minimise(design, loss, Ridge(design), point, tolerance, most_passes)
    return solve_kinked(design, loss, point, tolerance, most_passes)
