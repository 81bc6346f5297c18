"""The hinge and epsilon-insensitive losses and their squares, which are one loss:

    loss(z) = the largest  b (target - z) - epsilon |b| - softness b^2 / 2  for lower <= b <= upper

Its dual coordinate descent is that of Hsieh et al. (2008) and Ho and Lin (2012).
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from widemargin.runtime.compiled import compiled, counter
from widemargin.solvers.linear.design import Design, add_row, dot, prefetch_row
from widemargin.solvers.linear.loss import Curvature, Point, shuffle


@compiled
def _descend(
    starts: np.ndarray,
    columns: Any,
    values: np.ndarray,
    bias: float,
    norms: np.ndarray,
    target: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    softness: np.ndarray,
    epsilon: float,
    normal: np.ndarray,
    duals: np.ndarray,
    rows: np.ndarray,
    tolerance: float,
    most_visits: int,
    seed: int,
) -> int:
    count, visits, state = len(rows), counter(0), np.uint64(seed)
    worst = np.inf
    while worst > tolerance and visits < most_visits:
        state = shuffle(rows, count, state)
        # A row with room, beside the last pass's worst violation, is unlikely to move again.
        # Small violations can wait: mending one costs more than finding it.
        floor = max(tolerance, worst if worst < np.inf else 0) / 30
        roomy, worst, kept = -worst / 16, 0.0, counter(0)
        for place in range(count):
            row = rows[place]
            prefetch_row(starts, columns, values, rows[min(place + 1, count - 1)])
            dual, score = duals[row], dot(starts, columns, values, row, normal) + bias * normal[-1]
            pull = target[row] - score - softness[row] * dual
            rise = pull - (epsilon if dual >= 0 else -epsilon) if dual < upper[row] else -np.inf
            fall = -pull - (epsilon if dual <= 0 else -epsilon) if dual > lower[row] else -np.inf
            violation = rise if rise > fall else fall
            rows[kept] = row
            kept += violation >= roomy
            if violation > floor:
                worst, bend = max(worst, violation), norms[row] + softness[row] + 1e-300
                free = pull + bend * dual
                free = (free - min(max(free, -epsilon), epsilon)) / bend
                duals[row] = min(max(free, lower[row]), upper[row])
                add_row(starts, columns, values, row, duals[row] - dual, normal)
                normal[-1] += bias * (duals[row] - dual)
        visits, count = visits + count, kept
    return visits


@dataclass(frozen=True)
class MarginLoss:
    """Arrays run over rows."""

    target: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    softness: np.ndarray
    epsilon: float
    is_smooth: bool

    @classmethod
    def of(
        cls, target: np.ndarray, costs: np.ndarray, epsilon: float | None, is_squared: bool
    ) -> "MarginLoss":
        """Classification, with targets of +1 and -1, if `epsilon` is None."""
        upper = np.where(costs > 0, np.inf, 0) if is_squared else costs
        lower, softness = -upper, is_squared / np.where(costs > 0, 2 * costs, 1)
        if epsilon is None:
            lower, upper = np.where(target < 0, lower, 0), np.where(target > 0, upper, 0)
        return cls(target, lower, upper, softness, float(epsilon or 0), is_squared)

    def feasible(self, duals: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(duals, self.lower), self.upper)

    def violations(self, scores: np.ndarray, duals: np.ndarray) -> np.ndarray:
        dual, epsilon = duals[0], self.epsilon
        pull = self.target - scores[0] - self.softness * dual
        rise = np.where(dual < self.upper, pull - np.where(dual >= 0, epsilon, -epsilon), -np.inf)
        fall = np.where(dual > self.lower, -pull - np.where(dual <= 0, epsilon, -epsilon), -np.inf)
        return np.maximum(rise, fall)

    def _excess(self, scores: np.ndarray) -> np.ndarray:
        residual = self.target - scores
        return residual - residual.clip(-self.epsilon, self.epsilon) if self.epsilon else residual

    def duals_at(self, scores: np.ndarray) -> np.ndarray:
        duals = self._excess(scores)
        duals /= self.softness
        return np.minimum(np.maximum(duals, self.lower, out=duals), self.upper, out=duals)

    def bound(self, scores: np.ndarray, duals: np.ndarray) -> float:
        gains = duals * (self.target - scores - self.softness * duals / 2)
        return float(gains.sum() - (self.epsilon and self.epsilon * np.abs(duals).sum()))

    def value(self, scores: np.ndarray) -> float:
        if self.is_smooth:
            return self.bound(scores, self.duals_at(scores))
        excess = self._excess(scores)
        return float(np.maximum(excess * self.lower, excess * self.upper).sum())

    def curvature(self, duals: np.ndarray) -> Curvature:
        is_free = (self.lower < duals) & (duals < self.upper)
        return Curvature(
            (is_free & (duals != 0) if self.epsilon else is_free) / self.softness, None
        )

    def smoothed(self, duals: np.ndarray, width: float) -> "MarginLoss":
        costs, scale = np.maximum(self.upper, -self.lower), float(np.abs(self.target).mean()) or 1.0
        softness = width * scale / np.where(costs > 0, costs, 1)
        target = self.target + softness * duals[0]
        return replace(self, target=target, softness=softness, is_smooth=True)

    def descend(
        self,
        design: Design,
        point: Point,
        rows: np.ndarray,
        tolerance: float,
        visits: int,
        seed: int,
    ) -> int:
        return _descend(
            *design.arrays,
            design.bias,
            design.squared_norms,
            self.target,
            self.lower,
            self.upper,
            self.softness,
            self.epsilon,
            point.normals[0],
            point.duals[0],
            rows,
            tolerance,
            visits,
            seed,
        )
