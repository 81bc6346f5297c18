"""Seconds to draw each figure and save it as a PNG: python benchmarks/figures.py"""

import io
import time

import numpy as np
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.datasets import make_blobs

from widemargin import SVC, SVR, LinearSVC, OneClassSVM, plots

ROWS, TRAINING_ROWS = 100_000, 5000


def cases():
    for features in 2, 16:
        X, y = make_blobs(ROWS, features, centers=26, cluster_std=features / 3, random_state=0)
        some = X[:TRAINING_ROWS], y[:TRAINING_ROWS]
        model = SVC().fit(*some)
        yield f"boundary, {features} features", plots.plot_boundary, model, X, y
    yield "importance", plots.plot_importance, model, X, y
    yield "novelty", plots.plot_novelty, OneClassSVM(nu=0.1).fit(some[0]), X
    yield "tube", plots.plot_tube, SVR().fit(*some), X, y
    predicted = model.predict(X)
    yield "confusion", plots.plot_confusion, y, predicted
    yield "predictions, classes", plots.plot_predictions, y, predicted
    yield "predictions, numbers", plots.plot_predictions, X[:, 0], X[:, 0] + X[:, 1]
    yield "ROC", plots.plot_roc, y, model.decision_function(X)
    words = sparse.random_array((ROWS, 100_000), density=5e-4, format="csr", rng=0)
    sides = words @ np.random.default_rng(0).normal(size=100_000) > 0
    model = LinearSVC().fit(words[:TRAINING_ROWS], sides[:TRAINING_ROWS])
    yield "boundary, 100,000 sparse features", plots.plot_boundary, model, words, sides


def seconds(plot, *arguments):
    start, figure = time.perf_counter(), Figure((8, 5.6), layout="constrained")
    plot(*arguments, ax=figure.subplots())
    figure.savefig(io.BytesIO())
    return time.perf_counter() - start


if __name__ == "__main__":
    for name, *case in cases():
        print(f"{name:36}{min(seconds(*case) for _ in range(2)):6.2f}", flush=True)
