import pickle

import numpy as np
import pandas as pd
import pytest
from exactness import kkt_gap
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from support import clouds, documents, wave

from widemargin import SVC, SVR, NuSVC, OneClassSVM
from widemargin.estimators.training import Training

MODELS = [
    (SVC(gamma=0.3), clouds),
    (SVC(gamma=0.3, C=5, class_weight="balanced"), lambda rows: clouds(rows, 4, 3, 2)),
    (SVC(gamma=0.3, multiclass="ovr"), lambda rows: clouds(rows, classes=3)),
    (SVC(kernel="linear"), lambda rows: clouds(rows, distance=2)),
    (SVC(gamma=1.0, C=10), documents),
    (SVR(gamma=0.3, C=3), wave),
    (OneClassSVM(gamma=0.3, nu=0.2), clouds),
]


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.parametrize(("model", "make"), MODELS)
def test_any_history_gives_the_model_of_a_fresh_fit(model, make):
    (X, y), random = make(240), np.random.default_rng(0)
    weights, is_kept = random.integers(1, 4, 240), np.zeros(240, bool)
    model = clone(model).set_params(tol=1e-8)
    for batch in np.split(np.arange(240), [60, 61, 150, 200]):
        model.partial_fit(X[batch], y[batch], sample_weight=weights[batch])
        is_kept[batch] = True
        gone = np.union1d(random.choice(is_kept.nonzero()[0], 8), model.support_[:3])
        model = pickle.loads(pickle.dumps(model)).forget(gone)
        is_kept[gone] = False
    kept = is_kept.nonzero()[0]
    fresh = clone(model).fit(X[kept], y[kept], weights[kept])
    assert_allclose(scores(model, X), scores(fresh, X), atol=1e-5)
    assert_array_equal(model.row_numbers_, kept)
    assert abs(X[model.support_] - model.support_vectors_).max() == 0


@pytest.mark.parametrize(("model", "make"), [MODELS[each] for each in (0, 1, 5, 6)])
def test_large_models_stay_within_tol_over_many_updates(model, make):
    """In float32, with copies merged, far rows asleep, and across the size where those begin."""
    X, y = make(6000)
    X[3000:3500], y[3000:3500] = X[:500], y[:500]
    model = clone(model).partial_fit(X[:2000], y[:2000]).partial_fit(X[2000:5700], y[2000:5700])
    for begin in range(5700, 6000, 50):
        model.partial_fit(X[begin : begin + 50], y[begin : begin + 50])
        model.forget(model.support_[::40])
    assert kkt_gap(model, X, y, 1.0 * np.isin(np.arange(6000), model.row_numbers_)) <= 1e-3
    model.forget(model.row_numbers_[1500:])
    assert kkt_gap(model, X, y, 1.0 * np.isin(np.arange(6000), model.row_numbers_)) <= 1e-3


def test_rounding_does_not_build_up_in_a_long_stream():
    X, y = clouds(4000, 3, distance=2.5)
    X = np.column_stack([X, 40 * (np.arange(4000) % 2 - 0.5)])  # hard for float32
    model = SVC(C=10, gamma=0.5).partial_fit(X[:2500], y[:2500])
    for begin in range(2500, 4000, 25):
        model.partial_fit(X[begin : begin + 25], y[begin : begin + 25])
        model.forget(np.arange(begin - 2500, begin - 2475))
        if begin % 250 == 0:
            assert kkt_gap(model, X, y, 1.0 * np.isin(np.arange(4000), model.row_numbers_)) <= 1e-3


def test_an_update_takes_fewer_steps_than_a_fit():
    X, y = clouds(3000, distance=2)
    model = SVC(warm_start=True).fit(X[:2990], y[:2990])
    steps = model.n_iter_[0]
    assert model.partial_fit(X[2990:], y[2990:]).n_iter_[0] < steps / 2


def test_gamma_is_fixed_by_the_first_batch_until_it_is_set_again():
    X, y = clouds(200)
    X[100:] *= 3
    model = SVC(tol=1e-8).partial_fit(X[:100], y[:100]).partial_fit(X[100:], y[100:])
    reference = svm.SVC(gamma=1 / 4 / X[:100].var(), tol=1e-8).fit(X, y)
    assert_allclose(model.decision_function(X), reference.decision_function(X), atol=1e-4)
    model.set_params(gamma=0.01, C=7).forget([])
    reference.set_params(gamma=0.01, C=7).fit(X, y)
    assert_allclose(model.decision_function(X), reference.decision_function(X), atol=1e-4)


def test_classes_come_and_go():
    X, numbers = clouds(150, classes=3, distance=3)
    y, model = np.array(["cat", "ant", "beetle"])[numbers], SVC(gamma=0.2, probability=True)
    model.partial_fit(X[y == "cat"], ["cat"] * 50, classes=["ant", "beetle", "cat"])
    with pytest.raises(NotFittedError, match="needs two classes"):
        model.predict(X)
    model.partial_fit(X[y == "ant"], y[y == "ant"]).partial_fit(X[numbers == 2], y[numbers == 2])
    assert_allclose(model.predict_proba(X), clone(model).fit(X, y).predict_proba(X), atol=0.02)
    assert model.forget(range(50)).classes_.tolist() == ["ant", "beetle"]
    assert not hasattr(model.forget(range(50, 150)), "support_vectors_")
    assert model.partial_fit(X, y).score(X, y) > 0.9 and model.row_numbers_[0] == 150


@pytest.mark.parametrize("model", [SVC(), SVC(kernel="linear"), SVR(), OneClassSVM()])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_forgotten_row_leaves_no_copy(model, form):
    X, y = clouds(60)
    X[7] = secret = np.full(4, 1.2345678912345)
    model = clone(model).partial_fit(form(X), y)
    assert secret[0].tobytes() in pickle.dumps(model)
    assert secret[0].tobytes() not in pickle.dumps(model.forget([7]))


def test_the_callers_arrays_are_not_shared():
    X, y = clouds(80)
    buffer, labels = X[:40].copy(), y[:40].copy()
    model = SVC(gamma=0.3).partial_fit(buffer, labels)
    buffer[:], labels[:] = X[40:], y[40:]
    assert kkt_gap(model.partial_fit(sparse.coo_array(buffer), labels), X, y) <= 1e-3


def test_a_plain_fit_hides_both_methods_and_names_the_cure():
    X, y = clouds()
    model = SVC().partial_fit(X, y).fit(X, y)
    for name in "partial_fit", "forget":
        assert hasattr(SVC(), name) and not hasattr(model, name) and not hasattr(NuSVC(), name)
        with pytest.raises(AttributeError, match="warm_start=True"):
            getattr(model, name)
    assert not hasattr(SVC(kernel="precomputed"), "partial_fit")
    assert len(model.set_params(warm_start=True).fit(X, y).forget([0]).row_numbers_) == 119


@pytest.mark.parametrize(
    ("update", "message"),
    [
        (lambda model, X, y: model.partial_fit(X.iloc[:, :3], y), "feature names"),
        (lambda model, X, y: model.partial_fit(X, y.astype(str)), "not like the earlier"),
        (lambda model, X, y: model.partial_fit(X, y + 0.5), "Unknown label type"),
        (lambda model, X, y: model.partial_fit(X, y + 1, classes=[0, 1]), "label 2"),
        (lambda model, X, y: model.partial_fit(X * np.nan, y), "NaN"),
        (lambda model, X, y: model.forget([5, 120]), "no row 120"),
        (lambda model, X, y: model.forget([-1]), "no row -1"),
        (lambda model, X, y: model.forget([5, 0]), "Row 0 is already forgotten"),
        (lambda model, X, y: model.forget(y > 0), "whole row numbers"),
    ],
)
def test_a_refused_update_changes_nothing(update, message):
    X, y = clouds()
    X = pd.DataFrame(X, columns=list("abcd"))
    model = SVC().partial_fit(X, y).forget([0])
    before = pickle.dumps(model)
    with pytest.raises((TypeError, ValueError), match=message):
        update(model, X, y)
    assert pickle.dumps(model) == before


def test_an_interrupted_update_changes_nothing(monkeypatch):
    X, y = clouds()
    model = SVC().partial_fit(X, y)
    before = pickle.dumps(model)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Training, "solve", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(X, y)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (SVC(gamma=0.2), clouds(5000, distance=1.2)),
        (SVC(gamma=0.2), clouds(5000, classes=3, distance=2)),
        (SVR(gamma=0.5, epsilon=0.3), wave(5000)),
    ],
)
def test_max_rows_bounds_a_noisy_stream_and_costs_little_accuracy(model, data):
    (X, y), bounded = data, clone(model).set_params(max_rows=400)
    for begin in range(0, 3000, 100):
        bounded.partial_fit(X[begin : begin + 100], y[begin : begin + 100])
        assert len(bounded.row_numbers_) == min(begin + 100, 400)
    everything = clone(model).fit(X[:3000], y[:3000])
    assert bounded.score(X[3000:], y[3000:]) > everything.score(X[3000:], y[3000:]) - 0.03
    assert kkt_gap(bounded, X, y, 1.0 * np.isin(np.arange(5000), bounded.row_numbers_)) <= 1e-3
    assert bounded.forget(range(1000)).row_numbers_.min() >= 1000


def test_max_rows_drops_the_farthest_rows_or_the_oldest():
    X, y = clouds(200, distance=2)
    distances = np.abs((2 * y - 1) * svm.SVC(tol=1e-6).fit(X, y).decision_function(X) - 1)
    kept = SVC(max_rows=120, tol=1e-6).partial_fit(X, y).row_numbers_
    assert_array_equal(kept, np.sort(np.argsort(distances)[:120]))
    window = OneClassSVM(max_rows=50).partial_fit(X[:80]).partial_fit(X[80:100])
    assert_array_equal(window.row_numbers_, np.arange(50, 100))
