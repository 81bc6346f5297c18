"""Kernel values on the device, against scikit-learn's."""

import numpy as np
import pytest
from scipy import sparse
from simulator import quick_barriers  # noqa: F401
from sklearn.metrics import pairwise

from widemargin.kernels import RBF, ChiSquared, Laplacian, Linear, Polynomial, Sigmoid, layout
from widemargin.kernels.cuda import expansion, tiles
from widemargin.kernels.cuda.gram import CudaGram
from widemargin.kernels.expansion import Expansion
from widemargin.kernels.passes import Weights
from widemargin.kernels.supplied import Function, Precomputed
from widemargin.runtime.cuda import download, turn
from widemargin.runtime.team import Team

KERNELS = {
    "linear": (Linear(), pairwise.linear_kernel),
    "rbf": (RBF(0.3), lambda A, B: pairwise.rbf_kernel(A, B, 0.3)),
    "poly": (Polynomial(3, 0.2, -1), lambda A, B: pairwise.polynomial_kernel(A, B, 3, 0.2, -1)),
    "sigmoid": (Sigmoid(0.2, -1), lambda A, B: pairwise.sigmoid_kernel(A, B, 0.2, -1)),
    "laplacian": (Laplacian(0.3), lambda A, B: pairwise.laplacian_kernel(A, B, 0.3)),
    "chi2": (ChiSquared(0.3), lambda A, B: pairwise.chi2_kernel(A, B, 0.3)),
    "sum": (
        2 * RBF(0.3, [0, 1, 5]) + 0.5 * Linear(),
        lambda A, B: 2 * pairwise.rbf_kernel(A[:, [0, 1, 5]], B[:, [0, 1, 5]], 0.3) + A @ B.T / 2,
    ),
}


@pytest.fixture
def mixed(monkeypatch):
    """A few rows that, stored sparsely, have dense, common and rare features."""
    for name, value in {"FEWEST_RARE": 1, "COMMON_SHARE": 0.3, "COMMON_COST": 0}.items():
        monkeypatch.setattr(layout, name, value)
    random, X = np.random.default_rng(0), np.zeros((8, 9))
    for feature, count in enumerate([8, 7, 3, 3, 2, 2, 2, 1, 0]):
        X[random.choice(8, count, replace=False), feature] = random.uniform(0.5, 2, count)
    plan = layout.plan_layout(sparse.csr_array(X), False)
    assert (len(plan.centre), plan.depth, plan.rare) == (2, 4, 4)
    return X


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize(("store", "may_narrow"), [(np.array, True), (sparse.csr_array, False)])
def test_values_and_sums(mixed, name, store, may_narrow):
    kernel, reference = KERNELS[name]
    K, X = reference(mixed, mixed), store(mixed)
    gram = CudaGram.of(kernel.resolved(X), X, Team(1), may_narrow=may_narrow)
    close = {"atol": 2e-5 if gram.dtype is np.float32 else 1e-12, "rtol": 0}
    left, right, weights = np.uint32([6, 0, 3]), np.uint32([7, 3, 1]), np.array([1.0, -2, 0.5])
    expected = weights @ K[np.ix_(left, right)]

    np.testing.assert_allclose(gram.apply(left, weights, right), expected, **close)
    np.testing.assert_allclose(gram.apply_exactly(left, weights, right), expected, atol=1e-12)
    with turn():
        assert gram.keep(np.inf) == K.size * np.dtype(gram.dtype).itemsize
        np.testing.assert_allclose(download(gram.whole), K, **close)
    np.testing.assert_allclose(gram.apply(left, weights, right), expected, **close)


def test_rows_of_a_huge_norm_are_subtracted(mixed):
    X = mixed + np.arange(8)[:, None] // 4 * 1e4
    K = np.exp(-0.01 * np.square(X[:, None] - X).sum(axis=2))
    gram, rows = CudaGram.of(RBF(0.01), X, Team(1), may_narrow=True), np.arange(8, dtype=np.uint32)
    np.testing.assert_allclose(gram.apply(rows, np.ones(8), rows), K.sum(axis=0), rtol=1e-13)


def test_tiles_are_cut_to_the_memory_and_the_budget_is_kept():
    X = np.random.default_rng(0).normal(size=(tiles.SLICE + 3, 2))
    gram, weights = CudaGram.of(RBF(0.5), X, Team(1), may_narrow=False), X[:, 0]
    gram._tile_entries, rows = 2 * (len(X) + 4), np.arange(len(X), dtype=np.uint32)
    with turn():
        assert len(gram.spans(5, len(X))) == 3
        assert not gram.keep(8 * len(X) ** 2 - 1) and gram.whole is None
    expected = weights @ pairwise.rbf_kernel(X, X[:5], 0.5)
    np.testing.assert_allclose(gram.apply(rows, weights, rows[:5]), expected, atol=1e-12)


def test_supplied_kernels(mixed):
    K, rows = (mixed @ mixed.T).astype(np.float32), np.uint32([5, 2])
    gram = CudaGram.of(Precomputed(), K, Team(1), may_narrow=True)
    expected = np.float64([1, -1]) @ K[np.ix_(rows, rows)]
    np.testing.assert_allclose(gram.apply(rows, np.float64([1, -1]), rows), expected)
    with pytest.raises(ValueError, match="Python function cannot be the kernel"):
        CudaGram.of(Function(np.inner), mixed, Team(1), may_narrow=False)


@pytest.mark.parametrize("name", ["rbf", "laplacian", "sum"])
def test_expansion(mixed, name, monkeypatch):
    monkeypatch.setattr(expansion, "PIECE", 2)
    (kernel, reference), vectors = KERNELS[name], sparse.csr_array(mixed)
    weights = Weights(np.array([0, 7, 2, 3, 4, 7]), np.array([2, 0, 2, 2, 2, 2]), mixed[:6, 0], 3)
    new = mixed[:3] + np.eye(3, 9, 6)  # The last feature is in no support vector.
    on_host = Expansion(kernel.resolved(vectors), vectors, weights, 1e-4)
    twin = expansion.on_gpu(on_host)

    sums = twin(sparse.csr_array(new), Team(1), np.transpose)
    np.testing.assert_allclose(sums.T, weights.as_matrix(8) @ reference(mixed, new), atol=1e-12)
    assert isinstance(twin._exact, expansion.CudaPass) and expansion.on_gpu(on_host) is twin
    count = len(expansion._twins)
    del on_host
    assert len(expansion._twins) == count - 1
