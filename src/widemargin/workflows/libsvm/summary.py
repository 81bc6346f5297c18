"""The lines that svm-train prints about each machine, worked out from the finished model."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from widemargin.formats.libsvm.model import CLASSIFIERS
from widemargin.formats.libsvm.pairs import Pairs
from widemargin.kernels.passes import Weights
from widemargin.workflows.libsvm.prediction import Scorer, machine_weights
from widemargin.workflows.libsvm.settings import Settings
from widemargin.workflows.libsvm.training import Trained, order_labels

MOST_SCORES = 1 << 22  # held at one time
AT_BOUND = 1 - 1e-9


def _own_scores(trained: Trained, rows: Pairs, weights: Weights) -> np.ndarray:
    """For each coefficient, its machine's score at its vector."""
    scores, step = np.empty(len(weights.values)), MOST_SCORES // weights.width + 1
    scorer = Scorer(trained.model, rows.take(trained.support))
    for first in range(0, len(trained.support), step):
        own = slice(*np.searchsorted(weights.vectors, [first, first + step]))
        block = scorer(np.transpose, slice(first, first + step))
        scores[own] = block[weights.vectors[own] - first, weights.outputs[own]]
    return scores


def _machine_lines(
    settings: Settings, b: np.ndarray, scores: np.ndarray, y: np.ndarray, rho: float, size: int
) -> Iterator[str]:
    """`b`, `scores` and `y` are those of its vectors, and `size` counts all its rows."""
    kind, total = settings.svm_type, np.abs(b).sum()
    objective, bounds = b @ (scores + rho) / 2, np.full(len(b), settings.cost)
    if kind == "c_svc":
        bounds *= [settings.weights.get(label, 1.0) for label in y.tolist()]
        objective -= total
    elif kind == "nu_svc":
        bounds[:] = total / (settings.nu * size)
        yield f"C = {bounds[0]:f}"
    elif kind == "one_class":
        bounds[:] = 1
    else:
        objective += (settings.epsilon * total if kind == "epsilon_svr" else 0) - y @ b
    is_bound = np.abs(b) >= AT_BOUND * bounds
    if kind in ("c_svc", "epsilon_svr") and len(set(bounds.tolist())) < 2:
        yield f"nu = {(np.abs(b) / bounds).sum() / size:f}"
    elif kind == "nu_svr" and len(b):
        # Free vectors lie on the tube, and the others outside it.
        widths = (y - scores) * np.sign(b)
        yield f"epsilon = {widths.min() if is_bound.all() else widths[~is_bound].mean():f}"
    yield f"obj = {objective:f}, rho = {rho:f}"
    yield f"nSV = {len(b)}, nBSV = {np.count_nonzero(is_bound)}"


def summarise(settings: Settings, trained: Trained, rows: Pairs) -> Iterator[str]:
    model, y, sizes = trained.model, rows.leading[:, 0], [len(rows.counts)]
    if model.svm_type in CLASSIFIERS:
        sizes = list(map(sum, combinations(np.bincount(order_labels(y)[1]).tolist(), 2)))
    if sizes:
        weights = machine_weights(model)
        scores, targets = _own_scores(trained, rows, weights), y[trained.support][weights.vectors]
        ends = np.cumsum(np.bincount(weights.outputs, minlength=weights.width))
        owns = np.split(np.argsort(weights.outputs, kind="stable"), ends[:-1])
        for own, steps, rho, size in zip(owns, trained.steps, model.rho, sizes, strict=True):
            yield f"optimization finished, #iter = {steps}"
            yield from _machine_lines(
                settings, weights.values[own], scores[own], targets[own], rho, size
            )
    if model.svm_type in CLASSIFIERS:
        yield f"Total nSV = {len(trained.support)}"
