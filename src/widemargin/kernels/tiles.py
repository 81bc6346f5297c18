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
    either,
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
THIN = 32  # and where there are very few right rows
TALL = 48  # left rows in a tile
DEEP = 256  # dense features multiplied at a time
PACKED = 64  # and packed at a time
# Six sums of this many bytes fill three quarters of the registers.
STRIP = 256 if has_wide_registers() else 64
BAND = min(2 * STRIP, LINE)  # bytes that go through the kernel's function at a time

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

    def ordered(self) -> "Terms":
        """From any order."""
        tiles, places = np.divmod(self.rows, TALL)
        order = ((tiles.astype(np.int64) << 40) + self.outputs * np.int64(TALL) + places).argsort()
        return Terms(*(each[order] for each in self))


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
    blank = 0 if len(chosen) < width else dense.shape[1]
    for at in range(blank * width, (depth + 1) * width, lanes(panel, LINE)):
        store(panel, at, filled(panel, 0, LINE))
    for begin in range(0, dense.shape[1], PACKED):
        for lane in range(len(chosen)):
            row = np.uintp(chosen[lane])
            for feature in range(begin, min(begin + PACKED, dense.shape[1])):
                panel[np.uintp(feature * width + lane)] = dense[row, np.uintp(feature)]
    for lane in range(len(chosen)):
        row = np.uintp(chosen[lane])
        panel[depth * width + lane] = offsets[row]
        if depth > dense.shape[1]:
            for entry in range(np.uintp(bounds[row, 0]), np.uintp(bounds[row, 1])):
                panel[np.uintp(columns[entry] * width + lane)] = values[entry]


@inlined
def _multiply_rare(
    measure: Measure,
    right: Rows,
    chosen: np.ndarray,
    postings: Postings,
    products: np.ndarray,
    height: int,
) -> None:
    """products[lane * height + left row] = the two rows' product over the rare features, for the
    first `height` left rows."""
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
                    if rows[place] >= height:
                        break
                    at = base + rows[place]
                    products[at] = add_sparse(measure, value, posted[place], products[at])


@inlined
def _multiply_dense(
    measure: Measure,
    thin: Any,
    left: Rows,
    chosen: np.ndarray,
    panel: np.ndarray,
    depth: int,
    tile: np.ndarray,
    used: int,
) -> None:
    """Set the tile to the offsets plus the product over the dense features, six rows at a time."""
    dense, _, _, _, offsets = left
    strip, width = either(thin, THIN, STRIP), lanes(tile, either(thin, THIN, LINE))
    # Lines of the tile past the last row take that row again, and nothing reads them.
    last = len(chosen) - 1
    for begin in range(0, max(dense.shape[1], 1), DEEP):
        end = min(begin + DEEP, dense.shape[1])
        for top in range(0, len(chosen), 6):
            a, b = chosen[top], chosen[min(top + 1, last)]
            c, d = chosen[min(top + 2, last)], chosen[min(top + 3, last)]
            e, f = chosen[min(top + 4, last)], chosen[min(top + 5, last)]
            for lane in range(0, used if begin else width, lanes(tile, strip)):
                # Begun from the offsets or earlier features, each step would round at their size.
                sum_a = sum_b = sum_c = sum_d = sum_e = sum_f = filled(tile, 0, strip)
                for feature in range(np.uintp(begin), np.uintp(end if lane < used else 0)):
                    line = load(panel, np.intp(feature) * width + lane, strip)
                    sum_a = add_dense(measure, dense[a, feature], line, sum_a)
                    sum_b = add_dense(measure, dense[b, feature], line, sum_b)
                    sum_c = add_dense(measure, dense[c, feature], line, sum_c)
                    sum_d = add_dense(measure, dense[d, feature], line, sum_d)
                    sum_e = add_dense(measure, dense[e, feature], line, sum_e)
                    sum_f = add_dense(measure, dense[f, feature], line, sum_f)
                at = top * width + lane
                if begin:
                    accumulate(tile, at, sum_a)
                    accumulate(tile, at + width, sum_b)
                    accumulate(tile, at + 2 * width, sum_c)
                    accumulate(tile, at + 3 * width, sum_d)
                    accumulate(tile, at + 4 * width, sum_e)
                    accumulate(tile, at + 5 * width, sum_f)
                    continue
                line = load(panel, depth * width + lane, strip)
                store(tile, at, sum_a + (line + offsets[a]))
                store(tile, at + width, sum_b + (line + offsets[b]))
                store(tile, at + 2 * width, sum_c + (line + offsets[c]))
                store(tile, at + 3 * width, sum_d + (line + offsets[d]))
                store(tile, at + 4 * width, sum_e + (line + offsets[e]))
                store(tile, at + 5 * width, sum_f + (line + offsets[f]))


@inlined
def _multiply_common(
    measure: Measure, thin: Any, left: Rows, chosen: np.ndarray, panel: np.ndarray, tile: np.ndarray
) -> None:
    """Add the product over the common sparse features to the tile."""
    _, bounds, columns, values, _ = left
    size = either(thin, THIN, LINE)
    width = lanes(tile, size)
    for place in range(len(chosen)):
        total = load(tile, place * width, size)
        for entry in range(bounds[chosen[place], 0], bounds[chosen[place], 1]):
            line = load(panel, columns[np.uintp(entry)] * width, size)
            total = add_sparse(measure, values[np.uintp(entry)], line, total)
        store(tile, place * width, total)


@inlined
def _transform(formula: Formula, table: np.ndarray, tile: np.ndarray, size: int) -> None:
    """Turn the tile's first `size` products into kernel values."""
    kind, gamma, coef0, degree = formula
    if kind == EXPONENTIAL:
        for at in range(0, size, lanes(tile, BAND)):
            store(tile, at, exp2(load(tile, at, BAND) * (gamma * LOG2_E), table))
        return
    for at in range(0, size, lanes(tile, BAND)):
        base = multiply_add(load(tile, at, BAND), gamma, coef0)
        value = filled(tile, 1, BAND)
        if kind == SIGMOID:
            decay = exp2(maximum(base, 0 - base) * (-2 * LOG2_E), table)
            value = if_at_least(base, 0, value - decay, decay - value) / (value + decay)
        else:
            remaining = degree
            while remaining:
                if remaining & 1:
                    value = value * base
                base, remaining = base * base, remaining >> 1
        store(tile, at, value)


@inlined
def add_terms(
    thin: Any, terms: Terms, term: int, top: int, tile: np.ndarray, sums: np.ndarray, column: int
) -> int:
    """Add the tile's terms, which begin at `term`, to the sums. Returns where they end."""
    rows, outputs, weights = terms
    size = either(thin, THIN, LINE)
    width = lanes(tile, size)
    while term < len(rows) and rows[np.uintp(term)] < top + TALL:
        output, total = outputs[np.uintp(term)], filled(tile, 0, size)
        for at in range(np.uintp(term), np.uintp(len(rows))):
            if outputs[at] != output or rows[at] >= top + TALL:
                break
            total = multiply_add(weights[at], load(tile, (rows[at] - top) * width, size), total)
            term += 1
        if column + width <= sums.shape[1]:
            accumulate(sums, output * sums.shape[1] + column, total)
            continue
        spare = len(tile) - width
        store(tile, spare, total)
        for lane in range(sums.shape[1] - column):
            sums[output, np.uintp(column + lane)] += tile[np.uintp(spare + lane)]
    return term


@compiled
def sweep(
    measure: Measure,
    formula: Formula,
    table: np.ndarray,
    left: Rows,
    left_index: np.ndarray,
    postings: Any,
    terms: Terms,
    thin: Any,
    right: Rows,
    right_index: np.ndarray,
    begin: int,
    end: int,
    depth: int,
    space: np.ndarray,
    visits: np.ndarray,
    addresses: np.ndarray,
    is_square: bool,
    sums: np.ndarray,
) -> None:
    """Compute K[left_index, right_index[begin:end]], to keep or to sum.

    Each left row is written at its address if there are any, in whole lines, and `terms` are
    added to `sums`, both from column `begin` on. `space` has room for `scratch_lines`.
    If `is_square`, both sides are the same rows, and the lower triangle is copied from the upper.
    `visits`, unless empty, has for each panel and tile its first term, or -1 to pass over it.

    Two arguments choose what is compiled. `postings` is None without rare features, and lines are
    `THIN` unless `thin` is None.
    """
    size = either(thin, THIN, LINE)
    width = lanes(space, size)
    tile, panel = space, space[TALL * width :]  # and the last line is spare
    for column in range(begin, end, width):
        lane_rows = right_index[column : min(column + width, end)]
        height = len(left_index)
        if is_square:
            height = min((column + width + TALL - 1) // TALL * TALL, height)
        _pack(right, lane_rows, panel, width, depth)
        if postings is not None:
            rare = panel[(depth + 1) * width :]
            _multiply_rare(measure, right, lane_rows, postings, rare, height)
        term = counter(0)
        for top in range(0, height, TALL):
            if len(visits):
                term = visits[(column - begin) // width, top // TALL]
                if term < 0:
                    continue
            chosen = left_index[top : top + TALL]
            _multiply_dense(measure, thin, left, chosen, panel, depth, tile, len(lane_rows))
            if depth > left.dense.shape[1]:
                _multiply_common(measure, thin, left, chosen, panel, tile)
            if postings is not None:
                for lane in range(len(lane_rows)):
                    for place in range(len(chosen)):
                        at = np.uintp(place * width + lane)
                        tile[at] += rare[np.uintp(lane * height + top + place)]
            _transform(formula, table, tile, len(chosen) * width)
            for place in range(min(len(chosen), len(addresses))):
                target = pointer(addresses[top + place], tile)
                store(target, column, load(tile, place * width, size))
            for lane in range(len(lane_rows) if is_square else 0):
                target = pointer(addresses[column + lane], tile)
                for place in range(min(len(chosen), column - top)):
                    target[top + place] = tile[np.uintp(place * width + lane)]
            term = add_terms(thin, terms, term, top, tile, sums, column)


def scratch_lines(depth: int, rare_rows: int) -> int:
    """A tile, a panel, and the rare features' products with `rare_rows`, with a line to spare."""
    return TALL + (depth + 1) + rare_rows + 1
