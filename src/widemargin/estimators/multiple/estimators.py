"""Machines whose kernel is a learned sum of several."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from widemargin.estimators.classifiers import CostClassifier
from widemargin.estimators.machine import KernelMachine, Plan
from widemargin.estimators.multiple import alignment
from widemargin.estimators.multiple.lp_norm import Learner, norm
from widemargin.estimators.parameters import store_parameters
from widemargin.estimators.regressors import TubeRegressor
from widemargin.estimators.warning import warn_unsolved
from widemargin.kernels.functions import RBF, Kernel, Sum
from widemargin.solvers.smo.problem import Outcome, Solution

WIDTHS = 1 / 16, 1 / 4, 1, 4, 16  # The default kernels have these multiples of gamma="scale".


class MultipleKernel(KernelMachine):
    kernels: Sequence[Kernel] | None
    p: float
    method: str
    shrinking, warm_start = True, False
    _merges_copies = True

    @property
    def kernel(self) -> Kernel:  # type: ignore[override]
        return Sum(self.kernels or [RBF()])

    def _make_kernel(self, X: Any, weights: np.ndarray) -> Sum:
        if self.kernels is not None:
            return Sum(self.kernels).resolved(X, weights)
        gamma = RBF().resolved(X, weights).gamma
        return Sum([RBF(gamma * each) for each in WIDTHS])

    def _target_lines(self, keys: np.ndarray) -> np.ndarray:
        """A line for each row, whose products are the kernel that would fit the targets best."""
        return keys[:, None]

    def _solve(self, plan: Plan) -> list[Solution]:
        training, copies = plan.training, plan.training.copies
        assert isinstance(training.kernel, Sum)
        kernels, rows = training.kernel.kernels, copies.sample(alignment.SAMPLE)
        grams = [training.gram_of(Sum([each])) for each in kernels]  # Sums are never centred.
        variances = [gram.variance(rows, copies.weights[rows]) for gram in grams]
        scales = np.array([1 / each if each else 0.0 for each in variances])
        self.kernel_scales_ = scales = scales if scales.any() else np.ones(len(kernels))
        weights = 1.0 * (scales > 0)
        if self.method == "alignment":
            targets, share = self._target_lines(training.keys[rows]), len(rows) / len(copies.rows)
            aligned = alignment.align(grams, scales, rows, copies.weights[rows], targets, share)
            weights = aligned if aligned.any() else weights
            self.kernel_weights_ = weights = weights / norm(weights, self.p)
            self.objective_ = self.duality_gap_ = None
            training.use(Sum(kernels, (weights * scales).tolist()))
            return super()._solve(plan)

        learner = Learner(plan, kernels, grams, scales, self.p)
        last = learner.learn(weights / norm(weights, self.p), self.tol)
        self.kernel_weights_ = last.weights
        self.objective_, self.duality_gap_ = float(last.objective), float(last.gap)
        if last.gap > self.tol and all(each.outcome is Outcome.SOLVED for each in last.solutions):
            cure = "Raise max_time" if training.is_late else "Raise tol or p, or lower C"
            warn_unsolved(
                f"The kernel weights stopped at a duality gap of {last.gap:.2g} after "
                f"{learner.steps} steps, with tol={self.tol:g}. {cure}."
            )
        return last.solutions


class MultipleKernelSVC(MultipleKernel, CostClassifier):
    """`SVC` on a weighted sum of kernels, with one set of weights learned for all class pairs.

    Parameters
    ----------
    kernels : list of kernel objects, default=None
        None means five RBF kernels, from a sixteenth to sixteen times gamma="scale".
    p : float, default=2
        The weights have p-norm 1. With p=1 most are zero; a larger p evens them out.
    method : {"lp", "alignment"}, default="lp"
        "lp" minimises the machine's own objective. "alignment" trains only once.
    tol : float, default=1e-3
        For the relative duality gap, and for the machine as in `SVC`.

    The others are those of `widemargin.SVC`.

    Attributes
    ----------
    kernel_weights_ : ndarray
        The weight of each normalised kernel.
    kernel_scales_ : ndarray
        The factors that normalise the kernels. `kernel_` is the sum with both applied.
    objective_, duality_gap_ : float
        With method="lp": the objective, summed over the binary problems, and its relative gap.
    """

    def __init__(
        self,
        kernels: Sequence[Kernel] | None = None,
        *,
        p: float = 2.0,
        method: str = "lp",
        C: float = 1.0,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float | str = "auto",
        class_weight: Any = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool | str = "auto",
        random_state: Any = None,
        multiclass: str = "ovo",
        n_jobs: int | None = None,
        max_time: float | None = None,
        device: str = "cpu",
    ) -> None:
        store_parameters(self, locals())

    def _target_lines(self, keys: np.ndarray) -> np.ndarray:
        return 1.0 * (keys[:, None] == np.unique(keys))


class MultipleKernelSVR(MultipleKernel, TubeRegressor):
    """`SVR` on a learned sum of kernels. See `widemargin.MultipleKernelSVC`."""

    def __init__(
        self,
        kernels: Sequence[Kernel] | None = None,
        *,
        p: float = 2.0,
        method: str = "lp",
        C: float = 1.0,
        epsilon: float = 0.1,
        tol: float = 1e-3,
        cache_size: float | str = "auto",
        verbose: bool | int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
        max_time: float | None = None,
        device: str = "cpu",
    ) -> None:
        store_parameters(self, locals())
