"""The kernel matrix of rows that lie on a cluster's workers.

Each shard holds the columns of its own rows. The left rows of a product visit it as *guests*.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from widemargin.kernels.composite import select_columns
from widemargin.kernels.gram import Gram, Source
from widemargin.kernels.moments import cell_moments
from widemargin.kernels.passes import Pass, Weights, make_pass
from widemargin.runtime.shards import Shard, SpreadRows
from widemargin.runtime.team import Team

SAMPLE = 1024  # rows from which costs are estimated


class Recipe(NamedTuple):
    """What a shard needs to make its part of the matrix, at first or after it was lost."""

    key: int
    kernel: Source
    may_narrow: bool
    is_wide: bool = False

    def gram(self, shard: Shard) -> Gram:
        if self.key not in shard.kept:
            gram = Gram.of(self.kernel, shard.X, shard.team, may_narrow=self.may_narrow)
            shard.kept[self.key] = gram
        return shard.kept[self.key].widened() if self.is_wide else shard.kept[self.key]


def _is_narrow(shard: Shard, recipe: Recipe) -> bool:
    return recipe.gram(shard).dtype is np.float32


def _scales(shard: Shard, rows: np.ndarray, recipe: Recipe) -> np.ndarray:
    return recipe.gram(shard).scales[rows]


def _apply(
    shard: Shard, right: np.ndarray, recipe: Recipe, guests: Any, weights: np.ndarray
) -> np.ndarray:
    gram = recipe.gram(shard)
    gram.host(guests)
    return gram.apply(np.arange(len(weights), dtype=np.uint32), weights, right)


def _apply_exactly(
    shard: Shard, left: np.ndarray, weights: np.ndarray, recipe: Recipe, X: Any
) -> np.ndarray:
    """The guests are the right rows here, since an audit has few of those."""
    return recipe.gram(shard).apply_to(left, weights, X)


def _moments(shard: Shard, weights: np.ndarray, columns: Any) -> tuple[float, float, float]:
    if not weights.any():
        return 0.0, 0.0, 0.0
    return weights.sum(), *cell_moments(select_columns(shard.X, columns), weights)


class _Columns(NamedTuple):
    rows: SpreadRows
    columns: np.ndarray | None
    shape: tuple[int, int]


@select_columns.register
def _select_columns(X: SpreadRows, columns: np.ndarray | None) -> _Columns:
    return _Columns(X, columns, X.shape if columns is None else (X.shape[0], len(columns)))


@cell_moments.register
def _cell_moments(X: _Columns, weights: np.ndarray) -> tuple[float, float]:
    shards = X.rows.shards
    own = [(weights[number::shards], X.columns) for number in range(shards)]
    totals, means, variances = np.array(X.rows.call(_moments, own)).T
    mean = np.average(means, weights=totals)
    return float(mean), float(np.average(variances + np.square(means - mean), weights=totals))


class SpreadGram(Gram):
    """Never centres the linear kernel, since each shard would choose another centre."""

    X: SpreadRows

    def __init__(self, recipe: Recipe, X: SpreadRows, team: Team) -> None:
        self.recipe, self.X, self.team = recipe, X, team
        self.dtype = np.float64 if recipe.is_wide else np.float32
        sample = X[:: X.shape[0] // SAMPLE + 1]
        self.evaluator = recipe.kernel.evaluator(sample, False).in_precision(self.dtype)
        self.cost = self.evaluator.cost
        self.scales = X.gather(_scales, np.arange(X.shape[0]), recipe)
        self.rows = X

    @classmethod
    def of(
        cls, kernel: Source, X: Any, team: Team, *, may_narrow: bool, may_centre: bool = False
    ) -> "SpreadGram":
        gram = cls.__new__(cls)
        recipe = Recipe(X.key_for(gram), kernel, may_narrow)
        is_narrow = all(X.call(_is_narrow, [(recipe,)] * X.shards))
        gram.__init__(recipe._replace(is_wide=not is_narrow), X, team)  # type: ignore[misc]
        return gram

    @cached_property
    def _widened(self) -> "SpreadGram":
        return SpreadGram(self.recipe._replace(is_wide=True), self.X, self.team)

    def widened(self) -> "SpreadGram":
        return self if self.recipe.is_wide else self._widened

    def local(self, X: Any) -> Gram:
        """The matrix of some fetched rows, here, in the same precision."""
        if self.recipe.is_wide:
            return Gram.of(self.recipe.kernel, X, self.team, may_narrow=False)
        return Gram(self.recipe.kernel.evaluator(X, False).in_precision(np.float32), X, self.team)

    def _fetched(self, rows: np.ndarray) -> tuple[Gram, np.ndarray]:
        return self.local(self.X[rows]), np.arange(len(rows), dtype=np.uint32)

    def fill(self, rows: np.ndarray, out: np.ndarray, only: np.ndarray | None = None) -> None:
        gram, index = self._fetched(rows)
        gram.fill(index, out, only)

    def strip(self, rows: np.ndarray, only: np.ndarray) -> np.ndarray:
        gram, index = self._fetched(rows)
        return gram.strip(index, only)

    def variance(self, rows: np.ndarray, weights: np.ndarray) -> float:
        gram, index = self._fetched(rows)
        return gram.variance(index, weights)

    def _batches(self, count: int) -> Iterator[slice]:
        """So that few rows are away from their shards at a time."""
        step = max(self._chunk_rows // 4, 256)
        for top in range(0, count, step):
            self.team.check()
            yield slice(top, top + step)

    def apply(self, left: np.ndarray, weights: np.ndarray, right: np.ndarray) -> np.ndarray:
        sums = np.zeros(len(right))
        for part in self._batches(len(left) if len(right) else 0):
            sums += self.X.gather(_apply, right, self.recipe, self.X[left[part]], weights[part])
        return sums

    def apply_exactly(self, left: np.ndarray, weights: np.ndarray, right: np.ndarray) -> np.ndarray:
        sums = np.zeros(len(right))
        shares = [(own, weights[places], self.recipe) for places, own in self.X.divide(left)]
        for part in self._batches(len(right)):
            guests = self.X[right[part]]
            sums[part] = sum(self.X.call(_apply_exactly, [(*each, guests) for each in shares]))
        return sums


class SpreadPass(Pass):
    """Over fetched vectors, and rows that are fetched a few at a time."""

    def sums(self, rows: SpreadRows, index: np.ndarray, team: Team) -> np.ndarray:
        arranged = self.evaluator.arrange(rows[index], team)
        return super().sums(arranged, np.arange(len(index)), team)


@make_pass.register
def _make_pass(gram: SpreadGram, weights: Weights, vectors: np.ndarray) -> Pass:
    return SpreadPass(gram.local(gram.X[vectors]), weights)
