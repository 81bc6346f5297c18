"""The L2 penalty, and three ways to its Newton direction."""

import numpy as np
from scipy import sparse

from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.penalty import (
    LARGEST_SYSTEM,
    Line,
    RunningGram,
    solve_definite,
    solve_roughly,
)

MOST_CG_STEPS = 500


class Ridge:
    """|W - centre|^2 / 2. The Hessian is I + A'A, where A holds the rows with curvature."""

    longest_step = np.inf

    def __init__(self, design: Design, centre: np.ndarray | float = 0.0) -> None:
        self._design, self._centre, self._gram = design, centre, RunningGram(design)

    def value(self, normals: np.ndarray) -> float:
        offset = normals - self._centre
        return float(np.vdot(offset, offset)) / 2

    def along(self, normals: np.ndarray, direction: np.ndarray) -> Line:
        slope = float(np.vdot(normals - self._centre, direction))
        bend = float(np.vdot(direction, direction))
        return lambda length: (slope + length * bend, bend)

    def direction(self, normals: np.ndarray, pull: np.ndarray, bends: np.ndarray) -> np.ndarray:
        is_joint, descent = len(normals) > 1, pull - (normals - self._centre)
        rows = ((bends.sum(axis=0) if is_joint else bends[0]) > 0).nonzero()[0]
        if not len(rows):
            return descent
        has_few_rows = not is_joint and len(rows) <= min(LARGEST_SYSTEM, descent.size // 2)
        if descent.size <= LARGEST_SYSTEM and not (has_few_rows and descent.size > 256):
            if is_joint:
                hessian = self._design.joint_gram(bends.take(rows, axis=1), rows)
            else:
                hessian = self._gram(bends[0], rows)
            hessian.ravel()[:: descent.size + 1] += 1
            return solve_definite(hessian, descent.ravel()).reshape(descent.shape)
        if has_few_rows:  # by Woodbury's identity
            A = self._design.take(rows, bends[0, rows])
            inner = (A @ A.T).toarray() if sparse.issparse(A) else A @ A.T
            return descent - A.T @ solve_definite(inner + np.eye(len(rows)), A @ descent[0])
        return self._by_conjugate_gradients(descent, bends.take(rows, axis=1), rows)

    def _by_conjugate_gradients(
        self, descent: np.ndarray, bends: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        design, shares = self._design, bends / bends.sum(axis=0)

        def hessian_times(vector: np.ndarray) -> np.ndarray:
            scores = design.times(vector.reshape(descent.shape), rows)
            if len(scores) > 1:
                scores -= (shares * scores).sum(axis=0)
            return vector + design.combine(bends * scores, rows).ravel()

        # The whole diagonal overcorrects on text (Hsia, Chiang and Lin, 2018); a little of it
        # still evens out columns of very different scale.
        scales = 1 + 0.01 * design.combine_squares(bends, rows).ravel()
        direction = solve_roughly(hessian_times, descent.ravel(), scales, 0.02, MOST_CG_STEPS)
        return direction.reshape(descent.shape)
