"""Epsilon-SVR and nu-SVR. Each row has one variable that can be positive and one negative."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from widemargin.estimators.callbacks import fit_task
from widemargin.estimators.cluster import by_blocks, computing
from widemargin.estimators.device import accepts_cupy
from widemargin.estimators.incremental import Incremental
from widemargin.estimators.machine import KernelChoice, KernelMachine, Plan
from widemargin.estimators.parameters import LARGEST_C, store_parameters
from widemargin.estimators.training import Training
from widemargin.estimators.validation import check_targets
from widemargin.solvers.smo.problem import Problem, Solution


class KernelRegressor(RegressorMixin, KernelMachine, ABC):
    C: float
    score = accepts_cupy(computing(RegressorMixin.score))

    @abstractmethod
    def _formulate(self, problem: Problem) -> Problem:
        """This machine's problem, given the one whose tube has no width."""

    @fit_task
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on X (rows x features, dense or sparse). A weight of k is k copies of a row."""
        self._fit(X, y, sample_weight)
        return self

    def _plan(self, X: Any, y: Any, weights: np.ndarray, must_merge: bool = False) -> Plan:
        y = check_targets(self, y, len(weights))
        training = Training(self, X, y, weights, weights, is_balanced=True, must_merge=must_merge)
        rows, unit = training.copies.rows, min(float(self.C), LARGEST_C)
        bounds, zeros = unit * training.copies.weights[rows], np.zeros(len(rows))
        # The coefficients sum to zero, so a common offset only costs the gradient its digits.
        middle = float(np.partition(y[rows], len(rows) // 2)[len(rows) // 2])
        problem = Problem(
            (rows,),
            np.array([y[rows] - middle] * 2),
            np.array([zeros, -bounds]),
            np.array([bounds, zeros]),
            self.tol,
        )

        def finish(solutions: list[Solution]) -> None:
            self._adopt_one(training, solutions[0], middle + solutions[0].levels.mean(), unit)

        return Plan(training, [None], lambda _: self._formulate(problem), finish, middle)

    @by_blocks
    @accepts_cupy
    def predict(self, X: Any) -> np.ndarray:
        """The fitted function's value at each row."""
        return self._evaluate(self._check_new_rows(X), np.ravel)


class TubeRegressor(KernelRegressor):
    """The form with epsilon."""

    epsilon: float

    def _formulate(self, problem: Problem) -> Problem:
        return replace(problem, target=problem.target + [[-self.epsilon], [self.epsilon]])  # noqa: RUF005


class SVR(TubeRegressor, Incremental):
    """Support vector regression (Vapnik, 1995).

    Minimises |w|^2 / 2 + C sum_i weight_i max(0, |y_i - w.phi(x_i) - b| - epsilon). Parameters and
    attributes are those of `sklearn.svm.SVR`, with the additions that `widemargin.SVC` describes.
    """

    def __init__(
        self,
        *,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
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

    def _check_batch_targets(self, y: Any, rows: int, classes: Any) -> np.ndarray:
        return check_targets(self, y, rows)


class NuSVR(KernelRegressor):
    """Regression that finds the tube's width itself (Schölkopf et al., 2000).

    At most the share `nu` of the weight lies outside the tube. Parameters and attributes are those
    of `sklearn.svm.NuSVR`, with the additions that `widemargin.SVC` describes.
    """

    nu: float

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float | str = "auto",
        verbose: bool | int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
        warm_start: bool = False,
        max_time: float | None = None,
        device: str = "cpu",
    ) -> None:
        store_parameters(self, locals())

    def _formulate(self, problem: Problem) -> Problem:
        half = self.nu * float(problem.upper.sum()) / 2
        if np.inf == self.C:
            raise ValueError("The 'C' parameter of NuSVR must be finite.")
        groups = np.repeat(np.array([[0], [1]], np.int8), len(problem.rows), axis=1)
        return replace(problem, sums=(half, -half), groups=groups)
