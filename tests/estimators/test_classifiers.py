import pickle

import numpy as np
import pandas as pd
import pytest
from exactness import as_array, binary_problems, kkt_gap, reference_kernel
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.multiclass import OneVsRestClassifier
from support import clouds, documents, solve_dual

import widemargin
from widemargin import SVC, NuSVC

KERNELS = [
    {"kernel": "linear"},
    {"kernel": "rbf"},
    {"kernel": "poly", "degree": 2, "coef0": 1},
    {"kernel": "sigmoid", "gamma": 0.02},
]


@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda each: each["kernel"])
@pytest.mark.parametrize("classes", [2, 4])
def test_the_model_and_its_attributes_are_scikit_learns(name, kernel, classes):
    X, y = clouds(160, 5, classes, distance=2)
    y, rows = np.array(list("dbca"))[y], clouds(300, 5, seed=1)[0]
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    parameters = {"gamma": 0.2, "tol": 1e-8, "break_ties": False, **kernel}
    if name == "SVC":
        parameters |= {"C": 2, "class_weight": {"b": 3}}
    ours, theirs = (
        getattr(each, name)(**parameters).fit(X, y, weights) for each in (widemargin, svm)
    )

    for attribute in ("classes_", "support_", "n_support_", "support_vectors_", "class_weight_"):
        assert_array_equal(getattr(ours, attribute), getattr(theirs, attribute))
    assert (ours.shape_fit_, ours.fit_status_) == (theirs.shape_fit_, theirs.fit_status_)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    # LIBSVM keeps kernel values in float32, which limits how well it can agree.
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=5e-3)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)
    assert_array_equal(ours.predict(rows), theirs.predict(rows))
    for shape in ("ovr", "ovo"):
        scores = (
            each.set_params(decision_function_shape=shape).decision_function(rows)
            for each in (ours, theirs)
        )
        assert_allclose(*scores, atol=1e-4)
    if kernel["kernel"] == "linear":
        assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
        assert_allclose(ours.margin_, 2 / np.linalg.norm(theirs.coef_, axis=1), rtol=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_objective_scores_and_margin_are_a_qp_solvers(seed):
    random = np.random.default_rng(seed)
    X, y = clouds(random.integers(10, 80), random.integers(1, 7), seed=seed)
    weights, signs = random.uniform(0.2, 2, len(y)), 2.0 * y - 1
    model = SVC(C=10 ** random.uniform(-1, 2), gamma=0.4, tol=1e-8, **KERNELS[seed % 3]).fit(
        X, y, weights
    )
    K, ends = reference_kernel(model, X)(X, X), signs * model.C * weights
    expected, best = solve_dual(K, signs, np.minimum(ends, 0), np.maximum(ends, 0))
    ((_, value),) = binary_problems(model, y)

    assert signs @ value - value @ K @ value / 2 == pytest.approx(best, rel=1e-8)
    assert_allclose(model.decision_function(X) - model.intercept_, K @ expected, atol=1e-5)
    assert model.margin_[0] == pytest.approx(2 / np.sqrt(expected @ K @ expected), rel=1e-5)
    assert kkt_gap(model, X, y, weights) == pytest.approx(model.kkt_gap_, abs=1e-10)


@pytest.mark.parametrize(
    ("X", "y"),
    [clouds(4000, 8, 3), clouds(2600, 200, distance=2), documents(2600)],
    ids=["narrow", "wide", "text"],
)
def test_large_problems_agree_with_scikit_learn_and_repeat(X, y):
    ours, theirs = (each(C=3, decision_function_shape="ovo").fit(X, y) for each in (SVC, svm.SVC))
    assert kkt_gap(ours, X, y) <= 1e-3
    assert_allclose(ours.decision_function(X[:400]), theirs.decision_function(X[:400]), atol=1e-2)
    assert_array_equal(as_array(SVC(C=3, n_jobs=1).fit(X, y).dual_coef_), as_array(ours.dual_coef_))


@pytest.mark.parametrize("rows", [200, 2500])
def test_one_against_the_rest(rows):
    X, y = clouds(rows, 4, 3, distance=2)
    ours = SVC(multiclass="ovr", gamma=0.3, tol=1e-6).fit(X, y)
    theirs = OneVsRestClassifier(svm.SVC(gamma=0.3, tol=1e-6)).fit(X, y)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=2e-4)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert ours.margin_.shape == (3,) and kkt_gap(ours, X, y) <= 1e-6
    with pytest.raises(ValueError, match="multiclass"):
        ours.set_params(decision_function_shape="ovo").fit(X, y)


def with_repeated_entries(X):
    halves = sparse.csr_array(X / 2)
    return sparse.csr_array(
        (halves.data.repeat(2), halves.indices.repeat(2), 2 * halves.indptr), X.shape
    )


def with_long_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


STORES = [
    *(lambda X, dtype=dtype: X.astype(dtype) for dtype in ("f2", "f4", ">f8", "u1", "i8", "O")),
    *(np.asfortranarray, np.ndarray.tolist, pd.DataFrame, lambda X: X.repeat(2, axis=1)[:, ::2]),
    *(sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_array, sparse.bsr_array),
    *(lambda X: sparse.csr_array(X.astype("u1")), with_repeated_entries, with_long_indices),
]


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize(("name", "rows"), [("SVC", 90), ("SVC", 2200), ("LinearSVC", 90)])
def test_every_storage_gives_the_same_model_and_is_left_as_it_was(store, name, rows):
    X, y = clouds(rows, 5)
    X = np.clip(np.round(30 * X), 0, 255)
    stored = store(X)
    before = pickle.dumps(stored.data if sparse.issparse(stored) else stored)
    expected, model = (getattr(widemargin, name)(tol=1e-8).fit(each, y) for each in (X, stored))
    for fitted, given in ((model, stored), (model, X), (expected, stored)):
        assert_allclose(fitted.decision_function(given), expected.decision_function(X), atol=1e-6)
    assert pickle.dumps(stored.data if sparse.issparse(stored) else stored) == before


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_predict_is_the_best_score_even_where_votes_tie(multiclass):
    X, y = clouds(2500, 2, 5, distance=0.6)
    rows = np.random.default_rng(1).uniform(-3, 3, (5000, 2))
    model = SVC(C=100, multiclass=multiclass).fit(X, y)
    assert_array_equal(model.predict(rows), model.decision_function(rows).argmax(axis=1))
    if multiclass == "ovo":
        assert (model.predict(rows) != model.set_params(break_ties=False).predict(rows)).any()


def test_nusvc_states_the_largest_nu_before_computing_any_kernel_value():
    X, y = clouds(50)[0], np.arange(50) < 10
    with pytest.raises(ValueError, match=r"at most 0\.4\."):
        NuSVC(nu=0.41, kernel=lambda *_: pytest.fail("the kernel was called")).fit(X, y)
    assert NuSVC(nu=0.4).fit(X, y).kkt_gap_ <= 1e-3
    assert NuSVC(nu=0.9, class_weight="balanced").fit(X, y).kkt_gap_ <= 1e-3


def test_nusvc_leans_ever_further_to_a_heavier_class():
    X, y = clouds(200, 2, distance=0.7)
    shares = [
        NuSVC(class_weight={1: weight}).fit(X, y).predict(X).mean() for weight in (1, 2, 3, 5, 100)
    ]
    assert shares == sorted(shares) and shares[0] < 0.6 and shares[-1] == 1


@pytest.mark.parametrize(
    ("parameter", "value"),
    [
        ("C", 0),
        ("gamma", "big"),
        ("kernel", "cubic"),
        ("tol", np.nan),
        ("n_jobs", 0),
        ("max_time", -1),
    ],
)
def test_a_bad_parameter_is_named(parameter, value):
    with pytest.raises(ValueError, match=f"'{parameter}' parameter of SVC"):
        SVC(**{parameter: value}).fit(*clouds())


def test_predict_and_the_score_agree_on_the_boundary_itself():
    X, y = clouds(2500, 3)
    model = SVC(C=0.1).fit(X, y)
    inside, outside = (X[model.predict(X) == label][:200] for label in (0, 1))
    for _ in range(30):
        middle = (inside + outside) / 2
        is_first = (model.predict(middle) == 0)[:, None]
        inside, outside = np.where(is_first, middle, inside), np.where(is_first, outside, middle)
    assert (model.decision_function(inside) <= 0).all() and (
        model.decision_function(outside) > 0
    ).all()


@pytest.mark.parametrize("name", ["SVC", "LinearSVC"])
def test_a_sparse_matrix_with_columns_beyond_its_width_is_refused(name):
    X = sparse.csr_array(np.eye(4))
    X.indices[-1] = 1_000_000
    with pytest.raises(ValueError, match="column"):
        getattr(widemargin, name)().fit(X, [0, 0, 1, 1])
