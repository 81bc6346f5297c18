"""Turning what a user passes as X into a matrix that kernels can read, without needless copies.

`check_array` takes from 100 us to several ms to pass a sound matrix, so the common kinds are
recognised here. Anything doubtful goes to it, and gets its messages.
"""

import math
import sys
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from widemargin.kernels.layout import Matrix

NUMBERS = "biuf"  # kinds of dtype


def is_pandas(value: Any, name: str) -> bool:
    """Whether `value` is of pandas' class of that name, without importing pandas."""
    return type(value) is getattr(sys.modules.get("pandas"), name, None)


def seems_finite(array: np.ndarray) -> bool:
    """False if any number is not finite, and also if their sum overflows."""
    return array.dtype.kind != "f" or math.isfinite(np.einsum("ij"[: array.ndim] + "->", array))


def as_plain(X: Any) -> Matrix | None:
    """X as an array or CSR matrix of numbers, if it plainly is one. Its entries are not read."""
    if type(X) is np.ndarray or type(X) in (sparse.csr_matrix, sparse.csr_array):
        return X if X.ndim == 2 and all(X.shape) and X.dtype.kind in NUMBERS else None
    if is_pandas(X, "DataFrame") and all(X.shape):
        types = set(X.dtypes.tolist())
        if all(isinstance(each, np.dtype) and each.kind in NUMBERS for each in types):
            return X.to_numpy(np.result_type(*types))
    return None


def check_row_starts(X: Any) -> None:
    """Compiled code would follow a CSR matrix's damaged row starts out of its memory."""
    starts, entries = X.indptr, min(len(X.indices), len(X.data))
    is_bounded = len(starts) == X.shape[0] + 1 and starts[0] == 0 and starts[-1] <= entries
    if not is_bounded or (starts[1:] < starts[:-1]).any():
        raise ValueError("X is damaged: its rows' starts do not fit its entries.")


def check_matrix(X: Any, estimator: Any = None, must_sort: bool = True) -> Matrix:
    """X as a finite numeric array in its own type and order, or as a CSR matrix. With
    `must_sort`, each row of that has its columns in order and none twice."""
    plain = as_plain(X)
    if plain is not None and seems_finite(plain if type(plain) is np.ndarray else X.data):
        X = plain
    else:
        X = check_array(X, accept_sparse="csr", estimator=estimator, input_name="X")
    if isinstance(X, np.ndarray):
        # Dates and durations get this far, and count as their numbers, as in scikit-learn.
        return X if X.dtype.kind in NUMBERS else check_array(X.astype(np.float64), input_name="X")
    check_row_starts(X)
    # Without their signs, negative columns are the largest of all.
    if X.nnz and int(X.indices.view(f"u{X.indices.itemsize}").max()) >= X.shape[1]:
        raise ValueError(f"X is damaged: it has entries outside its {X.shape[1]} columns.")
    if must_sort and not X.has_canonical_format:
        X = X.astype(np.float64, copy=False)
        # Transposing twice sorts in linear time, at a cost in memory for each column.
        X = X.tocsc().tocsr() if X.shape[1] <= X.nnz else X.copy()
        X.sum_duplicates()
    return X
