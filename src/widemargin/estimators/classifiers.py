"""C-SVC and nu-SVC."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from widemargin.estimators import calibration
from widemargin.estimators.callbacks import fit_task
from widemargin.estimators.machine import KernelChoice, KernelMachine
from widemargin.estimators.multiclass import Splitter, make_scheme
from widemargin.estimators.parameters import store_parameters
from widemargin.estimators.training import Training
from widemargin.estimators.validation import Labels, check_labels
from widemargin.solvers.smo.problem import Outcome, Problem, Solution


def _has_probabilities(estimator: "KernelClassifier") -> bool:
    if estimator.probability == "deprecated" or not estimator.probability:
        raise AttributeError("predict_proba is not available when probability=False")
    return True


class KernelClassifier(ClassifierMixin, KernelMachine, ABC):
    probability: bool | str
    class_weight: Any
    decision_function_shape: str
    break_ties: bool | str
    multiclass: str
    random_state: Any

    @property
    @abstractmethod
    def _unit(self) -> float:
        """A variable's bound for each unit of its row's weight."""

    @abstractmethod
    def _formulate(self, problem: Problem) -> Problem:
        """This machine's problem, given C-SVC's with the same bounds."""

    @abstractmethod
    def _read(self, solution: Solution) -> tuple[float, float]:
        """The factor on K b, and the intercept, that put the margins at +1 and -1."""

    def _check_feasible(self, labels: Labels) -> None:
        pass

    @fit_task
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on X (rows x features, dense or sparse). A weight of k is k copies of a row."""
        X, weights = self._check_training_rows(X, sample_weight)
        labels = check_labels(self, y, weights, self.class_weight)
        scheme = make_scheme(len(labels.classes), self.multiclass)
        if len(labels.classes) > 2 and (self.multiclass, self.decision_function_shape) == (
            "ovr",
            "ovo",
        ):
            raise ValueError("decision_function_shape='ovo' needs multiclass='ovo'.")
        self._check_feasible(labels)
        is_calibrated = hasattr(self, "predict_proba")
        is_batch = scheme.outputs > 1 or is_calibrated
        training = Training(
            self, X, labels.numbers, weights, labels.costs, is_balanced=True, is_batch=is_batch
        )
        split = Splitter(scheme, training.copies.rows, labels.numbers)

        def make(output: int) -> Problem:
            segments, is_positive = split(output)
            rows, signs = np.concatenate(segments), np.where(is_positive, 1.0, -1.0)[None]
            bounds = signs * (self._unit * training.copies.weights[rows])
            start = self._start(training, output, scheme.outputs)
            problem = Problem(
                *(segments, signs, np.minimum(bounds, 0), np.maximum(bounds, 0), self.tol),
                start=None if start is None else start[rows][None],
                keeps_scores=is_calibrated,
            )
            return self._formulate(problem)

        solutions = training.solve(scheme.outputs, make)
        factors, intercepts = np.array([self._read(each) for each in solutions]).T
        self.probA_ = self.probB_ = np.empty(0)
        if is_calibrated:
            problems = map(make, range(scheme.outputs))
            self._calibrate(training, list(map(self._as_machine, problems, solutions)), weights)

        self.classes_, self.class_weight_, self._scheme = (
            labels.classes,
            labels.class_weights,
            scheme,
        )
        signed = scheme.sign * intercepts + 0.0, self._unit, scheme.sign * factors
        coefficients = self._adopt(training, solutions, *signed, labels.numbers)
        support_labels = labels.numbers[self.support_]
        self._set_dual_coef(scheme.dual_coef(coefficients, support_labels))
        self.n_support_ = np.bincount(support_labels, minlength=scheme.classes).astype(np.int32)
        self.n_iter_ = np.array([each.steps for each in solutions])
        norms = factors * np.sqrt([max(each.squared_norm, 0) for each in solutions])
        self.margin_ = np.divide(2, norms, out=np.full(len(norms), np.inf), where=norms > 0)
        return self

    def _as_machine(self, problem: Problem, solution: Solution) -> calibration.Machine:
        factor, intercept = self._read(solution)
        solved, bounds = solution.continued(problem), (problem.lower + problem.upper)[0]
        assert solved.start is not None and solved.start_scores is not None
        scaled = (factor * each for each in (np.abs(bounds), solved.start[0], solved.start_scores))
        return calibration.Machine(problem.rows, np.sign(bounds), *scaled, intercept)  # type: ignore[call-arg, arg-type]

    def _calibrate(
        self, training: Training, machines: list[calibration.Machine], weights: np.ndarray
    ) -> None:
        random = check_random_state(0 if self.random_state is None else self.random_state)
        scores, merged = (
            calibration.held_out_scores(training, machines, random),
            training.copies.merge(weights),
        )
        slopes, offsets = calibration.fit_sigmoids(
            scores, [each.signs for each in machines], [merged[each.rows] for each in machines]
        )
        # As in LIBSVM, P(first class) = 1 / (1 + exp(A f + B)), with f positive for that class.
        self.probA_, self.probB_ = -slopes, -offsets

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores: for two classes one to a row, positive for the second; otherwise one for each
        class, or for each pair of classes if `decision_function_shape` is "ovo"."""
        X = self._check_new_rows(X)
        if self.decision_function_shape == "ovo" and len(self.classes_) > 2:
            return self._evaluate(X, np.transpose)
        return self._evaluate(X, self._scheme.class_scores)

    def predict(self, X: Any) -> np.ndarray:
        """The class with the highest score or, with `probability=True`, probability."""
        is_by_pair = self.decision_function_shape == "ovo"
        if is_by_pair and self.break_ties != "auto" and self.break_ties:
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        X = self._check_new_rows(X)
        if len(self.probA_) and hasattr(self, "predict_proba"):
            return self.classes_[
                self._evaluate(X, lambda scores: self._chances(scores).argmax(axis=1))
            ]
        breaks_ties = bool(self.break_ties) and not (is_by_pair and len(self.classes_) > 2)
        choose = partial(self._scheme.choose, break_ties=breaks_ties)
        return self.classes_[self._evaluate(X, choose, self._scheme.is_close)]

    def _chances(self, scores: np.ndarray) -> np.ndarray:
        logits = self.probA_[:, None] * scores + self._scheme.sign * self.probB_[:, None]
        return self._scheme.probabilities(expit(-logits))

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, in the order of `classes_`."""
        X = self._check_new_rows(X)
        if not len(self.probA_):
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return self._evaluate(X, self._chances)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))


class SVC(KernelClassifier):
    """Support vector classification (Cortes and Vapnik, 1995).

    Minimises |w|^2 / 2 + C sum_i weight_i max(0, 1 - y_i (w.phi(x_i) + b)) for each pair of
    classes. Parameters and attributes are those of `sklearn.svm.SVC`, and these:

    Parameters
    ----------
    multiclass : {"ovo", "ovr"}, default="ovo"
        A machine for each pair of classes, or for each class against the rest.
    cache_size : float or "auto", default="auto"
        Megabytes for kernel rows. "auto" follows the memory available.
    n_jobs : int, default=None
        Threads. None means every core that this process may use.
    warm_start : bool, default=False
        Start from the last fit's coefficients, matched by row number.
    max_time : float, default=None
        Seconds after which to stop with a ConvergenceWarning and a usable model.

    Attributes
    ----------
    kkt_gap_ : float
        The largest violation of optimality over the binary problems; at most `tol` if solved.
    margin_ : ndarray
        The margin's width, 2 / |w|, for each binary problem.
    kernel_ : object
        The kernel, with gamma as a number.
    """

    C: float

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
    ) -> None:
        store_parameters(self, locals())

    @property
    def _unit(self) -> float:
        return self.C

    def _formulate(self, problem: Problem) -> Problem:
        return problem

    def _read(self, solution: Solution) -> tuple[float, float]:
        return 1.0, solution.levels[0]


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
    ) -> None:
        store_parameters(self, locals())

    @property
    def _unit(self) -> float:
        return 1.0

    def _check_feasible(self, labels: Labels) -> None:
        totals = np.bincount(labels.numbers, labels.costs)
        against = totals.max() if self.multiclass == "ovo" else totals.sum() - totals.min()
        limit = 2 * totals.min() / (totals.min() + against)
        if self.nu > limit * (1 + 1e-12):
            raise ValueError(
                f"The specified nu is infeasible: with these class sizes it can be at most "
                f"{np.floor(limit * 1e6 + 1e-6) / 1e6:g}. Lower nu, or set class_weight='balanced'."
            )

    def _formulate(self, problem: Problem) -> Problem:
        half = self.nu * float((problem.upper - problem.lower).sum()) / 2
        return replace(
            problem,
            target=np.zeros(problem.target.shape),
            sums=(half, -half),
            groups=(problem.target < 0).astype(np.int8),
            divisor=_half_margin,
        )

    def _read(self, solution: Solution) -> tuple[float, float]:
        divisor = _half_margin(solution.levels.tolist())
        if (
            solution.outcome is Outcome.OUT_OF_PRECISION
            and divisor <= 100 * solution.gap
            or (solution.outcome is Outcome.SOLVED and divisor <= 0)
        ):
            raise ValueError(
                f"nu={self.nu:g} is too small for these classes: they overlap so much that no "
                "margin is left. Raise nu, or use a more flexible kernel (a larger gamma)."
            )
        # A fit that was cut short may have no margin yet. Any scale gives the same predictions.
        divisor = divisor if divisor > 0 else 1.0
        return 1 / divisor, solution.levels.mean() / divisor
