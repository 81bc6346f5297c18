"""C-SVC and nu-SVC."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from widemargin.estimators.classification import KernelClassifier
from widemargin.estimators.incremental import Incremental
from widemargin.estimators.machine import KernelChoice
from widemargin.estimators.parameters import LARGEST_C, store_parameters
from widemargin.estimators.stream import Stream
from widemargin.estimators.validation import check_classes
from widemargin.estimators.warning import warn_unsolved
from widemargin.solvers.smo.problem import Outcome, Problem, Solution


class CostClassifier(KernelClassifier):
    """The form with C."""

    C: float

    @property
    def _unit(self) -> float:
        return min(float(self.C), LARGEST_C)

    def _formulate(self, problem: Problem) -> Problem:
        return problem

    def _read(self, solution: Solution, sides: np.ndarray) -> tuple[float, float]:
        return 1.0, solution.levels[0]


class SVC(CostClassifier, Incremental):
    """Support vector classification (Cortes and Vapnik, 1995).

    Minimises |w|^2 / 2 + C sum_i weight_i max(0, 1 - y_i (w.phi(x_i) + b)) for each pair of
    classes. It takes the place of `sklearn.svm.SVC`.

    Parameters
    ----------
    C : float, default=1.0
        The price of an error. A larger one fits the training rows more closely.
    kernel : str, kernel object or function, default="rbf"
        "linear", "poly", "rbf", "sigmoid", "precomputed", one of `widemargin.kernels`, or a
        function that gives the matrix between two sets of rows.
    degree, gamma, coef0 : default=3, "scale", 0.0
        Of a named kernel. "scale" is 1 / (features x variance), and "auto" 1 / features.
    shrinking : bool, default=True
        Set aside, for a time, rows that are unlikely to move. It changes only the speed.
    probability : bool, default=False
        Learn probabilities too, for `predict_proba`.
    tol : float, default=1e-3
        The gap at which to stop.
    cache_size : float or "auto", default="auto"
        Megabytes for kernel rows. "auto" follows the memory available.
    class_weight : dict or "balanced", default=None
        Factors on C.
    verbose : bool, default=False
        Show progress.
    max_iter : int, default=-1
        The most steps for each binary problem; -1 is no limit.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        A score for each class, or for each pair.
    break_ties : bool or "auto", default="auto"
        Whether scores settle tied votes. "auto" does so, unless the scores are by pair.
    random_state : int or RandomState, default=None
        For the folds behind probabilities. None repeats its results.
    multiclass : {"ovo", "ovr"}, default="ovo"
        A machine for each pair of classes, or for each class against the rest.
    n_jobs : int, default=None
        Threads. None means every core that this process may use.
    warm_start : bool, default=False
        Start from the last fit's coefficients, matched by row number, and keep the rows for
        `partial_fit` and `forget`.
    max_time : float, default=None
        Seconds after which to stop with a ConvergenceWarning and a usable model.
    device : {"cpu", "cuda"}, default="cpu"
        "cuda" trains and predicts on an NVIDIA GPU, and needs the extra `cuda`.
    max_rows : int, default=None
        The most rows that `partial_fit` keeps. Dropping any makes the model approximate.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    support_, support_vectors_, n_support_ : ndarray
        The support vectors' row numbers, their values, and their count in each class.
    dual_coef_, intercept_ : ndarray
        Their coefficients and each binary problem's constant, laid out as in scikit-learn.
    coef_ : ndarray
        Each feature's weight, with the linear kernel.
    kkt_gap_ : float
        The largest violation of optimality over the binary problems; at most `tol` if solved.
    margin_ : ndarray
        The margin's width, 2 / |w|, for each binary problem.
    kernel_ : object
        The kernel, with gamma as a number.

    Examples
    --------
    >>> SVC(C=10).fit([[0, 0], [1, 1]], ["no", "yes"]).predict([[0.9, 0.8]]).tolist()
    ['yes']
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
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
        warm_start: bool = False,
        max_time: float | None = None,
        device: str = "cpu",
        max_rows: int | None = None,
    ) -> None:
        store_parameters(self, locals())

    def _check_batch_targets(self, y: Any, rows: int, classes: Any) -> np.ndarray:
        y = check_classes(self, y, rows)
        if classes is not None and len(strangers := np.setdiff1d(y, classes)):
            raise ValueError(f"y holds the label {strangers.tolist()[0]!r}, which `classes` lacks.")
        return y

    def _is_learnable(self, stream: Stream) -> bool:
        labels = stream.y[stream.weights > 0]
        return bool((labels != labels[:1]).any())

    def _keeping_order(self, stream: Stream, distances: np.ndarray) -> np.ndarray:
        order = super()._keeping_order(stream, distances)
        nearest = np.unique(stream.y[order], return_index=True)[1]  # so that no class is lost
        return np.concatenate([order[nearest], np.delete(order, nearest)])


def _half_margin(levels: Sequence[float]) -> float:
    return (levels[1] - levels[0]) / 2


class NuSVC(KernelClassifier):
    """Classification with `nu` in place of C (Schölkopf, Smola, Williamson and Bartlett, 2000).

    At most the share `nu` of the weight lies inside the margin, and at least that share belongs
    to support vectors. Other parameters and attributes are those of `widemargin.SVC`.
    """

    nu: float

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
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
        warm_start: bool = False,
        max_time: float | None = None,
        device: str = "cpu",
    ) -> None:
        store_parameters(self, locals())

    @property
    def _unit(self) -> float:
        return 1.0

    def _check_feasible(self, *sides: np.ndarray) -> None:
        limit = max((2 * each.min(axis=1) / each.sum(axis=1)).min() for each in sides)
        if self.nu > limit * (1 + 1e-12):
            raise ValueError(
                "The specified nu is infeasible: with these class sizes it can be at most "
                f"{limit:.12g}. Lower nu, or set class_weight='balanced'."
            )

    def _formulate(self, problem: Problem) -> Problem:
        sides = float(problem.upper.sum()), -float(problem.lower.sum())
        half = min(self.nu * sum(sides) / 2, *sides)
        return replace(
            problem,
            target=np.zeros(problem.target.shape),
            sums=(half, -half),
            groups=(problem.target < 0).astype(np.int8),
            divisor=_half_margin,
        )

    def _read(self, solution: Solution, sides: np.ndarray) -> tuple[float, float]:
        divisor = _half_margin(solution.levels.tolist())
        if divisor <= solution.gap and solution.outcome is Outcome.OUT_OF_PRECISION:
            warn_unsolved(
                f"nu={self.nu:g} is too small for these classes: they overlap so much that no "
                "margin is left, and the model cannot tell them apart. Raise nu, or use a more "
                "flexible kernel (a larger gamma)."
            )
        if divisor <= 0:  # Without a margin, any scale gives the same predictions.
            return 1.0, solution.levels.mean()
        # Class weights can leave one side too light for nu. All its rows are then inside the
        # margin, whose far edge is free to move: it recedes in proportion to the shortfall.
        divisor *= max(self.nu * sides.sum() / 2 / sides.min(), 1)
        heavier = int(sides.argmax())
        return 1 / divisor, solution.levels[heavier] / divisor + (1 - 2 * heavier)
