"""The linear kernel, whose weighted sums of rows collapse into one vector."""

from dataclasses import dataclass

import numpy as np

from widemargin.kernels.evaluator import Sweep
from widemargin.kernels.rows import Rows
from widemargin.kernels.tiled import PACKING_ROWS, Arranged, TiledEvaluator
from widemargin.kernels.tiles import Terms
from widemargin.runtime.compiled import compiled


@compiled
def _collapse(
    rows: Rows, index: np.ndarray, weights: np.ndarray, depth: int, normal: np.ndarray
) -> None:
    dense, bounds, columns, values, _ = rows
    for place in range(len(index)):
        row, weight = index[place], np.float64(weights[place])
        for feature in range(dense.shape[1]):
            normal[feature] += weight * dense[row, feature]
        for entry in range(bounds[row, 0], bounds[row, 2]):
            normal[columns[entry] + depth * (entry >= bounds[row, 1])] += weight * values[entry]


@compiled
def _project(
    rows: Rows, index: np.ndarray, normal: np.ndarray, depth: int, sums: np.ndarray
) -> None:
    dense, bounds, columns, values, _ = rows
    for place in range(len(index)):
        row, total = index[place], 0.0
        for feature in range(dense.shape[1]):
            total += normal[np.uintp(feature)] * dense[row, np.uintp(feature)]
        for entry in range(bounds[row, 0], bounds[row, 2]):
            feature = columns[np.uintp(entry)] + depth * (entry >= bounds[row, 1])
            total += normal[np.uintp(feature)] * values[np.uintp(entry)]
        sums[place] += total


@dataclass(frozen=True)
class LinearEvaluator(TiledEvaluator):
    def sum_cost(self, left_rows: int) -> float:
        return PACKING_ROWS * self.layout.cost

    def prepare(self, left: Arranged, index: np.ndarray, terms: Terms) -> Sweep:
        if not len(terms.rows) or terms.outputs.any():
            return super().prepare(left, index, terms)
        depth = self.layout.depth
        normal = np.zeros(depth + self.layout.rare)
        _collapse(left.rows, index[terms.rows], terms.weights, depth, normal)
        return lambda right, right_index, begin, end, _, sums: _project(
            right.rows, right_index[begin:end], normal, depth, sums[0, begin:end]
        )
