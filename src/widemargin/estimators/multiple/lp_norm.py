"""lp-norm multiple kernel learning (Kloft, Brefeld, Sonnenburg and Zien, 2011), by Newton steps.

    minimise  J(w) = the sum of the problems' optima under the kernel sum_m w_m K_m
    over  w >= 0,  |w|_p <= 1

With q_m = b'K_m b at the solution b, J has the gradient -q / 2, and t.b - |q|_p* / 2 is a lower
bound on its minimum, where p* is the dual norm. Each K_m b is kept, so the next weights' scores
cost no kernel values.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from widemargin.estimators.machine import Plan
from widemargin.kernels.functions import Kernel, Sum
from widemargin.kernels.gram import Gram
from widemargin.solvers.smo.problem import Outcome, Problem, Scores, Solution
from widemargin.solvers.smo.rounding import predict_noise

MOST_STEPS = 60
LOOSEST, TIGHTEST = 0.03, 1e-12  # tolerances of the solves on the way
LARGEST_SYSTEM = 1500  # free variables whose matrix is inverted at once
RIDGE = 1e-6  # of its diagonal, which keeps an unused kernel's curvature within reason
FIRST_DAMPING = 0.05


def norm(values: np.ndarray, p: float) -> float:
    largest = float(values.max())
    return largest * float(np.linalg.norm(values / largest, p)) if largest > 0 else 0.0


class Visit(NamedTuple):
    weights: np.ndarray
    solutions: list[Solution]
    objective: float  # J, from below
    squares: np.ndarray  # q
    solver_gap: float  # the part of `gap` that a tighter solve would close
    gap: float  # between the primal objective and the lower bound, relative to J


class _Output:
    """One problem's coefficients, and their scores under each kernel."""

    def __init__(self, problem: Problem, kernels: int) -> None:
        self.problem = replace(problem, keeps_scores=True)
        self.coefficients = np.zeros(len(problem.rows))
        self.scores, self.noises = np.zeros((kernels, len(problem.rows))), np.zeros(kernels)

    def start(self, weights: np.ndarray, tolerance: float) -> Problem:
        scores = Scores(weights @ self.scores, float(weights @ self.noises))
        return replace(self.problem.started(self.coefficients, scores), tolerance=tolerance)

    def follow(
        self, solution: Solution, grams: Sequence[Gram], scales: np.ndarray, tolerance: float
    ) -> None:
        rows, now = self.problem.rows, solution.weights(len(self.coefficients))
        changes, self.coefficients = now - self.coefficients, now
        moved = changes.nonzero()[0]
        for number, (gram, scale) in enumerate(zip(grams, scales, strict=True)):
            noise = scale * predict_noise(gram.scales[rows], changes, gram.dtype)
            own, noise = (gram, noise) if noise < tolerance / 10 else (gram.widened(), 0.0)
            self.scores[number] += scale * own.apply(rows[moved], changes[moved], rows)
            self.noises[number] = math.hypot(self.noises[number], noise)

    def measure(self, solution: Solution) -> tuple[float, float]:
        """t.b, and the gap between the primal and the dual objective."""
        problem, values = self.problem, np.zeros(self.problem.target.shape)
        values[:, solution.support] = solution.coefficients
        assert solution.scores
        pulls = problem.target - solution.scores.values - solution.levels[0]
        room = np.where(pulls > 0, problem.upper, problem.lower) - values
        return float((problem.target * values).sum()), float((pulls * room).sum())

    def curvature(self, gram: Gram) -> np.ndarray:
        """J's Hessian while the same variables stay free: S' inv(K) S over their scores S, along
        directions that keep their sum."""
        values, problem = self.coefficients, self.problem
        is_free = (problem.lower.min(axis=0) < values) & (values < problem.upper.max(axis=0))
        free = (is_free & (values != 0)).nonzero()[0]
        total, parts = np.zeros((len(self.scores),) * 2), -(-len(free) // LARGEST_SYSTEM)
        for part in (free[first::parts] for first in range(parts)):
            matrix = gram.matrix(problem.rows[part])
            matrix[np.diag_indices(len(part))] += RIDGE * (abs(matrix.diagonal()).mean() or 1)
            sides = np.vstack([self.scores[:, part], np.ones(len(part))])
            products = sides @ np.linalg.solve(matrix, sides.T)
            total += products[:-1, :-1] - np.outer(*[products[-1, :-1]] * 2) / products[-1, -1]
        return total


def _newton_step(visit: Visit, hessian: np.ndarray, p: float) -> np.ndarray:
    """Minimise the Lagrangian's quadratic model in the plane that touches |w|_p = 1."""
    start, size = visit.weights, visit.weights @ visit.squares
    normal = start ** (p - 1)
    slope = (normal - visit.squares / size) / 2
    roundness = (p - 1) * np.maximum(start, 1e-12) ** (p - 2) / 2
    bend = hessian / size + np.diag(roundness + 1e-12)
    # J rises steeply as a useful kernel's weight nears 0, which a quadratic does not foresee.
    is_useful = (visit.squares > size / 5) & (start > 1e-4)
    least = start * np.where(is_useful, 1 / 4, 0 if p == 1 else 1 / 30)
    # As least squares in w - least, with a heavy last line that holds it to the plane.
    values, vectors = np.linalg.eigh(bend)
    roots = np.sqrt(np.maximum(values, 1e-15 * values.max()))
    heavy = 1e4 * np.sqrt(np.median(bend.diagonal()))
    matrix = np.vstack([roots[:, None] * vectors.T, heavy * normal])
    wanted = matrix @ (start - least) - np.append(slope @ vectors / roots, 0)
    weights = least + nnls(matrix, wanted, maxiter=100 * len(start))[0]
    return weights / norm(weights, p)


def _corrected(hessian: np.ndarray, visit: Visit, other: Visit) -> np.ndarray:
    """The BFGS update, since variables do leave and join the free set along a step."""
    step, change = other.weights - visit.weights, (visit.squares - other.squares) / 2
    pushed = hessian @ step
    if not step @ change > 1e-3 * (step @ pushed) > 0:
        return hessian
    gained = np.outer(change, change) / (step @ change)
    return hessian + gained - np.outer(pushed, pushed) / (step @ pushed)


class Learner:
    """`scales` normalise the `kernels`, whose matrices are `grams`."""

    def __init__(
        self,
        plan: Plan,
        kernels: Sequence[Kernel],
        grams: Sequence[Gram],
        scales: np.ndarray,
        p: float,
    ) -> None:
        self._training, self._kernels, self._grams = plan.training, kernels, grams
        self._scales, self._p = scales, p
        self._outputs = [_Output(plan.make(each), len(kernels)) for each in range(len(plan.names))]
        self.steps = 0

    def _visit(self, weights: np.ndarray, tolerance: float) -> Visit:
        training, outputs, self.steps = self._training, self._outputs, self.steps + 1
        training.use(Sum(self._kernels, (weights * self._scales).tolist()))
        solutions = training.solve(
            len(outputs), lambda number: outputs[number].start(weights, tolerance)
        )
        accuracy = min(tolerance, outputs[0].problem.tolerance)
        training.team.run(
            lambda each: outputs[each].follow(solutions[each], self._grams, self._scales, accuracy),
            range(len(outputs)),
        )
        squares = np.maximum(sum(each.scores @ each.coefficients for each in outputs), 0)
        gain, solver_gap = np.sum(list(map(_Output.measure, outputs, solutions)), axis=0)
        objective, p = gain - weights @ squares / 2, self._p
        dual_p = math.inf if p == 1 else 1 / (1 - 1 / p)
        gap = solver_gap + max(norm(squares, dual_p) - weights @ squares, 0) / 2
        size = max(objective, gap, 1e-300)
        return Visit(weights, solutions, objective, squares, solver_gap / size, gap / size)

    def _hessian(self) -> np.ndarray:
        hessian = sum(each.curvature(self._training.gram) for each in self._outputs)
        values, vectors = np.linalg.eigh(hessian)
        return (vectors * np.maximum(values, 0)) @ vectors.T

    def learn(self, weights: np.ndarray, goal: float) -> Visit:
        """The last visit, whose kernel the training is left with. `goal` is for both gaps."""
        tolerance, finest, damping = max(LOOSEST, goal), goal, FIRST_DAMPING
        best = visit = other = self._visit(weights, tolerance)
        while not (visit.gap <= goal and tolerance <= goal):
            is_solved = all(each.outcome is Outcome.SOLVED for each in visit.solutions)
            if self.steps == MOST_STEPS or self._training.is_late or not is_solved:
                break
            if tolerance <= finest and visit.solver_gap > goal / 2:
                finest = max(finest * goal / visit.solver_gap / 4, TIGHTEST)
            tolerance = min(tolerance, best.gap / 10)
            tolerance = tolerance if tolerance > 3 * finest else finest
            if visit.gap - visit.solver_gap <= goal / 2:
                best = visit = other = self._visit(visit.weights, tolerance := finest)
                continue
            if visit is best:
                hessian = self._hessian()
            stiffness = damping * best.squares.max() * np.eye(len(weights))
            # The correction may undo the first part of the damping, but not the second.
            model = _corrected(hessian + stiffness, best, other) + stiffness
            visit = self._visit(_newton_step(best, model, self._p), tolerance)
            ceiling = best.objective * (1 + best.solver_gap + 1e-12)
            is_better = visit.objective <= ceiling
            best, other = (visit, best) if is_better else (best, visit)
            damping *= 0.25 if is_better else 8
        return visit
