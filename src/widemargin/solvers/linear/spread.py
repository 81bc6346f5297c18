"""The data matrix of a linear machine, on a cluster's workers.

Newton steps need only its products, so rows stay where they are and a step moves a few numbers for
each. Coordinate descent, which visits one row after another, is not used.
"""

from typing import Any

import numpy as np

from widemargin.runtime.shards import Shard, SpreadRows
from widemargin.runtime.team import Team
from widemargin.solvers.linear.design import Design


def _design(shard: Shard, bias: float) -> Design:
    if "design" not in shard.kept:
        shard.kept["design"] = Design(shard.X, bias, shard.team)
    return shard.kept["design"]


def _times(shard: Shard, rows: np.ndarray, bias: float, normals: np.ndarray) -> np.ndarray:
    return _design(shard, bias).times(np.array(normals), rows.astype(np.intp)).T


def _call(shard: Shard, bias: float, name: str, rows: np.ndarray, lines: np.ndarray) -> np.ndarray:
    return getattr(_design(shard, bias), name)(np.array(lines), rows.astype(np.intp))


class SpreadDesign(Design):
    is_local, gram_cost = False, np.inf

    def __init__(self, X: SpreadRows, bias: float, team: Team) -> None:
        self.X, self.bias, self.team = X, float(bias), team
        self.count, self.width = X.shape[0], X.shape[1] + 1
        self._all = np.arange(self.count)

    def _total(self, name: str, rows: np.ndarray, lines: np.ndarray) -> np.ndarray:
        self.team.check()
        own = [(self.bias, name, each, lines.take(at, axis=-1)) for at, each in self.X.divide(rows)]
        return np.sum(self.X.call(_call, own), axis=0)

    def times(self, normals: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        scores = self.X.gather(_times, self._all if rows is None else rows, self.bias, normals)
        return np.ascontiguousarray(scores.T)

    def combine(self, duals: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        return self._total("combine", self._all if rows is None else rows, duals)

    def combine_squares(self, duals: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self._total("combine_squares", rows, duals)

    def take(self, rows: np.ndarray, weights: np.ndarray) -> Any:
        return Design(self.X[rows], self.bias, self.team).take(np.arange(len(rows)), weights)

    def gram(self, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self._total("gram", rows, weights)

    def joint_gram(self, bends: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self._total("joint_gram", rows, bends)
