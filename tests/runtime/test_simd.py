import numpy as np
import pytest
from numba import njit

from widemargin.runtime.simd import exp2, lanes, largest, load, store


@njit
def powers_and_peaks(values, powers, peaks):
    for at in range(0, len(values), lanes(values, 64)):
        store(powers, at, exp2(load(values, at, 64)))
        peaks[at // lanes(values, 64)] = largest(load(values, at, 64))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exp2_is_right_to_the_last_place_and_largest_is_exact(dtype):
    values = -np.random.default_rng(0).uniform(0, 59, 4096).astype(dtype)
    values[:3] = 0, -1e30, -np.inf
    width = 64 // values.itemsize
    powers, peaks = np.empty_like(values), np.empty(len(values) // width, dtype)
    powers_and_peaks(values, powers, peaks)

    assert powers[0] == 1
    assert (np.finfo(dtype).tiny < powers[1:3]).all() and (powers[1:3] < 1e-17).all()
    exact = np.exp2(values[3:].astype(np.longdouble))
    assert np.abs(powers[3:] / exact - 1).max() < 1.5 * np.finfo(dtype).eps
    np.testing.assert_array_equal(peaks, values.reshape(-1, width).max(axis=1))
