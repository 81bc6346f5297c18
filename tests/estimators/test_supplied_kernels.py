"""Precomputed matrices, functions and kernel objects, in every kernel estimator."""

import pickle

import numpy as np
import pytest
from exactness import kkt_gap
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import chi2_kernel, laplacian_kernel, rbf_kernel
from sklearn.model_selection import GridSearchCV
from support import clouds

from widemargin import SVC, SVDD, SVR, NuSVC, NuSVR, OneClassSVM
from widemargin.kernels import RBF, ChiSquared, Laplacian, Linear


def mixture(A, B):
    return 2 * laplacian_kernel(A[:, :2], B[:, :2], 0.5) + chi2_kernel(A, B, 0.3)


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.parametrize("estimator", [SVC, NuSVC, SVR, NuSVR, OneClassSVM, SVDD])
def test_the_three_ways_to_give_a_kernel_agree(estimator):
    X, y = clouds(150, 4, 3, distance=2)
    X, rows = np.abs(X[:100]), np.abs(X[100:])
    kernel = 2 * Laplacian(0.5, columns=[0, 1]) + ChiSquared(0.3)
    by_object, by_function = (
        estimator(kernel=each, tol=1e-8).fit(X, y[:100]) for each in (kernel, mixture)
    )
    by_matrix = estimator(kernel="precomputed", tol=1e-8).fit(mixture(X, X), y[:100])
    expected = scores(by_matrix, mixture(rows, X))
    for model in (by_object, by_function):
        assert_allclose(scores(pickle.loads(pickle.dumps(model)), rows), expected, atol=1e-6)


def test_large_fits_are_exact_with_each():
    X, y = clouds(2600, 4, 3, distance=2)

    def function(A, B):
        return rbf_kernel(A[:, :3], B[:, :3], 0.5) + 0.1 * A @ B.T

    for kernel in (RBF(0.5, columns=slice(3)) + 0.1 * Linear(), function, "precomputed"):
        given = function(X, X) if kernel == "precomputed" else X
        model = SVC(kernel=kernel).fit(given, y)
        assert kkt_gap(model, X, y, kernel=function) <= 1e-3
        assert model.score(given, y) > 0.85


def test_a_function_takes_any_objects_and_predicts_from_the_support_vectors_alone():
    seen = []

    def common_letters(A, B):
        seen.append((len(A), list(B)))
        return [[len(set(a) & set(b)) for b in B] for a in A]

    words = ["tea", "eat", "tat", "teeter", "moon", "noon", "mono", "monsoon"]
    model = SVC(kernel=common_letters).fit(words, [0] * 4 + [1] * 4)
    seen.clear()
    assert_array_equal(model.predict(["ate", "nom", "teat"]), [0, 1, 0])
    vectors = [words[place] for place in model.support_]
    assert seen == [(len(vectors), vectors), (3, vectors)]  # The first call is for their diagonal.
    seen.clear()
    model.predict(["ate"])
    assert seen == [(1, vectors)]
    assert len(model.support_) < len(words)


def test_a_kernel_objects_parameters_can_be_searched():
    search = GridSearchCV(SVC(kernel=RBF()), {"kernel__gamma": [1e4, 0.2]}).fit(*clouds())
    assert search.best_estimator_.kernel_.gamma == 0.2


@pytest.mark.parametrize(
    ("kernel", "X", "message"),
    [
        ("precomputed", np.ones((4, 3)), "square"),
        ("precomputed", np.tri(4), "symmetric"),
        (lambda A, B: np.ones((1, 1)), np.eye(4), "shape"),
        (lambda A, B: A @ B.T * np.nan, np.eye(4), "NaN"),
    ],
)
def test_what_cannot_be_a_kernel_is_refused(kernel, X, message):
    with pytest.raises(ValueError, match=message):
        SVC(kernel=kernel).fit(X, [0, 0, 1, 1])
