"""What the kernel classifiers share: binary machines, their votes, and probabilities."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from widemargin.estimators import calibration
from widemargin.estimators.binary_problems import BinaryProblems
from widemargin.estimators.callbacks import fit_task
from widemargin.estimators.cluster import by_blocks, computing
from widemargin.estimators.device import accepts_cupy
from widemargin.estimators.machine import KernelMachine, Plan
from widemargin.estimators.multiclass import OneVsRest, make_scheme
from widemargin.estimators.training import Training
from widemargin.estimators.validation import check_labels
from widemargin.solvers.smo.problem import Problem, Solution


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
    score = accepts_cupy(computing(ClassifierMixin.score))

    @property
    @abstractmethod
    def _unit(self) -> float:
        """A variable's bound for each unit of its row's weight."""

    @abstractmethod
    def _formulate(self, problem: Problem) -> Problem:
        """This machine's problem, given C-SVC's with the same bounds."""

    @abstractmethod
    def _read(self, solution: Solution, sides: np.ndarray) -> tuple[float, float]:
        """The factor on K b, and the intercept, that put the margins at +1 and -1.

        `sides` are the weights of the problem's positive and negative rows.
        """

    def _check_feasible(self, *sides: np.ndarray) -> None:
        """Given each problem's `sides`, with the classes' weights and without them."""

    @fit_task
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on X (rows x features, dense or sparse). A weight of k is k copies of a row."""
        self._fit(X, y, sample_weight)
        return self

    def _plan(self, X: Any, y: Any, weights: np.ndarray, must_merge: bool = False) -> Plan:
        labels = check_labels(self, y, weights, self.class_weight)
        scheme = make_scheme(len(labels.classes), self.multiclass)
        if isinstance(scheme, OneVsRest) and self.decision_function_shape == "ovo":
            raise ValueError("decision_function_shape='ovo' needs multiclass='ovo'.")
        totals = np.bincount(labels.numbers, labels.costs)
        sides = scheme.sides(totals)
        self._check_feasible(sides, scheme.sides(totals / labels.class_weights))
        is_calibrated = hasattr(self, "predict_proba")
        is_batch = scheme.outputs > 1 or is_calibrated
        training = Training(
            self,
            X,
            labels.numbers,
            weights,
            labels.costs,
            is_balanced=True,
            is_batch=is_batch,
            must_merge=must_merge or is_calibrated,
            row_share=sides.sum(axis=1).mean() / totals.sum(),
        )
        problems = BinaryProblems(scheme, training.copies, labels.numbers, self._unit)

        def make(output: int) -> Problem:
            return self._formulate(problems.make(output, self.tol, is_calibrated))

        def finish(solutions: list[Solution]) -> None:
            readings = list(map(self._read, solutions, sides))
            factors, intercepts = np.array(readings).T
            self.probA_ = self.probB_ = np.empty(0)
            if is_calibrated:
                # As in LIBSVM, P(first class) = 1 / (1 + exp(A f + B)), with f positive for it.
                self.probA_, self.probB_ = -self._calibrate(training, make, solutions, readings)

            self.classes_, self.class_weight_ = labels.classes, labels.class_weights
            self._scheme = scheme
            signed = scheme.sign * intercepts + 0.0, self._unit, scheme.sign * factors
            coefficients = self._adopt(training, solutions, *signed, labels.numbers)
            support_labels = labels.numbers[self.support_]
            self._set_dual_coef(scheme.dual_coef(coefficients, support_labels))
            self.n_support_ = np.bincount(support_labels, minlength=scheme.classes).astype(np.int32)
            self.n_iter_ = np.array([each.steps for each in solutions])
            norms = factors * np.sqrt([max(each.squared_norm, 0) for each in solutions])
            self.margin_ = np.divide(2, norms, out=np.full(len(norms), np.inf), where=norms > 0)

        return Plan(training, scheme.names(labels.classes.tolist()), make, finish)

    def _calibrate(
        self,
        training: Training,
        make: Callable[[int], Problem],
        solutions: list[Solution],
        readings: list[tuple[float, float]],
    ) -> np.ndarray:
        problems = map(make, range(len(solutions)))
        machines = list(map(calibration.Machine.of, problems, solutions, readings))
        random = check_random_state(0 if self.random_state is None else self.random_state)
        return calibration.calibrate(training, machines, self.tol, random)

    @by_blocks
    @accepts_cupy
    def decision_function(self, X: Any) -> np.ndarray:
        """Scores: for two classes one to a row, positive for the second; otherwise one for each
        class, or for each pair of classes if `decision_function_shape` is "ovo"."""
        X = self._check_new_rows(X)
        if self.decision_function_shape == "ovo" and len(self.classes_) > 2:
            return self._evaluate(X, np.transpose, self._scheme.is_close)
        return self._evaluate(X, self._scheme.class_scores, self._scheme.is_close)

    @by_blocks
    @accepts_cupy
    def predict(self, X: Any) -> np.ndarray:
        """The class with the highest score or, with `probability=True`, probability."""
        is_by_pair = self.decision_function_shape == "ovo"
        if is_by_pair and self.break_ties != "auto" and self.break_ties:
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        X = self._check_new_rows(X)
        if len(self.probA_) and hasattr(self, "predict_proba"):
            chosen = self._evaluate(X, lambda scores: self._chances(scores).argmax(axis=1))
            return self.classes_[chosen]
        breaks_ties = bool(self.break_ties) and not (is_by_pair and len(self.classes_) > 2)
        choose = partial(self._scheme.choose, break_ties=breaks_ties)
        return self.classes_[self._evaluate(X, choose, self._scheme.is_close, is_choice=True)]

    def _chances(self, scores: np.ndarray) -> np.ndarray:
        logits = self.probA_[:, None] * scores + self._scheme.sign * self.probB_[:, None]
        return self._scheme.probabilities(expit(-logits))

    @available_if(_has_probabilities)
    @by_blocks
    @accepts_cupy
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
