"""Finding the variables that violate optimality the most."""

from typing import NamedTuple

import numpy as np

from widemargin.runtime.compiled import compiled, counter
from widemargin.runtime.scratch import scratch

BINS = 512
SPREAD = 0.9  # the most of a block's newcomers that are a sample of the violators, not the worst
OVERLAP = 0.25  # how far past the level, towards the other side's peak, candidates are sought
LOCAL_SHARE = 0.92  # of a local block; the rest are the worst violators anywhere
LOCAL_REACH = 0.2  # of the gap, by which a variable at a bound may fall short of violating


class Variables(NamedTuple):
    """Each array's last axis runs over rows, and its first over a row's variables."""

    target: np.ndarray
    score: np.ndarray  # K b, one to a row
    coefficient: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    group: np.ndarray

    def take(self, places: np.ndarray) -> "Variables":
        return Variables(*(array.take(places, axis=-1) for array in self))


@compiled
def measure(variables: Variables, pulls: np.ndarray, peaks: np.ndarray, levels: np.ndarray) -> int:
    target, score, coefficient, lower, upper, group_of = variables
    all_free = counter(0)
    for group in range(len(pulls)):
        highest = deepest = -np.inf
        total, free = 0.0, counter(0)
        for copy in range(len(target)):
            for row in range(len(score)):
                gradient = target[copy, row] - score[row]
                is_member, value = group_of[copy, row] == group, coefficient[copy, row]
                can_rise = is_member & (value < upper[copy, row])
                can_fall = is_member & (value > lower[copy, row])
                pulls[group, 0, copy, row] = rise = gradient if can_rise else -np.inf
                pulls[group, 1, copy, row] = fall = -gradient if can_fall else -np.inf
                highest = rise if rise > highest else highest
                deepest = fall if fall > deepest else deepest
                total, free = total + gradient * (can_rise & can_fall), free + (can_rise & can_fall)
        peaks[group, 0], peaks[group, 1] = highest, deepest
        all_free += free
        if not free:
            free = counter(highest > -np.inf) + counter(deepest > -np.inf)
            total = (highest if highest > -np.inf else 0) - (deepest if deepest > -np.inf else 0)
        levels[group] = total / max(free, 1)
    return all_free


@compiled
def pick(
    pull: np.ndarray,
    floor: float,
    peak: float,
    quota: int,
    counts: np.ndarray,
    found: np.ndarray,
    taken: np.ndarray,
) -> int:
    """Mark as taken the `quota` further variables with the largest pulls above `floor`.

    Pulls are ranked only as finely as a histogram (`counts`, zeros) tells them apart, and ties
    are taken from all over, because data often comes sorted. `found` is scratch. Returns how many
    were marked.
    """
    scale, total = (len(counts) - 1) / max(peak - floor, 1e-300), counter(0)
    for variable in range(len(pull)):
        found[np.uintp(total)] = variable
        total += (pull[variable] > floor) & ~taken[variable]
    for place in range(total):
        counts[np.uintp((peak - pull[found[place]]) * scale)] += 1
    last, ties = counter(0), min(quota, total)
    while counts[last] < ties:
        last, ties = last + 1, ties - counts[last]
    credit = counts[last] // 2
    for place in range(total):
        rank = np.intp((peak - pull[found[place]]) * scale)
        if rank == last:
            credit += ties
        if rank < last or credit >= counts[last] > 0:
            taken[found[place]] = True
            credit -= counts[last] * (rank == last)
    return min(quota, total)


class Pulls:
    """How hard the gradient pulls each variable in each direction in which it can move.

    `values[group, 0]` is the gradient and `values[group, 1]` its negative. Both are minus infinity
    for a variable that is at that bound or in another group. `peaks` are their maxima, whose sum
    is the group's gap. A group's *level* is the mean gradient of its free variables or, lacking
    any, the middle of the range that the others allow.
    """

    def __init__(self, variables: Variables, groups: int) -> None:
        self.variables = variables
        self.values = np.empty((groups, 2, *variables.target.shape))
        self.peaks, self.levels = np.empty((groups, 2)), np.empty(groups)
        self.free, self.gap = 0, np.inf

    def measure(self) -> None:
        self.free = measure(self.variables, self.values, self.peaks, self.levels)
        self.gap = max(0.0, *map(sum, self.peaks.tolist()))

    def merge(self, peaks: np.ndarray, levels: np.ndarray, free: np.ndarray) -> None:
        """As `measure`, from the results on parts of the rows, which run along the first axis."""
        self.peaks[:], self.free = peaks.max(axis=0), int(free.sum())
        self.gap = max(0.0, *map(sum, self.peaks.tolist()))
        is_finite, counts = self.peaks > -np.inf, free.sum(axis=0)
        middles = np.where(is_finite, self.peaks, 0) @ [1, -1] / is_finite.sum(axis=1).clip(1)
        self.levels[:] = np.where(counts, (levels * free).sum(axis=0) / counts.clip(1), middles)

    def violates(self) -> np.ndarray:
        """Whether each row has a variable that is part of a violating pair."""
        return np.asarray((self.values > -self.peaks[:, ::-1, None, None]).any(axis=(0, 1, 2)))

    def past_level(self) -> np.ndarray:
        """Whether each row has a variable that the gradient would move if the levels stayed."""
        return np.asarray((self._excess() > 0).any(axis=(0, 1, 2)))

    def _excess(self) -> np.ndarray:
        return self.values - (self.levels[:, None] * [1, -1])[:, :, None, None]

    def slack(self) -> np.ndarray:
        """How far each row's gradient is from violating; negative if it does."""
        return -(self.values + self.peaks[:, ::-1, None, None]).max(axis=(0, 1, 2))

    def choose(self, size: int, kept: np.ndarray, bound_share: float) -> np.ndarray:
        """Numbers of at most `size` variables for the next block.

        Up to half are `kept` from the last, which stops the blocks from undoing one another. The
        worst violators crowd together, so few of them can move at once. That costs nothing when
        a few free variables settle a region, but where most end at a bound (`bound_share`), a
        sample of all violators moves several times as many.
        """
        count = self.variables.target.size
        if count <= size:
            return np.arange(count)
        if len(kept) > size // 2:
            kept = kept[np.arange(size // 2) * len(kept) // (size // 2)]
        taken, found = np.zeros(count, bool), scratch("violators", count + 1, np.uint32)
        taken[kept] = True
        room, peaks, levels = size - len(kept), self.peaks.tolist(), self.levels.tolist()
        sides = [
            (group, side) for group, two in enumerate(peaks) for side in (0, 1) if sum(two) > 0
        ]
        for done, (group, side) in enumerate(sides):
            pull, quota = self.values[group, side].ravel(), room // (len(sides) - done)
            peak, level = peaks[group][side], levels[group] * (1 - 2 * side)
            sampled = 0
            if bound_share:
                share, one_bin = int(quota * SPREAD * bound_share), np.zeros(1, np.intp)
                sampled = pick(pull, level, peak, share, one_bin, found, taken)
            floor, bins = (
                level - OVERLAP * (level + peaks[group][1 - side]),
                np.zeros(BINS, np.intp),
            )
            room -= sampled + pick(pull, floor, peak, quota - sampled, bins, found, taken)
        return taken.nonzero()[0]

    def worst(self) -> np.ndarray:
        """For each group and side, the place of the row with the largest pull."""
        return self.values.max(axis=2).argmax(axis=2)

    @property
    def worst_group(self) -> int:
        return int(self.peaks.sum(axis=1).argmax())

    def choose_near(self, size: int, nearness: np.ndarray, bound_share: float) -> np.ndarray:
        """As `choose`, mostly the variables that may move on the rows of the most `nearness`."""
        reach = LOCAL_REACH * self.peaks.sum(axis=1).max()
        near = np.flatnonzero(self._excess().max(axis=(0, 1)) > -reach)
        if len(near) > (count := int(LOCAL_SHARE * size)):
            near = near[np.argpartition(-nearness[near % len(nearness)], count)[:count]]
        return np.union1d(near, self.choose(size - len(near), near[:0], bound_share))
