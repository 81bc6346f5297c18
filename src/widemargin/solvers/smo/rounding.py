"""How far rounding has moved the scores K b from their values in float64.

A worst-case bound is useless here: it grows with the sum of |b| while errors mostly cancel. The
size of the rows and coefficients predicts the error to within a factor of ten, which is enough to
choose a precision. To vouch for a gap, the error is measured on rows that decide it.
"""

import numpy as np

from widemargin.kernels.gram import Gram
from widemargin.solvers.smo.selection import Pulls

SAMPLE = 64  # rows recomputed in an audit
POOL = 256  # rows nearest to violating, from which they are drawn if fewer violate
SAFETY = 6  # Any row's error is taken to be at most so many times the sample's worst.


def rounding_unit(dtype: type) -> float:
    return 2.0 ** (-24 if dtype is np.float32 else -53)


def predict_noise(scales: np.ndarray, weights: np.ndarray, dtype: type) -> float:
    used = weights.nonzero()[0]
    sizes = np.abs(weights[used]) * scales[used]
    largest = float(sizes.max(initial=0))
    if not largest:
        return 0.0
    length = largest * float(np.square(sizes / largest).sum()) ** 0.5
    return rounding_unit(dtype) * float(scales[used].max()) * length


def _nearest(slack: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(slack, min(count, len(slack)) - 1)[:count]


class Auditor:
    """Keeps a bound, the *doubt*, on each row's error. Every row must be awake."""

    def __init__(self, gram: Gram, rows: np.ndarray, weights: np.ndarray, doubt: float) -> None:
        self._gram, self._rows, self._weights = gram, rows, weights
        self._scales = np.maximum(gram.scales[rows], 1e-30)
        # What was left in rows that a refresh passed over, and that later samples cannot see.
        self._left_over = self._doubt = np.full(len(rows), doubt)

    @property
    def left_over(self) -> float:
        return float(self._left_over.max())

    def _exact_scores(self, places: np.ndarray) -> np.ndarray:
        rows, used = self._rows, self._weights.nonzero()[0]
        return self._gram.apply_exactly(rows[used], self._weights[used], rows[places])

    def audit(self, pulls: Pulls) -> float:
        """How much larger than `pulls.gap` the gap may be."""
        slack, scales = pulls.slack(), self._scales
        nearest = _nearest(slack, max(int(np.count_nonzero(slack < 0)), POOL))
        nearest = nearest[np.argsort(scales[nearest], kind="stable")]
        sample = nearest[np.arange(SAMPLE) * (len(nearest) - 1) // (SAMPLE - 1)]
        errors = np.abs(self._exact_scores(sample) - pulls.variables.score[sample])
        self._doubt = self._left_over + SAFETY * (errors / scales[sample]).max() * scales
        widest = (pulls.values + self._doubt).max(axis=(2, 3)).sum(axis=1).max()
        return max(float(widest), 0.0) - pulls.gap

    def refresh(self, pulls: Pulls) -> None:
        """Recompute the scores of the rows that may violate, as of the last audit."""
        slack, doubt = pulls.slack(), self._doubt
        is_near = slack <= doubt + doubt[slack <= doubt].max(initial=0)
        is_near[_nearest(slack, 2 * POOL)] = True  # so that the next sample shows new errors only
        near = is_near.nonzero()[0]
        pulls.variables.score[near] = self._exact_scores(near)
        doubt[near] = 0
        self._left_over = doubt
