import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.metrics import log_loss, r2_score
from support import clouds, wave

from widemargin import SVC, BaggedSVC, BaggedSVR
from widemargin.estimators import bagging


@pytest.fixture
def drawn(monkeypatch):
    """The members' rows."""
    rows, draw = [], bagging.draw_subsamples

    def record(*arguments):
        subsamples = draw(*arguments)
        rows[:] = [each.rows for each in subsamples]
        return subsamples

    monkeypatch.setattr(bagging, "draw_subsamples", record)
    return rows


def out_of_bag(values, drawn):
    is_in = np.array([np.isin(np.arange(values.shape[1]), rows) for rows in drawn])
    return np.ma.array(values, mask=is_in).mean(axis=0).filled(np.nan)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("classes", [2, 4])
def test_scores_are_the_mean_of_scikit_learns_members(classes, kernel, drawn):
    X, y = clouds(300, classes=classes)
    shared = {"kernel": kernel, "tol": 1e-8, "decision_function_shape": "ovo"}
    model = BaggedSVC(n_estimators=4, max_samples=0.4, oob_score=True, **shared).fit(X, y)
    member = svm.SVC(gamma=1 / 4 / X.var(), **shared)
    scores, supports = [], []
    for rows in drawn:
        scores.append(member.fit(X[rows], y[rows]).decision_function(X))
        supports.append(rows[member.support_])
        assert np.bincount(y[rows]).tolist() == [120 // classes] * classes
    assert_allclose(model.decision_function(X), np.mean(scores, axis=0), atol=1e-4)
    assert_array_equal(np.sort(model.support_), np.unique(np.concatenate(supports)))
    if classes == 2:
        held_out = out_of_bag(np.array(scores), drawn)
        assert_allclose(model.oob_decision_function_, held_out, atol=1e-4)
        assert model.oob_score_ == pytest.approx(
            np.mean(((held_out > 0) == y)[~np.isnan(held_out)])
        )


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_the_mean_and_spread_are_those_of_scikit_learns_members(kernel, drawn):
    X, y = wave(300)
    X, y, shared = X + 3, y + 20, {"kernel": kernel, "gamma": 0.4, "epsilon": 0.01, "tol": 1e-8}
    model = BaggedSVR(n_estimators=5, max_samples=101, oob_score=True, **shared).fit(X, y)
    values = np.array([svm.SVR(**shared).fit(X[rows], y[rows]).predict(X) for rows in drawn])
    mean, spread = model.predict(X, return_std=True)
    assert_allclose([model.predict(X), mean], [values.mean(axis=0)] * 2, atol=1e-3)
    assert_allclose(spread, values.std(axis=0), atol=1e-3)
    held_out = out_of_bag(values, drawn)
    assert_allclose(model.oob_prediction_, held_out, atol=1e-3)
    is_out = ~np.isnan(held_out)
    assert model.oob_score_ == pytest.approx(r2_score(y[is_out], held_out[is_out]), abs=1e-3)


def test_every_member_sees_every_class_and_may_see_as_much_of_each(drawn):
    X, _ = clouds(1000)
    y = np.repeat([0, 1, 2], [979, 20, 1])
    BaggedSVC(max_samples=50).fit(X, y)
    assert {tuple(np.bincount(y[rows])) for rows in drawn} == {(49, 1, 1)}
    assert len({rows.tobytes() for rows in drawn}) == 10
    BaggedSVC(balanced=True).fit(X[:999], y[:999])
    assert {tuple(np.bincount(y[rows])) for rows in drawn} == {(20, 20)}


def test_one_member_of_all_rows_is_the_plain_machine():
    X, y = clouds(2500, classes=3)
    X[2000:], y[2000:] = X[:500], y[:500]
    shared = {"class_weight": "balanced", "multiclass": "ovr", "tol": 1e-7}
    model = BaggedSVC(n_estimators=1, max_samples=1.0, **shared).fit(X, y)
    assert_allclose(
        model.decision_function(X), SVC(**shared).fit(X, y).decision_function(X), atol=1e-5
    )
    with pytest.raises(ValueError, match="none is out of bag"):
        model.set_params(oob_score=True).fit(X, y)


def test_a_seed_fixes_the_model_whatever_the_threads():
    X, y = clouds(3000, classes=3)
    one, two, other = (
        BaggedSVC(max_samples=500, random_state=seed, n_jobs=jobs).fit(X, y).decision_function(X)
        for seed, jobs in [(1, 1), (1, 2), (2, 2)]
    )
    assert_array_equal(one, two)
    assert np.abs(one - other).max() > 1e-3


@pytest.mark.parametrize("classes", [2, 3])
def test_out_of_bag_figures_and_probabilities_hold_on_new_rows(classes):
    X, y = clouds(3000, classes=classes, distance=1.5)
    X[500:1000], y[500:1000] = X[:500], y[:500]  # A copy in the bag would flatter the score.
    model = BaggedSVC(gamma=3.0, C=10, max_samples=0.3, oob_score=True, probability=True)
    model.fit(X[:1000], y[:1000])
    assert model.oob_score_ == pytest.approx(model.score(X[1000:], y[1000:]), abs=0.05)
    plain = SVC(gamma=3.0, C=10, probability=True).fit(X[:1000], y[:1000])
    ours, theirs = (log_loss(y[1000:], each.predict_proba(X[1000:])) for each in (model, plain))
    assert ours < theirs + 0.02
