"""svm-predict's job: a LIBSVM model's scores, and what LIBSVM makes of them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from widemargin.estimators.multiclass import OneVsOne
from widemargin.formats.dataset import DataError
from widemargin.formats.libsvm.model import CLASSIFIERS, Model
from widemargin.formats.libsvm.pairs import Pairs
from widemargin.kernels.expansion import Expansion, Finish
from widemargin.kernels.functions import RBF, Polynomial, Sigmoid
from widemargin.kernels.hyperplanes import Hyperplanes
from widemargin.kernels.passes import Weights
from widemargin.runtime.team import Team


def as_matrices(*all_rows: Pairs) -> list[Any]:
    """Over only the features that any of them has, so that a huge index costs nothing."""
    indices = np.unique(np.concatenate([[0], *(rows.indices for rows in all_rows)]))
    return [rows.matrix(np.searchsorted(indices, rows.indices), len(indices)) for rows in all_rows]


def machine_weights(model: Model) -> Weights:
    """Each machine's coefficients."""
    coefficients = model.vectors.leading
    vectors, columns = coefficients.nonzero()
    machines = np.zeros(len(vectors), np.intp)
    if model.svm_type in CLASSIFIERS:
        classes = len(model.labels)
        own = np.repeat(np.arange(classes), model.counts)[vectors]
        other = columns + (columns >= own)
        first, second = np.minimum(own, other), np.maximum(own, other)
        machines = first * (2 * classes - first - 1) // 2 + second - first - 1
    return Weights(vectors, machines, coefficients[vectors, columns], len(model.rho))


class Scorer:
    """A model, ready for the rows of one file."""

    def __init__(self, model: Model, rows: Pairs) -> None:
        self._rho, vectors, weights = model.rho[:, None], model.vectors, machine_weights(model)
        if model.kernel_type == "precomputed":
            # The kernel with a vector is the feature that its serial number names.
            serials = vectors.values.astype(np.int64)
            if serials.max(initial=0) > rows.indices.max(initial=0):
                raise DataError(
                    f"the model's kernel is precomputed, and needs feature {serials.max()}. Give "
                    "each row's kernel values with all the training rows."
                )
            vectors = replace(vectors, indices=serials, values=np.ones(len(serials)))
        self.X, matrix = as_matrices(rows, vectors)
        self._expansion: Expansion | Hyperplanes
        if model.kernel_type in ("linear", "precomputed") or not len(weights.values):
            normals = weights.as_matrix(matrix.shape[0]) @ matrix
            self._expansion = Hyperplanes(sparse.csr_array(normals))
        else:
            kernel = {
                "polynomial": Polynomial(model.degree, model.gamma, model.coef0),
                "rbf": RBF(model.gamma),
                "sigmoid": Sigmoid(model.gamma, model.coef0),
            }[model.kernel_type]
            self._expansion = Expansion(kernel.resolved(matrix), matrix, weights, tolerance=0)

    def __call__(self, finish: Finish, rows: slice = slice(None)) -> np.ndarray:
        """`finish` is given the scores (machines x rows) of a few rows at a time."""
        return self._expansion(self.X[rows], Team(None), lambda sums: finish(sums - self._rho))


def predict(model: Model, rows: Pairs) -> np.ndarray:
    if len(model.labels) == 1:
        return np.full(len(rows.counts), model.labels[0])
    scorer = Scorer(model, rows)
    if model.svm_type in CLASSIFIERS:
        return model.labels[scorer(partial(OneVsOne(len(model.labels)).choose, break_ties=False))]
    scores = scorer(np.ravel)
    return np.where(scores > 0, 1, -1) if model.svm_type == "one_class" else scores


def predict_chances(model: Model, rows: Pairs) -> tuple[np.ndarray, np.ndarray]:
    """A classifier's likeliest labels, and each class's probability in the order of its labels."""
    chances, scheme = np.ones((len(rows.counts), 1)), OneVsOne(len(model.labels))
    if scheme.outputs:
        slopes, offsets = model.prob_a[:, None], model.prob_b[:, None]
        scorer = Scorer(model, rows)
        chances = scorer(lambda scores: scheme.probabilities(expit(-slopes * scores - offsets)))
    return model.labels[chances.argmax(axis=1)], chances


def format_predictions(
    model: Model, predicted: np.ndarray, chances: np.ndarray | None
) -> Iterator[str]:
    """The lines of svm-predict's output file."""
    if chances is None:
        yield from (f"{value:.17g}\n" for value in predicted.tolist())
        return
    yield " ".join(["labels", *map(str, model.labels)]) + "\n"
    template = "%d" + " %g" * len(model.labels) + "\n"
    yield from (template % (label, *row) for label, row in zip(predicted, chances, strict=True))


def regression_figures(predicted: np.ndarray, actual: np.ndarray) -> tuple[float, float]:
    """The mean squared error, and the squared correlation (NaN if either side is constant)."""
    left, right = predicted - predicted.mean(), actual - actual.mean()
    with np.errstate(invalid="ignore"):
        correlation = (left @ right) ** 2 / ((left @ left) * (right @ right))
    return float(np.square(predicted - actual).mean()), float(correlation)
