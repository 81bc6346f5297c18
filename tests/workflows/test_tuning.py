import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file
from support import clouds, documents

import widemargin as wm
from widemargin.formats.dataset import DataError
from widemargin.workflows import info, train, trainer, tuning


@pytest.fixture
def write(tmp_path):
    def write(X, y):
        np.savetxt(tmp_path / "data", np.column_stack([X, y]))
        return tmp_path / "data"

    return write


@pytest.fixture
def stripes(write):
    X = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    return write(X, np.sin(9 * X[:, 0]) > 0)


@pytest.fixture
def searched(monkeypatch):
    """The rows and the seconds that each search is given."""
    calls, fit = [], wm.SVCCV.fit
    monkeypatch.setattr(
        wm.SVCCV, "fit", lambda own, X, y: calls.append((len(y), own.max_time)) or fit(own, X, y)
    )
    return calls


def test_tuning_helps_and_is_measured_by_outer_folds(stripes, searched, tmp_path):
    report = train(stripes, tune=True, folds=2, output=tmp_path / "m", plot=tmp_path / "a.png")
    assert report["error_rate"] < train(stripes, folds=2)["error_rate"] - 0.1
    assert searched == [(100, None), (100, None), (200, None)] and "nested" in report["method"]
    assert info(tmp_path / "m")["tuning"]["best"].items() <= report["model"]["parameters"].items()


def test_a_large_file_is_searched_once_and_a_given_value_stays(stripes, searched, monkeypatch):
    monkeypatch.setattr(trainer, "MOST_ROWS_FOR_NESTED_FOLDS", 100)
    report = train(stripes, tune=True, C=7, proba=True)
    assert searched == [(160, None)] and report["measured_rows"] == 40
    assert report["model"]["parameters"]["C"] == 7 and report.model.estimator_.shape_fit_[0] == 200
    assert hasattr(report.model, "predict_proba")


@pytest.mark.filterwarnings("ignore:The search terminated early")
def test_the_time_is_shared_and_the_model_is_still_solved(stripes, searched):
    train(stripes, tune=True, folds=2, max_time=600, gamma=1, C=1)
    assert [seconds for _, seconds in searched] == pytest.approx([200, 300, 600], rel=0.2)
    machine = train(stripes, test=stripes, tune=True, max_time=1e-9).model.estimator_
    assert machine.kkt_gap_ <= machine.tol and machine.max_time is None


def test_regression(write):
    x = np.random.default_rng(0).uniform(-1, 1, 100)
    path = write(x, 1e4 * np.sin(9 * x))
    report = train(path, tune=True, test=path, epsilon=0.05)
    assert report["r2"] > 0.99 > 0.9 > train(path, test=path)["r2"]
    assert report["model"]["parameters"]["epsilon"] == 0.05


def test_the_linear_search_climbs_to_the_best_c(tmp_path):
    X, y = documents(200)
    dump_svmlight_file(X / 30, y, str(path := tmp_path / "wide"))
    report = train(path, tune=True, test=path)
    trials = report.model.origin_.tuning
    assert report["model"]["estimator"] == "LinearSVC" and len(trials["params"]) >= 3
    assert trials["params"][trials["mean_test_score"].argmax()] == trials["best"]
    assert {"C": trials["best"]["C"] * tuning.STEP} in trials["params"]


def test_too_few_rows(write):
    with pytest.raises(DataError, match="Leave out --tune"):
        train(write(*clouds(2)), tune=True)
