"""Boxes around groups of rows, from which follows a least distance between two groups."""

from typing import NamedTuple

import numpy as np

from widemargin.kernels.rows import Rows
from widemargin.runtime.compiled import compiled, inlined_sum


class Boxes(NamedTuple):
    """Each has a line for each group. Rare features are left out, and only add to a distance."""

    lows: np.ndarray  # of the dense features
    highs: np.ndarray
    sizes: np.ndarray  # the common features' largest absolute values
    least: np.ndarray  # the smallest sum of their squares in any row

    @classmethod
    def around(cls, rows: Rows, index: np.ndarray, group: int, depth: int) -> "Boxes":
        """Around every `group` of the indexed rows."""
        count, dense = -(-len(index) // group), rows.dense.shape[1]
        lows, highs = (np.full((count, dense), end, rows.dense.dtype) for end in (np.inf, -np.inf))
        boxes = cls(lows, highs, np.zeros((count, depth - dense)), np.full(count, np.inf))
        _enclose(rows, index, group, boxes)
        return boxes


@compiled
def _enclose(rows: Rows, index: np.ndarray, group: int, boxes: Boxes) -> None:
    dense, bounds, columns, values, _ = rows
    lows, highs, sizes, least = boxes
    for box in range(np.uintp(len(least))):
        for row in index[np.intp(box) * group : (np.intp(box) + 1) * group]:
            for feature in range(np.uintp(dense.shape[1])):
                value, low, high = dense[row, feature], lows[box, feature], highs[box, feature]
                lows[box, feature] = value if value < low else low
                highs[box, feature] = value if value > high else high
            squares = 0.0
            for entry in range(np.uintp(bounds[row, 0]), np.uintp(bounds[row, 1])):
                size, common = np.float64(abs(values[entry])), columns[entry] - dense.shape[1]
                sizes[box, np.uintp(common)] = max(sizes[box, np.uintp(common)], size)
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


@compiled
def plan_visits(
    tiles: Boxes, first_terms: np.ndarray, panels: Boxes, limit: float, visits: np.ndarray
) -> None:
    """Fill in `tiles.sweep`'s visits, leaving out pairs whose squared distance passes `limit`."""
    for panel in range(len(visits)):
        for tile in range(len(first_terms)):
            is_far = _squared_distance(tiles, tile, panels, panel) > limit
            visits[panel, tile] = -1 if is_far else first_terms[tile]
