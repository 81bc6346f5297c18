"""What is learned from training rows to turn each kind of cell into features.

Each field of these classes is stored in model files under its name.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from widemargin import text
from widemargin.preparation.cells import Counts

FULL = 2 / 3  # the share of cells filled, from which a sparse matrix is no smaller than an array
FEWEST_ALIKE = 32  # columns, from which a shared range is no accident
WIDE = 1000  # sparse features, from which they are taken for the words of documents
LARGE_VOCABULARY = 50_000  # terms, past which those of a single row are left out
CYCLES = {"day": 1.0, "week": 7.0, "year": 365.2425}


def _moments(values: np.ndarray, is_missing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, without overflow. A constant's is exactly 0."""
    counts = np.maximum(len(values) - is_missing.sum(axis=0), 1)
    shares = np.where(is_missing, 0, values)
    sizes = np.maximum(shares.max(axis=0), -shares.min(axis=0))
    shares /= np.where(sizes > 0, sizes, 1)
    means = shares.sum(axis=0) / counts
    shares -= means
    shares[is_missing] = 0
    return sizes * means, sizes * np.sqrt(np.einsum("ij,ij->j", shares, shares) / counts)


def _of_one_unit(values: np.ndarray, is_scaled: np.ndarray) -> np.ndarray:
    """The columns within a range that most span exactly, as pixels do. If each had its own spread,
    the noise in an image's corners would outweigh its subject."""
    if np.count_nonzero(is_scaled) < FEWEST_ALIKE:
        return np.zeros(len(is_scaled), bool)
    ends = np.column_stack([np.fmin.reduce(values), np.fmax.reduce(values)])
    ranges, counts = np.unique(ends[is_scaled], axis=0, return_counts=True)
    (low, high), is_common = ranges[counts.argmax()], 2 * counts.max() > counts.sum()
    return is_common & is_scaled & (ends[:, 0] >= low) & (ends[:, 1] <= high)


@dataclass(frozen=True)
class Numbers:
    """A missing cell becomes its column's mean, and is marked if training had any such."""

    fill: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    marked: np.ndarray  # the columns that have a feature for being missing

    @classmethod
    def learn(cls, values: np.ndarray, scale: bool) -> Self:
        is_missing = np.isnan(values)
        means, deviations = _moments(values, is_missing)
        # Standardising a rare flag would put its rows far from all others.
        is_scaled = scale & ~((values == 0) | (values == 1) | is_missing).all(axis=0)
        if (is_alike := _of_one_unit(values, is_scaled)).any():
            deviations[is_alike] = np.linalg.norm(deviations[is_alike] / np.sqrt(is_alike.sum()))
        spread = np.where(is_scaled & (deviations > 0), deviations, 1)
        return cls(
            means, np.where(is_scaled, means, 0), spread, is_missing.any(axis=0).nonzero()[0]
        )

    def __call__(self, values: Any) -> np.ndarray:
        values = values.toarray() if sparse.issparse(values) else values
        is_missing = np.isnan(values)
        features = np.empty((len(values), values.shape[1] + len(self.marked)))
        own = features[:, : values.shape[1]]
        np.subtract(values, self.centre, out=own)
        np.copyto(own, self.fill - self.centre, where=is_missing)
        own /= self.spread
        features[:, values.shape[1] :] = is_missing[:, self.marked]
        return features

    def names(self, columns: list[str]) -> list[str]:
        return [*columns, *(f"{columns[place]} is missing" for place in self.marked)]


def _move_columns(matrix: Any, places: np.ndarray, width: int) -> Any:
    """Put each entry in the column given for it, or leave it out where that is -1."""
    is_kept = places >= 0
    ends = np.append(0, is_kept.cumsum())[matrix.indptr]
    values = matrix.data[is_kept].astype(np.float64, copy=False)
    kind = np.int32 if len(values) < 2**31 else np.int64
    entries = values, places[is_kept].astype(kind), ends.astype(kind)
    return sparse.csr_array(entries, (matrix.shape[0], width))


@dataclass(frozen=True)
class SparseNumbers:
    """Each column goes to a range of 1 in a way that leaves its zeros alone."""

    used: np.ndarray  # the columns with any entry in training
    centre: np.ndarray  # 0, but for a column without zeros
    spread: np.ndarray

    @classmethod
    def learn(cls, matrix: Any, scale: bool) -> Self:
        places, used = pd.factorize(matrix.indices, sort=True)
        if not scale:
            return cls(used, np.zeros(len(used)), np.ones(len(used)))
        matrix = _move_columns(matrix, places, len(used)).tocsc()
        low, high = (each.toarray().ravel() for each in (matrix.min(axis=0), matrix.max(axis=0)))
        centre = np.clip(0, low, high)
        spread = np.maximum(high - centre, centre - low)
        # Small values in wide data are weights such as tf-idf, which enlarging would undo.
        spread = np.maximum(spread, 1) if len(used) >= WIDE else np.where(spread > 0, spread, 1)
        return cls(used, centre, spread)

    def __call__(self, matrix: Any) -> Any:
        matrix = sparse.csr_array(matrix)
        places = pd.Index(self.used).get_indexer(matrix.indices)
        matrix = _move_columns(matrix, places, len(self.used))
        if self.centre.any():
            ones = sparse.csr_array(np.ones((matrix.shape[0], 1)))
            matrix = matrix - ones @ sparse.csr_array(self.centre[None])
        matrix.data /= self.spread[matrix.indices]
        return matrix

    def names(self, columns: list[str]) -> list[str]:
        return columns


def learn_numbers(values: Any, scale: bool) -> Numbers | SparseNumbers:
    if not sparse.issparse(values):
        return Numbers.learn(values, scale)
    if values.nnz >= FULL * values.shape[0] * values.shape[1]:
        return Numbers.learn(values.toarray(), scale)
    return SparseNumbers.learn(values, scale)


@dataclass(frozen=True)
class Dates:
    """The moment, standardised, and its place in each cycle that the training rows go through."""

    moment: Numbers
    cycles: list[str]

    @classmethod
    def learn(cls, days: np.ndarray) -> Self:
        known = days[~np.isnan(days)]
        cycles = [
            name
            for name, length in CYCLES.items()
            if len(known) and np.ptp(known) > length and np.ptp(known % length) > 0
        ]
        return cls(Numbers.learn(days[:, None], True), cycles)

    def __call__(self, days: np.ndarray) -> np.ndarray:
        angles = 2 * np.pi * days[:, None] / [CYCLES[each] for each in self.cycles]
        waves = np.nan_to_num(np.hstack([np.sin(angles), np.cos(angles)]))
        return np.hstack([self.moment(days[:, None]), waves])

    def names(self, column: str) -> list[str]:
        waves = [f"{column}: {wave} of {each}" for wave in ("sin", "cos") for each in self.cycles]
        return self.moment.names([column]) + waves


def _rows_with(counts: Counts) -> np.ndarray:
    return np.bincount(counts.matrix.indices, minlength=len(counts.names))


def _places(counts: Counts, names: list[str]) -> np.ndarray:
    return pd.Index(names, object).get_indexer(counts.names)[counts.matrix.indices]


@dataclass(frozen=True)
class Categories:
    """A feature for each category of several rows, and a last one for the rare and the new."""

    levels: list[str]

    @classmethod
    def learn(cls, counts: Counts) -> Self:
        return cls(sorted(counts.names[_rows_with(counts) > 1]))

    def __call__(self, counts: Counts) -> Any:
        width = len(self.levels) + 1
        return _move_columns(counts.matrix, _places(counts, self.levels) % width, width)

    def names(self, column: str) -> list[str]:
        return [f"{column} = {each or 'missing'}" for each in [*self.levels, "another"]]


@dataclass(frozen=True)
class Words:
    """Tf-idf: (1 + log count) x (1 + log((1 + rows) / (1 + rows with the term))), at length 1."""

    terms: list[str]
    weights: np.ndarray
    tokenizer: int  # its version

    @classmethod
    def learn(cls, counts: Counts) -> Self:
        rows = _rows_with(counts)
        kept = (rows > (np.count_nonzero(rows) > LARGE_VOCABULARY)).nonzero()[0]
        kept = kept[np.argsort(counts.names[kept])]  # The held-out rows have no say in the order.
        weights = 1 + np.log((1 + counts.matrix.shape[0]) / (1 + rows[kept]))
        return cls(list(counts.names[kept]), weights, text.VERSION)

    def __call__(self, counts: Counts) -> Any:
        matrix = _move_columns(counts.matrix, _places(counts, self.terms), len(self.terms))
        matrix.data = (1 + np.log(matrix.data)) * self.weights[matrix.indices]
        matrix.sort_indices()
        matrix.data /= np.sqrt(matrix.power(2).sum(axis=1)).repeat(np.diff(matrix.indptr))
        return matrix

    def names(self, column: str) -> list[str]:
        return [f"{column}: {each}" for each in self.terms]
