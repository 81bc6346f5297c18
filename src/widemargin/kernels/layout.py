"""Which features are multiplied densely and which sparsely.

Whether a matrix arrives dense or sparse says little about its fastest product: images are mostly
zeros, and text has a few words in nearly every row. So each feature is one of three kinds.

- *Dense* features are in most rows. They are stored whole, and can be centred.
- *Common* features are stored sparsely, and multiplied with a dense panel.
- *Rare* features are stored sparsely, and matched through an inverted index.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

Matrix = Any  # a two-dimensional array of numbers, or a CSR matrix without duplicate entries

# Shares of the rows above which each product beats the next sparser one.
DENSE_SHARE = 0.4
COMMON_SHARE = 1 / 24
# The inverted index has a fixed cost, which this many features repay.
FEWEST_RARE = 1024
SAMPLE_ROWS, SAMPLE_ENTRIES = 1024, 1 << 20  # at most
FEW_FEATURES = 32  # Choosing among so few costs a small matrix more than it saves.
# Past this width, features are found by bisection instead of in a table.
WIDEST_TABLE = 1 << 22

# Nanoseconds on one core, per kernel value in float32. Only their ratios steer the solver.
FIXED_COST = 0.9
DENSE_COST = 0.047
COMMON_COST = 0.1
RARE_COST = 1.5


def rows_holding(X: Matrix, entries: int) -> int:
    """How many of X's rows hold so many entries, or at least one."""
    return max(int(entries * X.shape[0] // max(X.size, 1)), 1)


@dataclass(frozen=True)
class Layout:
    """Numbers the features in use: dense first, then common up to `depth`, then rare."""

    places: np.ndarray  # each feature's number, or -1; then a last -1
    features: np.ndarray | None  # the features that `places` covers, if not all
    centre: np.ndarray  # subtracted from the dense features
    depth: int
    rare: int
    cost: float  # nanoseconds per kernel value

    @cached_property
    def order(self) -> np.ndarray:
        """The features by their numbers, and then those of `places` that have none."""
        order = self.places[:-1].view(np.uint32).argsort(kind="stable")
        return order if self.features is None else self.features[order]

    def origin(self, width: int) -> np.ndarray:
        """The centre, as a row of the data."""
        origin = np.zeros(width)
        origin[self.order[: len(self.centre)]] = self.centre
        return origin

    def place(self, features: np.ndarray) -> np.ndarray:
        if self.features is None:
            return self.places[features]
        found = np.searchsorted(self.features, features)
        return self.places[np.where(np.append(self.features, -1)[found] == features, found, -1)]


def plan_layout(X: Matrix, centred: bool, prefer_dense: bool = False) -> Layout:
    """`prefer_dense` keeps every feature dense unless the matrix is sparse and wide."""
    features = None
    if sparse.issparse(X):
        indices, width = X.indices.astype(np.intp), X.shape[1]
        if width > WIDEST_TABLE:
            features, indices = np.unique(indices, return_inverse=True)
            width = len(features)
        rows = max(X.shape[0], 1)
        share = np.bincount(indices, minlength=width) / rows
        mean = np.bincount(indices, X.data, width) / rows
        used = share > 0
        rare = used & (share < COMMON_SHARE)
        rare &= np.count_nonzero(rare) >= FEWEST_RARE
    else:
        sample = X[:: len(X) // min(max(SAMPLE_ENTRIES // X.shape[1], 64), SAMPLE_ROWS) + 1]
        rows = max(len(sample), 1)
        mean = sample.sum(axis=0, dtype=np.float64) / rows
        is_small = len(X) <= SAMPLE_ROWS and X.shape[1] <= FEW_FEATURES
        if is_small or (share := (sample != 0).sum(axis=0) / rows).min() > DENSE_SHARE:
            places, cost = np.arange(len(mean) + 1, dtype=np.int32), DENSE_COST * len(mean)
            places[-1] = -1
            return Layout(places, None, mean * centred, len(mean), 0, FIXED_COST + cost)
        used, rare = (share > 0) | (len(sample) < len(X)), np.zeros(len(share), bool)

    dense = share > DENSE_SHARE
    common = used & ~dense & ~rare
    common_cost = COMMON_COST * (3 + share[common].sum())
    if (prefer_dense and not rare.any()) or common_cost >= DENSE_COST * np.count_nonzero(common):
        dense, common, common_cost = dense | common, common & False, 0.0
    order = np.concatenate([kind.nonzero()[0] for kind in (dense, common, rare)])
    places = np.full(len(share) + 1, -1, np.int32)
    places[order] = np.arange(len(order))
    centre, rare_share = mean[dense] * centred, share[rare]
    cost = FIXED_COST + DENSE_COST * len(centre) + common_cost
    if len(rare_share):
        cost += RARE_COST * (1 + (rare_share * rare_share).sum())
    return Layout(places, features, centre, len(order) - len(rare_share), len(rare_share), cost)
