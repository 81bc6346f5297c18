import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel

from widemargin.kernels import RBF, Polynomial
from widemargin.kernels.expansion import Expansion
from widemargin.kernels.passes import Weights
from widemargin.kernels.supplied import Precomputed
from widemargin.runtime.team import Team

RANDOM = np.random.default_rng(0)
VECTORS, ROWS = RANDOM.normal(size=(2500, 6)), RANDOM.normal(size=(3000, 6))


def weights_of(matrix):
    entries = sparse.coo_array(matrix)
    return Weights(entries.row, entries.col, entries.data, matrix.shape[1])


@pytest.mark.parametrize("outputs", [1, 7])
@pytest.mark.parametrize("size", [0.1, 30, 1000])
def test_sums_stay_within_the_tolerance_whatever_the_weights_size(outputs, size):
    matrix = size * sparse.random_array((2500, outputs), density=0.6, rng=0).toarray()
    matrix *= np.random.default_rng(1).choice([-1, 1], matrix.shape)
    expansion = Expansion(RBF(0.2), VECTORS, weights_of(matrix), 1e-4)
    sums = expansion(ROWS, Team(2), np.transpose)

    assert_allclose(sums, rbf_kernel(ROWS, VECTORS, 0.2) @ matrix, rtol=0, atol=1e-4)
    assert_array_equal(expansion(ROWS[17:18], Team(1), np.transpose), sums[17:18])
    assert_array_equal(pickle.loads(pickle.dumps(expansion))(ROWS, Team(1), np.transpose), sums)


def test_rows_far_larger_than_the_vectors_are_not_left_to_float32():
    matrix = np.random.default_rng(1).normal(size=(2500, 1)) / 100
    expansion = Expansion(Polynomial(3, 0.1, 1), VECTORS, weights_of(matrix), 1e-4)
    rows = ROWS[:4] * [[1], [30], [1e14], [1]]
    expected = polynomial_kernel(rows, VECTORS, 3, 0.1, 1) @ matrix
    assert_allclose(expansion(rows, Team(1), np.transpose), expected, rtol=1e-10, atol=1e-4)


def assert_choices_are_exact(expansion, rows, exact):
    level = np.median(exact)
    is_above = expansion(
        rows,
        Team(2),
        lambda sums: sums[0] > level,
        lambda sums, error: abs(sums[0] - level) <= error,
        is_choice=True,
    )
    is_clear = np.abs(exact - level) > 1e-10
    assert_array_equal(is_above[is_clear], (exact > level)[is_clear])


def test_choices_are_those_of_float64_even_on_the_boundary():
    matrix = 30 * np.random.default_rng(1).normal(size=(2500, 1))
    expansion = Expansion(RBF(0.2), VECTORS, weights_of(matrix), 1e-4)
    rows = ROWS[0] + 1e-7 * ROWS
    assert_choices_are_exact(expansion, rows, rbf_kernel(rows, VECTORS, 0.2) @ matrix[:, 0])


@pytest.mark.parametrize("spread", [1, 3])
def test_a_small_model_takes_short_cuts_for_choices_alone(spread):
    matrix = np.random.default_rng(1).normal(size=(2500, 1))
    expansion = Expansion(RBF(0.02), VECTORS, weights_of(matrix), 0)
    rows = spread * VECTORS[np.abs(VECTORS).sum(axis=1).argmax()] + 1e-6 * ROWS
    exact = rbf_kernel(rows, VECTORS, 0.02) @ matrix[:, 0]

    assert_choices_are_exact(expansion, rows, exact)
    assert expansion._short_cuts
    assert_allclose(expansion(rows, Team(2), np.ravel), exact, rtol=0, atol=1e-11)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16, ">f8"])
@pytest.mark.parametrize("arrange", [np.asarray, np.asfortranarray, np.flipud])
def test_a_precomputed_matrix_of_any_type_and_order(dtype, arrange):
    random = np.random.default_rng(0)
    values = arrange(random.integers(-9, 9, (101, 300)).astype(dtype))
    vectors, matrix = random.permutation(300)[:130], random.normal(size=(130, 3))
    expansion = Expansion(Precomputed(), vectors, weights_of(matrix), 1e-4)
    expected = values[:, vectors].astype(np.float64) @ matrix
    assert_allclose(expansion(values, Team(2), np.transpose), expected, atol=1e-12)
