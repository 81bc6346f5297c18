"""Machines trained on subsamples, and averaged into one expansion."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.metrics import r2_score

from widemargin.estimators.classifiers import CostClassifier
from widemargin.estimators.cluster import by_blocks
from widemargin.estimators.device import accepts_cupy, placed
from widemargin.estimators.machine import KernelChoice, KernelMachine, Plan
from widemargin.estimators.members import Members
from widemargin.estimators.multiclass import make_scheme
from widemargin.estimators.parameters import make_seed, store_parameters
from widemargin.estimators.regressors import TubeRegressor
from widemargin.estimators.subsamples import count_copies, draw_subsamples, range_strata
from widemargin.estimators.training import Training
from widemargin.runtime.team import Team
from widemargin.solvers.sigmoid import fit_sigmoids
from widemargin.solvers.smo.problem import Problem, Solution


class Bagged(KernelMachine):
    n_estimators: int
    max_samples: float | str
    oob_score: bool
    random_state: Any
    balanced = False
    shrinking, warm_start = True, False
    _keeps_zeros = True  # Members' coefficients may cancel.

    @abstractmethod
    def _strata(self, keys: np.ndarray, copies: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _finish(self, plan: Plan, members: Members, weights: np.ndarray) -> None:
        """Set the fitted attributes, and with `oob_score` those from rows that were left out."""

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        X, weights = self._check_training_rows(X, sample_weight)
        for name in [name for name in vars(self) if name.startswith("oob_") and name[-1] == "_"]:
            delattr(self, name)
        plan = self._plan(X, y, weights, must_merge=True)
        rows, seed = plan.training.copies.by_value(), make_seed(self.random_state)
        copies = count_copies(plan.training.copies.merge(weights)[rows])
        strata = self._strata(plan.training.keys[rows], copies)
        subsamples = draw_subsamples(
            rows, copies, strata, self.n_estimators, self.max_samples, self.balanced, seed
        )
        self._finish(plan, Members(plan, subsamples), weights)


class BaggedSVC(Bagged, CostClassifier):
    """`SVC`s on stratified subsamples, whose scores are averaged for each pair of classes.

    Parameters
    ----------
    n_estimators : int, default=10
    max_samples : int, float or "auto", default="auto"
        Rows for each member, or their share. "auto" is half of them, and at most 20,000.
    balanced : bool, default=False
        Draw as many rows from each class, and so no more than the smallest has.
    oob_score : bool, default=False
        Score each row by the members that did not draw it.
    probability : bool, default=False
        Fit sigmoids to those scores.
    random_state : int or RandomState, default=None
        For the subsamples. None counts as 0.

    The others are those of `widemargin.SVC`, as are the attributes, except for `margin_`.

    Attributes
    ----------
    oob_score_ : float
        The accuracy on the rows that some member left out.
    oob_decision_function_ : ndarray
        NaN for a row that every member drew.
    """

    def __init__(
        self,
        *,
        n_estimators: int = 10,
        max_samples: float | str = "auto",
        balanced: bool = False,
        oob_score: bool = False,
        C: float = 1.0,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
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

    def _strata(self, keys: np.ndarray, copies: np.ndarray) -> np.ndarray:
        return keys

    def _finish(self, plan: Plan, members: Members, weights: np.ndarray) -> None:
        labels, weights = plan.training.keys, weights * (plan.training.costs > 0)
        scheme = make_scheme(labels.max() + 1, self.multiclass)
        if self.oob_score or hasattr(self, "predict_proba"):
            is_out = members.left_out(weights)
            self._held_out = scheme.sign * members.held_out_scores(self.tol)
        if self.oob_score:
            scores = self._held_out[:, is_out]
            is_right = scheme.choose(scores, bool(self.break_ties)) == labels[is_out]
            self.oob_score_ = float(np.average(is_right, weights=weights[is_out]))
            self.oob_decision_function_ = scheme.class_scores(self._held_out).copy()
        plan.finish(members.averaged())
        del self.margin_  # It would cost a product of all support vectors with one another.
        self.__dict__.pop("_held_out", None)

    def _calibrate(
        self,
        training: Training,
        make: Callable[[int], Problem],
        solutions: list[Solution],
        readings: list[tuple[float, float]],
    ) -> np.ndarray:
        sign = make_scheme(training.keys.max() + 1, self.multiclass).sign
        problems = list(map(make, range(len(solutions))))
        scores = [sign * own[each.rows] for own, each in zip(self._held_out, problems, strict=True)]
        # A row that every member drew has no honest score, and so next to no say.
        weights = [
            training.copies.weights[each.rows] * np.where(np.isnan(own), 1e-9, 1)
            for own, each in zip(scores, problems, strict=True)
        ]
        signs = [each.target[0] for each in problems]
        return fit_sigmoids(list(map(np.nan_to_num, scores)), signs, weights)


class BaggedSVR(Bagged, TubeRegressor):
    """`SVR`s on subsamples that are stratified by the target, averaged.

    See `widemargin.BaggedSVC`. `oob_score_` is R2, of `oob_prediction_`.
    """

    def __init__(
        self,
        *,
        n_estimators: int = 10,
        max_samples: float | str = "auto",
        oob_score: bool = False,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: KernelChoice = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        cache_size: float | str = "auto",
        verbose: bool | int = False,
        max_iter: int = -1,
        random_state: Any = None,
        n_jobs: int | None = None,
        max_time: float | None = None,
        device: str = "cpu",
    ) -> None:
        store_parameters(self, locals())

    def _strata(self, keys: np.ndarray, copies: np.ndarray) -> np.ndarray:
        return range_strata(keys, copies)

    def _finish(self, plan: Plan, members: Members, weights: np.ndarray) -> None:
        training = plan.training
        if self.oob_score:
            is_out = members.left_out(weights)
            self.oob_prediction_ = members.held_out_scores(self.tol)[0] + plan.offset
            pairs = training.keys[is_out], self.oob_prediction_[is_out]
            self.oob_score_ = float(r2_score(*pairs, sample_weight=weights[is_out]))
        plan.finish(members.averaged())
        rows, terms, levels = members.apart()
        vectors = getattr(self._expansion, "vectors", None)  # the same rows, stored once
        vectors = self._take_vectors(training.X, rows) if vectors is None else vectors
        self._members, self.member_intercepts_ = self._expand(
            training, vectors, terms, levels + plan.offset
        )

    @by_blocks
    @accepts_cupy
    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The members' mean and, with `return_std`, their standard deviation as well."""
        if not return_std:
            return super().predict(X)

        def summarise(sums: np.ndarray) -> np.ndarray:
            values = sums + self.member_intercepts_[:, None]
            return np.column_stack([values.mean(axis=0), values.std(axis=0)])

        X = self._check_new_rows(X)
        members = placed(self._members, self.device)
        return tuple(members(X, Team(self.n_jobs), summarise).T.copy())
