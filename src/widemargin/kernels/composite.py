"""Evaluators made of others: on some of the columns, and in weighted sums."""

from dataclasses import dataclass, replace
from functools import singledispatch
from typing import Any

import numpy as np
from scipy import sparse

from widemargin.kernels.evaluator import NO_SUMS, Evaluator, Sweep, padded
from widemargin.kernels.layout import Matrix
from widemargin.kernels.stored import row_addresses, write
from widemargin.kernels.tiles import Terms
from widemargin.runtime.team import Team

WIDEST_TILE = 256  # columns of one part's values that are held at a time


@singledispatch
def select_columns(X: Matrix, columns: np.ndarray | None) -> Matrix:
    if columns is None:
        return X
    chosen = X[:, columns]
    return chosen.sorted_indices() if sparse.issparse(X) else chosen


@dataclass(frozen=True)
class Part:
    weight: float
    evaluator: Evaluator
    columns: np.ndarray | None


@dataclass(frozen=True)
class SumEvaluator:
    """Its rows are a list, with each part's own."""

    parts: tuple[Part, ...]

    @property
    def dtype(self) -> type:
        return self.parts[0].evaluator.dtype

    @property
    def cost(self) -> float:
        return sum(part.evaluator.cost + 1 for part in self.parts)

    def sum_cost(self, left_rows: int) -> float:
        return sum(part.evaluator.sum_cost(left_rows) for part in self.parts)

    def in_precision(self, dtype: type) -> "SumEvaluator":
        parts = [replace(part, evaluator=part.evaluator.in_precision(dtype)) for part in self.parts]
        is_possible = all(part.evaluator.dtype is dtype for part in parts)
        return SumEvaluator(tuple(parts)) if is_possible else self

    def arrange(self, X: Matrix, team: Team) -> list[Any]:
        return [
            part.evaluator.arrange(select_columns(X, part.columns), team) for part in self.parts
        ]

    def scales(self, rows: list[Any]) -> np.ndarray:
        pairs = zip(self.parts, rows, strict=True)
        return np.sqrt(sum(part.weight * part.evaluator.scales(own) ** 2 for part, own in pairs))

    def diagonal(self, rows: list[Any]) -> np.ndarray:
        pairs = zip(self.parts, rows, strict=True)
        return np.asarray(sum(part.weight * part.evaluator.diagonal(own) for part, own in pairs))

    def prepare(self, left: list[Any], index: np.ndarray, terms: Terms) -> Sweep:
        sweeps = [
            part.evaluator.prepare(own, index, terms._replace(weights=terms.weights * part.weight))
            for part, own in zip(self.parts, left, strict=True)
        ]

        def sweep(
            right: list[Any],
            right_index: np.ndarray,
            begin: int,
            end: int,
            addresses: np.ndarray,
            sums: np.ndarray,
        ) -> None:
            if not len(addresses) or [part.weight for part in self.parts] == [1]:
                for each, own in zip(sweeps, right, strict=True):
                    each(own, right_index, begin, end, addresses, sums)
                return
            tile: np.ndarray = np.empty(
                (len(index), padded(min(WIDEST_TILE, end - begin), self.dtype)), self.dtype
            )
            for first in range(begin, end, WIDEST_TILE):
                chosen = right_index[first : min(first + WIDEST_TILE, end)]
                total: np.ndarray = np.zeros((len(index), len(chosen)), self.dtype)
                for part, each, own in zip(self.parts, sweeps, right, strict=True):
                    each(own, chosen, 0, len(chosen), row_addresses(tile), NO_SUMS)
                    total += part.weight * tile[:, : len(chosen)]
                write(total, addresses, first)

        return sweep
