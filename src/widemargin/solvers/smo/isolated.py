"""A start for kernels so narrow that rows hardly see one another.

Every variable then moves, and from zero it would move again with each shift of the level. With a
diagonal matrix the solution is known at once.
"""

import numpy as np

from widemargin.kernels.gram import Gram
from widemargin.solvers.smo.problem import Problem, Scores, repair

SAMPLE = 48  # rows
MOST_COUPLING = 1.0  # a row's values with all others, over that with itself
HALVINGS = 40


def _coupling(gram: Gram, rows: np.ndarray, places: np.ndarray) -> float:
    values = np.abs(gram.strip(rows, places))
    own = values[np.arange(len(places)), places].sum(dtype=np.float64)
    return float(values.sum(dtype=np.float64) / own - 1) if own else np.inf


def start_if_isolated(problem: Problem, gram: Gram) -> Problem:
    rows, places = problem.rows, np.arange(SAMPLE) * len(problem.rows) // SAMPLE
    if problem.start is not None or len(rows) < SAMPLE:
        return problem
    # The sample's values among themselves cost next to nothing, and rule out most problems.
    among = _coupling(gram, rows[places], np.arange(SAMPLE)) * len(rows) / SAMPLE
    if not (among < 4 * MOST_COUPLING and _coupling(gram, rows, places) < MOST_COUPLING):
        return problem
    diagonal, start = gram.evaluator.diagonal(gram.rows)[rows], np.zeros(problem.target.shape)
    if not diagonal.min() > 0:
        return problem
    for group, wanted in enumerate(problem.sums):
        is_member = problem.group_numbers == group
        reach = np.abs(problem.target).max() + abs(wanted) * diagonal.max()
        low, high = -reach, reach
        for _ in range(HALVINGS):
            level = (low + high) / 2
            point = np.clip((problem.target - level) / diagonal, problem.lower, problem.upper)
            low, high = (level, high) if point.sum(where=is_member) > wanted else (low, level)
        np.copyto(start, point, where=is_member)
    start = repair(problem.varied(start=start))
    # Narrow kernels are where float32 is at its worst, and most of the fit is this one sum.
    scores = gram.widened().apply(rows, start.sum(axis=0), rows)
    return problem.varied(start=start, start_scores=Scores(scores))
