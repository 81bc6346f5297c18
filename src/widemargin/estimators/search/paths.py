"""Solving every fold at rising values of C, each problem starting from an earlier solution."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from widemargin.estimators.held_out import Machine, score_rows
from widemargin.estimators.parameters import LARGEST_C
from widemargin.estimators.search.lattice import Point
from widemargin.estimators.training import Training
from widemargin.solvers.smo.driver import Path
from widemargin.solvers.smo.problem import Outcome, Problem, Solution

MOST_SCORES = 1 << 22  # held-out scores computed at a time


def _growth(problem: Problem, solution: Solution, ratio: float) -> float | None:
    """The factor on a solution that best starts the problem with `ratio` times its bounds.

    None if no bound holds the solution back, so that it solves that problem too.
    """
    values, support = solution.coefficients, solution.support
    limits = problem.upper.take(support, axis=1) + problem.lower.take(support, axis=1)
    held = np.count_nonzero((values == limits) & (values != 0))
    if 3 * held > len(support):  # Most of these will stay at their bounds.
        return ratio
    if not held:
        return None
    gain = float(np.vdot(problem.target.take(support, axis=1), values))
    return min(max(gain / max(solution.squared_norm, 1e-300), 1.0), ratio)


class Paths:
    """The machines of one kernel, for each point, fold and output.

    `make` gives an output's problem at C=1 and an epsilon, and `factors` are each fold's share of
    every row's bounds. `points` are sorted by epsilon and then by C.
    """

    def __init__(
        self,
        training: Training,
        make: Callable[[int, float | None], Problem],
        outputs: int,
        factors: Sequence[np.ndarray],
        points: Sequence[Point],
    ) -> None:
        self._training, self._make, self._outputs = training, make, outputs
        self._factors, self._points = factors, points
        # Paths for each output. A GPU gains more from folds side by side than from their starts.
        self._ways = len(factors) if training.is_on_gpu else 1
        self._machines: list[list[list[Machine]]] = [[] for _ in range(outputs * self._ways)]
        self.unsolved: Solution | None = None

    def solve(self, report: Callable[[Solution], None]) -> Sequence[Point]:
        """Returns the points that were finished in time."""
        self._training.follow(len(self._machines), lambda number: self._path(number, report))
        self._points = self._points[: min(map(len, self._machines))]
        return self._points

    def _path(self, number: int, report: Callable[[Solution], None]) -> Path:
        output, way = divmod(number, self._ways)
        before: Point | None = None
        # For each fold: its problem at C=1, and the last problem and solution.
        units: list[Problem] = []
        latest: dict[int, tuple[Problem, Solution]] = {}
        for point in self._points:
            is_rising = before is not None and before.epsilon == point.epsilon
            if not is_rising:
                whole = replace(self._make(output, point.epsilon), keeps_scores=True)
                units = [
                    whole.scaled(each[whole.rows]) for each in self._factors[way :: self._ways]
                ]
            machines, cost = [], min(point.C, LARGEST_C)
            for fold, unit in enumerate(units):
                if self._training.is_late:
                    return
                problem, growth = unit.scaled(cost), None
                if before and is_rising:
                    growth = _growth(*latest[fold], cost / min(before.C, LARGEST_C))
                    start = latest[fold][1].continued(problem, growth) if growth else None
                else:
                    earlier = latest.get(fold) or latest.get(fold - 1)
                    start = earlier[1].continued(problem) if earlier else problem
                solution = (yield start) if start else latest[fold][1]
                if solution.outcome is Outcome.OUT_OF_TIME:
                    return
                if solution.outcome is not Outcome.SOLVED:
                    self.unsolved = solution
                latest[fold] = problem, solution
                machines.append(Machine.of(solution))
            self._machines[number].append(machines)
            before = point
            if not way:
                report(solution)

    def held_out(self, fold: int, rows: np.ndarray, tolerance: float) -> Iterator[np.ndarray]:
        """For each finished point, the fold's machines' scores (outputs x rows)."""
        step = max(MOST_SCORES // (self._outputs * len(rows)), 1)
        turn, way = divmod(fold, self._ways)
        paths = self._machines[way :: self._ways]
        for first in range(0, len(self._points), step):
            places = range(first, min(first + step, len(self._points)))
            machines = [own[place][turn] for place in places for own in paths]
            scores = score_rows(self._training.gram, machines, rows, tolerance)
            yield from scores.reshape(len(places), -1, len(rows))
