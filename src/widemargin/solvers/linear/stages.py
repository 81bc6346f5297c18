"""Problems that Newton steps solve as a sequence of easier ones, each a start for the next."""

import numpy as np

from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.lasso import Lasso
from widemargin.solvers.linear.loss import Loss, Point
from widemargin.solvers.linear.newton import minimise
from widemargin.solvers.linear.ridge import Ridge
from widemargin.solvers.linear.stopping import judge

RATIO = 5  # of one stage's strength or width to the next's
NARROWEST = 1e-7  # rounding of a kink, below which the steps would lose too many digits
FEWEST_ROWS = 256  # in a stage; fewer would save nothing


def solve_lasso(
    design: Design, loss: Loss, point: Point, tolerance: float, most_passes: int
) -> bool:
    """Under ever weaker penalties, where the weights could nearly separate the rows: a direct
    start would put most of them to use, and shed them slowly. Returns whether it converged."""
    if design.count <= 10 * design.width and not point.normals.any():
        zeros = np.zeros(point.duals.shape)
        loss.expand(zeros, zeros, point.duals, np.empty(zeros.shape), 0.0)
        strength = float(np.abs(design.combine(point.duals)).max()) / RATIO**2
        while strength > 2 and point.passes < most_passes // 2:
            minimise(design, loss, Lasso(design, strength), point, 0.1, most_passes // 2)
            strength /= RATIO
    return minimise(design, loss, Lasso(design, 1.0), point, tolerance, most_passes)


def _minimise_over(
    rows: np.ndarray,
    design: Design,
    loss: Loss,
    point: Point,
    width: float,
    tolerance: float,
    most_passes: int,
) -> bool:
    """For the smoothed loss, with the duals of all other rows fixed."""
    near, centre = design, np.zeros(point.normals.shape)
    part = Point(point.normals, point.duals.take(rows, axis=1), point.passes)
    if len(rows) < design.count:
        point.duals[:, rows] = 0
        near, loss = Design(design.X[rows], design.bias, design.team), loss.take(rows)
        centre = design.combine(point.duals)
    smooth = loss.smoothed(part.duals, width)
    has_ended = minimise(near, smooth, Ridge(near, centre), part, tolerance, most_passes)
    point.duals[:, rows], point.passes = part.duals, part.passes
    return has_ended


def solve_kinked(
    design: Design, loss: Loss, point: Point, tolerance: float, most_passes: int
) -> bool:
    """With the loss's kinks rounded ever less. Returns whether it converged.

    A row with more room than its score is likely to move sits a stage out. If that proves wrong,
    the stage is done again with more rows.
    """
    width, last_worst, room = 1.0, np.inf, np.zeros(design.count)
    fewest = FEWEST_ROWS + 2 * point.normals.size
    while True:
        rows = (room <= 2 * last_worst).nonzero()[0]
        if 2 * max(len(rows), fewest) > design.count or not design.is_local:
            rows = np.arange(design.count)
        elif len(rows) < fewest:
            rows = np.sort(np.argpartition(room, fewest)[:fewest])
        before = point.normals.copy(), point.duals.copy()
        if not _minimise_over(rows, design, loss, point, width, min(tolerance, 1e-5), most_passes):
            if len(rows) < design.count:
                point.normals, point.duals = before
            return False
        scores = design.times(point.normals)
        is_solved, violations, worst, _ = judge(loss, point, scores, tolerance)
        if is_solved:
            return True
        if worst > 2 * last_worst and len(rows) < design.count:
            (point.normals, point.duals), fewest = before, 4 * len(rows)
            continue
        if width <= NARROWEST and last_worst / 2 < worst < 1e-9 * np.abs(scores).max():
            return True  # Rounding allows no better.
        width, last_worst, room = max(width / RATIO, NARROWEST), worst, -violations
