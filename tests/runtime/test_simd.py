import numpy as np
import pytest
from numba import njit

from widemargin.runtime.simd import exp2, exp2_table, lanes, largest, load, store


@njit
def powers_and_peaks(values, table, powers, peaks):
    for at in range(0, len(values), lanes(values, 64)):
        store(powers, at, exp2(load(values, at, 64), table))
        peaks[at // lanes(values, 64)] = largest(load(values, at, 64))


@pytest.mark.parametrize(
    ("dtype", "degree", "error"),
    [(np.float32, 6, 1.5 * 2**-23), (np.float64, 11, 1.5 * 2**-52), (np.float64, 6, 1e-8)],
)
def test_exp2_is_as_right_as_its_table_and_largest_is_exact(dtype, degree, error):
    values = -np.random.default_rng(0).uniform(0, 59, 4096).astype(dtype)
    values[:4] = 0, -60, -1e30, -np.inf
    width = 64 // values.itemsize
    powers, peaks = np.empty_like(values), np.empty(len(values) // width, dtype)
    powers_and_peaks(values, exp2_table(dtype, degree, -60), powers, peaks)

    assert powers[:4].tolist() == [1, 0, 0, 0]
    assert np.abs(powers[4:] / np.exp2(values[4:].astype(np.longdouble)) - 1).max() < error
    np.testing.assert_array_equal(peaks, values.reshape(-1, width).max(axis=1))
