"""Weighted sums of kernel values over many rows, in one precision and a few rows at a time."""

from collections.abc import Callable
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from widemargin.kernels.evaluator import (
    MOST_LEFT_ROWS,
    NO_ADDRESSES,
    Evaluator,
    Sweep,
    alternating,
    one_sum,
)
from widemargin.kernels.gram import Gram, count_rows
from widemargin.kernels.layout import rows_holding
from widemargin.kernels.supplied import take_rows
from widemargin.kernels.tiles import Terms
from widemargin.runtime.team import Team

TASK_ENTRIES = 1 << 20  # of the data, and of the sums, that one task holds


class Weights(NamedTuple):
    """A sparse matrix of vectors x outputs."""

    vectors: np.ndarray
    outputs: np.ndarray
    values: np.ndarray
    width: int

    def as_matrix(self, vectors: int) -> Any:
        return sparse.csr_array((self.values, (self.outputs, self.vectors)), (self.width, vectors))


def by_tasks(
    X: Any, row_cost: float, outputs: int, team: Team, job: Callable[[Any], np.ndarray]
) -> np.ndarray:
    """Apply `job` to X a few rows at a time, and join the results."""
    count = count_rows(X)
    most = rows_holding(X, TASK_ENTRIES) if hasattr(X, "size") else TASK_ENTRIES
    most = max(min(most, TASK_ENTRIES // outputs) // 64, 1) * 64
    # A task spends a quarter of a millisecond in Python, so these are longer than a team's usual.
    time = min(count * row_cost, max(count * row_cost / 4, 1e6))
    spans = [
        (first, min(first + most, end))
        for begin, end in team.split(count, time, 64)
        for first in range(begin, end, most)
    ]
    if len(spans) <= 1:
        return job(X[:count] if hasattr(type(X), "is_spread") else X)
    results: dict[tuple[int, int], np.ndarray] = {}
    team.run(lambda span: results.update({span: job(take_rows(X, slice(*span)))}), spans)
    return np.concatenate([results.pop(span) for span in spans])


class Pass:
    """The vectors, ready to be swept over new rows in one precision."""

    def __init__(self, gram: Gram, weights: Weights, vectors: np.ndarray | None = None) -> None:
        """`vectors` are row numbers of `gram`, by default all."""
        vectors = np.arange(len(gram.scales)) if vectors is None else vectors
        self.evaluator: Evaluator = gram.evaluator
        self.row_cost = gram.evaluator.sum_cost(len(vectors)) + len(weights.values) / 10
        self._outputs = weights.width
        if weights.width == 1:
            values = weights.values
            turns = alternating(values) if gram.dtype is np.float32 else slice(None)
            vectors, values = vectors[weights.vectors][turns], values[turns]
        else:
            by_vector = weights.vectors.argsort(kind="stable")
            places = weights.vectors[by_vector]
        self._sweeps: list[Sweep] = []
        for top in range(0, len(vectors), MOST_LEFT_ROWS):
            part = slice(top, top + MOST_LEFT_ROWS)
            if weights.width == 1:
                terms = one_sum(values[part], gram.dtype)
            else:
                own = by_vector[slice(*places.searchsorted([part.start, part.stop]))]
                terms = Terms(
                    (weights.vectors[own] - top).astype(np.uint32),
                    weights.outputs[own].astype(np.uint32),
                    weights.values[own].astype(gram.dtype),
                ).ordered()
            index = vectors[part].astype(np.uint32)
            self._sweeps.append(self.evaluator.prepare(gram.rows, index, terms))

    def sums(self, rows: Any, index: np.ndarray, team: Team) -> np.ndarray:
        sums = np.zeros((self._outputs, len(index)))
        index = index.astype(np.uint32)
        for sweep in self._sweeps:
            team.check()
            sweep(rows, index, 0, len(index), NO_ADDRESSES, sums)
        return sums

    def by_row(self, team: Team, X: Any) -> np.ndarray:
        return self.sums(self.evaluator.arrange(X, team), np.arange(count_rows(X)), team).T


@singledispatch
def make_pass(gram: Gram, weights: Weights, vectors: np.ndarray | None = None) -> Pass:
    """A pass that computes where `gram` does."""
    return Pass(gram, weights, vectors)
