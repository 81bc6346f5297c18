"""The data matrix's products, against NumPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from widemargin.runtime.team import Team
from widemargin.solvers.linear.design import Design

RANDOM = np.random.default_rng(0)


def with_repeats(X):
    """Each entry as two halves, out of order."""
    X = sparse.csr_array(np.hstack([X, X]) / 2)
    return sparse.csr_array((X.data, X.indices % 30, X.indptr), (X.shape[0], 30))


@pytest.mark.parametrize("stored", [np.array, sparse.csr_array, with_repeats])
@pytest.mark.parametrize("density", [0.05, 0.9])
def test_products(stored, density):
    X = RANDOM.normal(size=(300, 30)) * (RANDOM.random((300, 30)) < density)
    design, rows = Design(stored(X), 2.0, Team(1)), RANDOM.permutation(300)[:200]
    A, weights = np.column_stack([X, np.full(300, 2.0)])[rows], RANDOM.normal(size=200)
    assert_allclose(design.squared_norms, np.square(X).sum(axis=1))
    assert_allclose(design.gram(weights, rows), A.T * weights @ A, atol=1e-10)
    if stored is not with_repeats:
        assert_allclose(design.combine_squares(weights[None], rows)[0], weights @ A**2)
    bends = 1 + RANDOM.random((4, 200))
    bends[RANDOM.integers(4, size=200), np.arange(200)] = 0
    joint = sum(
        np.kron(np.diag(d) - np.outer(d, d) / d.sum(), np.outer(x, x))
        for d, x in zip(bends.T, A, strict=True)
    )
    assert_allclose(design.joint_gram(bends, rows), joint, atol=1e-10)


def test_sums_do_not_follow_the_threads():
    X, duals = RANDOM.normal(size=(40_000, 30)), RANDOM.normal(size=(1, 40_000))
    alone, together = (Design(X, 1.0, Team(threads)).combine(duals) for threads in (1, 2))
    assert_array_equal(alone, together)
    assert_allclose(alone[:, :-1], duals @ X)
