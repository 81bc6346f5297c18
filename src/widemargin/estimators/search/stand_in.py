"""What a scorer gets in place of a fold's model."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils import Tags

Answers = dict[str, Callable[[], np.ndarray]]


class StandIn:
    """Answers for the fold's held-out `rows` from scores that the search already has.

    Asked anything else, it fits the model that it stands for.
    """

    def __init__(
        self, like: Any, rows: Any, answers: Answers, classes: Any, fit: Callable[[], Any]
    ) -> None:
        self._like, self._rows, self._answers, self._fit = like, rows, answers, fit
        if classes is not None:
            self.classes_ = classes

    def __sklearn_tags__(self) -> Tags:
        return self._like.__sklearn_tags__()

    @cached_property
    def _model(self) -> Any:
        return self._fit()

    def __getattr__(self, name: str) -> Any:
        if name.startswith(("predict", "decision")) and hasattr(self._like, name):

            def respond(X: Any) -> Any:
                is_known = X is self._rows and name in self._answers
                return self._answers[name]() if is_known else getattr(self._model, name)(X)

            respond.__name__ = name  # Scorers tell the methods apart by it.
            return respond
        if name.startswith(("_", "predict", "decision")):
            raise AttributeError(f"{type(self._like).__name__} has no attribute {name!r}")
        return getattr(self._model, name)
