"""Dividing a classifier's rows between its machines."""

import numpy as np

from widemargin.estimators.copies import Copies
from widemargin.estimators.multiclass import OneVsOne, Scheme
from widemargin.solvers.smo.problem import Problem


def _table(signs: np.ndarray | float, bounds: np.ndarray) -> np.ndarray:
    """A problem's target, lower bounds and upper bounds."""
    table = np.empty((3, 1, len(bounds)))
    table[0], bounds = signs, signs * bounds
    table[1], table[2] = np.minimum(bounds, 0), np.maximum(bounds, 0)
    return table


class BinaryProblems:
    """Makes each machine's problem, in C-SVC's form. `labels` are by row number."""

    def __init__(self, scheme: Scheme, copies: Copies, labels: np.ndarray, unit: float) -> None:
        self._rows, self._labels = copies.rows, labels[copies.rows]
        self._bounds = unit * copies.weights[copies.rows]
        self._pairs: list[tuple[int, int]] = []
        if isinstance(scheme, OneVsOne):
            # There may be thousands of small problems, so each class's part is made only once.
            order = self._labels.argsort(kind="stable")
            rows, bounds = self._rows[order], self._bounds[order]
            ends = np.bincount(self._labels).cumsum().tolist()
            spans = list(map(slice, [0, *ends], ends))
            positive, negative = _table(1.0, bounds), _table(-1.0, bounds)
            self._parts = [(rows[span], positive[..., span], negative[..., span]) for span in spans]
            self._pairs = list(zip(scheme.firsts.tolist(), scheme.seconds.tolist(), strict=True))

    def make(self, output: int, tolerance: float, keeps_scores: bool) -> Problem:
        segments: tuple[np.ndarray, ...]
        if self._pairs:
            first, second = self._pairs[output]
            (rows, positive, _), (other_rows, _, negative) = self._parts[first], self._parts[second]
            segments, table = (rows, other_rows), np.concatenate((positive, negative), axis=2)
        else:
            segments = (self._rows,)
            table = _table(np.where(self._labels == output, 1.0, -1.0), self._bounds)
        return Problem(segments, table[0], table[1], table[2], tolerance, keeps_scores=keeps_scores)
