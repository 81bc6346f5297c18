"""Warnings that point at the user's line, however deep in a fit they arise."""

import inspect
import warnings

from sklearn.exceptions import ConvergenceWarning


def warn_unsolved(message: str) -> None:
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("widemargin.", "sklearn.")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ConvergenceWarning, stacklevel=level)
