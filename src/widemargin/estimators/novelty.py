"""The one-class machine and the smallest enclosing ball."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from widemargin.estimators.callbacks import fit_task
from widemargin.estimators.cluster import by_blocks
from widemargin.estimators.device import accepts_cupy
from widemargin.estimators.incremental import Incremental
from widemargin.estimators.machine import KernelChoice, KernelMachine, Plan
from widemargin.estimators.multiclass import Binary
from widemargin.estimators.parameters import store_parameters
from widemargin.estimators.stream import Stream
from widemargin.estimators.training import Training
from widemargin.kernels.functions import DistanceKernel
from widemargin.kernels.passes import by_tasks
from widemargin.kernels.supplied import Precomputed
from widemargin.runtime.team import Team
from widemargin.solvers.smo.problem import Outcome, Problem, Solution


def _side(scores: np.ndarray) -> np.ndarray:
    return np.where(scores >= 0, 1, -1)


class NoveltyDetector(OutlierMixin, KernelMachine, ABC):
    """Variables lie between 0 and their row's weight, and sum to `nu` times all the weight."""

    nu: float
    offset_: Any

    @abstractmethod
    def _target(self, training: Training, total: float) -> np.ndarray:
        """For each row of the data."""

    @abstractmethod
    def _read(self, training: Training, solution: Solution, level: float, total: float) -> None: ...

    @abstractmethod
    @accepts_cupy
    def decision_function(self, X: Any) -> np.ndarray:
        """Positive inside the learned region and negative outside."""

    @fit_task
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the region of X (rows x features, dense or sparse). `y` is ignored."""
        self._fit(X, y, sample_weight)
        return self

    def _plan(self, X: Any, y: Any, weights: np.ndarray, must_merge: bool = False) -> Plan:
        keys = np.zeros(len(weights))
        training = Training(
            self, X, keys, weights, weights, is_balanced=False, must_merge=must_merge
        )
        rows, total = training.copies.rows, self.nu * float(weights.sum())
        problem = Problem(
            (rows,),
            self._target(training, total)[rows][None],
            np.zeros((1, len(rows))),
            training.copies.weights[rows][None],
            # Scores are in proportion to the total, so below 1 the tolerance must be too.
            self.tol * min(total, 1),
            sums=(total,),
        )

        def finish(solutions: list[Solution]) -> None:
            (solution,) = solutions
            # Any level within the gap is optimal. At its top, rows on the boundary count as inside
            # rather than falling to either side by chance, and at most `nu` are outside.
            is_solved = solution.outcome is Outcome.SOLVED
            level = max(solution.levels[0], solution.ceilings[0] if is_solved else -np.inf)
            self._read(training, solution, level + problem.tolerance / 20, total)

        return Plan(training, [None], lambda _: problem, finish)

    @accepts_cupy
    def score_samples(self, X: Any) -> np.ndarray:
        """`decision_function` without its threshold: lower is more unusual."""
        return self.decision_function(X) + self.offset_

    @by_blocks
    @accepts_cupy
    def predict(self, X: Any) -> np.ndarray:
        """+1 for a row inside the learned region, and -1 for one outside."""
        return _side(self.decision_function(X))


class OneClassSVM(NoveltyDetector, Incremental):
    """Separates the data from the origin of the kernel's space (Schölkopf et al., 2001).

    At most the share `nu` of the weight lies outside. Parameters and attributes are those of
    `sklearn.svm.OneClassSVM`, with the additions that `widemargin.SVC` describes.
    """

    def __init__(
        self,
        *,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float | str = "auto",
        verbose: bool | int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
        warm_start: bool = False,
        max_time: float | None = None,
        device: str = "cpu",
        max_rows: int | None = None,
    ) -> None:
        store_parameters(self, locals())

    def _learn_within_limit(self, stream: Stream) -> None:
        excess = len(stream.y) - (self.max_rows or len(stream.y))
        self._learn(stream.without(np.arange(excess)) if excess > 0 else stream)

    def _target(self, training: Training, total: float) -> np.ndarray:
        return np.zeros(len(training.copies.weights))

    def _read(self, training: Training, solution: Solution, level: float, total: float) -> None:
        self._adopt_one(training, solution, level, 1.0)
        self.offset_ = -self.intercept_

    @by_blocks
    @accepts_cupy
    def decision_function(self, X: Any) -> np.ndarray:
        """Positive inside the learned region and negative outside."""
        return self._evaluate(self._check_new_rows(X), np.ravel, Binary().is_close)

    @by_blocks
    @accepts_cupy
    def predict(self, X: Any) -> np.ndarray:
        """+1 for a row inside the learned region, and -1 for one outside."""
        X, is_close = self._check_new_rows(X), Binary().is_close
        return self._evaluate(X, lambda scores: _side(scores[0]), is_close, is_choice=True)


class SVDD(NoveltyDetector):
    """Support vector data description: the smallest ball around the data (Tax and Duin, 2004).

    Minimises R^2 + sum_i weight_i max(0, |phi(x_i) - c|^2 - R^2) / (nu sum_i weight_i), so at most
    the share `nu` of the weight lies outside. Parameters are those of `widemargin.OneClassSVM`.

    Attributes
    ----------
    radius_ : float
        R, in the kernel's space.
    dual_coef_ : ndarray of shape (1, support vectors)
        Twice each support vector's share in the centre c, so that `decision_function` is
        K(x, support vectors) @ dual_coef_ + intercept_ - K(x, x), or R^2 - |phi(x) - c|^2.
    offset_ : float
        -R^2, so that `score_samples` is minus the squared distance from the centre.
    """

    def __init__(
        self,
        *,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float | str = "auto",
        verbose: bool | int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
        warm_start: bool = False,
        max_time: float | None = None,
        device: str = "cpu",
    ) -> None:
        store_parameters(self, locals())

    def _target(self, training: Training, total: float) -> np.ndarray:
        evaluator = training.gram.evaluator.in_precision(np.float64)
        diagonal = self._diagonal(evaluator, training.X, training.team)
        is_constant = np.ptp(diagonal) <= 1e-6 * np.abs(diagonal).max()
        self._constant_diagonal = float(diagonal.mean()) if is_constant else None
        return total * diagonal / 2

    def _diagonal(self, evaluator: Any, X: Any, team: Team) -> np.ndarray:
        if isinstance(evaluator, Precomputed):
            return evaluator.diagonal(X)
        return by_tasks(X, 0, 1, team, lambda X: evaluator.diagonal(evaluator.arrange(X, team)))

    def _read(self, training: Training, solution: Solution, level: float, total: float) -> None:
        intercept = 2 * level / total
        self._adopt_one(training, solution, intercept, 1.0, factor=2 / total)
        squared_radius = intercept + solution.squared_norm / total / total
        self.radius_, self.offset_ = float(np.sqrt(max(squared_radius, 0))), -squared_radius

    @by_blocks
    @accepts_cupy
    def decision_function(self, X: Any, diagonal: Any = None) -> np.ndarray:
        """R^2 minus each row's squared distance from the centre.

        With `kernel="precomputed"`, `diagonal` gives K(x, x) for each row, unless all training
        rows had the same.
        """
        X = self._check_new_rows(X)
        if diagonal is None and isinstance(self.kernel_, Precomputed):
            diagonal = self._constant_diagonal
            if diagonal is None:
                raise ValueError(
                    "The precomputed kernel's diagonal varies, so distances need K(x, x) for "
                    "the new rows: call decision_function(K, diagonal=...) and use its sign."
                )
        elif diagonal is None and isinstance(self.kernel_, DistanceKernel):
            diagonal = 1.0
        elif diagonal is None:
            diagonal = self._diagonal(self.kernel_.evaluator(X, False), X, Team(self.n_jobs))
        return self._evaluate(X, np.ravel) - np.asarray(diagonal, np.float64)
