import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from support import clouds

from widemargin import SVC, NuSVC
from widemargin.estimators.multiclass import OneVsOne


@pytest.mark.parametrize("model", [SVC(C=30), NuSVC(nu=0.4), SVC(multiclass="ovr")], ids=str)
@pytest.mark.parametrize(("rows", "classes"), [(500, 2), (500, 4), (2500, 2)])
def test_probabilities_are_as_good_as_a_cross_validated_sigmoids(model, rows, classes):
    X, y = clouds(rows + 3000, 6, classes, distance=1.5)
    y = np.array(list("zyxw"))[y]
    model.set_params(probability=True).fit(X[:rows], y[:rows])
    parameters = {"nu": model.nu} if isinstance(model, NuSVC) else {"C": model.C}
    peer = CalibratedClassifierCV(getattr(svm, type(model).__name__)(**parameters), ensemble=False)
    chances, theirs = (
        model.predict_proba(X[rows:]),
        peer.fit(X[:rows], y[:rows]).predict_proba(X[rows:]),
    )

    assert_allclose(chances.sum(axis=1), 1)
    assert log_loss(y[rows:], chances) <= 1.03 * log_loss(y[rows:], theirs)
    assert_array_equal(model.predict(X[rows:]), model.classes_[chances.argmax(axis=1)])


def test_a_model_that_memorises_noise_is_not_confident():
    X, y = clouds(300, 10, distance=1e-9)
    model = SVC(C=1000, probability=True).fit(X, y)
    assert ((model.decision_function(X) > 0) == y).all()
    assert np.abs(model.predict_proba(X) - 0.5).max() < 0.2


def test_the_margin_is_untouched_and_deprecated_means_no():
    X, y = clouds(200, 3, 3)
    plain, calibrated = (SVC(probability=each, tol=1e-8).fit(X, y) for each in ("deprecated", True))
    assert_allclose(calibrated.decision_function(X), plain.decision_function(X), atol=1e-6)
    assert not hasattr(plain, "predict_proba")


def test_coupling_recovers_probabilities_from_their_pairwise_ratios():
    chances, scheme = np.random.default_rng(0).dirichlet(np.ones(6), 20), OneVsOne(6)
    first, second = chances[:, scheme.firsts], chances[:, scheme.seconds]
    assert_allclose(scheme.probabilities((first / (first + second)).T), chances)


def test_a_class_of_one_row():
    X, y = np.array([[0.0], [5], [6], [7], [20]]), [0, 1, 1, 1, 2]
    chances = SVC(probability=True, kernel="linear").fit(X, y).predict_proba(X)
    assert np.isfinite(chances).all() and chances[2].argmax() == 1
