"""Inside scikit-learn's meta-estimators."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.callback import ScoringMonitor
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import clouds

import widemargin

X, y = clouds(150, classes=3, distance=2)


@pytest.mark.parametrize(
    "name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"]
)
def test_parameters_and_defaults_are_scikit_learns(name):
    ours, theirs = (getattr(each, name)().get_params() for each in (widemargin, svm))
    different = {key for key, value in theirs.items() if ours[key] != value}
    assert different <= {"cache_size", "break_ties", "probability"}


def test_a_search_over_a_pipeline_in_processes_scores_as_scikit_learn_does():
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), each), {"svc__C": [0.1, 10]}, n_jobs=2).fit(
            X, y
        )
        for each in (widemargin.SVC(), svm.SVC(break_ties=True))
    )
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])


@pytest.mark.parametrize("name", ["SVC", "LinearSVC"])
def test_calibration_from_outside(name):
    ours, theirs = (
        CalibratedClassifierCV(getattr(each, name)(tol=1e-8)).fit(X, y).predict_proba(X)
        for each in (widemargin, svm)
    )
    assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("name", ["SVC", "SVR", "LinearSVC"])
def test_weights_arrive_by_metadata_routing(name):
    weights, rows = 1.0 + 4 * (y == 0), np.arange(150)
    with sklearn.config_context(enable_metadata_routing=True):
        model = getattr(widemargin, name)().set_fit_request(sample_weight=True)
        model.set_score_request(sample_weight=False)
        options = {"params": {"sample_weight": weights}, "cv": [(rows, rows)]}
        (routed,) = cross_validate(model, X, y, return_estimator=True, **options)["estimator"]
    assert_allclose(routed.intercept_, model.fit(X, y, weights).intercept_)


@pytest.mark.parametrize("name", ["SVC", "LinearSVC"])
def test_callbacks_see_the_fitted_model(name):
    monitor = ScoringMonitor(scoring="accuracy")
    model = getattr(widemargin, name)().set_callbacks(monitor).fit(X, y)
    assert [entry["accuracy"] for entry in monitor.get_logs().data] == [model.score(X, y)]
