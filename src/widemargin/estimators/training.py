"""One fit's data, kernel matrix, cache and limits."""

import copy
import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from widemargin.estimators.cluster import is_spread
from widemargin.estimators.copies import Copies
from widemargin.estimators.device import require_gpu
from widemargin.estimators.warning import warn_unsolved
from widemargin.kernels.functions import RBF, Kernel, Linear, Polynomial, Sigmoid
from widemargin.kernels.gram import Gram, Source, count_rows
from widemargin.kernels.linear import LinearEvaluator
from widemargin.kernels.supplied import Function, Precomputed, check_square
from widemargin.runtime.scratch import Reserve
from widemargin.runtime.team import Team
from widemargin.solvers.smo import driver
from widemargin.solvers.smo.backend import Backend
from widemargin.solvers.smo.cache import RowCache
from widemargin.solvers.smo.cpu import CpuBackend
from widemargin.solvers.smo.problem import Outcome, Problem, Solution
from widemargin.solvers.smo.rounds import Limits
from widemargin.solvers.smo.whole import WholeMatrices

SMALL_ROWS, SMALL_PRODUCT = 1024, 1e8  # and multiplications in the whole kernel matrix
KEEPING_COST = 4.0  # nanoseconds for a kernel value, above which reading it back is quicker
KEPT_SHARE = 0.75  # of the cache, for whole matrices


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


def is_small(X: Any) -> bool:
    """Whether float32 and merging copies would save less than they cost."""
    rows = count_rows(X)
    return rows <= SMALL_ROWS and rows * getattr(X, "size", 0) <= SMALL_PRODUCT


def watching(title: str, count: int, is_verbose: bool) -> AbstractContextManager[Any]:
    """Gives the observer of a progress bar over `count` problems, or None."""
    if not is_verbose:
        return nullcontext()
    from widemargin.estimators.progress import show_progress  # Rich is slow to import.

    return show_progress(title, count)


class Training:
    """`weights` are the rows' own; `costs` also hold their classes'. Rows with the same `keys`
    may be merged, and with `must_merge` are however few. `is_balanced` says that each problem's
    coefficients sum to zero, and `row_share` how much of the data a typical one has."""

    is_on_gpu = False

    def __new__(cls, estimator: Any = None, X: Any = None, *_: Any, **__: Any) -> "Training":
        if estimator is not None and estimator.device == "cuda":
            require_gpu(X)
            from widemargin.estimators.cuda_training import CudaTraining

            return super().__new__(CudaTraining)
        if is_spread(X):
            from widemargin.estimators.spread_training import SpreadTraining

            return super().__new__(SpreadTraining)
        return super().__new__(cls)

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
        kernel, self.is_small = estimator._make_kernel(X, weights), is_small(X)
        is_comparable = isinstance(kernel, Kernel) and not is_spread(X)
        may_merge = is_comparable and (must_merge or not self.is_small)
        self.keys, self.costs = keys, costs
        self.copies = Copies(X, keys if may_merge else None, costs)
        self._is_balanced, self._is_batch, self._row_share = is_balanced, is_batch, row_share
        megabytes = estimator.cache_size
        self._budget = None if isinstance(megabytes, str) else megabytes * 2**20
        self._wholes, self._memory = WholeMatrices(), Reserve()
        self.use(kernel)

    def gram_of(self, kernel: Source) -> Gram:
        may_narrow = not self.is_small
        return Gram.of(
            kernel, self.X, self.team, may_narrow=may_narrow, may_centre=self._is_balanced
        )

    def use(self, kernel: Source) -> None:
        """Later problems are solved with this kernel."""
        self.kernel = kernel
        self._open(self.gram_of(kernel), self._budget, self._is_batch)
        # With the linear kernel alone: where it was centred, which the intercepts must make up for.
        evaluator, self.origin = self.gram.evaluator, None
        if isinstance(evaluator, LinearEvaluator):
            self.origin = evaluator.layout.origin(self.X.shape[1])

    def _open(self, gram: Gram, budget: float | None, is_shared: bool) -> None:
        self.gram, rows = gram, count_rows(self.X)
        self._cache = RowCache(budget, rows, is_shared)
        self._backend: Backend = CpuBackend(
            gram,
            self._cache,
            self._row_share * rows,
            self._wholes,
            self._estimator.max_time or math.inf,
        )

    def expect_subsamples(self, share: float) -> None:
        """Later problems have each their own `share` of the rows, and so no values in common."""
        self._row_share *= share
        self._open(self.gram, self._budget, is_shared=False)

    @property
    def _kept_bytes(self) -> int:
        """For the whole kernel matrix, if many problems gain by keeping it and there is room."""
        size = 8 * count_rows(self.X) ** 2
        is_dear = self.gram.cost > KEEPING_COST * (1 if self.gram.dtype is np.float32 else 2)
        return size if is_dear and size <= KEPT_SHARE * self._cache.budget else 0

    def lanes_for_kernels(self, count: int) -> int:
        """How many results of `for_many_problems` can be at work at once."""
        room = (
            KEPT_SHARE * self._cache.budget // max(self._kept_bytes, 8 * getattr(self.X, "size", 1))
        )
        return max(min(count, self.team.threads, int(room)), 1)

    def for_many_problems(self, kernel: Source, lanes: int) -> "Training":
        """A copy with another kernel, and one of `lanes` shares of the cache."""
        other, gram, kept = copy.copy(self), self.gram_of(kernel), self._kept_bytes
        if kept:
            matrix = gram.matrix(np.arange(count_rows(self.X), dtype=np.uint32), self._memory)
            gram = Gram(Precomputed(), matrix, self.team)
        budget = None if self._budget is None else self._budget / lanes - kept
        other.kernel = kernel
        other._open(gram, budget, is_shared=not kept)
        return other

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self._limits.deadline

    def follow(self, count: int, path: Callable[[int], driver.Path]) -> None:
        driver.follow(count, path, self._backend, self._limits)

    def solve(self, count: int, make: Callable[[int], Problem], title: str = "") -> list[Solution]:
        title = title or type(self._estimator).__name__
        with watching(title, count, self._estimator.verbose) as observe:
            return driver.solve(count, make, self._backend, self._limits, observe)

    def release(self) -> None:
        """Free the cache and the arranged rows, before the model takes its own memory."""
        del self._backend, self._cache, self.gram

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
