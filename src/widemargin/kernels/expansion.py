"""A fitted model's sums of kernel values: K[X, vectors] @ weights."""

import threading
from collections.abc import Callable
from functools import partial, singledispatch
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from widemargin.kernels.evaluator import (
    MOST_LEFT_ROWS,
    NO_ADDRESSES,
    Evaluator,
    Sweep,
    alternating,
    padded,
)
from widemargin.kernels.gram import Gram, Source, count_rows
from widemargin.kernels.supplied import take_rows
from widemargin.kernels.tiles import TALL, Terms
from widemargin.runtime.team import Team

# Takes the sums (outputs x rows) of some rows to an array with one entry, or line, for each row.
Finish = Callable[[np.ndarray], np.ndarray]
# Whether, for each row, an error of this size in its sums could change what is made of them.
IsClose = Callable[[np.ndarray, float], np.ndarray]

LARGEST_ERROR_FOR_CHOICES = 100  # tolerances; beyond it too many rows would be close
TASK_ENTRIES = 1 << 20  # of the data, and of the sums, that one task holds
SAMPLE = 128  # support vectors on which float32 is tried
SAFETY = 2.5  # The worst row's error is taken to be at most so many times theirs.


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
    most = max(TASK_ENTRIES // max(outputs, getattr(X, "size", 0) // max(count, 1)) // 64, 1) * 64
    spans = [
        (first, min(first + most, end))
        for begin, end in team.split(count, count * row_cost, 64)
        for first in range(begin, end, most)
    ]
    if len(spans) <= 1:
        return job(X)
    results: dict[tuple[int, int], np.ndarray] = {}
    team.run(lambda span: results.update({span: job(take_rows(X, slice(*span)))}), spans)
    return np.concatenate([results.pop(span) for span in spans])


class Pass:
    """The vectors, ready to be swept over new rows in one precision."""

    def __init__(self, gram: Gram, weights: Weights, vectors: np.ndarray | None = None) -> None:
        """`vectors` are row numbers of `gram`, by default all."""
        vectors = np.arange(len(gram.scales)) if vectors is None else vectors
        self.evaluator: Evaluator = gram.evaluator
        self.reach = gram.scales.max(initial=0)
        self.row_cost = gram.evaluator.sum_cost(len(vectors)) + len(weights.values) / 10
        self._outputs = weights.width
        order, places = vectors, weights.vectors
        if weights.width == 1:
            order, places = vectors[places], np.arange(len(places))
            if gram.dtype is np.float32:
                turns = alternating(weights.values)
                order, places = order[turns], np.argsort(turns)
        pieces, rows = np.divmod(places.astype(np.int64), MOST_LEFT_ROWS)
        tiles = pieces * MOST_LEFT_ROWS + rows // TALL
        by_tile = np.argsort((tiles * weights.width + weights.outputs) * TALL + rows % TALL)
        ends = np.searchsorted(pieces[by_tile], np.arange(len(order) // MOST_LEFT_ROWS + 2))
        self._sweeps: list[Sweep] = []
        for piece, top in enumerate(range(0, len(order), MOST_LEFT_ROWS)):
            own = by_tile[ends[piece] : ends[piece + 1]]
            terms = Terms(
                rows[own].astype(np.uint32),
                weights.outputs[own].astype(np.uint32),
                weights.values[own].astype(gram.dtype),
            )
            index = order[top : top + MOST_LEFT_ROWS].astype(np.uint32)
            self._sweeps.append(self.evaluator.prepare(gram.rows, index, terms))

    def sums(self, rows: Any, index: np.ndarray, team: Team) -> np.ndarray:
        sums = np.zeros((self._outputs, padded(len(index), self.evaluator.dtype)))
        index = index.astype(np.uint32)
        for sweep in self._sweeps:
            team.check()
            sweep(rows, index, 0, len(index), NO_ADDRESSES, sums)
        return sums[:, : len(index)]

    def by_row(self, team: Team, X: Any) -> np.ndarray:
        return self.sums(self.evaluator.arrange(X, team), np.arange(count_rows(X)), team).T


@singledispatch
def make_pass(gram: Gram, weights: Weights, vectors: np.ndarray | None = None) -> Pass:
    """A pass that computes where `gram` does."""
    return Pass(gram, weights, vectors)


class Expansion:
    """Evaluates in float32 only where that is known to be harmless, whatever the batch."""

    _gram_type = Gram

    def __init__(self, kernel: Source, vectors: Any, weights: Weights, tolerance: float) -> None:
        """Sums stay within `tolerance` of float64's. With 0, float32 is never used."""
        self._definition = kernel, vectors, weights, tolerance
        self._kernel, self.vectors, self._weights, self._tolerance = self._definition
        self._lock = threading.Lock()
        self._passes: list[Pass] = []  # in float32 if possible, then in float64
        self._error = np.inf

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._definition

    def prepare(self, team: Team) -> None:
        """Do ahead of time what the first evaluation would."""
        with self._lock:
            if self._passes:
                return
            count = count_rows(self.vectors)
            may_narrow = self._tolerance > 0 and count > SAMPLE
            gram = self._gram_type.of(self._kernel, self.vectors, team, may_narrow=may_narrow)
            passes = [make_pass(gram, self._weights)]
            if gram.dtype is np.float32:
                passes.append(make_pass(gram.widened(), self._weights))
                # Errors are largest where support vectors crowd, or where they are largest.
                spread = np.arange(SAMPLE * 3 // 4) * count // (SAMPLE * 3 // 4)
                largest = np.argpartition(gram.scales, -(SAMPLE // 4))[-(SAMPLE // 4) :]
                sample = self.vectors[np.concatenate([spread, largest])]
                narrow, wide = (
                    by_tasks(sample, each.row_cost, 1, team, partial(each.by_row, team))
                    for each in passes
                )
                self._error = SAFETY * np.abs(narrow - wide).max()
            self._passes = passes

    def __call__(
        self,
        X: Any,
        team: Team,
        finish: Finish,
        is_close: IsClose | None = None,
        is_choice: bool = False,
    ) -> np.ndarray:
        """Rows that are close get float64. If `finish` makes a choice, and no other row's choice
        could change, those others can bear a larger error."""
        self.prepare(team)
        first, wide = self._passes[0], self._passes[-1]
        if self._error > (LARGEST_ERROR_FOR_CHOICES if is_choice else 1) * self._tolerance:
            first = wide

        def evaluate(X: Any) -> np.ndarray:
            rows = first.evaluator.arrange(X, team)
            sums = first.sums(rows, np.arange(count_rows(X)), team)
            if first is not wide:
                is_unsure = first.evaluator.scales(rows) > first.reach
                if is_close:
                    is_unsure |= is_close(sums, SAFETY * self._error)
                if is_unsure.any():
                    sums[:, is_unsure] = wide.by_row(team, X[is_unsure.nonzero()[0]]).T
            return finish(sums)

        return by_tasks(X, first.row_cost, self._weights.width, team, evaluate)
