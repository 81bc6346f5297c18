"""What surrounds every fit: `sklearn.callback`, a cluster's rows and CuPy's arrays."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from sklearn.callback import with_callbacks

from widemargin.estimators.cluster import computed, spreading
from widemargin.estimators.device import accepts_cupy

Fit = TypeVar("Fit", bound=Callable[..., Any])


def fit_task(fit: Fit) -> Fit:
    """Make `fit` one task for the estimator's callbacks."""

    @functools.wraps(fit)
    def fit_and_report(self: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        context = self._init_callback_context()  # documented for estimators to call
        data = {"X": X, "y": y, "metadata": {"sample_weight": sample_weight}}
        context.call_on_fit_task_begin(estimator=self, **data)
        with spreading(X) as rows:
            fit(self, rows, computed(y), computed(sample_weight))
        context.call_on_fit_task_end(estimator=self, reconstruction_attributes={}, **data)
        return self

    return cast(Fit, accepts_cupy(with_callbacks(fit_and_report)))
