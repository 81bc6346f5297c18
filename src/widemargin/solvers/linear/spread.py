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
    design, rows, lines = _design(shard, bias), rows.astype(np.intp), np.array(lines)
    return design.gram(rows, lines) if name == "gram" else getattr(design, name)(lines, rows)


class SpreadDesign(Design):
    can_descend = False

    def __init__(self, X: SpreadRows, bias: float, team: Team) -> None:
        self.X, self.bias, self.team = X, float(bias), team
        self.count, self.width = X.shape[0], X.shape[1] + 1
        self._all = np.arange(self.count)

    def _total(self, name: str, rows: np.ndarray, lines: np.ndarray) -> np.ndarray:
        self.team.check()
        own = [(self.bias, name, each, lines.take(at, axis=1)) for at, each in self.X.divide(rows)]
        return np.sum(self.X.call(_call, own), axis=0)

    def times(self, normals: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        scores = self.X.gather(_times, self._all if rows is None else rows, self.bias, normals)
        return np.ascontiguousarray(scores.T)

    def combine(self, duals: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        return self._total("combine", self._all if rows is None else rows, duals)

    def combine_squares(self, duals: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self._total("combine_squares", rows, duals)

    def gram(self, rows: np.ndarray, factors: np.ndarray, columns: Any = None) -> np.ndarray:
        return self._total("gram", rows, factors)
