import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from widemargin.kernels import hyperplanes
from widemargin.runtime.team import Team


@pytest.mark.parametrize("outputs", [1, 3, 4, 5, 8, 11])
@pytest.mark.parametrize("stored", [np.array, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("rows", [1, 30_000])
def test_sums_are_the_matrix_product(outputs, stored, rows):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 50)) * (random.random((rows, 50)) < 0.1)
    normals = random.normal(size=(outputs, 50))
    for each in (X, sparse.csr_array(X)):
        sums = hyperplanes.Hyperplanes(stored(normals))(each, Team(2), np.transpose)
        assert_allclose(sums, X @ normals.T, atol=1e-12)
