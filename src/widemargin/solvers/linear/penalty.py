"""What Newton's method asks of a penalty, and the algebra that both penalties use."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy.linalg import lapack
from scipy.sparse.linalg import LinearOperator, cg

from widemargin.solvers.linear.design import Design

UPDATE_COST = 30_000  # nanoseconds of Python
LARGEST_SYSTEM = 2048  # unknowns that are solved for directly

# The first two derivatives at a step length; from the left, except at 0.
Line = Callable[[float], tuple[float, float]]


class Penalty(Protocol):
    longest_step: float  # as a multiple of the direction

    def value(self, normals: np.ndarray) -> float: ...

    def along(self, normals: np.ndarray, direction: np.ndarray) -> Line:
        """The penalty on the line from `normals` along `direction`."""

    def direction(self, normals: np.ndarray, pull: np.ndarray, bends: np.ndarray) -> np.ndarray:
        """The minimum of the penalty plus the loss's quadratic model, whose gradient is -`pull`."""


def cholesky(matrix: np.ndarray, least_lift: float = 0) -> np.ndarray:
    """The lower factor, with the least lift of the diagonal that outweighs rounding."""
    for lift in (0, 1e-14, 1e-11, 1e-8, 1e-4, 1, len(matrix)):
        lifted = matrix.copy()
        if lift + least_lift:
            lifted.flat[:: len(matrix) + 1] *= 1 + least_lift + lift
        factor, failed_at = lapack.dpotrf(lifted.T, lower=True, overwrite_a=True)
        if not failed_at:
            break
    return factor


def solve_definite(matrix: np.ndarray, vector: np.ndarray, least_lift: float = 0) -> np.ndarray:
    return lapack.dpotrs(cholesky(matrix, least_lift), vector, lower=True)[0]


def solve_roughly(
    times: Callable[[np.ndarray], np.ndarray],
    vector: np.ndarray,
    scales: np.ndarray,
    tolerance: float,
    most_steps: int,
) -> np.ndarray:
    """By conjugate gradients, given a matrix's products and something like its diagonal."""
    shape = len(vector), len(vector)
    matrix = LinearOperator(shape, times, dtype=np.float64)
    inverse = LinearOperator(shape, lambda each: each / scales, dtype=np.float64)
    return cg(matrix, vector, rtol=tolerance, maxiter=most_steps, M=inverse)[0]


class RunningGram:
    """X' diag(bends) X for one output, from the last one where few rows have changed."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._last: tuple[np.ndarray, np.ndarray] | None = None  # some bends and their result

    def __call__(self, bends: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """`rows` are those whose bends are not zero."""
        if len(rows) * self._design.gram_cost < UPDATE_COST:
            return self._design.gram(bends[rows], rows)
        changed = (bends != self._last[0]).nonzero()[0] if self._last else rows
        if self._last and 2 * len(changed) < len(rows):
            last_bends, gram = self._last
            gram += self._design.gram(bends[changed] - last_bends[changed], changed)
            np.fill_diagonal(gram, np.maximum(gram.diagonal(), 0))
            last_bends[changed] = bends[changed]
        else:
            self._last = bends.copy(), self._design.gram(bends[rows], rows)
        return self._last[1].copy()
