import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from widemargin.kernels import RBF
from widemargin.kernels.expansion import Expansion
from widemargin.kernels.gram import Gram
from widemargin.kernels.local import LocalEvaluator
from widemargin.kernels.passes import Weights
from widemargin.runtime.team import Team

RANDOM = np.random.default_rng(0)
SIGNED_CATEGORIES = np.eye(30)[RANDOM.integers(30, size=2600)] * RANDOM.choice([-1, 1], (2600, 1))
CATEGORIES = np.hstack([RANDOM.uniform(size=(2600, 3)), SIGNED_CATEGORIES])
CASES = {
    "plane": (RANDOM.normal(size=(2600, 2)), 150),
    "categories": (CATEGORIES, 25),
    "sparse": (sparse.csr_array(CATEGORIES), 25),
}


def exact(X, Y, gamma):
    X, Y = (each.toarray() if sparse.issparse(each) else each for each in (X, Y))
    return np.exp(-gamma * cdist(X, Y, "sqeuclidean"))


@pytest.mark.parametrize("name", CASES)
def test_no_value_above_the_floor_is_passed_over(name):
    X, gamma = CASES[name]
    gram = Gram.of(RBF(gamma), X, Team(2), may_narrow=True)
    left, right = np.split(np.random.default_rng(1).permutation(2600).astype(np.uint32), [2100])
    weights = np.random.default_rng(1).uniform(1, 2, 2100)
    expected = weights @ exact(X[left], X[right], gamma)

    assert gram.evaluator.near_share < 0.5
    assert_allclose(gram.apply(left, weights, right), expected, rtol=1e-3, atol=1e-16)
    assert_allclose(gram.apply_exactly(left, weights, right), expected, rtol=1e-11, atol=1e-16)


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("name", CASES)
def test_a_prediction_does_not_depend_on_its_neighbours_in_the_batch(name, outputs):
    X, gamma = CASES[name]
    matrix = sparse.random_array((2100, outputs), density=0.7, rng=0)
    weights = Weights(matrix.row, matrix.col, matrix.data - 0.5, outputs)
    expansion, rows = Expansion(RBF(gamma), X[:2100], weights, 1e-4), X[2100:] * 1.1
    sums = expansion(rows, Team(2), np.transpose)

    assert isinstance(expansion.prepare(Team(1)).evaluator, LocalEvaluator)
    assert_allclose(sums, exact(rows, X[:2100], gamma) @ weights.as_matrix(2100).T, atol=1e-4)
    for part in slice(7, 8), slice(20, 31), slice(100, 150), slice(150, 400):
        assert_array_equal(expansion(rows[part], Team(1), np.transpose), sums[part])


def test_a_wide_kernel_is_not_sorted():
    gram = Gram.of(RBF(1.0), CATEGORIES, Team(1), may_narrow=True)
    assert not isinstance(gram.evaluator, LocalEvaluator)
