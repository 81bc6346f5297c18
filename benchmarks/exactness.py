"""Checks of a fitted model that share no code with widemargin: NumPy and scikit-learn, in float64.

They read only public attributes, so they apply to scikit-learn's models too. The tests use them.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

KernelFunction = Callable[[Any, Any], np.ndarray]
AT_BOUND = 1e-9  # relative distance from a bound that still counts as on it


def as_array(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


def reference_kernel(model: Any, X: Any, name: str | None = None) -> KernelFunction:
    """`name` is scikit-learn's, by default the model's."""
    gamma = model.gamma
    if gamma == "scale":
        variance = X.multiply(X).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()
        gamma = 1 / (X.shape[1] * variance)
    elif gamma == "auto":
        gamma = 1 / X.shape[1]
    name = name or model.kernel
    parameters = {"gamma": gamma, "degree": model.degree, "coef0": model.coef0}
    return lambda A, B: pairwise_kernels(A, B, name, filter_params=True, **parameters)


def kernel_sums(kernel: KernelFunction, X: Any, vectors: Any, weights: np.ndarray) -> np.ndarray:
    """K(X, vectors) @ weights, a few rows at a time."""
    if not vectors.shape[0]:
        return np.zeros((X.shape[0], *weights.shape[1:]))
    step = 20_000_000 // vectors.shape[0] + 1
    starts = range(0, X.shape[0], step)
    return np.concatenate([kernel(X[at : at + step], vectors) @ weights for at in starts])


def sums_by_category(
    gamma: float, kernel: KernelFunction, X: np.ndarray, vectors: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """`kernel_sums` for the Gaussian, less the values that columns of 0 and 1 put under e^-50."""
    flags = np.isin(X, (0, 1)).all(axis=0)
    kinds, kind_of = np.unique(X[:, flags], axis=0, return_inverse=True)
    sums = np.zeros(len(X))
    for number, kind in enumerate(kinds):
        own, near = kind_of == number, gamma * np.square(vectors[:, flags] - kind).sum(axis=1) < 50
        sums[own] = kernel_sums(kernel, X[own], vectors[near], weights[near])
    return sums


def gap(gradient: np.ndarray, value: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> float:
    """The largest gradient among the variables that can rise, less the least that can fall."""
    slack = AT_BOUND * np.minimum(upper - lower, np.abs(value).max())
    assert (lower - slack <= value).all() and (value <= upper + slack).all(), "out of bounds"
    rising, falling = gradient[value < upper - slack], gradient[value > lower + slack]
    return max(rising.max(initial=-np.inf) - falling.min(initial=np.inf), 0.0)


def _check_sum(value: np.ndarray, wanted: float) -> None:
    assert abs(value.sum() - wanted) <= 1e-9 * np.abs(value).sum(), "wrong sum"


def binary_problems(model: Any, y: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each machine: every row's sign, 0 if it takes no part, and its coefficient."""
    classes, dual = model.classes_, np.zeros((model.dual_coef_.shape[0], len(y)))
    dual[:, model.support_] = as_array(model.dual_coef_)
    if len(classes) == 2:
        yield np.where(y == classes[1], 1, -1), dual[0]
    elif getattr(model, "multiclass", "ovo") == "ovr":
        for label, line in zip(classes, dual, strict=True):
            yield np.where(y == label, 1, -1), line
    else:
        for first, second in combinations(range(len(classes)), 2):
            signs = 1 * (y == classes[first]) - (y == classes[second])
            yield signs, np.where(signs > 0, dual[second - 1], dual[first]) * (signs != 0)


def _classifier_gaps(
    model: Any, X: Any, y: np.ndarray, weights: np.ndarray, sums: Callable[..., np.ndarray]
) -> Iterator[float]:
    weights = weights * model.class_weight_[np.searchsorted(model.classes_, y)]
    for signs, value in binary_problems(model, y):
        rows, used = signs.nonzero()[0], value.nonzero()[0]
        scores = sums(X[rows], X[used], value[used])
        signs, value, bounds = signs[rows], value[rows], weights[rows]
        _check_sum(value, 0)
        if not hasattr(model, "nu"):
            ends = signs * model.C * bounds
            yield gap(signs - scores, value, np.minimum(ends, 0), np.maximum(ends, 0))
            continue
        scale = model.nu * bounds.sum() / np.abs(value).sum()  # back to the solver's scale
        for sign in (1, -1):
            own = signs == sign
            yield gap(
                -sign * scale * scores[own], sign * scale * value[own], 0 * bounds[own], bounds[own]
            )


def kkt_gap(
    model: Any,
    X: Any,
    y: Any = None,
    weights: Any = None,
    kernel: KernelFunction | None = None,
    add_up: Callable[..., np.ndarray] = kernel_sums,
) -> float:
    """The largest violation of optimality, at LIBSVM's scale. An infeasible model fails."""
    X, name = X.astype(np.float64), type(model).__name__
    if sparse.issparse(X) and X.shape[1] <= 1000:
        X = X.toarray()  # only for speed
    kernel = kernel or reference_kernel(model, X)
    weights = np.ones(X.shape[0]) if weights is None else weights
    if name.endswith("SVC"):
        return max(_classifier_gaps(model, X, y, weights, partial(add_up, kernel)))
    value, zeros = np.zeros(X.shape[0]), np.zeros(X.shape[0])
    value[model.support_] = as_array(model.dual_coef_)[0]
    scores = add_up(kernel, X, X[model.support_], value[model.support_])
    if name.endswith("SVR"):
        _check_sum(value, 0)
        bounds, residual = model.C * weights, y - scores
        above, below = np.maximum(value, 0), np.minimum(value, 0)
        if name == "NuSVR":
            return max(gap(residual, above, zeros, bounds), gap(residual, below, -bounds, zeros))
        gradient = np.append(residual - model.epsilon, residual + model.epsilon)
        return gap(
            gradient, np.append(above, below), np.append(zeros, -bounds), np.append(bounds, zeros)
        )
    total = model.nu * weights.sum()
    if name == "SVDD":
        blocks = (X[at : at + 256] for at in range(0, X.shape[0], 256))
        diagonal = np.concatenate([kernel(block, block).diagonal() for block in blocks])
        value, scores = value * total / 2, (scores - diagonal) * total / 2
    _check_sum(value, total)
    return gap(-scores, value, zeros, weights)


def primal_objective(model: Any, X: Any, y: np.ndarray) -> float:
    """Of a LinearSVC or LinearSVR with no weights."""
    normals, intercepts = np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)
    scores, power = X @ normals.T + intercepts, 2 if model.loss.startswith("squared") else 1
    parameters = np.append(normals, intercepts / model.intercept_scaling)
    penalty = np.square(parameters).sum() / 2
    if hasattr(model, "epsilon"):
        excess = np.maximum(np.abs(y - scores[:, 0]) - model.epsilon, 0)
        return penalty + model.C * (excess**power).sum()
    is_own = y[:, None] == model.classes_
    if model.multi_class == "crammer_singer" and len(normals) > 1:
        return penalty + model.C * ((scores + ~is_own).max(axis=1) - scores[is_own]).sum()
    if model.multi_class == "crammer_singer":  # The two classes' normals are +w / 2 and -w / 2.
        penalty, power = penalty / 2, 1
    elif model.penalty == "l1":
        penalty = np.abs(parameters).sum()
    margins = np.where(is_own[:, -len(normals) :], scores, -scores)
    return penalty + model.C * (np.maximum(1 - margins, 0) ** power).sum()
