"""Checking rows, targets and weights, with short cuts for plain arrays."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array, column_or_1d, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from widemargin.estimators.cluster import is_spread
from widemargin.kernels.inputs import check_matrix, is_plain
from widemargin.kernels.layout import Matrix


def check_rows(estimator: Any, X: Any, *, is_training: bool, must_sort: bool = True) -> Matrix:
    """X as a matrix. Training records its width and column names; later calls must match them."""
    if is_plain(X) and not hasattr(estimator, "feature_names_in_"):
        if is_training:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == estimator.n_features_in_:
            return X
    if is_spread(X):
        like = np.empty((0, X.shape[1])) if X.header is None else X.header
        validate_data(estimator, like, skip_check_array=True, reset=is_training)
        return X
    has_names = hasattr(X, "columns")
    if has_names:  # Wrong names explain more than the missing values that they may cause.
        validate_data(estimator, X, skip_check_array=True, reset=is_training)
    matrix = check_matrix(X, estimator, must_sort)
    if not has_names:
        validate_data(estimator, matrix, skip_check_array=True, reset=is_training)
    return matrix


def _check_column(estimator: Any, y: Any, rows: int) -> np.ndarray:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    if type(y) is not np.ndarray or y.ndim != 1:
        y = column_or_1d(y, warn=True)
    if len(y) != rows:
        raise ValueError(f"X and y have inconsistent numbers of samples: {rows} and {len(y)}.")
    return y


def check_targets(estimator: Any, y: Any, rows: int) -> np.ndarray:
    y = _check_column(estimator, y, rows)
    if y.dtype.kind in "biuf" and np.isfinite(y).all():
        return y.astype(np.float64)
    return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")


def check_weights(sample_weight: Any, rows: int) -> np.ndarray:
    """A weight for each row. A negative one counts as zero, as in scikit-learn."""
    if sample_weight is None:
        return np.ones(rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {rows} rows.")
    if not (weights > 0).any():
        raise ValueError(
            "Invalid input - all samples have zero or negative weights. "
            "At least one weight must be above zero."
        )
    return np.maximum(weights, 0)


class Labels(NamedTuple):
    classes: np.ndarray  # those that have any weight
    numbers: np.ndarray  # each row's place among them; meaningless for a row without weight
    class_weights: np.ndarray
    costs: np.ndarray  # each row's weight times its class's


def balancing_factors(totals: np.ndarray) -> np.ndarray:
    """What gives each class that has any weight the same."""
    return totals.sum() / max(np.count_nonzero(totals), 1) / np.where(totals > 0, totals, np.inf)


def check_classes(estimator: Any, y: Any, rows: int) -> np.ndarray:
    y = _check_column(estimator, y, rows)
    kind = y.dtype.kind
    if not (kind in "biuU" or (kind == "f" and np.isfinite(y).all() and not (y % 1).any())):
        check_classification_targets(check_array(y, ensure_2d=False, dtype=None, input_name="y"))
    return y


def check_labels(estimator: Any, y: Any, weights: np.ndarray, class_weight: Any) -> Labels:
    y = check_classes(estimator, y, len(weights))
    classes = np.unique(y)
    numbers = np.searchsorted(classes, y)
    if len(classes) < 2:
        raise ValueError("The number of classes has to be greater than one; got 1 class.")
    if 2 * len(classes) > len(y) > 20:
        check_classification_targets(y)  # It warns that these look like a regression's targets.

    totals = np.bincount(numbers, weights)
    if isinstance(class_weight, dict):
        factors = compute_class_weight(class_weight, classes=classes, y=y)
        if not (np.isfinite(factors) & (factors >= 0)).all():
            raise ValueError("class_weight must hold finite numbers that are not negative.")
    elif class_weight is None:
        factors = np.ones(len(classes))
    else:
        factors = balancing_factors(totals)
    costs, is_present = weights * factors[numbers], totals * factors > 0
    if not is_present.all():
        numbers = np.maximum(is_present.cumsum() - 1, 0)[numbers]
        classes, factors = classes[is_present], factors[is_present]
    if len(classes) < 2:
        raise ValueError(
            "Invalid input - all samples with positive weights belong to the same class"
            + (", so the specified nu is infeasible." if hasattr(estimator, "nu") else ".")
        )
    return Labels(classes, numbers, factors, costs)
