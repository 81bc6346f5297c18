"""Merging identical rows into one variable, and dealing its coefficient back out to them."""

from typing import Any

import numpy as np
from scipy import sparse

CHUNK_ENTRIES = 1 << 20


def _hash_rows(X: Any) -> np.ndarray:
    """The sines of whole numbers have no simple relation, so a product with them is a fair hash."""
    if not sparse.issparse(X):
        return np.einsum("ij,j->i", X, np.sin(np.arange(1.0, X.shape[1] + 1)))
    if X.shape[1] < X.nnz:
        return X @ np.sin(np.arange(1.0, X.shape[1] + 1))
    owners = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
    return np.bincount(owners, X.data * np.sin(X.indices + 1.0), X.shape[0])


def _first_copies(X: Any, keys: np.ndarray, hashes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each of `rows`, the first of them with the same values and the same key."""
    hashes = (hashes + np.e * keys)[rows]
    order = np.argsort(hashes)
    starts = np.append(True, hashes[order[1:]] != hashes[order[:-1]])
    firsts = np.empty_like(rows)
    firsts[order] = np.minimum.reduceat(rows[order], starts.nonzero()[0])[starts.cumsum() - 1]

    later = (firsts != rows).nonzero()[0]
    step = max(CHUNK_ENTRIES * X.shape[0] // max(X.size, 1), 1)
    for begin in range(0, len(later), step):
        places = later[begin : begin + step]
        copies, originals = rows[places], firsts[places]
        differs = np.asarray((X[copies] != X[originals]).sum(axis=1)).ravel() > 0
        differs |= keys[copies] != keys[originals]
        firsts[places[differs]] = copies[differs]
    return firsts


class Copies:
    """The rows that get a variable: those with weight, and of identical ones only the first.

    `rows` are their numbers, and `weights`, by row number, hold their copies' too. Rows are
    identical if they agree in X and in `keys`; without `keys`, none are merged. `hashes` are
    numbers that follow from each row's values or, without `keys`, from its place.
    """

    def __init__(self, X: Any, keys: np.ndarray | None, weights: np.ndarray) -> None:
        self._own, self.weights = weights, weights
        self.rows = self._members = self._firsts = weights.nonzero()[0].astype(np.uint32)
        self.hashes = np.arange(float(len(weights)))
        if keys is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                self.hashes = _hash_rows(X)
                self._firsts = _first_copies(X, keys, self.hashes, self._members)
            self.rows = self._members[self._firsts == self._members]
        self.is_merged = len(self.rows) < len(self._members)
        if self.is_merged:
            self.weights = self.merge(weights)

    def by_value(self) -> np.ndarray:
        """`rows` in an order that neither shuffling nor repeating the data changes."""
        return self.rows[np.argsort(self.hashes[self.rows])]

    def sample(self, count: int) -> np.ndarray:
        """At most `count` of `rows`, from all over the data."""
        rows = self.by_value()
        count = min(count, len(rows))
        return rows[(2 * np.arange(count) + 1) * len(rows) // (2 * count)]

    def merge(self, values: np.ndarray) -> np.ndarray:
        """Values by row number, with each copy's added to its first's."""
        return np.bincount(self._firsts, values[self._members], len(values))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Values by row number, with each first's given to its copies."""
        values = values.copy()
        values[self._members] = values[self._firsts]
        return values

    def deal(
        self, rows: np.ndarray, values: np.ndarray, unit: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Fill each row's copies in turn, each up to `unit` times its weight.

        Returns the copies that got any, their values, and the place in `rows` each came from.
        """
        is_given = np.zeros(len(self.weights), bool)
        is_given[rows] = True
        order = is_given[self._firsts].nonzero()[0]
        order = order[np.argsort(self._firsts[order], kind="stable")]
        members, firsts = self._members[order], self._firsts[order]
        begins, ends = (np.searchsorted(firsts, rows, side) for side in ("left", "right"))
        counts = ends - begins
        sources = np.repeat(np.arange(len(rows)), counts)
        turns = np.arange(len(sources)) - (counts.cumsum() - counts)[sources]
        copies = members[begins[sources] + turns]
        room, sizes = unit * self._own[copies], np.abs(values)
        is_full = (sizes >= unit * self.weights[rows])[sources]
        # The weight of the copies before each, summed by doubling so that rounding stays local.
        through, reach = self._own[copies], 1
        while (far := (turns >= reach).nonzero()[0]).size:
            through[far] += through[far - reach]
            reach *= 2
        before = np.where(turns > 0, unit * np.roll(through, 1), 0)
        shares = np.where(is_full, room, np.minimum(sizes[sources] - before, room))
        kept = shares > 0
        return copies[kept], np.copysign(shares, values[sources])[kept], sources[kept]
