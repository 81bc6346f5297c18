"""The L1 penalty, and its Newton direction."""

from typing import Any

import numpy as np
from scipy import sparse

from widemargin.runtime.compiled import compiled, counter
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.loss import Point
from widemargin.solvers.linear.margins import MarginLoss
from widemargin.solvers.linear.penalty import (
    Line,
    RunningGram,
    cholesky,
    solve_definite,
    solve_roughly,
)

MOST_ENTRIES = 1 << 25  # visited for one direction, which bounds its time
LARGEST_HESSIAN = 512  # features
SWEEPS, MOST_SWEEPS = 2, 1000  # of coordinate descent: beside conjugate gradients, and without


@compiled
def _scale_lines(
    starts: np.ndarray,
    places: np.ndarray,
    values: np.ndarray,
    lines: np.ndarray,
    factors: np.ndarray,
    new_starts: np.ndarray,
    new_places: np.ndarray,
    new_values: np.ndarray,
) -> None:
    """Copy some lines of a sparse matrix, times a factor for each place, and without zeros."""
    count = counter(0)
    for number in range(len(lines)):
        for entry in range(np.uintp(starts[lines[number]]), np.uintp(starts[lines[number] + 1])):
            value = values[entry] * factors[np.uintp(places[entry])]
            new_places[np.uintp(count)], new_values[np.uintp(count)] = places[entry], value
            count += value != 0
        new_starts[number + 1] = count


class Lasso:
    """`strength` times the sum of |w|, for one output.

    The model |A v|^2 / 2 - t.v + |v|_1 is the dual of an epsilon-insensitive loss whose rows are
    A's columns, so the same coordinate descent finds which weights are in use, and their signs. It
    crawls when columns are nearly dependent, so a linear solver then finds their values.
    """

    longest_step = 1.0  # A longer one would carry weights past zero, where the direction ends.

    def __init__(self, design: Design, strength: float) -> None:
        self._design, self._strength, self._gram = design, strength, RunningGram(design)

    def value(self, normals: np.ndarray) -> float:
        return self._strength * float(np.abs(normals).sum())

    def along(self, normals: np.ndarray, direction: np.ndarray) -> Line:
        is_moving = direction != 0
        start, step = normals[is_moving], direction[is_moving]

        def at(length: float) -> tuple[float, float]:
            point = start + length * step
            signs = np.sign(np.where(point != 0, point, -step if length else step))
            return self._strength * float(np.vdot(signs, step)), 0.0

        return at

    def _columns(self, features: np.ndarray, bends: np.ndarray, rows: np.ndarray) -> Any:
        """A's columns, as rows."""
        design = self._design
        if not design.is_sparse:
            is_stored = features < design.width - 1
            A = np.full((len(features), len(rows)), design.bias)
            A[is_stored] = design.X.T[np.ix_(features[is_stored], rows)]
            A *= np.sqrt(bends[rows])
            return A
        whole = design.transposed
        room = (whole.indptr[features + 1] - whole.indptr[features]).sum() + 1
        starts = np.zeros(len(features) + 1, whole.indptr.dtype)
        places, values = np.empty(room, whole.indices.dtype), np.empty(room)
        arrays = whole.indptr, whole.indices, whole.data
        _scale_lines(*arrays, features, np.sqrt(bends), starts, places, values)
        return sparse.csr_array((values, places, starts), (len(features), design.count))

    def direction(self, normals: np.ndarray, pull: np.ndarray, bends: np.ndarray) -> np.ndarray:
        pull, bends = pull / self._strength, bends / self._strength
        direction, features = np.zeros(normals.shape), _candidates(normals[0], pull[0])
        if not (count := len(features)):
            return direction
        start, pulls, rows = normals[0, features], pull[0, features], (bends[0] > 0).nonzero()[0]
        design, hessian = self._design, None
        if design.width <= LARGEST_HESSIAN:
            hessian = self._gram(bends[0], rows)[features][:, features]
        else:
            columns = self._columns(features, bends[0], rows)
            if count <= min(LARGEST_HESSIAN, 2 * len(rows)) and not design.is_sparse:
                hessian = columns @ columns.T
        if hessian is not None:
            columns = cholesky(hessian + 1e-200 * np.eye(count))
        model = _Model(Design(columns, 0, design.team), pulls, start)
        if hessian is not None:
            model.descend()
            _polish(hessian, pulls + hessian @ start, model.weights)
        else:
            model.descend(SWEEPS)
            # With nearly as many weights as rows, their system is singular or close to it.
            has_leapt = 2 * np.count_nonzero(model.weights) < len(rows) and model.leap()
            model.descend(SWEEPS if has_leapt else MOST_SWEEPS)
        direction[0, features] = model.weights - start
        return direction


def _candidates(normal: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """Features in use, and a few times as many of those that press hardest to enter."""
    urges = np.where(normal != 0, np.inf, np.abs(pull) - 1)
    features, most = (urges > 0).nonzero()[0], 4 * np.count_nonzero(normal) + 512
    if len(features) > most:
        features = np.sort(features[np.argpartition(urges[features], -most)[-most:]])
    # Words often come commonest first, which would leave one thread most of the work.
    return np.concatenate([features[::2], features[1::2]])


class _Model:
    """As a dual problem: its duals are the weights, and its normal is A times their change."""

    def __init__(self, columns: Design, pulls: np.ndarray, start: np.ndarray) -> None:
        self._columns, unbounded, zeros = columns, np.full(len(start), np.inf), np.zeros(len(start))
        self._loss = MarginLoss(pulls, -unbounded, unbounded, zeros, 1.0, False)
        self._point = Point(np.zeros((1, columns.width)), start[None].copy())
        self._goal = self._loss.assess(zeros[None], self._point.duals).violations.max() / 100
        self.weights = self._point.duals[0]

    def descend(self, sweeps: int = MOST_SWEEPS) -> None:
        columns, count = self._columns, self._columns.count
        visits = int(min(max(MOST_ENTRIES / columns.row_entries, count), sweeps * count))
        self._loss.descend(columns, self._point, np.arange(count), self._goal, visits, seed=0)

    def leap(self) -> bool:
        """By conjugate gradients on the weights in use, with their signs fixed. Any that would
        cross zero stop there. Returns whether that gained anything."""
        columns, normals = self._columns, self._point.normals
        used = (self.weights * columns.squared_norms).nonzero()[0]
        values, norms = self.weights[used], columns.squared_norms[used]
        descent = self._loss.target[used] - columns.times(normals, used)[0] - np.sign(values)

        def hessian_times(vector: np.ndarray) -> np.ndarray:
            lift = 1e-5 * norms * vector  # keeps the step short where it would change nothing
            return columns.times(columns.combine(vector[None], used), used)[0] + lift

        step = solve_roughly(hessian_times, descent, norms, 0.15, 50)
        for length in 0.5 ** np.arange(6):
            change = np.where(values * (values + length * step) > 0, length * step, -values)
            moved = columns.combine(change[None], used)
            if (descent * change).sum() > np.square(moved).sum() / 2:
                self.weights[used] += change
                normals += moved
                return True
        return False


def _polish(hessian: np.ndarray, target: np.ndarray, solution: np.ndarray) -> None:
    """Solve exactly for the weights in use with their signs fixed, dropping any that cross 0."""
    for _ in range(50):
        used = (solution * hessian.diagonal()).nonzero()[0]
        if not len(used):
            break
        values, system = solution[used], hessian[used][:, used]
        # The lift keeps rounding from pushing far along a direction in which nothing changes.
        step = solve_definite(system, target[used] - np.sign(values) - system @ values, 1e-8)
        crossings = np.divide(
            -values, step, out=np.full(len(used), np.inf), where=values * step < 0
        )
        solution[used] += min(crossings.min(), 1) * step
        if crossings.min() >= 1:
            break
        solution[used[crossings.argmin()]] = 0
