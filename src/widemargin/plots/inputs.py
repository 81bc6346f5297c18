"""Rows and labels in the forms that users have them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

MOST_ROWS = 5000  # More marks than this only hide one another.
FEWEST_OF_A_CLASS = 20


def count_rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def take(X: Any, rows: np.ndarray) -> Any:
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    if sparse.issparse(X):
        return X.tocsr()[rows]
    return X[rows] if hasattr(X, "shape") else [X[row] for row in rows]


def as_matrix(X: Any) -> Any:
    """A float64 array or CSR matrix, or None if X is not a table of numbers."""
    if sparse.issparse(X):
        return sparse.csr_array(X, dtype=np.float64)
    if isinstance(X, pd.DataFrame):
        is_numeric = all(map(pd.api.types.is_numeric_dtype, X.dtypes))
        return X.to_numpy(np.float64, na_value=np.nan) if is_numeric else None
    try:
        matrix = np.asarray(X, np.float64)
    except (TypeError, ValueError):
        return None
    return matrix if matrix.ndim == 2 else None


def as_dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


def shaped_like(X: Any, matrix: Any) -> Any:
    """The matrix as a model of X expects it: under the same column names, or sparse."""
    if hasattr(X, "columns"):
        return type(X)(dict(zip(X.columns, matrix.T, strict=True)))
    return sparse.csr_array(matrix) if sparse.issparse(X) else matrix


def column_names(X: Any, given: Sequence[str] | None, width: int) -> Sequence[Any]:
    names = getattr(X, "columns", None) if given is None else given
    if names is None:
        return [f"feature {number + 1}" for number in range(width)]
    if len(names) != width:
        raise ValueError(f"feature_names has {len(names)} names for {width} features.")
    return list(names)


def as_column(values: Any, name: str, rows: int | None = None) -> np.ndarray:
    """One value for each row, none of them missing."""
    column = np.asarray(values)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.ndim != 1 or not len(column):
        raise ValueError(f"{name} must have one value for each row, but has shape {column.shape}.")
    if rows is not None and len(column) != rows:
        raise ValueError(f"{name} has {len(column)} values for {rows} rows.")
    if pd.isna(column).any() or (column.dtype.kind == "f" and np.isinf(column).any()):
        raise ValueError(f"{name} has missing or infinite values. Leave those rows out.")
    return column


def number_labels(labels: np.ndarray, classes: Any) -> np.ndarray:
    """Each label's place among the classes, or -1."""
    places = {label: place for place, label in enumerate(classes)}
    if len(places) < len(classes):
        raise ValueError("classes names a class twice.")
    numbers, distinct = pd.factorize(labels)
    return np.array([places.get(label, -1) for label in distinct])[numbers]


def _as_people_sort(label: str) -> list[Any]:
    """So that "class 9" comes before "class 10"."""
    parts = re.split(r"([0-9]{1,18})", label)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def sorted_labels(*columns: np.ndarray) -> list[Any]:
    """The different labels, in the order of a model's `classes_`."""
    try:
        return sorted({label for column in columns for label in pd.unique(column)})
    except TypeError:
        raise ValueError("The labels mix text and numbers. Give them all one type.") from None


def number_classes(classes: Any, *columns: np.ndarray) -> tuple[list[Any], list[np.ndarray]]:
    """The classes, in reading order unless they are given, and each column as places among them."""
    if classes is None:
        classes = sorted_labels(*columns)
        if isinstance(classes[0], str):
            classes.sort(key=_as_people_sort)
    numbered = [number_labels(column, classes) for column in columns]
    for column, numbers in zip(columns, numbered, strict=True):
        if numbers.min() < 0:
            raise ValueError(f"The label {column.tolist()[numbers.argmin()]!r} is not in classes.")
    return list(classes), numbered


def sample(count: int, most: int = MOST_ROWS, groups: np.ndarray | None = None) -> np.ndarray:
    """The numbers of about `most` rows, the same each time, with some from every group."""
    if not count:
        raise ValueError("There are no rows to draw.")
    if count <= most:
        return np.arange(count)
    order = np.random.default_rng(0).permutation(count)
    is_kept = np.arange(count) < most
    if groups is not None:
        is_kept |= pd.Series(order).groupby(groups[order]).cumcount().to_numpy() < FEWEST_OF_A_CLASS
    return np.sort(order[is_kept])


def sample_note(shown: int, count: int) -> str:
    return f"{shown:,} of {count:,} rows are drawn." if shown < count else ""


def jitter(count: int) -> np.ndarray:
    return np.random.default_rng(0).uniform(-0.5, 0.5, count)
