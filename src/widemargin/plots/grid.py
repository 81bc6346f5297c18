"""A function of the plane on a fine grid, computed only where that shows."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import ndimage

COARSE = 97  # points along each axis
HALVINGS = 3


def _halve(values: np.ndarray) -> np.ndarray:
    """Twice as fine along both axes, by linear interpolation."""
    for _ in range(2):
        finer = np.repeat(values, 2, axis=0)[:-1]
        finer[1::2] = (values[:-1] + values[1:]) / 2
        values = finer.T
    return values


def evaluate(
    function: Callable[[np.ndarray], np.ndarray],
    box: np.ndarray,
    levels: Sequence[float] | np.ndarray,
    seeds: np.ndarray,
) -> np.ndarray:
    """The function of (across, up) points over the box (low corner, high corner), as up x across.

    It is computed on a coarse grid, then ever more finely where it crosses one of the levels, and
    near any seed that shows an island too small for the grid. The rest is interpolated.
    """

    def at(is_wanted: np.ndarray) -> np.ndarray:
        places = np.argwhere(is_wanted)[:, ::-1] / (len(is_wanted) - 1)
        return function(box[0] + places * (box[1] - box[0]))

    values = at(np.ones((COARSE, COARSE), bool)).reshape(COARSE, COARSE).astype(np.float64)
    is_exact = np.ones(values.shape, bool)
    seed_bands = np.digitize(function(seeds), levels)
    for _ in range(HALVINGS):
        bands = np.digitize(values, levels)
        is_edge = ndimage.maximum_filter(bands, 3) != ndimage.minimum_filter(bands, 3)
        across, up = np.rint((seeds - box[0]) / (box[1] - box[0]) * (len(bands) - 1)).astype(int).T
        is_missed = bands[up, across] != seed_bands
        is_edge[up[is_missed], across[is_missed]] = True
        values, is_wanted = _halve(values), _halve(is_edge.astype(float)) >= 0.25
        is_exact = np.kron(is_exact, [[True, False], [False, False]])[:-1, :-1]
        is_wanted &= ~is_exact
        is_exact |= is_wanted
        if is_wanted.any():
            values[is_wanted] = at(is_wanted)
    return values
