import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import pairwise_kernels
from support import clouds, documents

from widemargin.kernels import RBF, Linear
from widemargin.kernels import gram as gram_module
from widemargin.kernels.evaluator import padded
from widemargin.kernels.gram import Gram
from widemargin.runtime.team import Team

DATA = {"dense": clouds(2500, 9)[0], "text": documents(2500)[0]}


@pytest.mark.parametrize("name", DATA)
@pytest.mark.parametrize(("kernel", "metric"), [(RBF(0.1), "rbf"), (Linear(), "linear")])
def test_sums_in_float32_and_exactly(name, kernel, metric, monkeypatch):
    X, random = DATA[name], np.random.default_rng(0)
    gram = Gram.of(kernel, X, Team(2), may_narrow=True)
    left, right = (random.permutation(2500)[:count].astype(np.uint32) for count in (2300, 701))
    weights = random.normal(size=len(left))
    expected = weights @ pairwise_kernels(X[left], X[right], metric, filter_params=True, gamma=0.1)

    assert gram.dtype is np.float32
    assert_allclose(
        gram.apply(left, weights, right), expected, atol=1e-6 * np.abs(expected).max() + 3e-5
    )
    assert_allclose(gram.apply_exactly(left, weights, right), expected, atol=1e-11)
    monkeypatch.setattr(gram_module, "CHUNK_ENTRIES", 1000)
    assert_allclose(gram.apply_exactly(left, weights, right), expected, atol=1e-11)


@pytest.mark.parametrize("name", DATA)
def test_a_mirrored_block_has_the_bits_of_rows_computed_one_by_one(name):
    gram = Gram.of(RBF(0.1), DATA[name], Team(2), may_narrow=True)
    rows = np.random.default_rng(0).permutation(2500)[:777].astype(np.uint32)
    mirrored, direct = np.zeros((2, 777, padded(777, np.float32)), np.float32)
    gram.fill(rows, mirrored)
    gram.fill(rows, direct, only=np.arange(777))
    assert_array_equal(mirrored[:, :777], direct[:, :777])


@pytest.mark.parametrize("factor", [1e-25, 1e4, 1e25])
def test_numbers_beyond_float32_get_float64(factor):
    kernel = Linear() if factor < 1 else RBF(1.0)
    assert Gram.of(kernel, DATA["dense"] * factor, Team(1), may_narrow=True).dtype is np.float64
