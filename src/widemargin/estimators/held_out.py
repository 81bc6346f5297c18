"""Many solved machines' scores on training rows, with each kernel value computed once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from widemargin.kernels.gram import Gram
from widemargin.kernels.passes import Weights, by_tasks, make_pass
from widemargin.solvers.smo.problem import Solution
from widemargin.solvers.smo.rounding import rounding_unit


class Machine(NamedTuple):
    rows: np.ndarray
    weights: np.ndarray
    level: float

    @classmethod
    def of(cls, solution: Solution) -> "Machine":
        return cls(solution.rows, solution.coefficients.sum(axis=0), solution.levels[0])


def stack_machines(machines: Sequence[Machine]) -> tuple[np.ndarray, Weights, np.ndarray]:
    """The rows that any of them uses, each one's coefficients on those, and their levels."""
    rows = np.concatenate([each.rows for each in machines])
    is_used = np.bincount(rows) > 0
    outputs = np.arange(len(machines)).repeat([len(each.rows) for each in machines])
    values = np.concatenate([each.weights for each in machines])
    weights = Weights((is_used.cumsum() - 1)[rows], outputs, values, len(machines))
    return is_used.nonzero()[0], weights, np.array([each.level for each in machines])


def score_rows(
    gram: Gram,
    machines: Sequence[Machine],
    rows: np.ndarray,
    tolerance: float,
    finish: Callable[[np.ndarray, np.ndarray], np.ndarray] = lambda scores, _: scores,
) -> np.ndarray:
    """Machines x rows, or what `finish` makes of that for a few rows at a time."""
    vectors, weights, levels = stack_machines(machines)
    scales = gram.scales[vectors]
    squares = np.bincount(weights.outputs, np.square(weights.values * scales[weights.vectors]))
    if (
        rounding_unit(gram.dtype) * scales.max(initial=0) * squares.max(initial=0) ** 0.5
        > tolerance
    ):
        gram = gram.widened()
    sweeps = make_pass(gram, weights, vectors)

    def by_row(index: np.ndarray) -> np.ndarray:
        return finish(sweeps.sums(gram.rows, index, gram.team) + levels[:, None], index).T

    return by_tasks(rows, sweeps.row_cost, len(machines), gram.team, by_row).T
