"""Finding the machine inside a pipeline or a search, and what it can say of itself."""

import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted

from widemargin.plots.inputs import as_dense, as_matrix
from widemargin.preparation.model import PreparedModel


def _over_the_best_other(scores: np.ndarray) -> np.ndarray:
    second, best = np.sort(scores, axis=1)[:, -2:].T[:, :, None]
    return scores - np.where(scores == best, second, best)


def _target_scaler(model: PreparedModel) -> FunctionTransformer:
    centre, spread = model.target_centre_, model.target_spread_
    return FunctionTransformer(lambda y: (y - centre) / spread, lambda y: centre + spread * y)


@dataclass(frozen=True)
class Fitted:
    steps: tuple[Any, ...]  # These turn the user's rows into the machine's features.
    machine: Any
    target_steps: tuple[Any, ...]  # These turn the user's target into the machine's.

    @classmethod
    def of(cls, model: Any) -> Self:
        steps, target_steps = [], []
        while True:
            if isinstance(model, Pipeline):
                steps += [step for _, step in model.steps[:-1] if hasattr(step, "transform")]
                model = model[-1]
            elif isinstance(model, PreparedModel) and hasattr(model, "estimator_"):
                steps.append(model)
                target_steps.append(_target_scaler(model))
                model = model.estimator_
            elif hasattr(model, "best_estimator_"):
                model = model.best_estimator_
            elif hasattr(model, "regressor_") and hasattr(model, "transformer_"):
                target_steps.append(model.transformer_)
                model = model.regressor_
            else:
                break
        if isinstance(model, BaseEstimator) and hasattr(model, "fit"):
            check_is_fitted(model)
        return cls(tuple(steps), model, tuple(target_steps))

    def in_use(self, X: Any) -> Any:
        """X without the columns that a prepared model leaves out, such as ids."""
        first = self.steps[0] if self.steps else None
        if not (isinstance(first, PreparedModel) and first.columns_ and hasattr(X, "iloc")):
            return X
        used = {column.name for column in first.columns_ if column.is_used}
        return X.loc[:, [str(name) in used for name in X.columns]]

    def features(self, X: Any) -> Any:
        for step in self.steps:
            X = step.transform(X)
        return X

    def feature_names(self, names: Any = None) -> Any:
        """The machine's names for its features, given those of the user's columns, or None."""
        for step in self.steps:
            if not hasattr(step, "get_feature_names_out"):
                return None
            names = step.get_feature_names_out(getattr(step, "feature_names_in_", names))
        return getattr(self.machine, "feature_names_in_", None) if names is None else names

    def to_machine_units(self, y: np.ndarray) -> np.ndarray:
        for step in self.target_steps:
            y = np.ravel(step.transform(y[:, None]))
        return y

    def to_user_units(self, y: np.ndarray) -> np.ndarray:
        for step in reversed(self.target_steps):
            y = np.ravel(step.inverse_transform(y[:, None]))
        return y

    @property
    def is_by_pairs(self) -> bool:
        """Whether there is a binary machine for each pair of classes, and not for each class."""
        is_kernel = hasattr(self.machine, "decision_function_shape")
        return is_kernel and getattr(self.machine, "multiclass", "ovo") == "ovo"

    @property
    def is_linear_machine(self) -> bool:
        """LinearSVC and LinearSVR, which list no support vectors."""
        return hasattr(self.machine, "intercept_scaling") and hasattr(self.machine, "loss")

    @property
    def has_margins(self) -> bool:
        return self.is_linear_machine or hasattr(self.machine, "support_")

    @property
    def _is_joint(self) -> bool:
        return getattr(self.machine, "multi_class", "") == "crammer_singer"

    def depths(self, features: Any) -> np.ndarray:
        """For three or more classes, rows x classes: above 1 is beyond that class's margins."""
        count = len(self.machine.classes_)
        if self.is_by_pairs:
            machine = copy.copy(self.machine)
            machine.decision_function_shape = "ovo"
            scores = machine.decision_function(features)
            first, second = np.triu_indices(count, 1)
            sides = (
                np.hstack([scores[:, first == own], -scores[:, second == own]])
                for own in range(count)
            )
            return np.column_stack([side.min(axis=1) for side in sides])
        scores = self.machine.decision_function(features)
        return _over_the_best_other(scores) if self._is_joint else scores

    def leads(self, features: Any) -> tuple[np.ndarray, bool]:
        """Each class's score against its strongest rival, and whether 1 is the margin."""
        if self.has_margins and (self.is_by_pairs or self._is_joint):
            return self.depths(features), True
        score = getattr(self.machine, "decision_function", None) or self.machine.predict_proba
        return _over_the_best_other(score(features)), False

    def support(self, features: Any, rows: np.ndarray) -> tuple[np.ndarray, bool]:
        """Which features are support vectors, and whether `rows` are their numbers in training."""
        matrix, vectors = as_matrix(features), getattr(self.machine, "support_vectors_", None)
        if matrix is None or vectors is None or vectors.shape[1] != matrix.shape[1]:
            return np.zeros(len(rows), bool), False
        # The data may not be the training rows in their order, so rows are compared by a random
        # weighted sum, in which every feature counts alike.
        vectors = as_matrix(vectors)
        scales = as_dense(abs(vectors).max(axis=0)).ravel() if vectors.shape[0] else 0
        weights = np.random.default_rng(0).uniform(1, 2, matrix.shape[1])
        weights /= np.where(scales, scales, 1)
        own, known, slack = matrix @ weights, vectors @ weights, 1e-13 * (abs(matrix) @ weights)
        _, here, there = np.intersect1d(rows, self.machine.support_, return_indices=True)
        if len(here) and (abs(own[here] - known[there]) <= slack[here]).all():
            return np.isin(rows, self.machine.support_), True
        known.sort()
        return known.searchsorted(own + slack, "right") > known.searchsorted(own - slack), False
