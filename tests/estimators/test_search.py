import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import f1_score, make_scorer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit, StratifiedKFold
from support import clouds, documents, wave

from widemargin import SVC, SVCCV, SVRCV
from widemargin.estimators.search.folds import make_folds
from widemargin.kernels import Laplacian
from widemargin.solvers.smo import cpu

CS, GAMMAS = [10, 0.4, 1], [0.5, 0.05]  # not in order


def split_scores(search):
    return [search.cv_results_[f"split{each}_test_score"] for each in range(search.n_splits_)]


def assert_same_search(ours, reference, atol=1e-6):
    assert ours.cv_results_["params"] == reference.cv_results_["params"]
    assert_allclose(split_scores(ours), split_scores(reference), atol=atol)
    for name in "mean_test_score", "std_test_score":
        assert_allclose(ours.cv_results_[name], reference.cv_results_[name], atol=atol)


@pytest.mark.parametrize(
    ("classes", "search", "model"),
    [
        (2, {}, {}),
        (4, {}, {}),
        (3, {"scoring": make_scorer(f1_score, average="macro")}, {"class_weight": "balanced"}),
        (3, {"scoring": "balanced_accuracy"}, {"class_weight": {0: 3}, "break_ties": True}),
        (2, {"scoring": "roc_auc", "cv": ShuffleSplit(3, train_size=0.5, random_state=0)}, {}),
        (2, {"cv": 3}, {"kernel": "poly", "degree": 2, "coef0": 1}),
    ],
)
def test_scores_are_those_of_a_grid_search_over_scikit_learn(classes, search, model):
    X, y = clouds(200, classes=classes)
    X, y = X[(y > 0) | (X[:, 0] > -0.5)], y[(y > 0) | (X[:, 0] > -0.5)]
    ours = SVCCV(Cs=CS, gammas=GAMMAS, tol=1e-7, **search, **model).fit(X, y)
    grid = {"C": CS, "gamma": GAMMAS}
    reference = GridSearchCV(svm.SVC(tol=1e-7, **model), grid, **search).fit(X, y)
    assert_same_search(ours, reference)
    assert_array_equal(
        ours.cv_results_["rank_test_score"], reference.cv_results_["rank_test_score"]
    )
    assert ours.best_params_ == reference.best_params_ == {"C": ours.C_, "gamma": ours.gamma_}
    assert_allclose(ours.decision_function(X), reference.decision_function(X), atol=1e-4)
    assert ours.score(X, y) == pytest.approx(reference.score(X, y), abs=0.02)


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_regression_scores_are_those_of_a_grid_search(scoring):
    X, y = wave(150)
    ours = SVRCV(Cs=CS, gammas=GAMMAS, epsilons=[0.3, 0], scoring=scoring, tol=1e-7).fit(X, y + 50)
    grid = {"C": CS, "gamma": GAMMAS, "epsilon": [0.3, 0]}
    reference = GridSearchCV(svm.SVR(tol=1e-7), grid, scoring=scoring).fit(X, y + 50)
    assert_same_search(ours, reference, atol=1e-5)
    assert ours.epsilon_ == reference.best_params_["epsilon"]


@pytest.mark.parametrize("data", [clouds(2600, 3, 3), clouds(2100, 150), documents(2100)])
def test_rounds_give_the_scores_that_whole_matrices_do(data, monkeypatch):
    """These also take float32, a kept matrix of a dear kernel, and sparse rows."""
    search = SVCCV(Cs=[0.5, 8], gammas=["scale"], cv=2, scoring=None)
    whole = split_scores(search.fit(*data))
    monkeypatch.setattr(cpu, "MOST_ROWS", 0)
    assert_allclose(split_scores(search.fit(*data)), whole, atol=0.002)
    alone = GridSearchCV(SVC(break_ties=False), {"C": [0.5, 8]}, cv=2, refit=False).fit(*data)
    assert_allclose(whole, split_scores(alone), atol=0.004)


def test_weights_and_repeated_rows_count_in_training_and_in_scoring():
    X, y = clouds(150)
    X[100:] = X[:50]
    weights = np.random.default_rng(0).integers(0, 4, 150)
    ours = SVCCV(Cs=CS, gammas=GAMMAS, tol=1e-7).fit(X, y, weights)
    reference = GridSearchCV(SVC(tol=1e-7), {"C": CS, "gamma": GAMMAS})
    assert_same_search(ours, reference.fit(X, y, sample_weight=weights))


@pytest.mark.parametrize(
    ("model", "grid", "prepare"),
    [
        ({"kernel": "linear"}, {}, lambda X: X + 100),
        ({"kernel": "precomputed"}, {}, rbf_kernel),
        ({"kernel": rbf_kernel}, {}, np.array),
        ({"kernel": Laplacian()}, {"kernel__gamma": GAMMAS}, pd.DataFrame),
        ({"multiclass": "ovr"}, {"gamma": GAMMAS}, list),
    ],
)
def test_other_kernels_and_schemes(model, grid, prepare):
    X, y = clouds(120, classes=3)
    X, model = prepare(X), {"tol": 1e-7, "break_ties": True, **model}
    ours = SVCCV(Cs=CS, gammas=GAMMAS, **model).fit(X, y)
    reference = GridSearchCV(SVC(**model), {"C": CS, **grid}).fit(X, y)
    assert_allclose(split_scores(ours), split_scores(reference))
    assert (ours.gamma_ is None) == (not grid)
    assert ours.best_score_ == pytest.approx(reference.best_score_)
    best = reference.cv_results_["params"][ours.best_index_]  # Rounding decides its own ties.
    assert_array_equal(ours.predict(X), SVC(**model).set_params(**best).fit(X, y).predict(X))


@pytest.mark.parametrize(
    "scoring",
    ["neg_log_loss", lambda model, X, y: model.score(X, y) - len(model.support_) / 1000],
)
def test_a_scorer_that_needs_more_than_predictions_gets_a_real_model(scoring):
    X, y = clouds(90, classes=3)
    ours = SVCCV(Cs=[1, 10], gammas=[0.1], scoring=scoring, probability=True, cv=3).fit(X, y)
    grid = {"C": [1, 10], "gamma": [0.1]}
    reference = GridSearchCV(SVC(probability=True), grid, scoring=scoring, cv=3).fit(X, y)
    assert_same_search(ours, reference)
    assert_allclose(ours.predict_proba(X), reference.predict_proba(X))
    assert not hasattr(SVCCV(), "predict_proba")


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_the_automatic_grid_follows_the_data_and_ends_inside_what_it_tried(unit):
    random = np.random.default_rng(0)
    X = random.uniform(size=(1000, 2))
    y = (np.floor(5 * X).sum(axis=1) % 2).astype(int)  # a chequerboard
    search = SVCCV().fit(unit * X[:600], y[:600])
    assert search.score(unit * X[600:], y[600:]) > 0.85 > SVC().fit(X, y).score(X, y) + 0.2
    tried = search.cv_results_["params"]
    assert {"C": search.C_, "gamma": 2 * search.gamma_} in tried
    assert {"C": search.C_ / 2, "gamma": search.gamma_ / 2} in tried
    assert search.best_score_ == search.cv_results_["mean_test_score"].max()


def test_the_automatic_grid_widens_and_follows_the_scale_of_the_targets():
    X = np.random.default_rng(0).uniform(-1, 1, (150, 1))
    y = 1e4 * X[:, 0] ** 3
    search = SVRCV(gammas=[1.0], cv=3).fit(X, y)
    assert search.score(X, y) > 0.9999
    assert search.epsilon_ < y.std() / 30 and y.std() < search.C_


@pytest.mark.parametrize("sizes", [(40, 40, 1), (40, 3), (2, 3, 2), (1, 1)])
@pytest.mark.parametrize("options", [{}, {"class_weight": "balanced", "scoring": "f1_micro"}])
def test_classes_with_fewer_rows_than_folds(sizes, options):
    y = np.arange(len(sizes)).repeat(sizes)
    X = 10.0 * y[:, None] + np.random.default_rng(0).normal(size=(len(y), 2))
    search = SVCCV(Cs=[100], gammas=[0.02], **options).fit(X, y)
    assert search.score(X, y) == 1
    assert search.best_score_ == pytest.approx(1 - sizes.count(1) / len(y), abs=0.01)


def test_a_fold_that_cannot_be_scored_is_left_out():
    y = np.repeat([0, 1], [40, 3])
    X = 5.0 * y[:, None] + np.random.default_rng(0).normal(size=(43, 2))
    with pytest.warns(match="Only one class"):
        search = SVCCV(Cs=[1], gammas=[0.1], scoring="roc_auc").fit(X, y)
    assert np.isnan(split_scores(search)).sum() == 2 and search.best_score_ == 1
    with pytest.raises(ValueError, match=r"No fold could be scored.*multiclass"):
        SVCCV(Cs=[1], gammas=[0.1], scoring="f1").fit(*clouds(60, classes=3))


def test_folds_are_scikit_learns_and_keep_groups_together():
    X, y = clouds(100, classes=3)
    for fold, split in zip(
        make_folds(4, X, y, True, None), StratifiedKFold(4).split(X, y), strict=True
    ):
        assert_array_equal(np.concatenate(fold), np.concatenate(split))
    groups = np.arange(100) // 7
    for cv in 4, GroupKFold(3):
        for fold in make_folds(cv, X, y, True, groups):
            assert not set(groups[fold.train]) & set(groups[fold.test])


def test_max_time_ends_the_search_with_a_usable_model(monkeypatch):
    X, y = clouds(200, distance=2)
    clock = iter(np.arange(0, 1e4, 0.01))
    monkeypatch.setattr(time, "monotonic", lambda: next(clock))
    full = len(SVCCV(n_jobs=1).fit(X, y).cv_results_["params"])
    search = SVCCV(max_time=1, n_jobs=1).fit(X, y)
    assert 1 < len(search.cv_results_["params"]) < full and search.score(X, y) > 0.9
    with pytest.warns(ConvergenceWarning, match=r"after \d of 6 points"):
        SVCCV(Cs=CS, gammas=GAMMAS, max_time=0.4, n_jobs=1).fit(X, y)
    with pytest.warns(ConvergenceWarning) as caught:
        search = SVCCV(max_time=0.02, n_jobs=1).fit(X, y)
    assert "after 0 of" in str(caught[0].message)
    assert np.isnan(search.best_score_) and search.score(X, y) > 0.9


@pytest.mark.parametrize(
    "options",
    [{"Cs": []}, {"Cs": 3}, {"Cs": [-1]}, {"gammas": ["wide"]}, {"cv": 1}, {"scoring": []}],
)
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=f"'{next(iter(options))}' parameter of SVCCV"):
        SVCCV(**options).fit(*clouds())


def test_with_no_free_variable_the_intercept_lies_midway_as_in_a_fresh_fit():
    X, y = clouds(200)
    Cs = [0.001, 0.003, 0.01, 0.03]
    ours = SVCCV(Cs=Cs, gammas=[0.1], tol=1e-9).fit(X, y)
    assert_same_search(ours, GridSearchCV(svm.SVC(tol=1e-9), {"C": Cs, "gamma": [0.1]}).fit(X, y))
