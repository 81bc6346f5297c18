"""Generated problems for the kernel machines, each unlike the usual one in one way."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale
from workloads import TEST_ROWS, Split, clouds, hills, machine, split, svc, words

EXTRA = TEST_ROWS // 2


def moons(rows: int, noise: float, _: Path) -> Split:
    return split(*datasets.make_moons(rows + EXTRA, noise=noise, random_state=1), rows)


def blobs(rows: int, features: int, classes: int, spread: float, _: Path) -> Split:
    X, y = datasets.make_blobs(
        rows + EXTRA, features, centers=classes, cluster_std=spread, random_state=1
    )
    return split(scale(X), y, rows)


def digits(_: Path) -> Split:
    return split(*datasets.load_digits(return_X_y=True), 1200)


def rare(rows: int, _: Path) -> Split:
    X, y = datasets.make_classification(
        rows + EXTRA, 20, n_informative=10, weights=[0.99], flip_y=0.001, random_state=1
    )
    return split(scale(X), y, rows)


def answers(rows: int, _: Path) -> Split:
    """Five questions with four answers each, so 1,024 different rows."""
    random = np.random.default_rng(1)
    X = random.integers(4, size=(rows + EXTRA, 5)).astype(np.float64)
    return split(X, (np.sin(X).sum(axis=1) + random.normal(size=len(X)) > 2.4).astype(int), rows)


def counts(rows: int, folder: Path) -> Split:
    return given_as(lambda X: np.abs(X + 2), partial(clouds, rows, 20, 2, 0.05), folder)


def matrices(rows: int, folder: Path) -> Split:
    X, y, X_test, y_test = clouds(rows, 20, 2, 0.05, folder)
    return rbf_kernel(X), y, rbf_kernel(X_test, X), y_test


def given_as(form: Callable[[Any], Any], load: Callable[[Path], Split], folder: Path) -> Split:
    X, y, X_test, y_test = load(folder)
    return form(X), y, form(X_test), y_test


usual = partial(clouds, 10_000, 20, 2, 0.05)
tenth = partial(clouds, 1_000, 20, 2, 0.05)

KERNEL = {
    "defaults": svc(usual),
    "rows-100": svc(partial(clouds, 100, 10, 2, 0.05)),
    "rows-300-easy": svc(partial(blobs, 300, 4, 3, 2.0)),
    "rows-1k": svc(tenth),
    "rows-3k": svc(partial(clouds, 3_000, 20, 2, 0.05)),
    "rows-100k": svc(partial(clouds, 100_000, 10, 2, 0.005)),
    "rows-500k": svc(partial(moons, 500_000, 0.1), C=10),
    "features-2": svc(partial(moons, 20_000, 0.3)),
    "features-100": svc(partial(clouds, 8_000, 100, 2, 0.01)),
    "features-400": svc(partial(clouds, 6_000, 400, 2, 0.01)),
    "features-5k": svc(partial(clouds, 1_500, 5_000, 2, 0.01)),
    "features-100k": svc(partial(words, 6_000, 100_000, 100), C=4, gamma=0.5),
    "digits": svc(digits),
    "classes-10": svc(partial(clouds, 10_000, 20, 10, 0.01), C=10),
    "classes-50": svc(partial(blobs, 2_000, 10, 50, 4.0)),
    "classes-100": svc(partial(blobs, 15_000, 16, 100, 4.0)),
    "one-against-rest": svc(partial(clouds, 5_000, 20, 5, 0.01), multiclass="ovr"),
    "separable": svc(partial(blobs, 50_000, 10, 2, 3.0), C=10),
    "noisy": svc(partial(clouds, 15_000, 10, 2, 0.7)),
    "rare-positives": svc(partial(rare, 30_000), class_weight="balanced"),
    "duplicates": svc(partial(answers, 20_000)),
    "C-0.01": svc(usual, C=0.01),
    "C-100": svc(usual, C=100),
    "C-10000": svc(partial(clouds, 3_000, 6, 2, 0.1), C=10_000),
    "gamma-1e-5": svc(usual, C=100, gamma=1e-5),
    "gamma-100": svc(usual, gamma=100),
    "linear": svc(usual, kernel="linear"),
    "polynomial": svc(usual, kernel="poly"),
    "sigmoid": svc(usual, kernel="sigmoid", gamma=0.01),
    "precomputed": svc(partial(matrices, 5_000), kernel="precomputed"),
    "laplacian": svc(partial(clouds, 5_000, 20, 2, 0.05), kernel="laplacian", gamma=0.05),
    "chi-squared": svc(partial(counts, 5_000), kernel="chi2", gamma=0.2),
    "probabilities": svc(partial(clouds, 5_000, 20, 4, 0.05), probability=True),
    "NuSVC": machine("NuSVC", usual),
    "SVR": machine("SVR", partial(hills, 10_000, 10), C=10),
    "SVR-500": machine("SVR", partial(hills, 500, 10)),
    "NuSVR": machine("NuSVR", partial(hills, 10_000, 10)),
    "OneClassSVM": machine("OneClassSVM", usual),
    "SVDD": machine("SVDD", usual, nu=0.05),
    "float32": svc(partial(given_as, np.float32, usual)),
    "integers": svc(partial(given_as, lambda X: np.rint(10 * X).astype(int), usual)),
    "Fortran": svc(partial(given_as, np.asfortranarray, usual)),
    "DataFrame": svc(partial(given_as, lambda X: pd.DataFrame(X).add_prefix("x"), usual)),
    "one-thread": replace(svc(usual), has_one_core=True),
    "haswell": replace(svc(usual), environment={"NUMBA_CPU_NAME": "haswell"}),
    "GridSearchCV": replace(
        svc(partial(clouds, 4_000, 20, 2, 0.05)), grid={"C": [1, 10], "gamma": [0.02, 0.1]}
    ),
}
