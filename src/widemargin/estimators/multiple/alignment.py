"""Kernel weights by centred alignment (Cortes, Mohri and Rostamizadeh, 2012).

They are the weights, none negative, whose sum of centred kernels lies nearest the targets' own
kernel. No machine is trained.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from widemargin.kernels.gram import Gram

SAMPLE = 2048  # rows
STRIP_ENTRIES = 1 << 22  # of all the kernels together, held at a time


def _products(
    grams: Sequence[Gram], rows: np.ndarray, shares: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Inner products of the centred kernels, the targets' last, and their diagonals' part."""
    means = np.array([gram.apply(rows, shares, rows) for gram in grams])
    means -= (means @ shares)[:, None] / 2
    targets, roots = targets - shares @ targets, np.sqrt(shares)
    products, diagonals = np.zeros((len(grams) + 1,) * 2), np.empty((len(grams) + 1, len(rows)))
    step = max(STRIP_ENTRIES // (len(grams) * len(rows)), 1)
    for top in range(0, len(rows), step):
        own = np.arange(top, min(top + step, len(rows)))
        strips = np.empty((len(grams) + 1, len(own), len(rows)))
        strips[-1] = targets[own] @ targets.T
        for gram, mean, strip in zip(grams, means, strips, strict=False):
            np.subtract(gram.strip(rows, own), mean, out=strip)
            strip -= mean[own, None]
        strips *= roots[own, None] * roots
        diagonals[:, own] = strips[:, own - top, own]
        products += np.inner(*[strips.reshape(len(strips), -1)] * 2)
    return products, diagonals @ diagonals.T


def align(
    grams: Sequence[Gram],
    scales: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    targets: np.ndarray,
    sampled_share: float,
) -> np.ndarray:
    """Weights of any length for the kernels times `scales`, from these `rows` of the data.

    `targets` has a line for each of them.
    """
    products, diagonal = _products(grams, rows, weights / weights.sum(), targets)
    # The diagonal is more of a sample's matrix than of the whole, and favours narrow kernels.
    products -= (1 - sampled_share) * diagonal
    products *= np.outer(*[np.append(scales, 1)] * 2)
    values, vectors = np.linalg.eigh(products)
    root = (vectors * np.sqrt(np.maximum(values, 0))).T
    return nnls(root[:, :-1], root[:, -1])[0]
