"""The device code that turns a tile of matrix products into kernel values, and sums them.

A thread takes one column of the tile and `SLICE` of its rows. Nothing is added atomically, so
results repeat.
"""

import math
from typing import NamedTuple

from numba import cuda

from widemargin.kernels.tiles import EXPONENTIAL, SIGMOID, Formula
from widemargin.runtime.cuda import Array, device_kernel

SLICE = 64
SQUARED, ABSOLUTE, CHI_SQUARE = range(3)


class Entries(NamedTuple):
    """The sparse part of `Rows`."""

    bounds: Array
    columns: Array
    values: Array


class Terms(NamedTuple):
    """Weighted sums of a matrix's rows. Output k has the terms `starts[k]:starts[k + 1]`."""

    starts: Array
    rows: Array
    weights: Array


@cuda.jit(device=True)
def _own_rows(tile: Array) -> tuple[int, int]:
    """Those that this thread takes. Past the last column there are none."""
    top = cuda.blockIdx.y * SLICE
    return top, min(top + SLICE, len(tile)) if cuda.grid(1) < tile.shape[1] else top


@cuda.jit(device=True)
def _distance(kind: int, a: float, b: float) -> float:
    if kind == ABSOLUTE:
        return abs(a - b)
    if kind == SQUARED:
        return (a - b) * (a - b)
    return (a - b) * ((a - b) / (a + b)) if a + b else 0.0


@cuda.jit(device=True)
def _sparse_distance(kind: int, a: float, b: float) -> float:
    """Less what the rows' offsets already hold."""
    return _distance(kind, a, b) - (_distance(kind, a, 0.0) + _distance(kind, b, 0.0))


@cuda.jit(device=True)
def _value(formula: Formula, product: float) -> float:
    if formula.kind == EXPONENTIAL:
        return math.exp(formula.gamma * product)
    base = formula.gamma * product + formula.coef0
    return math.tanh(base) if formula.kind == SIGMOID else base**formula.degree


@device_kernel
def spread(entries: Entries, dense: Array) -> None:
    """Write each row's common features into its dense row."""
    row = cuda.grid(1)
    if row < len(dense):
        for entry in range(entries.bounds[row, 0], entries.bounds[row, 1]):
            dense[row, entries.columns[entry]] = entries.values[entry]


@device_kernel
def subtract_distances(
    kind: int, first_common: int, left: Array, panel: Array, tile: Array
) -> None:
    """Stands in for `tile = left @ panel` where the measure is a distance."""
    column, (top, bottom) = cuda.grid(1), _own_rows(tile)
    for row in range(top, bottom):
        total = 0.0
        for feature in range(first_common):
            total -= _distance(kind, left[row, feature], panel[feature, column])
        for feature in range(first_common, len(panel)):
            total -= _sparse_distance(kind, left[row, feature], panel[feature, column])
        tile[row, column] = total


@device_kernel
def add_rare(kind: int, left: Entries, right: Entries, tile: Array) -> None:
    """Merge each two rows' sorted rare features. A negative `kind` stands for products."""
    column, (top, bottom) = cuda.grid(1), _own_rows(tile)
    for row in range(top, bottom):
        own, own_end = left.bounds[row, 1], left.bounds[row, 2]
        other, other_end = right.bounds[column, 1], right.bounds[column, 2]
        total = 0.0
        while own < own_end and other < other_end:
            feature, other_feature = left.columns[own], right.columns[other]
            if feature == other_feature:
                a, b = left.values[own], right.values[other]
                total += a * b if kind < 0 else -_sparse_distance(kind, a, b)
            own, other = own + (feature <= other_feature), other + (other_feature <= feature)
        tile[row, column] += total


@device_kernel
def transform(formula: Formula, left_offsets: Array, right_offsets: Array, tile: Array) -> None:
    """Turn products into kernel values."""
    column, (top, bottom) = cuda.grid(1), _own_rows(tile)
    for row in range(top, bottom):
        offset = left_offsets[row] + right_offsets[column]
        tile[row, column] = _value(formula, tile[row, column] + offset)


@device_kernel
def weigh(
    formula: Formula,
    left_offsets: Array,
    right_offsets: Array,
    tile: Array,
    weights: Array,
    sums: Array,
) -> None:
    """Each slice's weighted sum of kernel values, in float64, without writing the values."""
    column, (top, bottom) = cuda.grid(1), _own_rows(tile)
    total = 0.0
    for row in range(top, bottom):
        offset = left_offsets[row] + right_offsets[column]
        total += weights[row] * _value(formula, tile[row, column] + offset)
    if top < bottom:
        sums[cuda.blockIdx.y, column] = total


@device_kernel
def replay(matrix: Array, terms: Terms, columns: Array, sums: Array) -> None:
    """Add the terms to `sums`, at one line of `columns` for all outputs or at one for each."""
    output, place = cuda.blockIdx.x, cuda.blockIdx.y * cuda.blockDim.x + cuda.threadIdx.x
    if place < sums.shape[1]:
        column, total = columns[min(output, len(columns) - 1), place], 0.0
        for term in range(terms.starts[output], terms.starts[output + 1]):
            if terms.weights[term]:
                total += terms.weights[term] * matrix[terms.rows[term], column]
        sums[output, place] += total
