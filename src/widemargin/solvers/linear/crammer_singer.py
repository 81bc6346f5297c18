"""Crammer and Singer's loss: cost x the largest of 0 and (1 + z_m - z_label), m != label.

A row's duals sum to zero, and none exceeds its ceiling: the cost for the row's own class and 0 for
the others. The loss is the largest duals . (target - z), with a target of 1 for the own class.
Coordinate descent solves one row at a time, as in Keerthi et al. (2008).
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from widemargin.runtime.compiled import compiled, counter, inlined
from widemargin.solvers.linear.design import Design
from widemargin.solvers.linear.loss import Point, Standing, shuffle
from widemargin.solvers.linear.rows import add_row, dot


@inlined
def _project(wanted: np.ndarray, ceilings: np.ndarray, count: int) -> None:
    """Move the first `count` values to the nearest that sum to zero and respect their ceilings.

    All fall by one shift, then are capped. The shift only falls as the capped ones become known.
    """
    shift, below = np.inf, count + 1
    while True:
        total, now_below = 0.0, counter(0)
        for place in range(count):
            is_below = wanted[place] - shift < ceilings[place]
            total += wanted[place] if is_below else ceilings[place]
            now_below += is_below
        if not 0 < now_below < below:
            break
        shift, below = total / now_below, now_below
    for place in range(count):
        # A lone value under its ceiling follows from the others exactly.
        is_alone = now_below == 1 and wanted[place] - shift < ceilings[place]
        wanted[place] = min(wanted[place] - shift, ceilings[place])
        if is_alone:
            wanted[place] = 0
            for other in range(count):
                wanted[place] -= ceilings[other] if other != place else 0


@compiled
def _expand(
    target: np.ndarray,
    ceilings: np.ndarray,
    softness: np.ndarray,
    scores: np.ndarray,
    change: np.ndarray,
    length: float,
    duals: np.ndarray,
    bends: np.ndarray,
    work: np.ndarray,
) -> tuple[float, float, float]:
    wanted, caps, pulls, classes = work[0], work[1], work[2], len(target)
    value, slope, bend = 0.0, 0.0, 0.0
    for row in range(len(softness)):
        stiffness, free, drift = 1 / softness[row], 0.0, 0.0
        for output in range(classes):
            score = scores[output, row] + length * change[output, row]
            pulls[output] = target[output, row] - score
            wanted[output], caps[output] = pulls[output] * stiffness, ceilings[output, row]
        _project(wanted, caps, classes)
        for output in range(classes):
            free += wanted[output] < caps[output]
            drift += (wanted[output] < caps[output]) * change[output, row]
        for output in range(classes):
            dual = duals[output, row] = wanted[output]
            bends[output, row] = stiffness * ((dual < caps[output]) & (free > 1))
            value += dual * (pulls[output] - softness[row] * dual / 2)
            slope -= dual * change[output, row]
            bend += bends[output, row] * change[output, row] * change[output, row]
        if free > 1:
            bend -= stiffness * drift * drift / free
    return value, slope, bend


@compiled
def _descend(
    starts: np.ndarray,
    columns: Any,
    values: np.ndarray,
    bias: float,
    norms: np.ndarray,
    target: np.ndarray,
    ceilings: np.ndarray,
    normals: np.ndarray,
    duals: np.ndarray,
    rows: np.ndarray,
    is_open: np.ndarray,
    classes: np.ndarray,
    work: np.ndarray,
    tolerance: float,
    most_visits: int,
    seed: int,
) -> int:
    count, products, state = len(rows), counter(0), np.uint64(seed)
    pulls, caps, worst = work[0], work[1], np.inf
    while worst > tolerance and products < most_visits * len(normals):
        state = shuffle(rows, count, state)
        room, worst, kept = worst, 0.0, counter(0)
        for place in range(count):
            row, opened = rows[place], counter(0)
            highest, lowest, bend = -np.inf, np.inf, norms[row] + bias * bias + 1e-100
            for output in range(len(normals)):
                if is_open[row, output]:
                    score = dot(starts, columns, values, row, normals[output])
                    pull = pulls[opened] = target[output, row] - score - bias * normals[output, -1]
                    classes[opened], caps[opened], opened = (
                        output,
                        ceilings[output, row],
                        opened + 1,
                    )
                    lowest = min(lowest, pull)
                    highest = max(
                        highest, pull if duals[output, row] < ceilings[output, row] else -np.inf
                    )
            products, worst, still_open = products + opened, max(worst, highest - lowest), opened
            for turn in range(opened):
                output = classes[turn]
                # Only a class at zero may close, so that the open ones still sum to zero.
                if duals[output, row] == caps[turn] == 0 and pulls[turn] > highest + room:
                    is_open[row, output], still_open = False, still_open - 1
                pulls[turn] = duals[output, row] + (pulls[turn] - lowest) / bend
            rows[kept] = row
            kept += still_open > 1
            if highest > lowest:
                _project(pulls, caps, opened)
                for turn in range(opened):
                    output = classes[turn]
                    change, duals[output, row] = pulls[turn] - duals[output, row], pulls[turn]
                    if change:
                        is_open[row, output] = True
                        add_row(starts, columns, values, row, change, normals[output])
                        normals[output, -1] += bias * change
        count = kept
    return products // len(normals) + 1


@dataclass(frozen=True)
class CrammerSingerLoss:
    """Arrays are classes x rows."""

    target: np.ndarray
    ceilings: np.ndarray
    softness: np.ndarray | None = None  # as in `MarginLoss`, one to a row

    @classmethod
    def of(cls, labels: np.ndarray, classes: int, costs: np.ndarray) -> "CrammerSingerLoss":
        target = (labels == np.arange(classes)[:, None]).astype(np.float64)
        return cls(target, target * costs)

    @property
    def is_smooth(self) -> bool:
        return self.softness is not None

    def feasible(self, duals: np.ndarray) -> np.ndarray:
        nearest, zeros = np.empty(duals.shape), np.zeros(duals.shape)
        projection = CrammerSingerLoss(duals, self.ceilings, np.ones(duals.shape[1]))
        projection.expand(zeros, zeros, nearest, np.empty(duals.shape), 0.0)
        return nearest

    def assess(self, scores: np.ndarray, duals: np.ndarray) -> Standing:
        """Of the loss with its kinks."""
        pulls = self.target - scores
        pulls -= pulls.min(axis=0)
        is_free = duals < self.ceilings
        violations = np.where(is_free, pulls, -np.inf).max(axis=0)
        has_room = (violations == 0) & (is_free.sum(axis=0) == 1)
        np.negative(np.where(is_free, np.inf, pulls).min(axis=0), out=violations, where=has_room)
        return Standing(violations, (self.ceilings * pulls).sum(), (duals * pulls).sum())

    def expand(
        self,
        scores: np.ndarray,
        change: np.ndarray,
        duals: np.ndarray,
        bends: np.ndarray,
        length: float,
    ) -> tuple[float, float, float]:
        assert self.softness is not None
        terms, work = (self.target, self.ceilings, self.softness), np.empty((3, len(scores)))
        return _expand(*terms, scores, change, length, duals, bends, work)

    def smoothed(self, duals: np.ndarray, width: float) -> "CrammerSingerLoss":
        costs = self.ceilings.sum(axis=0)
        softness = width / np.where(costs > 0, costs, 1)
        return replace(self, target=self.target + softness * duals, softness=softness)

    def take(self, rows: np.ndarray) -> "CrammerSingerLoss":
        return CrammerSingerLoss(self.target.take(rows, axis=1), self.ceilings.take(rows, axis=1))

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
        classes = len(self.target)
        scratch = (
            np.ones((design.count, classes), bool),
            np.empty(classes, np.intp),
            np.empty((2, classes)),
        )
        return _descend(
            *design.arrays,
            design.bias,
            design.squared_norms,
            self.target,
            self.ceilings,
            point.normals,
            point.duals,
            rows,
            *scratch,
            tolerance,
            visits,
            seed,
        )
