"""Kernel values by tiles: a matrix product, the kernel's function, and a weighted sum.

The *right* rows are turned into a panel, one feature to a line, so that each line is a vector.
A tile is `TALL` *left* rows against one panel; it stays in the first-level cache through all
three stages. An entry's bits depend on its two rows alone, never on where it falls in a tile.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from widemargin.kernels.measures import Measure, add_dense, add_sparse
from widemargin.kernels.rows import Rows
from widemargin.runtime.compiled import compiled, counter, inlined
from widemargin.runtime.simd import (
    accumulate,
    exp2,
    filled,
    has_wide_registers,
    if_at_least,
    lanes,
    load,
    lowest_bit,
    maximum,
    multiply_add,
    pointer,
    store,
)

LINE = 256  # bytes in a line of a panel or a tile
TALL = 48  # left rows in a tile
DEEP = 256  # dense features multiplied at a time
# Six sums of this many bytes fill three quarters of the registers.
STRIP = 256 if has_wide_registers() else 64
HALF = LINE // 2

POLYNOMIAL, EXPONENTIAL, SIGMOID = range(3)
LOG2_E = math.log2(math.e)


class Formula(NamedTuple):
    """A kernel as a function of p, two rows' product under some measure plus their offsets:
    (gamma p + coef0) ** degree, exp(gamma p) or tanh(gamma p + coef0)."""

    kind: int
    gamma: float
    coef0: float
    degree: int


class Postings(NamedTuple):
    """The left rows' rare features, by feature: which rows have each, and their values."""

    starts: np.ndarray
    rows: np.ndarray
    values: np.ndarray


class Terms(NamedTuple):
    """Weighted sums of left rows, as (row, output, weight), ordered by tile and then output."""

    rows: np.ndarray
    outputs: np.ndarray
    weights: np.ndarray


@compiled
def post(left: Rows, chosen: np.ndarray, postings: Postings) -> None:
    """Fill `postings`, whose starts are zeros, two more than there are rare features."""
    _, bounds, columns, values, _ = left
    starts, rows, posted = postings
    for row in chosen:
        for entry in range(bounds[row, 1], bounds[row, 2]):
            starts[columns[entry] + 2] += 1
    for feature in range(1, len(starts)):
        starts[feature] += starts[feature - 1]
    for place in range(len(chosen)):
        for entry in range(bounds[chosen[place], 1], bounds[chosen[place], 2]):
            slot = starts[columns[entry] + 1]
            rows[slot], posted[slot] = place, values[entry]
            starts[columns[entry] + 1] = slot + 1


@inlined
def _pack(right: Rows, chosen: np.ndarray, panel: np.ndarray, width: int, depth: int) -> None:
    """Lay out the chosen rows as `depth` lines of features and one of offsets."""
    dense, bounds, columns, values, offsets = right
    for line in range(0 if len(chosen) < width else dense.shape[1], depth + 1):
        store(panel, line * width, filled(panel, 0, LINE))
    for lane in range(len(chosen)):
        row = np.uintp(chosen[lane])
        for feature in range(dense.shape[1]):
            panel[np.uintp(feature * width + lane)] = dense[row, np.uintp(feature)]
        for entry in range(bounds[row, 0], bounds[row, 1]):
            panel[np.uintp(columns[np.uintp(entry)] * width + lane)] = values[np.uintp(entry)]
        panel[depth * width + lane] = offsets[row]


@inlined
def _multiply_rare(
    measure: Measure,
    right: Rows,
    chosen: np.ndarray,
    postings: Postings,
    products: np.ndarray,
    height: int,
) -> None:
    """products[lane * height + left row] = the two rows' product over the rare features."""
    _, bounds, columns, values, _ = right
    starts, rows, posted = postings
    for offset in range(0, len(chosen) * height, lanes(products, LINE)):
        store(products, offset, filled(products, 0, LINE))
    for lane in range(len(chosen)):
        base, end = np.uintp(lane * height), bounds[chosen[lane], 2]
        for first in range(bounds[chosen[lane], 1], end, 64):
            # Whether a left row has a feature is a coin toss, so look up 64 with no branch.
            found = np.uint64(0)
            for bit in range(min(64, end - first)):
                feature = np.uintp(columns[np.uintp(first + bit)])
                found |= np.uint64(starts[feature] < starts[feature + np.uintp(1)]) << np.uint64(
                    bit
                )
            while found:
                entry = np.uintp(first + lowest_bit(found))
                found &= found - np.uint64(1)
                feature, value = np.uintp(columns[entry]), values[entry]
                for place in range(
                    np.uintp(starts[feature]), np.uintp(starts[feature + np.uintp(1)])
                ):
                    at = base + rows[place]
                    products[at] = add_sparse(measure, value, posted[place], products[at])


@inlined
def _multiply_dense(
    measure: Measure,
    dense: np.ndarray,
    chosen: np.ndarray,
    panel: np.ndarray,
    tile: np.ndarray,
    used: int,
) -> None:
    """Add the product over the dense features to the tile, six rows at a time."""
    # Lines of the tile past the last row take that row again, and nothing reads them.
    width, depth, last = lanes(tile, LINE), dense.shape[1], len(chosen) - 1
    for begin in range(0, depth, DEEP):
        end = min(begin + DEEP, depth)
        for top in range(0, len(chosen), 6):
            a, b = chosen[top], chosen[min(top + 1, last)]
            c, d = chosen[min(top + 2, last)], chosen[min(top + 3, last)]
            e, f = chosen[min(top + 4, last)], chosen[min(top + 5, last)]
            for lane in range(0, used, lanes(tile, STRIP)):
                at = top * width + lane
                sum_a, sum_b = load(tile, at, STRIP), load(tile, at + width, STRIP)
                sum_c, sum_d = load(tile, at + 2 * width, STRIP), load(tile, at + 3 * width, STRIP)
                sum_e, sum_f = load(tile, at + 4 * width, STRIP), load(tile, at + 5 * width, STRIP)
                for feature in range(np.uintp(begin), np.uintp(end)):
                    line = load(panel, np.intp(feature) * width + lane, STRIP)
                    sum_a = add_dense(measure, dense[a, feature], line, sum_a)
                    sum_b = add_dense(measure, dense[b, feature], line, sum_b)
                    sum_c = add_dense(measure, dense[c, feature], line, sum_c)
                    sum_d = add_dense(measure, dense[d, feature], line, sum_d)
                    sum_e = add_dense(measure, dense[e, feature], line, sum_e)
                    sum_f = add_dense(measure, dense[f, feature], line, sum_f)
                store(tile, at, sum_a)
                store(tile, at + width, sum_b)
                store(tile, at + 2 * width, sum_c)
                store(tile, at + 3 * width, sum_d)
                store(tile, at + 4 * width, sum_e)
                store(tile, at + 5 * width, sum_f)


@inlined
def _multiply_common(
    measure: Measure, left: Rows, chosen: np.ndarray, panel: np.ndarray, tile: np.ndarray
) -> None:
    """Add the product over the common sparse features to the tile."""
    _, bounds, columns, values, _ = left
    width = lanes(tile, LINE)
    for place in range(len(chosen)):
        total = load(tile, place * width, LINE)
        for entry in range(bounds[chosen[place], 0], bounds[chosen[place], 1]):
            line = load(panel, columns[np.uintp(entry)] * width, LINE)
            total = add_sparse(measure, values[np.uintp(entry)], line, total)
        store(tile, place * width, total)


@inlined
def _transform(formula: Formula, tile: np.ndarray, size: int) -> None:
    """Turn the tile's first `size` products into kernel values."""
    kind, gamma, coef0, degree = formula
    if kind == EXPONENTIAL:
        for at in range(0, size, lanes(tile, HALF)):
            store(tile, at, exp2(load(tile, at, HALF) * (gamma * LOG2_E)))
        return
    for at in range(0, size, lanes(tile, HALF)):
        base = multiply_add(load(tile, at, HALF), gamma, coef0)
        value = filled(tile, 1, HALF)
        if kind == SIGMOID:
            decay = exp2(maximum(base, 0 - base) * (-2 * LOG2_E))
            value = if_at_least(base, 0, value - decay, decay - value) / (value + decay)
        else:
            remaining = degree
            while remaining:
                if remaining & 1:
                    value = value * base
                base, remaining = base * base, remaining >> 1
        store(tile, at, value)


@inlined
def _add_terms(
    terms: Terms, term: int, top: int, tile: np.ndarray, sums: np.ndarray, column: int
) -> int:
    """Add the tile's terms, which begin at `term`, to the sums. Returns where they end."""
    rows, outputs, weights = terms
    width = lanes(tile, LINE)
    while term < len(rows) and rows[np.uintp(term)] < top + TALL:
        output, total = outputs[np.uintp(term)], filled(tile, 0, LINE)
        for at in range(np.uintp(term), np.uintp(len(rows))):
            if outputs[at] != output or rows[at] >= top + TALL:
                break
            total = multiply_add(weights[at], load(tile, (rows[at] - top) * width, LINE), total)
            term += 1
        accumulate(sums, output * sums.shape[1] + column, total)
    return term


@compiled
def sweep(
    measure: Measure,
    formula: Formula,
    left: Rows,
    left_index: np.ndarray,
    postings: Any,
    right: Rows,
    right_index: np.ndarray,
    begin: int,
    end: int,
    panel: np.ndarray,
    tile: np.ndarray,
    rare: np.ndarray,
    addresses: np.ndarray,
    is_square: bool,
    terms: Terms,
    sums: np.ndarray,
) -> None:
    """Compute K[left_index, right_index[begin:end]], to keep or to sum.

    Each left row is written at its address if there are any, and `terms` are added to `sums`,
    both from column `begin` on and in whole lines. `panel`, `tile` and `rare` are scratch.
    If `is_square`, both sides are the same rows, and the lower triangle is copied from the upper.
    `postings` is None without rare features, and that stage is then not compiled.
    """
    width, height = lanes(tile, LINE), len(left_index)
    depth = len(panel) // width - 1
    for column in range(begin, end, width):
        lane_rows = right_index[column : min(column + width, end)]
        _pack(right, lane_rows, panel, width, depth)
        if postings is not None:
            _multiply_rare(measure, right, lane_rows, postings, rare, height)
        term = counter(0)
        for top in range(0, min(column + width, height) if is_square else height, TALL):
            chosen = left_index[top : top + TALL]
            for place in range(len(chosen)):
                start = load(panel, depth * width, LINE) + left.offsets[chosen[place]]
                store(tile, place * width, start)
            if postings is not None:
                for lane in range(len(lane_rows)):
                    for place in range(len(chosen)):
                        at = np.uintp(place * width + lane)
                        tile[at] += rare[np.uintp(lane * height + top + place)]
            _multiply_dense(measure, left.dense, chosen, panel, tile, len(lane_rows))
            if depth > left.dense.shape[1]:
                _multiply_common(measure, left, chosen, panel, tile)
            _transform(formula, tile, len(chosen) * width)
            for place in range(min(len(chosen), len(addresses))):
                target = pointer(addresses[top + place], tile)
                store(target, column, load(tile, place * width, LINE))
            for lane in range(len(lane_rows) if is_square else 0):
                target = pointer(addresses[column + lane], tile)
                for place in range(min(len(chosen), column - top)):
                    target[top + place] = tile[np.uintp(place * width + lane)]
            term = _add_terms(terms, term, top, tile, sums, column)
