"""The search that `--tune` makes for a machine."""

import math
import time
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.metrics import get_scorer
from sklearn.utils import Tags, get_tags

from widemargin.estimators.linear import LinearMachine
from widemargin.estimators.search.estimators import SVCCV, SVRCV
from widemargin.preparation.cells import Cells
from widemargin.preparation.model import PreparedModel
from widemargin.workflows.folds import Split
from widemargin.workflows.settings import Settings

STEP = 4.0  # between values of C
MOST_STEPS = 6  # in each direction


class LinearSearch(BaseEstimator):
    """Walks C down and up from the machine's own for as long as the score improves."""

    def __init__(
        self, machine: Any, steps: int, cv: list[Split], scoring: str, max_time: float | None
    ) -> None:
        self.machine = machine
        self.steps = steps
        self.cv = cv
        self.scoring = scoring
        self.max_time = max_time

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.machine)

    def fit(self, X: Any, y: np.ndarray) -> Self:
        deadline, scorer = time.monotonic() + (self.max_time or math.inf), get_scorer(self.scoring)

        def score(C: float) -> float:
            machine = clone(self.machine).set_params(C=C)
            folds = (scorer(machine.fit(X[a], y[a]), X[b], y[b]) for a, b in self.cv)
            return float(np.mean(list(folds)))

        best = self.machine.C
        scores = {best: score(best)}
        for step in 1 / STEP, STEP:
            for _ in range(self.steps):
                if (C := best * step) in scores or time.monotonic() > deadline:
                    break
                scores[C] = score(C)
                if scores[C] <= scores[best]:
                    break
                best = C
        self.cv_results_ = {
            "params": [{"C": C} for C in scores],
            "mean_test_score": np.array(list(scores.values())),
        }
        self.best_params_ = {"C": best}
        self.best_estimator_ = clone(self.machine).set_params(C=best).fit(X, y)
        return self


def make_search(
    machine: Any, settings: Settings, splits: list[Split], max_time: float | None
) -> Any:
    """A parameter that the settings give is not searched."""
    scoring = "neg_mean_squared_error"
    if is_classifier(machine):
        scoring = "balanced_accuracy" if settings.balance else "accuracy"
    if isinstance(machine, LinearMachine):
        return LinearSearch(machine, 0 if settings.C else MOST_STEPS, splits, scoring, max_time)
    search = (SVCCV if is_classifier(machine) else SVRCV)(
        cv=splits, scoring=scoring, max_time=max_time
    )
    fixed = {"Cs": settings.C, "gammas": settings.gamma, "epsilons": settings.epsilon}
    own, shared = search.get_params(), machine.get_params()
    del shared["max_time"]
    search.set_params(**{name: value for name, value in shared.items() if name in own})
    return search.set_params(**{name: [each] for name, each in fixed.items() if each is not None})


def keep_best(model: PreparedModel, cells: Cells, y: Any) -> None:
    """Put a search's choice in its place, solved to the end even if its time ran out."""
    best = model.estimator_ = model.estimator_.best_estimator_
    if getattr(best, "max_time", None):
        best.max_time = None
        if best.fit_status_:
            model.set_params(estimator=best).fit(cells, y)
