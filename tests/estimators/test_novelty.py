import numpy as np
import pytest
from exactness import kkt_gap, reference_kernel
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from support import clouds, solve_dual

from widemargin import SVDD, OneClassSVM


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_the_one_class_model_is_scikit_learns(kernel):
    X = clouds(150)[0] + 2
    ours, theirs = (
        each(kernel=kernel, nu=0.25, tol=1e-8).fit(X) for each in (OneClassSVM, svm.OneClassSVM)
    )
    assert_array_equal(ours.support_, theirs.support_)
    assert_allclose(ours.offset_, theirs.offset_, rtol=1e-6)
    assert_allclose(ours.score_samples(X), theirs.score_samples(X), rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("kernel", ["linear", "poly"])
@pytest.mark.parametrize("nu", [0.001, 0.13, 0.61])
def test_the_ball_is_a_qp_solvers(kernel, nu):
    X, rows = clouds(60, 3)[0] + 1, clouds(40, 3, seed=1)[0]
    model = SVDD(kernel=kernel, nu=nu, degree=2, coef0=1, gamma=0.5, tol=1e-9).fit(X)
    function, bound = reference_kernel(model, X), 1 / (60 * nu)
    K = function(X, X)
    shares, _ = solve_dual(K, K.diagonal() / 2, np.zeros(60), np.full(60, bound), sums=[1])

    def squared_distances(Z):
        return function(Z, Z).diagonal() - 2 * function(Z, X) @ shares + shares @ K @ shares

    on_sphere = (shares > 1e-5) & (shares < bound - 1e-5)
    assert_allclose(model.radius_**2, squared_distances(X)[on_sphere], rtol=1e-5)
    assert_allclose(model.score_samples(rows), -squared_distances(rows), rtol=1e-5)
    assert kkt_gap(model, X) <= 1e-9


def test_the_smallest_circle_around_a_right_triangle():
    model = SVDD(kernel="linear", nu=0.01).fit([[0, 0], [6, 0], [0, 8], [1, 1]])
    assert model.radius_ == pytest.approx(5, abs=1e-3)
    assert_array_equal(model.predict([[3, 4], [7.9, 4], [8.1, 4]]), [1, 1, -1])


def test_a_precomputed_ball_needs_the_new_rows_diagonal_only_if_it_varies():
    X = clouds(50)[0]
    model, direct = SVDD(kernel="precomputed").fit(X @ X.T), SVDD(kernel="linear").fit(X)
    with pytest.raises(ValueError, match="diagonal"):
        model.predict(X[:5] @ X.T)
    scores = model.decision_function(X[:5] @ X.T, diagonal=np.square(X[:5]).sum(axis=1))
    assert_allclose(scores, direct.decision_function(X[:5]))
    direct = SVDD().fit(X)
    K = direct.kernel_(X)
    assert_allclose(model.fit(K).decision_function(K[:5]), direct.decision_function(X[:5]))


@pytest.mark.parametrize("estimator", [OneClassSVM, SVDD])
@pytest.mark.parametrize(("rows", "nu"), [(200, 1e-7), (200, 0.1), (4000, 0.01), (4000, 0.3)])
def test_at_most_nu_of_the_rows_fall_outside(estimator, rows, nu):
    X = clouds(rows)[0]
    model = estimator(nu=nu).fit(X)
    assert (model.predict(X) == -1).mean() <= nu <= len(model.support_) / rows
    assert kkt_gap(model, X) <= 1e-3 * min(nu * rows, 1)
