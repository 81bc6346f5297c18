import numpy as np
import pytest
from exactness import kkt_gap
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from support import wave

import widemargin


@pytest.mark.parametrize("name", ["SVR", "NuSVR"])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_the_model_is_scikit_learns(name, kernel):
    X, y = wave(150)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    ours, theirs = (
        getattr(each, name)(kernel=kernel, C=3, gamma=0.3, tol=1e-8).fit(X, y + 7, weights)
        for each in (widemargin, svm)
    )
    assert_array_equal(ours.support_, theirs.support_)
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=5e-3)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-4)
    assert kkt_gap(ours, X, y + 7, weights) <= 1e-8


@pytest.mark.parametrize("name", ["SVR", "NuSVR"])
def test_a_large_fit_is_exact_and_predicts_within_a_tenth_of_tol(name):
    X, y = wave(5000)
    model = getattr(widemargin, name)(C=20).fit(X, y)
    by_hand = (
        model.kernel_(X[:500], model.support_vectors_) @ model.dual_coef_[0] + model.intercept_
    )
    assert kkt_gap(model, X, y) <= 1e-3
    assert_allclose(model.predict(X[:500]), by_hand, rtol=0, atol=1e-4)


def test_a_tube_that_holds_everything_leaves_no_support_vectors():
    X, y = wave(30)
    model = widemargin.SVR(epsilon=100).fit(X, y)
    assert model.support_.size == 0
    assert_allclose(model.predict(X), (y.max() + y.min()) / 2)
