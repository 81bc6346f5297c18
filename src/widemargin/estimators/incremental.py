"""Adding rows to a fitted model, and taking them out."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import joblib
import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from widemargin.estimators.cluster import computed, is_spread
from widemargin.estimators.device import accepts_cupy
from widemargin.estimators.machine import KernelMachine, Plan
from widemargin.estimators.parameters import check_parameters
from widemargin.estimators.stream import Standing, Stream
from widemargin.estimators.validation import check_rows, check_weights
from widemargin.kernels.functions import Kernel
from widemargin.kernels.gram import Source
from widemargin.solvers.smo.problem import Problem, Solution

_ROWS_ONLY = "n_features_in_", "feature_names_in_"
_HIDDEN_MODEL = "_expansion", "_dealt", "_scheme"


def _obstacle(model: "Incremental") -> str | None:
    if model.kernel == "precomputed" or not isinstance(model.kernel, str | Kernel):
        return "they need a named kernel or a kernel object, not a matrix or a function"
    if model._stream is None and model.__sklearn_is_fitted__():
        return (
            "a plain fit keeps only the support vectors. Fit with warm_start=True, or start with "
            "partial_fit"
        )
    return None


class _if_incremental:
    """`available_if`, whose own error would hide the cure in the exception's cause."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = available_if(lambda model: not _obstacle(model))(method)

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        if model is not None and (obstacle := _obstacle(model)):
            raise AttributeError(f"partial_fit and forget are not available: {obstacle}.")
        return self._method.__get__(model, owner)


def _distances(plan: Plan, solutions: list[Solution]) -> np.ndarray:
    """Each row's distance from the nearest margin, or edge of the tube, in units of score."""
    distances = np.full(plan.training.X.shape[0], np.inf)
    for output, solution in enumerate(solutions):
        problem = plan.make(output)
        assert solution.scores
        own = problem.distances(solution.scores.values, solution.levels[0])
        distances[problem.rows] = np.minimum(distances[problem.rows], own)
    return plan.training.copies.spread(distances)


class Incremental(KernelMachine):
    """A machine that can keep its rows. Each update is a fit on all of them, from the last one's
    solution and scores, so only what moves costs kernel values."""

    max_rows: int | None
    gamma: Any
    degree: int
    coef0: float
    _stream: Stream | None = None
    _is_last_fit = property(lambda self: self._stream is None)

    def _check_batch_targets(self, y: Any, rows: int, classes: Any) -> np.ndarray:
        return np.zeros(rows)

    def _is_learnable(self, stream: Stream) -> bool:
        return bool(stream.weights.any())

    def _keeping_order(self, stream: Stream, distances: np.ndarray) -> np.ndarray:
        """Places of the rows, with the last to be dropped first."""
        return np.argsort(distances, kind="stable")

    @property
    def row_numbers_(self) -> np.ndarray:
        """The numbers of arrival of the rows that are kept."""
        if self._stream is None:
            raise AttributeError("row_numbers_ needs partial_fit, or a fit with warm_start=True.")
        return self._stream.numbers.copy()

    @property
    def _settings(self) -> tuple[Any, ...]:
        return self.kernel, self.gamma, self.degree, self.coef0

    def _make_kernel(self, X: Any, weights: np.ndarray) -> Source:
        return (self._stream and self._stream.kernel) or super()._make_kernel(X, weights)

    def _check_new_rows(self, X: Any) -> Any:
        if self._stream and not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"The {len(self._stream.y)} rows that are kept make no model yet: a classifier "
                "needs two classes. Add rows with partial_fit."
            )
        return super()._check_new_rows(X)

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        self.__dict__.pop("_stream", None)
        if not self.warm_start or self.kernel == "precomputed" or is_spread(X):
            return super()._fit(X, y, sample_weight)
        X, weights = self._check_training_rows(X, sample_weight)
        plan = self._plan(X, y, weights)
        if not isinstance(plan.training.kernel, Kernel):
            return plan.finish(self._solve(plan))
        stream = Stream.of(X, self._check_batch_targets(y, len(weights), None), weights)
        self._solve_stream(stream, plan, partial(self._warm_problem, plan))

    @_if_incremental
    @accepts_cupy
    def partial_fit(
        self, X: Any, y: Any = None, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Add rows. The model becomes that of a fit on all the rows that it keeps.

        `classes`, if given, are the labels that `y` may hold. gamma="scale" is fixed by the first
        batch.
        """
        check_parameters(self)
        trial, stream = copy.copy(self), self._stream
        X, y, sample_weight = map(computed, (X, y, sample_weight))
        X = check_rows(trial, X, is_training=stream is None)
        weights = check_weights(sample_weight, X.shape[0])
        y = self._check_batch_targets(y, len(weights), classes)
        trial._learn_within_limit(
            stream.extended(X, y, weights) if stream else Stream.of(X, y, weights)
        )
        self.__dict__ = trial.__dict__  # Only now, so that a failure or Ctrl-C changes nothing.
        return self

    @_if_incremental
    @accepts_cupy
    def forget(self, indices: Any) -> Self:
        """Remove rows, by their numbers of arrival from 0. Other rows keep their numbers."""
        check_parameters(self)
        if self._stream is None:
            raise NotFittedError("There are no rows to forget. Call partial_fit first.")
        places, trial = self._stream.find(indices, self.max_rows is not None), copy.copy(self)
        trial._learn(self._stream.without(places))
        self.__dict__ = trial.__dict__
        return self

    def _learn_within_limit(self, stream: Stream) -> None:
        distances = self._learn(stream)
        if self.max_rows and len(distances) > self.max_rows and self._stream:
            self._learn(
                self._stream.without(self._keeping_order(stream, distances)[self.max_rows :])
            )

    def _learn(self, stream: Stream) -> np.ndarray:
        """Returns each row's distance from the margin, if `max_rows` needs it."""
        if joblib.hash(stream.settings) != joblib.hash(self._settings):
            standings = {
                name: each._replace(scores=None) for name, each in stream.standings.items()
            }
            stream = replace(stream, kernel=None, standings=standings)
        self._stream, self._last = stream, None
        if not self._is_learnable(stream):
            self._unfit(stream)
            return np.zeros(len(stream.y))
        plan = self._plan(stream.X, stream.y, stream.weights)

        def make(output: int) -> Problem:
            standing, problem = stream.standings.get(plan.names[output]), plan.make(output)
            return standing.resume(problem, plan.training) if standing else problem

        return self._solve_stream(stream, plan, make)

    def _unfit(self, stream: Stream) -> None:
        """Keep the rows, and nothing of the last model."""
        for name in [*(name for name in vars(self) if name.endswith("_")), *_HIDDEN_MODEL]:
            if name not in _ROWS_ONLY:
                self.__dict__.pop(name, None)
        if stream.weights.any():
            stream = self._with_kernel(stream, self._make_kernel(stream.X, stream.weights))
        self._stream = replace(stream, standings={})

    def _with_kernel(self, stream: Stream, kernel: Any) -> Stream:
        return replace(stream, kernel=kernel, settings=copy.deepcopy(self._settings))

    def _solve_stream(
        self, stream: Stream, plan: Plan, make: Callable[[int], Problem]
    ) -> np.ndarray:
        rows: dict[int, np.ndarray] = {}

        def make_keeping(output: int) -> Problem:
            problem = replace(make(output), keeps_scores=True)
            rows[output] = problem.rows
            return problem

        solutions = plan.training.solve(len(plan.names), make_keeping)
        is_over = self.max_rows is not None and len(stream.y) > self.max_rows
        distances = _distances(plan, solutions) if is_over else np.zeros(len(stream.y))
        standings = {
            name: Standing(
                rows[output], each.weights(len(rows[output])), each.scores, each.levels[0]
            )
            for output, (name, each) in enumerate(zip(plan.names, solutions, strict=True))
        }
        plan.finish(solutions)
        self._stream = self._with_kernel(replace(stream, standings=standings), self.kernel_)
        if stream.arrived > len(stream.y):
            self.support_ = stream.numbers[self.support_]
        return distances
