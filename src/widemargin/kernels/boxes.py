"""Boxes around groups of rows, from which follows a least distance between two groups."""

from typing import NamedTuple

import numpy as np

from widemargin.kernels.rows import Rows
from widemargin.runtime.compiled import compiled, counter, inlined_sum


class Boxes(NamedTuple):
    """Each has a line for each group. Rare features are left out, and only add to a distance."""

    lows: np.ndarray  # of the dense features
    highs: np.ndarray
    sizes: np.ndarray  # the common features' largest absolute values
    least: np.ndarray  # the smallest sum of their squares in any row

    @classmethod
    def around(cls, rows: Rows, index: np.ndarray, groups: np.ndarray, depth: int) -> "Boxes":
        """Row `index[i]` is in group `groups[i]`."""
        count, dense = int(groups.max(initial=0)) + 1, rows.dense.shape[1]
        lows, highs = (np.full((count, dense), end) for end in (np.inf, -np.inf))
        boxes = cls(lows, highs, np.zeros((count, depth - dense)), np.full(count, np.inf))
        _enclose(rows, index, groups, boxes)
        return boxes


@compiled
def _enclose(rows: Rows, index: np.ndarray, groups: np.ndarray, boxes: Boxes) -> None:
    dense, bounds, columns, values, _ = rows
    lows, highs, sizes, least = boxes
    for place in range(len(index)):
        row, box, squares = index[place], groups[place], 0.0
        for feature in range(dense.shape[1]):
            lows[box, feature] = min(lows[box, feature], dense[row, feature])
            highs[box, feature] = max(highs[box, feature], dense[row, feature])
        for entry in range(bounds[row, 0], bounds[row, 1]):
            size, common = np.float64(abs(values[entry])), columns[entry] - dense.shape[1]
            sizes[box, common] = max(sizes[box, common], size)
            squares += size * size
        least[box] = min(least[box], squares)


@inlined_sum
def _squared_distance(left: Boxes, one: int, right: Boxes, other: int) -> float:
    gaps = shared = 0.0
    for feature in range(left.lows.shape[1]):
        above = left.lows[one, feature] - right.highs[other, feature]
        below = right.lows[other, feature] - left.highs[one, feature]
        gap = (above if above > 0 else 0.0) + (below if below > 0 else 0.0)
        gaps += gap * gap
    # Unlike a gap, this parts two groups that each mix several categories but share none.
    for feature in range(left.sizes.shape[1]):
        shared += left.sizes[one, feature] * right.sizes[other, feature]
    return gaps + max(left.least[one] + right.least[other] - 2 * shared, 0.0)


def plan_visits(
    tiles: Boxes,
    first_terms: np.ndarray,
    boxes: Boxes,
    groups: np.ndarray,
    limit: float,
    width: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Given each right row's group among `boxes`: the places of the rows within a squared distance
    `limit` of any tile, by group, and `tiles.sweep`'s visits for panels of `width` of them."""
    places = np.empty(len(groups), np.intp)
    visits = np.full((-(-len(groups) // width), len(first_terms)), -1, np.intp)
    slots = np.bincount(groups, minlength=len(boxes.least))
    count = _sort_near(tiles, first_terms, boxes, groups, limit, width, slots, places, visits)
    return places[:count], visits[: -(-count // width)]


@compiled
def _sort_near(
    tiles: Boxes,
    first_terms: np.ndarray,
    boxes: Boxes,
    groups: np.ndarray,
    limit: float,
    width: int,
    slots: np.ndarray,
    places: np.ndarray,
    visits: np.ndarray,
) -> int:
    """`slots` has each group's size, and then where its next row goes, or -1 if it is far."""
    count = counter(0)
    for group in range(len(slots)):
        size, slots[group] = slots[group], -1
        for tile in range(len(first_terms) if size else 0):
            if _squared_distance(tiles, tile, boxes, group) > limit:
                continue
            slots[group] = count
            for panel in range(count // width, (count + size - 1) // width + 1):
                visits[panel, tile] = first_terms[tile]
        count += size * (slots[group] >= 0)
    for place in range(len(groups)):
        slot = slots[groups[place]]
        if slot >= 0:
            places[slot], slots[groups[place]] = place, slot + 1
    return count
