"""The mean and variance of all of a matrix's cells, from which gamma="scale" follows."""

from functools import singledispatch

import numpy as np
from scipy import sparse

from widemargin.kernels.layout import Matrix, rows_holding

CHUNK_ENTRIES = 1 << 16


@singledispatch
def cell_moments(X: Matrix, weights: np.ndarray | None) -> tuple[float, float]:
    """A row of weight k counts as k rows."""
    rows, width = X.shape
    shares = np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
    with np.errstate(over="ignore", invalid="ignore"):
        if sparse.issparse(X):
            counts = np.diff(X.indptr)
            each = np.repeat(shares / width, counts)
            mean = float((each * X.data).sum())
            zeros = float((shares * (1 - counts / width)).sum())
            return mean, float(
                (each * np.square(X.data - np.float64(mean))).sum()
            ) + zeros * mean * mean
        # Taken about a typical value, so that a large offset does not swallow the variance.
        pivot, first, second = float(np.sort(X[shares.argmax()])[width // 2]), 0.0, 0.0
        step = rows_holding(X, CHUNK_ENTRIES)
        for begin in range(0, rows, step):
            chunk = np.subtract(X[begin : begin + step], pivot, dtype=np.float64)
            first += np.einsum("ij,i->", chunk, shares[begin : begin + step]) / width
            second += np.einsum("ij,ij->i", chunk, chunk) @ shares[begin : begin + step] / width
        return float(pivot + first), float(np.maximum(second - first * first, 0))
