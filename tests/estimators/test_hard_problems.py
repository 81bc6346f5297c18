"""Problems on which plain SMO hangs or is silently wrong. `max_time` makes a hang fail."""

import numpy as np
import pytest
from exactness import kkt_gap
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from support import clouds, wave

from widemargin import SVC, SVR, NuSVC, NuSVR

LIMIT = {"max_time": 60}
NOISY = clouds(300, 2, distance=0.3)


def unscaled(X, y):
    return np.column_stack([X, np.random.default_rng(1).uniform(2e4, 2e5, len(y))]), y


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (SVC(kernel="linear"), unscaled(*clouds(60))),
        (SVC(kernel="linear", C=0.1), unscaled(*clouds(5000))),
        (SVC(kernel="linear", C=1000), load_breast_cancer(return_X_y=True)),
        (SVC(kernel="poly", gamma="auto"), load_breast_cancer(return_X_y=True)),
        (NuSVC(kernel="linear", nu=0.6), unscaled(*clouds(200))),
        (SVR(kernel="linear"), unscaled(*wave(200))),
        (NuSVR(kernel="linear"), unscaled(*wave(200))),
        (SVC(C=1e5, gamma=1e-3), NOISY),
        (SVC(C=1e8), NOISY),
        (SVR(C=1e7, epsilon=0), wave(200)),
        (SVC(kernel="sigmoid", gamma=10, coef0=-3, C=1e6), NOISY),
        (SVC(kernel="poly", coef0=-2, degree=4), NOISY),
        (SVC(kernel="linear", C=1e40), (NOISY[0] * 1e-20, NOISY[1])),
        (SVC(gamma=0), NOISY),
    ],
    ids=lambda each: str(each) if hasattr(each, "fit") else "",
)
def test_it_is_solved(model, data):
    assert kkt_gap(model.set_params(**LIMIT).fit(*data), *data) <= model.tol


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("rows", [100, 3000])
def test_a_common_offset_changes_nothing(kernel, rows):
    X, y = clouds(rows)
    X = (X + 1e9) - 1e9
    near, far = (
        SVC(kernel=kernel, tol=1e-6).fit(X + each, y).decision_function(X + each)
        for each in (0, 1e9)
    )
    assert_allclose(far, near, atol=1e-4)
    low, high = (
        SVR(kernel=kernel, tol=1e-6).fit(X, X[:, 0] + each).predict(X) - each for each in (0, 1e9)
    )
    assert_allclose(high, low, atol=1e-4)


def test_a_narrow_kernel_on_timestamps():
    X, y = clouds(400, 2)
    X[:, 0] += 1e9 * (np.arange(400) % 4)
    model = SVC(gamma=1).fit(X, y)
    assert kkt_gap(model, X, y, kernel=lambda A, B: np.exp(-cdist(A, B, "sqeuclidean"))) <= 1e-3


@pytest.mark.parametrize("size", [3e4, 2e5])
def test_two_nearly_equal_huge_points_are_separated(size):
    X = np.array([[size, 3.0], [size, 4.0]])
    assert_array_equal(SVC(kernel="poly", degree=2, gamma=0.5).fit(X, [0, 1]).predict(X), [0, 1])


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_identical_rows_with_both_labels_take_the_commoner(kernel):
    X, y = np.repeat([[0.0, 0], [3, 3]], 4, axis=0), [0, 0, 0, 1, 1, 1, 1, 0]
    assert_array_equal(SVC(kernel=kernel, C=100).fit(X, y).predict(X[[0, 4]]), [0, 1])


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (SVC(C=1e14, kernel="poly"), NOISY),
        (SVC(C=np.inf, kernel="linear"), NOISY),
        (SVC(C=np.inf, kernel="linear"), clouds(3000, 2, distance=0.3)),
        (SVR(C=np.inf, kernel="linear"), wave()),
        (SVC(kernel="poly"), (NOISY[0] + 1e4, NOISY[1])),
        (SVC(kernel="linear"), (NOISY[0] * 1e100, NOISY[1])),
        (SVC(tol=1e-20), NOISY),
    ],
    ids=lambda each: str(each) if hasattr(each, "fit") else "",
)
def test_what_float64_cannot_solve_stops_and_says_why(model, data):
    with pytest.warns(ConvergenceWarning, match="float64.*Scale the features"):
        model.set_params(**LIMIT).fit(*data)
    assert model.kkt_gap_ > model.tol and model.fit_status_ == 1


def test_a_nu_that_leaves_no_margin_is_named():
    with pytest.warns(ConvergenceWarning) as seen:
        NuSVC(nu=0.1, kernel="linear", **LIMIT).fit(*NOISY)
    assert "nu=0.1 is too small" in str(seen[0].message)


def test_a_thin_margin_does_not_depend_on_the_order_of_the_rows():
    X, y = clouds(200, 2, distance=0.8)
    forward, backward = (NuSVC(nu=0.3, gamma=0.5).fit(X[::step], y[::step]) for step in (1, -1))
    assert_allclose(forward.decision_function(X), backward.decision_function(X), atol=0.05)
