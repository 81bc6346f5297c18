"""Estimators that choose their own parameters."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.metrics import check_scoring
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators.classifiers import SVC
from widemargin.estimators.cluster import computed, is_spread, spreading
from widemargin.estimators.device import accepts_cupy
from widemargin.estimators.machine import KernelChoice, Plan, tag_inputs
from widemargin.estimators.parameters import check_parameters, store_parameters
from widemargin.estimators.regressors import SVR
from widemargin.estimators.search.folds import make_folds
from widemargin.estimators.search.lattice import (
    Axis,
    Lattice,
    Point,
    cost_axis,
    epsilon_axis,
    gamma_axis,
)
from widemargin.estimators.search.trials import Trials, with_point
from widemargin.estimators.warning import warn_unsolved
from widemargin.kernels.functions import GammaKernel

SEARCH_SHARE = 0.75  # of `max_time`; the rest is for the last fit
_SEARCH_ONLY = "Cs", "gammas", "epsilons", "cv", "scoring", "verbose", "max_time"


def _mean(scores: list[float]) -> float:
    known = [each for each in scores if each == each]
    return float(np.mean(known)) if known else np.nan


def _tabulate(points: list[Point], scores: dict[Point, list[float]]) -> dict[str, Any]:
    table = np.array([scores[point] for point in points])
    means = np.array([_mean(scores[point]) for point in points])
    params = [point.parameters for point in points]
    columns = {name: [each[name] for each in params] for name in params[0]}
    return {
        **{f"param_{name}": np.array(column, _kind(column)) for name, column in columns.items()},
        "params": params,
        **{f"split{number}_test_score": column.copy() for number, column in enumerate(table.T)},
        "mean_test_score": means,
        "std_test_score": np.sqrt(list(map(_mean, np.square(table - means[:, None]).tolist()))),
        "rank_test_score": rankdata(-np.nan_to_num(means, nan=-np.inf), "min").astype(np.int32),
    }


def _kind(column: list[Any]) -> type:
    return object if any(isinstance(each, str) for each in column) else float


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and name[0] != "_"


def _listed(values: Any) -> Axis:
    return Axis.given([each if isinstance(each, str) else float(each) for each in values])


class Search(BaseEstimator, ABC):
    """Has the fitted attributes of `best_estimator_` besides its own."""

    Cs: Any
    gammas: Any
    cv: Any
    scoring: Any
    kernel: KernelChoice
    verbose: bool | int
    max_time: float | None

    @abstractmethod
    def _model(self, **parameters: Any) -> Any:
        """The estimator to tune, with C=1."""

    @abstractmethod
    def _target_axes(self, y: np.ndarray, weights: np.ndarray) -> tuple[float, Axis]:
        """The spread of the targets, and the values of epsilon."""

    def __sklearn_tags__(self) -> Tags:
        return tag_inputs(super().__sklearn_tags__(), self.kernel)

    def __sklearn_is_fitted__(self) -> bool:
        return "best_estimator_" in vars(self)

    def __getattr__(self, name: str) -> Any:
        if _is_fitted_name(name) and self.__sklearn_is_fitted__():
            return getattr(self.best_estimator_, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        lent = dir(self.best_estimator_) if self.__sklearn_is_fitted__() else []
        return sorted({*super().__dir__(), *filter(_is_fitted_name, lent)})

    def _lattice(self, plan: Plan, y: np.ndarray, weights: np.ndarray) -> Lattice:
        spread, epsilons = self._target_axes(y, weights)
        if isinstance(plan.training.kernel, GammaKernel):
            gammas = gamma_axis(plan.training) if self.gammas is None else _listed(self.gammas)
        else:
            gammas = Axis.given([None])
        costs = cost_axis(plan.training, spread) if self.Cs is None else _listed(self.Cs)
        return Lattice(costs, epsilons, gammas)

    @accepts_cupy
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search, then train on all rows. Rows of one of the `groups` stay in one fold."""
        check_parameters(self)
        started = time.monotonic()
        self.__dict__.pop("best_estimator_", None)
        own = self.get_params(deep=False)
        model = self._model(**{name: own[name] for name in own if name not in _SEARCH_ONLY})
        y, sample_weight, groups = map(computed, (y, sample_weight, groups))
        with spreading(X) as rows:
            best = self._search(model, rows, y, sample_weight, groups)

        left = self.max_time and self.max_time - (time.monotonic() - started)
        last = with_point(model, best).set_params(verbose=self.verbose, max_time=None)
        if self.max_time and left is not None:
            last.max_time = max(left, (1 - SEARCH_SHARE) * self.max_time)
        self.best_estimator_ = last.fit(X, y, sample_weight)
        self.best_params_, self.C_, self.gamma_ = best.parameters, best.C, None
        if best.gamma is not None:
            self.gamma_ = last.kernel_.gamma
        if best.epsilon is not None:
            self.epsilon_ = best.epsilon
        return self

    def _search(self, model: Any, X: Any, y: Any, sample_weight: Any, groups: Any) -> Point:
        model.max_time = self.max_time and SEARCH_SHARE * self.max_time
        rows, weights = model._check_training_rows(X, sample_weight)
        plan = model._plan(rows, y, weights, must_merge=True)
        model.max_time, y = None, column_or_1d(y, dtype=None if is_classifier(self) else float)
        folds = make_folds(self.cv, rows, y, is_classifier(self), groups)
        given = X if hasattr(X, "columns") else rows
        kind = Trials
        if is_spread(rows):
            from widemargin.estimators.search.spread import SpreadTrials

            kind = SpreadTrials
        trials = kind(model, plan, given, y, weights, folds, self.scoring)
        lattice = self._lattice(plan, y, weights)

        def ordered() -> list[Point]:
            if lattice.is_given:
                return [point for point in lattice.first if point in trials.scores]
            return sorted(trials.scores)

        def merit(point: Point) -> tuple[float, float]:
            mean = _mean(trials.scores[point])
            return round(mean, 12) if mean == mean else -np.inf, -lattice.remoteness(point)

        def evaluate(points: list[Point]) -> Point:
            trials.run(points, bool(self.verbose))
            return max(ordered(), key=merit, default=lattice.centre)

        if self.max_time:
            lattice.walk(evaluate)
        lattice.climb(evaluate)
        best = evaluate([])
        self._report_trouble(trials, lattice, best)
        trials.scores.setdefault(best, [np.nan] * len(folds))
        self.cv_results_ = _tabulate(ordered(), trials.scores)
        self.best_index_, self.best_score_ = ordered().index(best), _mean(trials.scores[best])
        self.n_splits_ = len(folds)
        return best

    def _report_trouble(self, trials: Trials, lattice: Lattice, best: Point) -> None:
        if best in trials.scores and np.isnan(trials.scores[best]).all():
            raise ValueError(
                f"No fold could be scored: {trials.failure or 'each holds too few rows'}. "
                "Change `scoring`, or use fewer folds."
            ) from trials.failure
        wanted = set(lattice.first if lattice.is_given else [lattice.centre])
        if not wanted <= trials.scores.keys():
            warn_unsolved(
                f"The search terminated early (max_time={self.max_time}), after "
                f"{len(trials.scores)} of {len(set(lattice.first))} points."
            )
        if trials.unsolved:
            warn_unsolved(
                f"Some folds could not be solved in float64 (a gap of {trials.unsolved.gap:.2g}), "
                "so their scores are rough. Scale the features, or search smaller values of C."
            )

    def _best(self) -> Any:
        check_is_fitted(self)
        return self.best_estimator_

    def predict(self, X: Any) -> np.ndarray:
        """The prediction of `best_estimator_`."""
        return self._best().predict(X)

    @accepts_cupy
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The score of `best_estimator_`, by `scoring`."""
        if self.scoring is None:
            return self._best().score(X, y, sample_weight)
        X, y, sample_weight = map(computed, (X, y, sample_weight))
        weighting = {} if sample_weight is None else {"sample_weight": sample_weight}
        return check_scoring(self._best(), self.scoring)(self._best(), X, y, **weighting)


def _is_probabilistic(search: "SVCCV") -> bool:
    return hasattr(SVC(probability=search.probability), "predict_proba")


class SVCCV(ClassifierMixin, Search):
    """`SVC` with C and gamma chosen by cross-validation, then trained on all rows.

    Parameters
    ----------
    Cs, gammas : lists of numbers, default=None
        Values to try. None takes a range from the data, widens it while the best lies on an edge,
        and refines it. `gammas` is ignored for a kernel without a gamma.
    cv : int, splitter or iterable of (train, test), default=5
    scoring : str or callable, default=None
        As in scikit-learn. None is accuracy.
    max_time : float, default=None
        Seconds for the search and the last fit together.

    The others are those of `widemargin.SVC`.

    Attributes
    ----------
    C_, gamma_ : float
    best_estimator_, best_params_, best_score_, best_index_, cv_results_, n_splits_
        As in `GridSearchCV`, without timings.
    """

    probability: bool
    score = Search.score

    def __init__(
        self,
        *,
        Cs: Any = None,
        gammas: Any = None,
        cv: Any = 5,
        scoring: str | Callable[..., float] | None = None,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        coef0: float = 0.0,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float | str = "auto",
        class_weight: Any = None,
        verbose: bool | int = False,
        decision_function_shape: str = "ovr",
        break_ties: bool | str = "auto",
        random_state: Any = None,
        multiclass: str = "ovo",
        n_jobs: int | None = None,
        max_time: float | None = None,
        device: str = "cpu",
    ) -> None:
        store_parameters(self, locals())

    def _model(self, **parameters: Any) -> SVC:
        return SVC(**parameters)

    def _target_axes(self, y: np.ndarray, weights: np.ndarray) -> tuple[float, Axis]:
        return 1.0, Axis.given([None])

    def decision_function(self, X: Any) -> np.ndarray:
        """The scores of `best_estimator_`."""
        return self._best().decision_function(X)

    @available_if(_is_probabilistic)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, in the order of `classes_`."""
        return self._best().predict_proba(X)

    @available_if(_is_probabilistic)
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithm of `predict_proba`."""
        return self._best().predict_log_proba(X)


class SVRCV(RegressorMixin, Search):
    """`SVR` with C, gamma and epsilon chosen by cross-validation, then trained on all rows.

    Parameters and attributes are those of `widemargin.SVCCV`, with `epsilons` and `epsilon_`. The
    default score is R2.
    """

    epsilons: Any
    score = Search.score

    def __init__(
        self,
        *,
        Cs: Any = None,
        gammas: Any = None,
        epsilons: Any = None,
        cv: Any = 5,
        scoring: str | Callable[..., float] | None = None,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        cache_size: float | str = "auto",
        verbose: bool | int = False,
        n_jobs: int | None = None,
        max_time: float | None = None,
        device: str = "cpu",
    ) -> None:
        store_parameters(self, locals())

    def _model(self, **parameters: Any) -> SVR:
        return SVR(epsilon=0.0, **parameters)

    def _target_axes(self, y: np.ndarray, weights: np.ndarray) -> tuple[float, Axis]:
        deviations = y - np.average(y, weights=weights)
        spread = float(np.sqrt(np.average(np.square(deviations), weights=weights))) or 1.0
        return spread, epsilon_axis(spread) if self.epsilons is None else _listed(self.epsilons)
