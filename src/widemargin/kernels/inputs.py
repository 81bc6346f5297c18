"""Turning what a user passes as X into a matrix that kernels can read, without needless copies."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from widemargin.kernels.layout import Matrix


def is_plain(X: Any) -> bool:
    """Whether X is a finite numeric array, which `check_array` would take 100 us to pass on."""
    if type(X) is not np.ndarray or X.ndim != 2 or not X.size or X.dtype.kind not in "biuf":
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        return X.dtype.kind != "f" or bool(np.isfinite(X.sum()))


def check_matrix(X: Any, estimator: Any = None, must_sort: bool = True) -> Matrix:
    """X as a finite numeric array in its own type and order, or as a CSR matrix. With
    `must_sort`, each row of that has its columns in order and none twice."""
    if is_plain(X):
        return X
    X = check_array(X, accept_sparse="csr", estimator=estimator, input_name="X")
    if not sparse.issparse(X):
        # Dates and durations get this far, and count as their numbers, as in scikit-learn.
        return X if X.dtype.kind in "biuf" else check_array(X.astype(np.float64), input_name="X")
    if X.nnz and not 0 <= X.indices.min() <= X.indices.max() < X.shape[1]:
        raise ValueError(f"X is damaged: it has entries outside its {X.shape[1]} columns.")
    if must_sort and not X.has_canonical_format:
        X = X.astype(np.float64, copy=False)
        # Transposing twice sorts in linear time, at a cost in memory for each column.
        X = X.tocsc().tocsr() if X.shape[1] <= X.nnz else X.copy()
        X.sum_duplicates()
    return X
