"""One fit's data, kernel matrix, cache and limits."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

from widemargin.estimators.copies import Copies
from widemargin.estimators.warning import warn_unsolved
from widemargin.kernels.functions import RBF, Kernel, Linear, Polynomial, Sigmoid
from widemargin.kernels.gram import Gram, Source, count_rows
from widemargin.kernels.linear import LinearEvaluator
from widemargin.kernels.supplied import Function, Precomputed, check_square
from widemargin.runtime.team import Team
from widemargin.solvers.smo import driver
from widemargin.solvers.smo.cache import RowCache
from widemargin.solvers.smo.cpu import CpuBackend
from widemargin.solvers.smo.problem import Outcome, Problem, Solution
from widemargin.solvers.smo.rounds import Limits

SMALL = 2048  # Up to this many rows, float32 and merging copies save less than they cost.


def make_kernel(estimator: Any, X: Any, weights: np.ndarray) -> Source:
    kernel, gamma = estimator.kernel, estimator.gamma
    if kernel == "precomputed":
        check_square(X)
        return Precomputed()
    if isinstance(kernel, str):
        kernel = {
            "linear": Linear,
            "poly": lambda: Polynomial(estimator.degree, gamma, estimator.coef0),
            "rbf": lambda: RBF(gamma),
            "sigmoid": lambda: Sigmoid(gamma, estimator.coef0),
        }[kernel]()
    return kernel.resolved(X, weights) if isinstance(kernel, Kernel) else Function(kernel)


class Training:
    """`weights` are the rows' own; `costs` also hold their classes'. Rows with the same `keys`
    may be merged, and with `must_merge` are however few. `is_balanced` says that each problem's
    coefficients sum to zero, and `row_share` how much of the data a typical one has."""

    def __init__(
        self,
        estimator: Any,
        X: Any,
        keys: np.ndarray,
        weights: np.ndarray,
        costs: np.ndarray,
        *,
        is_balanced: bool,
        is_batch: bool = False,
        must_merge: bool = False,
        row_share: float = 1,
    ) -> None:
        self._estimator, self.X, self.team = estimator, X, Team(estimator.n_jobs)
        self._limits = Limits(
            math.inf if estimator.max_iter < 0 else estimator.max_iter,
            time.monotonic() + (estimator.max_time or math.inf),
            estimator.shrinking,
        )
        self.kernel, self.is_small = estimator._make_kernel(X, weights), count_rows(X) <= SMALL
        may_merge = isinstance(self.kernel, Kernel) and (must_merge or not self.is_small)
        self.copies = Copies(X, keys if may_merge else None, costs)
        self.gram = Gram.of(
            self.kernel, X, self.team, may_narrow=not self.is_small, may_centre=is_balanced
        )
        # With the linear kernel alone: where it was centred, which the intercepts must make up for.
        evaluator = self.gram.evaluator
        self.origin = (
            evaluator.layout.origin(X.shape[1]) if isinstance(evaluator, LinearEvaluator) else None
        )
        megabytes = estimator.cache_size
        budget = None if isinstance(megabytes, str) else megabytes * 2**20
        cache = RowCache(budget, count_rows(X), is_batch)
        self._backend = CpuBackend(self.gram, cache, row_share * count_rows(X))

    def solve(self, count: int, make: Callable[[int], Problem], title: str = "") -> list[Solution]:
        progress: Any = nullcontext()
        if self._estimator.verbose:
            from widemargin.estimators.progress import show_progress  # Rich is slow to import.

            progress = show_progress(title or type(self._estimator).__name__, count)
        with progress as observe:
            return driver.solve(count, make, self._backend, self._limits, observe)

    def release(self) -> None:
        """Free the cache and the arranged rows, before the model takes its own memory."""
        del self._backend, self.gram

    def warn(self, solutions: list[Solution]) -> bool:
        """Say why any problem was left unsolved. Returns whether one was."""
        estimator, outcomes = self._estimator, {each.outcome for each in solutions}
        gap = f"The gap is {max(each.gap for each in solutions):.2g}, with tol={estimator.tol:g}."
        cures = "Scale the features" + (", lower C" if hasattr(estimator, "C") else ", raise nu")
        messages = {
            Outcome.OUT_OF_STEPS: f"Solver terminated early (max_iter={estimator.max_iter}).  "
            f"Consider pre-processing your data with StandardScaler or MinMaxScaler. {gap}",
            Outcome.OUT_OF_TIME: f"Solver terminated early (max_time={estimator.max_time}). {gap}",
            Outcome.OUT_OF_PRECISION: "The solution cannot be resolved in float64: kernel values "
            f"times coefficients are too large beside the margin. {gap} {cures} or raise tol.",
        }
        for outcome, message in messages.items():
            if outcome in outcomes:
                warn_unsolved(message)
        return outcomes != {Outcome.SOLVED}
