"""The two penalties, each with its way to find a Newton direction."""

from typing import Any, Protocol

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg

from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.loss import Curvature, Point
from widemargin.solvers.linear.margins import MarginLoss

LARGEST_SYSTEM = 2048  # unknowns that are solved for directly
MOST_CG_STEPS = 500
LASSO_ENTRIES = 1 << 25  # visited for one direction, which bounds its time


class Penalty(Protocol):
    def value(self, normals: np.ndarray) -> float: ...

    def slope(self, normals: np.ndarray, direction: np.ndarray, length: float) -> float:
        """The derivative along `direction` at that step length; from the left, except at 0."""

    def direction(self, normals: np.ndarray, pull: np.ndarray, curvature: Curvature) -> np.ndarray:
        """The minimum of the penalty plus the loss's quadratic model, whose gradient is -`pull`."""


def _solve_definite(matrix: np.ndarray, vector: np.ndarray, least_lift: float = 0) -> np.ndarray:
    """With the least lift of the diagonal that outweighs rounding."""
    scales = 1 / np.sqrt(matrix.diagonal())
    scaled = matrix * scales * scales[:, None]
    for lift in (0, 1e-14, 1e-11, 1e-8, 1e-4, 1, len(matrix)):
        np.fill_diagonal(scaled, 1 + least_lift + lift)
        factor, failed_at = linalg.lapack.dpotrf(scaled.T)
        if not failed_at:
            break
    return scales * linalg.lapack.dpotrs(factor, scales * vector)[0]


def _as_array(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


class Ridge:
    """|W|^2 / 2. The Hessian is I + A'A, where A holds the rows with curvature."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._last: tuple[np.ndarray, np.ndarray] | None = None  # a curvature and its A'A

    def value(self, normals: np.ndarray) -> float:
        return float(np.square(normals).sum()) / 2

    def slope(self, normals: np.ndarray, direction: np.ndarray, length: float) -> float:
        return float(((normals + length * direction) * direction).sum())

    def direction(self, normals: np.ndarray, pull: np.ndarray, curvature: Curvature) -> np.ndarray:
        descent, rows = pull - normals, np.flatnonzero(curvature.diagonal.any(axis=0))
        if not len(rows):
            return descent
        has_few_rows = len(normals) == 1 and len(rows) <= min(LARGEST_SYSTEM, descent.size // 2)
        if descent.size <= LARGEST_SYSTEM and not (has_few_rows and descent.size > 256):
            hessian = self._gram(curvature, rows) + np.eye(descent.size)
            return _solve_definite(hessian, descent.ravel()).reshape(descent.shape)
        if has_few_rows:  # by Woodbury's identity
            A = self._design.take(rows, np.sqrt(curvature.diagonal[0, rows]))
            inner = _solve_definite(_as_array(A @ A.T) + np.eye(len(rows)), A @ descent[0])
            return descent - A.T @ inner
        return self._by_conjugate_gradients(descent, curvature, rows)

    def _gram(self, curvature: Curvature, rows: np.ndarray) -> np.ndarray:
        design, (diagonal, coupling) = self._design, curvature

        def part(weights: np.ndarray) -> np.ndarray:
            used = (weights > 0).nonzero()[0]
            return design.gram(used, np.sqrt(weights[used])[None])

        if coupling is not None:
            return linalg.block_diag(*map(part, diagonal)) - design.gram(rows, coupling[:, rows])
        change = diagonal[0] - self._last[0] if self._last else diagonal[0]
        if self._last and 2 * np.count_nonzero(change) < len(rows):
            gram = self._last[1] + part(change) - part(-change)
            np.fill_diagonal(gram, np.maximum(gram.diagonal(), 0))
        else:
            gram = part(diagonal[0])
        self._last = diagonal[0], gram
        return gram

    def _by_conjugate_gradients(
        self, descent: np.ndarray, curvature: Curvature, rows: np.ndarray
    ) -> np.ndarray:
        design, diagonal = self._design, np.ascontiguousarray(curvature.diagonal[:, rows])
        coupling = None if curvature.coupling is None else curvature.coupling[:, rows]

        def hessian_times(vector: np.ndarray) -> np.ndarray:
            scores = design.times(vector.reshape(descent.shape), rows)
            bent = diagonal * scores
            if coupling is not None:
                bent -= coupling * (coupling * scores).sum(axis=0)
            return vector + design.combine(bent, rows).ravel()

        # The whole diagonal overcorrects on text (Hsia, Chiang and Lin, 2018); a little of it
        # still evens out columns of very different scale.
        scales = 1 + 0.01 * design.combine_squares(diagonal, rows).ravel()
        shape = descent.size, descent.size
        direction, _ = cg(
            LinearOperator(shape, hessian_times, dtype=np.float64),
            descent.ravel(),
            rtol=0.02,
            maxiter=MOST_CG_STEPS,
            M=LinearOperator(shape, lambda vector: vector / scales, dtype=np.float64),
        )
        return direction.reshape(descent.shape)


class Lasso:
    """The sum of |w|, for one output.

    The model |A v|^2 / 2 - t.v + |v|_1 is the dual of an epsilon-insensitive loss whose rows are
    A's columns, so the same coordinate descent solves it.
    """

    def __init__(self, design: Design) -> None:
        self._design = design

    def value(self, normals: np.ndarray) -> float:
        return float(np.abs(normals).sum())

    def slope(self, normals: np.ndarray, direction: np.ndarray, length: float) -> float:
        point = normals + length * direction
        at_zero = np.abs(direction) if length == 0 else -np.abs(direction)
        return float(np.where(point != 0, np.sign(point) * direction, at_zero).sum())

    def direction(self, normals: np.ndarray, pull: np.ndarray, curvature: Curvature) -> np.ndarray:
        design, direction = self._design, np.zeros(normals.shape)
        # Features in use, and as many again of those that press hardest to enter.
        urges = np.where(normals[0] != 0, np.inf, np.abs(pull[0]) - 1)
        count = min(np.count_nonzero(urges > 0), 2 * np.count_nonzero(normals) + 256)
        if not count:
            return direction
        features = np.sort(np.argpartition(urges, -count)[-count:])
        start, pulls = normals[0, features], pull[0, features]
        rows = curvature.diagonal[0].nonzero()[0]
        factors, hessian = np.sqrt(curvature.diagonal[0, rows]), None
        if count <= LARGEST_SYSTEM // 4 and (len(rows) > count or not len(rows)):
            hessian = design.gram(rows, factors[None], features)
            scales = np.sqrt(hessian.diagonal()) + 1e-100
            sizes, axes = np.linalg.eigh(hessian / scales / scales[:, None])
            columns = scales[:, None] * axes * np.sqrt(np.maximum(sizes, 0))
        else:
            columns = design.take(rows, factors, features).T
            columns = columns.tocsr() if sparse.issparse(columns) else columns
        model = Design(columns, 0, design.team)
        point = Point(model.combine(start[None]), start[None].copy())
        target, unbounded = pulls + model.times(point.normals)[0], np.full(count, np.inf)
        lasso = MarginLoss(target, -unbounded, unbounded, np.zeros(count), 1.0, False)
        worst = lasso.violations((target - pulls)[None], point.duals).max()
        visits = int(min(max(LASSO_ENTRIES / model.row_entries, count), 1000 * count))
        lasso.descend(model, point, np.arange(count), worst / 100, visits, 0)
        solution = point.duals[0] if hessian is None else _polish(hessian, target, point.duals[0])
        direction[0, features] = solution - start
        return direction


def _polish(hessian: np.ndarray, target: np.ndarray, solution: np.ndarray) -> np.ndarray:
    """Solve exactly for the features in use with their signs fixed, dropping any that cross 0.

    Coordinate descent alone crawls when columns are nearly parallel, as unscaled ones are.
    """
    for _ in range(50):
        used = (solution * hessian.diagonal()).nonzero()[0]
        if not len(used):
            break
        values, system = solution[used], hessian[np.ix_(used, used)]
        # The lift keeps rounding from pushing far along a direction in which nothing changes.
        step = _solve_definite(system, target[used] - np.sign(values) - system @ values, 1e-8)
        crossings = np.divide(
            -values, step, out=np.full(len(used), np.inf), where=values * step < 0
        )
        solution[used] += min(crossings.min(), 1) * step
        if crossings.min() >= 1:
            break
        solution[used[crossings.argmin()]] = 0
    return solution
