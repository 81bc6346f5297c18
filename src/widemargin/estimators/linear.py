"""LinearSVC and LinearSVR."""

import math
import sys
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.callback import CallbackSupportMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators.callbacks import fit_task
from widemargin.estimators.cluster import by_blocks, computing, is_spread
from widemargin.estimators.machine import as_sparse
from widemargin.estimators.parameters import (
    LINEAR_SVC_RULES,
    LINEAR_SVR_RULES,
    Rule,
    check_parameters,
    make_seed,
    store_parameters,
)
from widemargin.estimators.validation import (
    check_labels,
    check_rows,
    check_targets,
    check_weights,
    unread_rows,
)
from widemargin.estimators.warning import warn_unsolved
from widemargin.kernels.expansion import Finish
from widemargin.kernels.hyperplanes import Hyperplanes
from widemargin.kernels.inputs import seems_finite
from widemargin.runtime.blas import single_threaded_blas
from widemargin.runtime.team import Team
from widemargin.solvers.linear.crammer_singer import CrammerSingerLoss
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.driver import solve
from widemargin.solvers.linear.loss import Loss, Point
from widemargin.solvers.linear.margins import MarginLoss

SMALL = 100_000  # entries of X, up to which threads cost more than they save


class LinearMachine(CallbackSupportMixin, BaseEstimator):
    _rules: ClassVar[dict[str, Rule]]
    C: float
    loss: str
    dual: bool | str
    tol: float
    fit_intercept: bool
    intercept_scaling: float
    verbose: int
    random_state: Any
    max_iter: int
    n_jobs: int | None
    warm_start: bool
    coef_: Any
    intercept_: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def _check_training_rows(self, X: Any, sample_weight: Any) -> tuple[Any, np.ndarray]:
        check_parameters(self, self._rules)
        self.__dict__.pop("coef_", None)  # A fit that fails must not leave the last model.
        X = check_rows(self, X, is_training=True, must_sort=False)
        return X, check_weights(sample_weight, X.shape[0])

    def _check_combination(self, penalty: str) -> None:
        """As in scikit-learn, though `dual` does not choose the solver here."""
        is_squared = self.loss.startswith("squared")
        if penalty == "l1" and not is_squared:
            reason = "penalty='l1' needs loss='squared_hinge'"
        elif self.dual != "auto" and (penalty == "l1" if self.dual else not is_squared):
            reason = "use dual='auto'"
        else:
            return
        raise ValueError(
            f"Unsupported set of arguments: {reason}. Parameters: penalty={penalty!r}, "
            f"loss={self.loss!r}, dual={self.dual}"
        )

    def _start(self, design: Design, number: int, count: int, outputs: int) -> Point:
        """Under `warm_start`, the last fit's point, with rows matched by number."""
        normals, duals = np.zeros((outputs, design.width)), np.zeros((outputs, design.count))
        point = Point(normals, duals, is_tied=outputs > 1)
        last = getattr(self, "_points", []) if self.warm_start else []
        if len(last) == count and last[number].normals.shape == point.normals.shape:
            shared = min(design.count, last[number].duals.shape[1])
            point.normals[:] = last[number].normals
            point.normals[:, -1] *= bool(design.bias)
            point.duals[:, :shared] = last[number].duals[:, :shared]
        return point

    def _solve(
        self,
        X: Any,
        count: int,
        make: Callable[[int], Loss],
        outputs: int = 1,
        is_lasso: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Solve `count` problems of `outputs` each. Returns all their normals and intercepts."""
        is_small = X.size <= SMALL
        team = Team(1 if is_small else self.n_jobs)
        kind = Design
        if is_spread(X):
            from widemargin.solvers.linear.spread import SpreadDesign

            if is_lasso:
                raise ValueError(
                    "penalty='l1' cannot train on a cluster. Use 'l2', or X.compute()."
                )
            kind = SpreadDesign
        design = kind(X, self.intercept_scaling * self.fit_intercept, team)
        seed = make_seed(self.random_state)
        normals, passes = np.empty((count, outputs, design.width)), np.zeros(count, int)
        is_solved, points = np.zeros(count, bool), {}

        def solve_one(number: int) -> None:
            point = self._start(design, number, count, outputs)
            with np.errstate(over="ignore", invalid="ignore"):  # The solver reports overflow.
                is_solved[number] = solve(
                    design, make(number), point, is_lasso, float(self.tol), self.max_iter, seed
                )
            normals[number], passes[number] = point.normals, math.ceil(point.passes)
            if self.warm_start:
                points[number] = point
            if self.verbose:
                print(f"Problem {number + 1} of {count}: {passes[number]} passes", file=sys.stderr)

        with nullcontext() if is_small else single_threaded_blas():
            team.run(solve_one, range(count))
        self._points = [points[number] for number in sorted(points)]
        self.n_iter_ = min(int(passes.max()), self.max_iter)
        if not is_solved.all() or self.n_iter_ == self.max_iter:  # as in scikit-learn
            warn_unsolved(
                # The last words are scikit-learn's, which programs match.
                f"Stopped at max_iter={self.max_iter}, perhaps short of the optimum. Scale the "
                "features or, as where Liblinear failed to converge, increase the number of "
                "iterations."
            )
        flat = normals.reshape(-1, design.width)
        return np.asfortranarray(flat[:, :-1]), design.bias * flat[:, -1]

    def _evaluate(self, X: Any, finish: Finish) -> np.ndarray:
        if not hasattr(self, "coef_"):
            check_is_fitted(self)
        intercepts = np.asarray(self.intercept_).reshape(-1, 1)
        planes = Hyperplanes(
            self.coef_ if sparse.issparse(self.coef_) else np.atleast_2d(self.coef_)
        )
        # Checking the entries takes as long as the product, so it can wait for a sum that is amiss.
        rows = unread_rows(self, X)
        is_checked = rows is None or not planes.shows_faults(rows)
        if is_checked:
            rows = check_rows(self, X, is_training=False, must_sort=False)

        def add_intercepts(sums: np.ndarray) -> np.ndarray:
            nonlocal is_checked
            if not (is_checked or seems_finite(sums)):
                check_rows(self, X, is_training=False, must_sort=False)
                is_checked = True
            return finish(sums + intercepts)

        return planes(rows, Team(self.n_jobs), add_intercepts)


class LinearSVC(ClassifierMixin, LinearMachine):
    """Linear support vector classification.

    Minimises |w|^2 / 2 (or the sum of |w|) + C sum_i weight_i loss(y_i w.x_i), where x_i ends in
    the constant `intercept_scaling`. Parameters and attributes are those of
    `sklearn.svm.LinearSVC`, and `n_jobs` and `warm_start` as in `widemargin.SVC`. The solver is
    chosen from the data, whatever `dual` says.
    """

    _rules = LINEAR_SVC_RULES
    penalty: str
    multi_class: str
    class_weight: Any
    score = computing(ClassifierMixin.score)

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        warm_start: bool = False,
    ) -> None:
        store_parameters(self, locals())

    @fit_task
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on X (rows x features, dense or sparse). A weight of k is k copies of a row."""
        X, weights = self._check_training_rows(X, sample_weight)
        labels = check_labels(self, y, weights, self.class_weight)
        classes, costs = len(labels.classes), self.C * labels.costs
        if self.multi_class == "crammer_singer":
            loss = CrammerSingerLoss.of(labels.numbers, classes, costs)
            normals, intercepts = self._solve(X, 1, lambda _: loss, outputs=classes)
            if classes == 2:
                normals, intercepts = np.diff(normals, axis=0), np.diff(intercepts)
        else:
            self._check_combination(self.penalty)

            def make(number: int) -> Loss:
                is_positive = labels.numbers == (1 if classes == 2 else number)
                # As in LIBLINEAR, a class's weight does not count where it is among the rest.
                own = (
                    costs
                    if classes == 2
                    else np.where(is_positive, costs, self.C * weights * (costs > 0))
                )
                return MarginLoss.of(2.0 * is_positive - 1, own, None, self.loss == "squared_hinge")

            count = 1 if classes == 2 else classes
            normals, intercepts = self._solve(X, count, make, is_lasso=self.penalty == "l1")
        self.classes_, self.coef_ = labels.classes, normals
        self.intercept_ = intercepts if self.fit_intercept else 0.0
        return self

    @by_blocks
    def decision_function(self, X: Any) -> np.ndarray:
        """Scores: for two classes one to a row, positive for the second; else one for each."""
        return self._evaluate(X, lambda scores: scores[0] if len(scores) == 1 else scores.T)

    @by_blocks
    def predict(self, X: Any) -> np.ndarray:
        """The class with the highest score."""
        chosen = self._evaluate(
            X, lambda scores: scores[0] > 0 if len(scores) == 1 else scores.argmax(axis=0)
        )
        return self.classes_[chosen.astype(np.intp)]

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix, which saves memory after the L1 penalty."""
        check_is_fitted(self)
        self.coef_ = as_sparse(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array again."""
        check_is_fitted(self)
        self.coef_ = self.coef_.toarray() if sparse.issparse(self.coef_) else self.coef_
        return self


class LinearSVR(RegressorMixin, LinearMachine):
    """Linear support vector regression.

    Minimises |w|^2 / 2 + C sum_i weight_i max(0, |y_i - w.x_i| - epsilon), or with that term
    squared. Parameters and attributes are those of `sklearn.svm.LinearSVR`, with the additions
    that `widemargin.LinearSVC` describes.
    """

    _rules = LINEAR_SVR_RULES
    epsilon: float
    score = computing(RegressorMixin.score)

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        dual: bool | str = "auto",
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        warm_start: bool = False,
    ) -> None:
        store_parameters(self, locals())

    @fit_task
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on X (rows x features, dense or sparse). A weight of k is k copies of a row."""
        X, weights = self._check_training_rows(X, sample_weight)
        self._check_combination("l2")
        y, is_squared = check_targets(self, y, len(weights)), self.loss.startswith("squared")
        loss = MarginLoss.of(y, self.C * weights, self.epsilon, is_squared)
        normals, intercepts = self._solve(X, 1, lambda _: loss)
        self.coef_, self.intercept_ = normals[0], intercepts if self.fit_intercept else 0.0
        return self

    @by_blocks
    def predict(self, X: Any) -> np.ndarray:
        """The fitted function's value at each row."""
        return self._evaluate(X, np.ravel)
