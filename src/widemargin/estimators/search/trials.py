"""Cross-validated scores for points of a search."""

import itertools
import threading
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring, r2_score

from widemargin.estimators.machine import Plan
from widemargin.estimators.multiclass import make_scheme
from widemargin.estimators.search.folds import Fold
from widemargin.estimators.search.lattice import Point
from widemargin.estimators.search.paths import Paths
from widemargin.estimators.search.stand_in import Answers, StandIn
from widemargin.estimators.training import watching
from widemargin.estimators.validation import balancing_factors, check_labels
from widemargin.kernels.supplied import take_rows
from widemargin.solvers.smo.problem import Problem, Solution


def with_point(model: Any, point: Point) -> Any:
    """An unfitted copy of `model` with the point's parameters."""
    changes = point.parameters
    if "gamma" in changes and not isinstance(model.kernel, str):
        changes["kernel__gamma"] = changes.pop("gamma")
    return clone(model).set_params(**changes)


class Trials:
    """`plan` is that of `model`, whose C is 1. `X` is as the user gave it, for scorers."""

    def __init__(
        self,
        model: Any,
        plan: Plan,
        X: Any,
        y: np.ndarray,
        weights: np.ndarray,
        folds: list[Fold],
        scoring: Any,
    ) -> None:
        self._model, self._plan, self._X, self._y = model, plan, X, y
        self._weights, self._folds, self._scoring = weights, folds, scoring
        self._labels = None
        if is_classifier(model):
            self._labels = check_labels(model, y, weights, model.class_weight)
            self._scheme = make_scheme(len(self._labels.classes), model.multiclass)
        is_plain = scoring is None or scoring == ("accuracy" if self._labels else "r2")
        self._scorer = None if is_plain else check_scoring(model, scoring)
        self._factors = list(map(self._share, folds))
        self._lock = threading.Lock()  # A user's scorer need not be safe in threads.
        self.scores: dict[Point, list[float]] = {}
        self.failure: Exception | None = None  # of a scorer, on some fold
        self.unsolved: Solution | None = None

    def _share(self, fold: Fold) -> np.ndarray:
        """The fold's bounds, by row number, as a share of the plan's."""
        costs = self._weights * np.bincount(fold.train, minlength=len(self._weights))
        if labels := self._labels:
            factors, costs = labels.class_weights, costs * (labels.costs > 0)
            if self._model.class_weight == "balanced":
                factors = balancing_factors(np.bincount(labels.numbers, costs, len(factors)))
            costs *= factors[labels.numbers]
        copies = self._plan.training.copies
        return copies.merge(costs) / np.where(copies.weights > 0, copies.weights, 1)

    def _make(self, output: int, epsilon: float | None) -> Problem:
        problem = self._plan.make(output)
        if epsilon is None:
            return problem
        widened = copy(self._model)
        widened.epsilon = epsilon
        return widened._formulate(problem)

    def run(self, points: Sequence[Point], is_verbose: bool) -> None:
        """Score those of `points` that are new, as far as time allows."""
        by_gamma: dict[Any, list[Point]] = {}
        for point in dict.fromkeys(points):
            if point not in self.scores:
                by_gamma.setdefault(point.gamma, []).append(point)
        if by_gamma and not self._plan.training.is_late:
            self._run_kernels(list(by_gamma.values()), is_verbose)

    def _run_kernels(self, batches: list[list[Point]], is_verbose: bool) -> None:
        """Each batch has one gamma."""
        training, outputs = self._plan.training, len(self._plan.names)
        # A few outputs cannot keep the threads busy, so kernels then go side by side.
        lanes = training.lanes_for_kernels(1 if outputs > 8 else len(batches))
        pending, numbers = reversed(batches), itertools.count()

        def report(solution: Solution) -> None:
            if observe:
                observe(next(numbers), solution.gap, self._model.tol, True)

        def work(_: int) -> None:
            # A grid's narrowest kernels come last, and are the slowest, so they start first.
            while not training.is_late and (own := next(pending, None)):
                self._run_kernel(own, lanes, report)

        with watching("Search", outputs * sum(map(len, batches)), is_verbose) as observe:
            training.team.run(work, range(lanes))

    def _run_kernel(
        self, points: list[Point], lanes: int, report: Callable[[Solution], None]
    ) -> None:
        training = self._plan.training
        kernel = with_point(self._model, points[0])._make_kernel(training.X, self._weights)
        training = training.for_many_problems(kernel, lanes)
        points = sorted(points, key=lambda point: (point.epsilon or 0, point.C))
        paths = Paths(training, self._make, len(self._plan.names), self._factors, points)
        finished = paths.solve(report)
        self.unsolved = self.unsolved or paths.unsolved
        table = np.empty((len(finished), len(self._folds)))

        def score_fold(number: int) -> None:
            fold = self._folds[number]
            held_out = paths.held_out(number, fold.test, self._model.tol)
            for place, scores in enumerate(held_out):
                table[place, number] = self._score(finished[place], fold, scores)

        training.team.run(score_fold, range(len(self._folds)))
        self.scores.update(zip(finished, table.tolist(), strict=True))

    def _answers(self, scores: np.ndarray) -> Answers:
        if self._labels is None:
            return {"predict": lambda: scores[0] + self._plan.offset}
        scores, classes, model = self._scheme.sign * scores, self._labels.classes, self._model
        is_by_pair = model.decision_function_shape == "ovo" and len(classes) > 2
        # "auto" leaves ties as scikit-learn does, so that scores compare with GridSearchCV's.
        breaks_ties = model.break_ties != "auto" and bool(model.break_ties) and not is_by_pair
        return {
            "predict": lambda: classes[self._scheme.choose(scores, breaks_ties)],
            "decision_function": lambda: (
                scores.T if is_by_pair else self._scheme.class_scores(scores)
            ),
        }

    def _rows(self, fold: Fold, rows: np.ndarray) -> Any:
        X = take_rows(self._X, rows)
        return np.asarray(X)[:, fold.train] if self._model.kernel == "precomputed" else X

    def _fit_alone(self, point: Point, fold: Fold) -> Any:
        rows, model = fold.train, with_point(self._model, point)
        return model.fit(self._rows(fold, rows), self._y[rows], self._weights[rows])

    def _score(self, point: Point, fold: Fold, scores: np.ndarray) -> float:
        """NaN where the fold's rows cannot be scored, as when it lacks a rare class."""
        answers, y, weights = self._answers(scores), self._y[fold.test], self._weights[fold.test]
        if not weights.any() or (self._scorer is None and not self._labels and len(y) < 2):
            return np.nan
        if self._scorer is None and self._labels:
            return float(weights @ (answers["predict"]() == y) / weights.sum())
        if self._scorer is None:
            return float(r2_score(y, answers["predict"](), sample_weight=weights))
        X, fit = self._rows(fold, fold.test), partial(self._fit_alone, point, fold)
        model = StandIn(self._model, X, answers, self._labels and self._labels.classes, fit)
        weighting = {} if (self._weights == 1).all() else {"sample_weight": weights}
        try:
            with self._lock:
                return float(self._scorer(model, X, y, **weighting))
        except ValueError as error:
            self.failure = error
            return np.nan
