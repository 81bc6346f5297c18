"""Checking rows, targets and weights, with short cuts for plain arrays."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array, column_or_1d, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from widemargin.estimators.cluster import is_spread
from widemargin.kernels.inputs import NUMBERS, as_plain, check_matrix, is_pandas, seems_finite
from widemargin.kernels.layout import Matrix


def _has_plain_columns(estimator: Any, X: Any, is_training: bool) -> bool:
    """`validate_data`'s work on the width and names, where it would have nothing to say."""
    if is_pandas(X, "DataFrame"):
        names = X.columns.tolist()
        if set(map(type, names)) != {str} or len(set(names)) < len(names):
            return False
        if is_training:
            estimator.feature_names_in_ = np.array(names, object)
        elif names != list(getattr(estimator, "feature_names_in_", ())):
            return False
    elif hasattr(estimator, "feature_names_in_") or as_plain(X) is None:
        return False
    if is_training:
        estimator.n_features_in_ = X.shape[1]
    return bool(X.shape[1] == estimator.n_features_in_)


def unread_rows(estimator: Any, X: Any) -> Matrix | None:
    """New rows as a matrix, if `check_rows` could find fault with nothing but their entries."""
    return as_plain(X) if _has_plain_columns(estimator, X, False) else None


def check_rows(estimator: Any, X: Any, *, is_training: bool, must_sort: bool = True) -> Matrix:
    """X as a matrix. Training records its width and column names; later calls must match them."""
    if _has_plain_columns(estimator, X, is_training):
        return check_matrix(X, estimator, must_sort)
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


def _unwrapped(column: Any) -> Any:
    """A list or a Series as an array, where scikit-learn would make the same of it."""
    is_plain_series = is_pandas(column, "Series") and (
        isinstance(column.dtype, np.dtype) or column.dtype.name in ("str", "string", "category")
    )
    return np.asarray(column) if is_plain_series or type(column) is list else column


def _as_numbers(column: Any, name: str) -> np.ndarray:
    """Finite, in float64, and a copy."""
    column = _unwrapped(column)
    is_plain = type(column) is np.ndarray and column.ndim == 1 and column.dtype.kind in NUMBERS
    if is_plain and len(column) and seems_finite(numbers := column.astype(np.float64)):
        return numbers
    return check_array(column, ensure_2d=False, dtype=np.float64, copy=True, input_name=name)


def _check_column(estimator: Any, y: Any, rows: int) -> np.ndarray:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    y = _unwrapped(y)
    if type(y) is not np.ndarray or y.ndim != 1:
        y = column_or_1d(y, warn=True)
    if len(y) != rows:
        raise ValueError(f"X and y have inconsistent numbers of samples: {rows} and {len(y)}.")
    return y


def check_targets(estimator: Any, y: Any, rows: int) -> np.ndarray:
    return _as_numbers(_check_column(estimator, y, rows), "y")


def check_weights(sample_weight: Any, rows: int) -> np.ndarray:
    """A weight for each row. A negative one counts as zero, as in scikit-learn."""
    if sample_weight is None:
        return np.ones(rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights = _as_numbers(sample_weight, "sample_weight")
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {rows} rows.")
    if not (weights > 0).any():
        raise ValueError(
            "Invalid input - all samples have zero or negative weights. "
            "At least one weight must be above zero."
        )
    return np.maximum(weights, 0, out=weights)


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
    if kind == "f":
        is_plain = seems_finite(y) and (np.rint(y) == y).all()
    else:
        is_plain = kind in "biuU" or (kind == "O" and set(map(type, y.tolist())) == {str})
    if not is_plain:
        check_classification_targets(check_array(y, ensure_2d=False, dtype=None, input_name="y"))
    return y


def _number_classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels in order, and each row's place among them. Sorting all would be slow."""
    if y.dtype.kind in "OU":
        labels = y.tolist()
        places = {label: place for place, label in enumerate(sorted(set(labels)))}
        numbers = np.fromiter(map(places.__getitem__, labels), np.intp, len(y))
        return np.array(list(places), y.dtype), numbers
    if y.dtype.kind in NUMBERS and -len(y) <= (least := int(y.min())) <= int(y.max()) <= len(y):
        offsets = y.astype(np.intp)
        offsets -= least
        is_present = np.bincount(offsets) > 0
        classes = (is_present.nonzero()[0] + least).astype(y.dtype)
        return classes, offsets if is_present.all() else (is_present.cumsum() - 1)[offsets]
    classes = np.unique(y)
    return classes, np.searchsorted(classes, y)


def check_labels(estimator: Any, y: Any, weights: np.ndarray, class_weight: Any) -> Labels:
    y = check_classes(estimator, y, len(weights))
    classes, numbers = _number_classes(y)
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
    costs, is_present = factors.take(numbers), totals * factors > 0
    costs *= weights
    if not is_present.all():
        numbers = np.maximum(is_present.cumsum() - 1, 0)[numbers]
        classes, factors = classes[is_present], factors[is_present]
    if len(classes) < 2:
        raise ValueError(
            "Invalid input - all samples with positive weights belong to the same class"
            + (", so the specified nu is infeasible." if hasattr(estimator, "nu") else ".")
        )
    return Labels(classes, numbers, factors, costs)
