import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.metrics import pairwise
from support import documents

from widemargin.kernels import RBF, ChiSquared, Laplacian, Linear, Polynomial, Sigmoid, Sum

PAIRS = [
    (Linear(), pairwise.linear_kernel, {}),
    (
        Polynomial(3, 0.3, 1.5),
        pairwise.polynomial_kernel,
        {"degree": 3, "gamma": 0.3, "coef0": 1.5},
    ),
    (Polynomial(6, 0.1, -1), pairwise.polynomial_kernel, {"degree": 6, "gamma": 0.1, "coef0": -1}),
    (RBF(0.2), pairwise.rbf_kernel, {"gamma": 0.2}),
    (Sigmoid(0.4, -1), pairwise.sigmoid_kernel, {"gamma": 0.4, "coef0": -1}),
    (Laplacian(0.1), pairwise.laplacian_kernel, {"gamma": 0.1}),
    (ChiSquared(0.1), pairwise.chi2_kernel, {"gamma": 0.1}),
]


def matrices():
    random = np.random.default_rng(0)
    yield random.uniform(size=(1, 1)), random.uniform(size=(2, 1))
    yield random.uniform(size=(101, 7)), random.uniform(size=(67, 7))
    yield random.uniform(size=(50, 600)) / 5, random.uniform(size=(33, 600)) / 5
    mixed = random.uniform(size=(170, 90)) * (
        random.uniform(size=(170, 90)) < np.geomspace(1, 0.01, 90)
    )
    mixed[5] = 0
    yield mixed[:100], mixed[100:]
    text = documents(330, 20_000)[0].toarray()
    yield text[:260], text[260:]


@pytest.mark.parametrize(
    ("kernel", "reference", "parameters"), PAIRS, ids=lambda each: str(each)[:12]
)
def test_values_match_scikit_learn_in_every_storage(kernel, reference, parameters):
    for X, Y in matrices():
        expected = reference(X, Y, **parameters)
        for first in (np.asarray, sparse.csr_array):
            for second in (np.asfortranarray, sparse.coo_array):
                assert_allclose(kernel(first(X), second(Y)), expected, rtol=1e-11, atol=1e-13)


def test_a_matrix_too_wide_for_a_table_of_its_columns():
    X, _ = documents(60)
    wide = sparse.csr_array((X.data, X.indices.astype(np.int64) << 26, X.indptr), (60, 1 << 40))
    assert_allclose(RBF(0.5)(wide[:40], wide[40:]), pairwise.rbf_kernel(X[:40], X[40:], 0.5))


def test_columns_and_weighted_sums():
    X = np.random.default_rng(0).normal(size=(300, 5))
    kernel = 2 * RBF(0.5, columns=[0, 3]) + Linear(columns=slice(1, 3)) * 0.1 + Laplacian(1.0)
    expected = 2 * pairwise.rbf_kernel(X[:, [0, 3]], gamma=0.5) + 0.1 * X[:, 1:3] @ X[:, 1:3].T
    expected += pairwise.laplacian_kernel(X, gamma=1.0)
    assert_allclose(clone(kernel)(X), expected, atol=1e-13)
    assert_allclose(kernel(sparse.csr_array(X)), expected, atol=1e-13)


@pytest.mark.parametrize("size", [1e4, 1e9, 1e15])
def test_rbf_is_exact_between_close_rows_far_from_all_others(size):
    random = np.random.default_rng(0)
    X = random.normal(size=(40, 3)) + size * random.integers(0, 3, (40, 1)) * [1, 0, 0]
    assert_allclose(RBF(0.5)(X), np.exp(-0.5 * cdist(X, X, "sqeuclidean")), atol=1e-9)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_gamma_scale_counts_a_weight_as_copies(store):
    random = np.random.default_rng(0)
    X, weights = random.poisson(0.7, (50, 6)) + 0.0, random.integers(0, 4, 50)
    gamma = RBF().resolved(store(X), weights * 1.0).gamma
    assert gamma == pytest.approx(1 / (6 * X.repeat(weights, axis=0).var()))
    assert RBF().resolved(store(X + 1e9)).gamma == pytest.approx(1 / (6 * X.var()))


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (RBF(-1), "gamma"),
        (Polynomial(2.5), "degree"),
        (Sigmoid(coef0=np.nan), "coef0"),
        (Linear(columns=[3]), "columns"),
        (Linear(columns=["age"]), "columns"),
        (Sum([RBF(), Linear()], [1, -1]), "weights"),
        (Sum([]), "kernels"),
        (ChiSquared(1.0), "Negative values"),
        (Polynomial(400, 100.0), "Scale the features"),
    ],
)
def test_bad_kernels_are_refused(kernel, message):
    with pytest.raises(ValueError, match=message):
        kernel(np.array([[1.0, -2], [3, 4]]))
