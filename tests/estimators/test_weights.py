"""A weight of k is k copies of the row, for every estimator."""

import numpy as np
import pytest
from exactness import kkt_gap
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from support import clouds

from widemargin import SVC, SVDD, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

MODELS = [
    *(each(class_weight="balanced") for each in (SVC, NuSVC, LinearSVC)),
    *(each() for each in (SVR, NuSVR, OneClassSVM, SVDD, LinearSVR)),
]


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_weights_are_copies_under_scale_and_balanced(model):
    X, y = clouds(90, 3, 3, distance=2)
    weights = np.where(y == 0, 5, 1) * np.random.default_rng(0).integers(0, 3, 90)
    model = clone(model).set_params(tol=1e-9)
    weighted, repeated = (
        clone(model).fit(X, y, weights),
        model.fit(X.repeat(weights, 0), y.repeat(weights)),
    )
    assert_allclose(scores(weighted, X), scores(repeated, X), atol=1e-6)
    if hasattr(weighted, "support_"):
        assert weights[weighted.support_].all()
        assert_array_equal(X[weighted.support_], weighted.support_vectors_)


@pytest.mark.parametrize("model", [SVC(probability=True), NuSVC(), LinearSVC()], ids=str)
def test_a_class_without_weight_is_no_class(model):
    X, y = clouds(90, 3, 4, distance=6)
    model = clone(model).fit(X, 10 * y, 1.0 * (y != 1))
    assert_array_equal(model.classes_, [0, 20, 30])
    assert_allclose(
        scores(model, X), scores(clone(model).fit(X[y != 1], 10 * y[y != 1]), X), atol=1e-6
    )


def test_nusvc_counts_a_class_weight_like_its_rows_weights():
    X, y = clouds()
    by_class = NuSVC(nu=0.3, gamma=0.5, class_weight={1: 3}).fit(X, y)
    by_row = NuSVC(nu=0.3, gamma=0.5).fit(X, y, 1 + 2 * y)
    assert_allclose(by_class.decision_function(X), by_row.decision_function(X))


@pytest.mark.parametrize(
    "model",
    [SVC(C=5), NuSVC(nu=0.9, class_weight="balanced"), SVR(), NuSVR(), OneClassSVM(), SVDD()],
    ids=str,
)
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_merged_copies_get_back_a_solution_of_the_whole_problem(model, store):
    random = np.random.default_rng(0)
    X = random.integers(0, 4, (3000, 3)).astype(float)
    y, weights = (
        (X.sum(axis=1) + random.normal(0, 1, 3000)).clip(3, 5).round(),
        random.uniform(0.1, 2, 3000),
    )
    model = clone(model).set_params(gamma=0.5).fit(store(X), y, weights)
    assert kkt_gap(model, X, y, weights) <= 1e-3
    if isinstance(model, SVR | NuSVR | OneClassSVM):
        sums = model.kernel_(X[:50], model.support_vectors_) @ model.dual_coef_.T
        assert_allclose(scores(model, X[:50]), sums.ravel() + model.intercept_, atol=1e-4)


@pytest.mark.parametrize(
    "weights", [[np.nan, 1, 1, 1], [np.inf, 1, 1, 1], [1, 1, 0, 0], [0] * 4, [1] * 3]
)
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weight"):
        SVC().fit(np.eye(4), [0, 0, 1, 1], weights)
