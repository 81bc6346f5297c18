"""The hinge and epsilon-insensitive losses and their squares, which are one loss:

    loss(z) = the largest  b (target - z) - epsilon |b| - softness b^2 / 2  for lower <= b <= upper

Its dual coordinate descent is that of Hsieh et al. (2008) and Ho and Lin (2012).
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from widemargin.runtime.compiled import compiled, counter, inlined, inlined_sum
from widemargin.runtime.simd import prefetch
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.loss import Point, Standing, shuffle
from widemargin.solvers.linear.rows import add_row, dot, prefetch_row

Terms = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]  # the first five fields

FEW_FREE = 200  # rows
TINY = 1e-300  # added to a divisor that may be zero


@inlined
def _clip(value: float, lower: float, upper: float) -> float:
    value = value if value > lower else lower
    return value if value < upper else upper


@inlined
def _is_free(dual: float, lower: float, upper: float) -> bool:
    return (lower < dual) & (dual < upper) & (dual != 0)


@inlined
def _urges(pull: float, dual: float, lower: float, upper: float, epsilon: float) -> Any:
    """What the dual objective gains for a unit's rise of `dual`, and for a unit's fall."""
    rise = pull - (epsilon if dual >= 0 else -epsilon) if dual < upper else -np.inf
    fall = -pull - (epsilon if dual <= 0 else -epsilon) if dual > lower else -np.inf
    return rise, fall


@compiled
def _assess(
    terms: Terms,
    scores: np.ndarray,
    duals: np.ndarray,
    violations: np.ndarray,
) -> tuple[float, float]:
    target, lower, upper, softness, epsilon = terms
    value, bound = 0.0, 0.0
    for row in range(len(target)):
        residual, dual, soft = target[row] - scores[row], duals[row], softness[row]
        rise, fall = _urges(residual - soft * dual, dual, lower[row], upper[row], epsilon)
        violations[row] = rise if rise > fall else fall
        excess = residual - _clip(residual, -epsilon, epsilon)
        best = _clip(excess / (soft + TINY), lower[row], upper[row])
        value += best * (excess - soft * best / 2)
        bound += dual * (residual - soft * dual / 2) - epsilon * abs(dual)
    return value, bound


@inlined_sum
def _expand_rows(
    terms: Terms,
    scores: np.ndarray,
    change: np.ndarray,
    length: float,
    duals: np.ndarray,
    bends: np.ndarray,
) -> tuple[float, float, float]:
    target, lower, upper, softness, epsilon = terms
    value, slope, bend = 0.0, 0.0, 0.0
    for row in range(len(target)):
        residual = target[row] - (scores[0, row] + length * change[0, row])
        excess, stiffness = residual - _clip(residual, -epsilon, epsilon), 1 / softness[row]
        dual = _clip(excess * stiffness, lower[row], upper[row])
        is_free = (lower[row] < dual) & (dual < upper[row]) & (abs(residual) >= epsilon)
        stiffness = stiffness if is_free else 0.0
        value += dual * (excess - softness[row] * dual / 2)
        slope -= dual * change[0, row]
        bend += stiffness * change[0, row] * change[0, row]
        duals[0, row], bends[0, row] = dual, stiffness
    return value, slope, bend


@compiled
def _expand(terms: Terms, scores: Any, change: Any, length: float, duals: Any, bends: Any) -> Any:
    """An entry point's own sums would not vectorise."""
    return _expand_rows(terms, scores, change, length, duals, bends)


@compiled
def _descend(
    starts: np.ndarray,
    columns: Any,
    values: np.ndarray,
    bias: float,
    norms: np.ndarray,
    terms: Terms,
    normal: np.ndarray,
    duals: np.ndarray,
    rows: np.ndarray,
    total: float,
    typical_bend: float,
    age: float,
    tolerance: float,
    allowed_gap: float,
    most_visits: int,
    seed: int,
) -> int:
    """`total` is the duals' sum, and `age` counts the passes so far.

    The constant, which all rows share, would shorten every step: by half, on rows of unit length.
    So the intercept takes only a share of each step, and after each pass moves on towards the
    duals' sum, as in the method of multipliers. That needs many rows within their bounds, so with
    few, or an infinite `typical_bend`, it takes all.
    """
    target, lower, upper, softness, epsilon = terms
    count, visits, state = len(rows), counter(0), np.uint64(seed)
    worst, last_gap, gain, moved, free_rows = np.inf, 0.0, 0.0, counter(0), counter(0)
    for place in range(count):  # A soft row has no far bound to be driven against.
        row = rows[place]
        free_rows += softness[row] > 0 or _is_free(duals[row], lower[row], upper[row])
    while worst > tolerance and visits < most_visits:
        state = shuffle(rows, count, state)
        share = typical_bend * (0.02 + 50 / (free_rows + 1)) / (bias * bias + TINY)
        share = share if share < 1 and free_rows > FEW_FREE else 1.0
        # Overshooting pays the more, the slower the descent has proved to be.
        age, shortfall = age + 1, 1 / (1 + 0.7 * age / (age + 12))
        # A row with room, beside the last pass's worst violation, is unlikely to move again.
        # A step that gains little, beside the last pass's, can wait.
        roomy, least_gain = -worst / 16, gain / (moved + 1) / 100
        worst, gap, gain = 0.0, 0.0, 0.0
        kept, moved, free_rows = counter(0), counter(0), counter(0)
        for place in range(count):
            row, later = rows[place], rows[place + 4 if place + 4 < count else place]
            prefetch(starts, later)
            for array in (norms, target, lower, upper, softness, duals):
                prefetch(array, later)
            prefetch_row(starts, columns, values, rows[place + 2 if place + 2 < count else place])
            dual, score = duals[row], dot(starts, columns, values, row, normal) + bias * normal[-1]
            pull = target[row] - score - softness[row] * dual
            rise, fall = _urges(pull, dual, lower[row], upper[row], epsilon)
            violation = rise if rise > fall else fall
            rows[kept] = row
            kept += violation >= roomy
            room = upper[row] - dual if rise > fall else dual - lower[row]
            urge = violation if violation > 0 else 0.0
            reach = _clip(urge / (softness[row] + TINY), 0.0, room)
            gap += reach * (urge - softness[row] * reach / 2)
            worst = urge if urge > worst else worst
            bend = (norms[row] + share * bias * bias + softness[row] + TINY) * shortfall
            if urge * urge > least_gain * bend:
                free = pull + bend * dual
                free = (free - _clip(free, -epsilon, epsilon)) / bend
                duals[row] = _clip(free, lower[row], upper[row])
                change = duals[row] - dual
                add_row(starts, columns, values, row, change, normal)
                normal[-1] += share * bias * change
                total, gain, moved = total + change, gain + urge * abs(change), moved + 1
            free_rows += _is_free(duals[row], lower[row], upper[row])
        normal[-1] += share * (bias * total - normal[-1])
        visits, count = visits + count, kept
        # Rows were met before their steps, so by now the gap has fallen by about as much again.
        if gap * gap < allowed_gap * last_gap and gap < 4 * allowed_gap:
            break
        last_gap = gap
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
        has_cost = costs > 0
        upper = np.where(has_cost, np.inf, 0) if is_squared else costs
        softness = np.divide(0.5 * is_squared, costs, out=np.ones(len(costs)), where=has_cost)
        if epsilon is None:
            bound = np.copysign(upper, target)
            lower, upper = np.minimum(bound, 0), np.maximum(bound, 0, out=bound)
        else:
            lower = -upper
        return cls(target, lower, upper, softness, float(epsilon or 0), is_squared)

    def feasible(self, duals: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(duals, self.lower), self.upper)

    @property
    def _terms(self) -> Terms:
        return self.target, self.lower, self.upper, self.softness, self.epsilon

    def assess(self, scores: np.ndarray, duals: np.ndarray) -> Standing:
        violations = np.empty(len(self.target))
        return Standing(violations, *_assess(self._terms, scores[0], duals[0], violations))

    def expand(
        self,
        scores: np.ndarray,
        change: np.ndarray,
        duals: np.ndarray,
        bends: np.ndarray,
        length: float,
    ) -> tuple[float, float, float]:
        return _expand(self._terms, scores, change, length, duals, bends)

    def smoothed(self, duals: np.ndarray, width: float) -> "MarginLoss":
        costs, scale = np.maximum(self.upper, -self.lower), float(np.abs(self.target).mean()) or 1.0
        softness = width * scale / np.where(costs > 0, costs, 1)
        target = self.target + softness * duals[0]
        return replace(self, target=target, softness=softness, is_smooth=True)

    def take(self, rows: np.ndarray) -> "MarginLoss":
        arrays = self.target[rows], self.lower[rows], self.upper[rows], self.softness[rows]
        return MarginLoss(*arrays, self.epsilon, self.is_smooth)

    def descend(
        self,
        design: Design,
        point: Point,
        rows: np.ndarray,
        tolerance: float,
        visits: int,
        seed: int,
        gap: float = 0.0,
    ) -> int:
        norms, typical_bend = design.squared_norms, np.inf
        if not point.is_tied:
            typical_bend = (norms.sum() + self.softness.sum()) / design.count or np.inf
        return _descend(
            *design.arrays,
            design.bias,
            norms,
            self._terms,
            point.normals[0],
            point.duals[0],
            rows,
            point.duals.sum(),
            typical_bend,
            float(point.passes),
            tolerance,
            gap,
            visits,
            seed,
        )
