"""Compiled loops over the rows of a matrix, dense or sparse.

A matrix is `starts`, `columns` and `values`, as in CSR, with `columns` None if it is dense. Each
row ends in the constant `bias`, which is not stored.
"""

from typing import Any

import numpy as np

from widemargin.runtime.compiled import compiled, counter, inlined, inlined_sum
from widemargin.runtime.simd import prefetch


@inlined_sum
def dot(
    starts: np.ndarray, columns: Any, values: np.ndarray, row: int, normal: np.ndarray
) -> float:
    """A row, without its constant, times `normal`."""
    first, total = np.uintp(starts[row]), 0.0
    for entry in range(first, np.uintp(starts[row + 1])):
        column = entry - first if columns is None else np.uintp(columns[entry])
        total += values[entry] * normal[column]
    return total


@inlined
def add_row(
    starts: np.ndarray,
    columns: Any,
    values: np.ndarray,
    row: int,
    factor: float,
    normal: np.ndarray,
) -> None:
    first = np.uintp(starts[row])
    for entry in range(first, np.uintp(starts[row + 1])):
        column = entry - first if columns is None else np.uintp(columns[entry])
        normal[column] += factor * values[entry]


@inlined
def prefetch_row(starts: np.ndarray, columns: Any, values: np.ndarray, row: int) -> None:
    """Rows visited in random order would each begin with a wait for memory."""
    for entry in range(starts[row], min(starts[row + 1] + 7, starts[row] + 128), 8):
        prefetch(values, entry)
        if columns is not None:
            prefetch(columns, entry)


@compiled
def multiply(
    starts: np.ndarray,
    columns: Any,
    values: np.ndarray,
    bias: float,
    rows: np.ndarray,
    normals: np.ndarray,
    scores: np.ndarray,
    begin: int,
    end: int,
) -> None:
    for place in range(begin, end):
        for output in range(len(normals)):
            score = dot(starts, columns, values, rows[place], normals[output])
            scores[output, place] = score + bias * normals[output, -1]


@compiled
def add_rows(
    starts: np.ndarray,
    columns: Any,
    values: np.ndarray,
    bias: float,
    rows: np.ndarray,
    factors: np.ndarray,
    begin: int,
    end: int,
    normals: np.ndarray,
) -> None:
    for place in range(begin, end):
        for output in range(len(normals)):
            factor = factors[output, place]
            if factor:
                add_row(starts, columns, values, rows[place], factor, normals[output])
                normals[output, -1] += factor * bias


@compiled
def add_squares(
    starts: np.ndarray,
    columns: Any,
    values: np.ndarray,
    bias: float,
    rows: np.ndarray,
    factors: np.ndarray,
    begin: int,
    end: int,
    sums: np.ndarray,
) -> None:
    for place in range(begin, end):
        first, last = np.uintp(starts[rows[place]]), np.uintp(starts[rows[place] + 1])
        for output in range(len(sums)):
            for entry in range(first, last):
                column = entry - first if columns is None else np.uintp(columns[entry])
                sums[output, column] += factors[output, place] * values[entry] * values[entry]
            sums[output, -1] += factors[output, place] * bias * bias


@compiled
def square_rows(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    norms: np.ndarray,
    zeros: np.ndarray,
    begin: int,
    end: int,
) -> None:
    """Sparse rows' squared norms. One whose columns are out of order may hold a column twice."""
    for row in range(begin, end):
        first, last = np.uintp(starts[row]), np.uintp(starts[row + 1])
        total, previous, is_sorted = 0.0, counter(-1), True
        for entry in range(first, last):
            total += np.float64(values[entry]) * values[entry]
            is_sorted, previous = is_sorted & (columns[entry] > previous), columns[entry]
        if not is_sorted:
            total = 0.0
            add_row(starts, columns, values, row, 1.0, zeros)
            for entry in range(first, last):
                column = np.uintp(columns[entry])
                total += zeros[column] * zeros[column]
                zeros[column] = 0
        norms[row] = total


@compiled
def gather(
    starts: np.ndarray,
    columns: Any,
    values: np.ndarray,
    bias: float,
    rows: np.ndarray,
    weights: np.ndarray,
    zeros: np.ndarray,
) -> int:
    """Copy rows into `zeros`, each times the root of its weight's size. Those with a negative
    weight go last. Returns how many others there are."""
    top, bottom = counter(0), len(rows)
    for place in range(len(rows)):
        is_negative, factor = weights[place] < 0, np.sqrt(abs(weights[place]))
        bottom -= is_negative
        line = zeros[bottom if is_negative else top]
        top += 1 - is_negative
        add_row(starts, columns, values, rows[place], factor, line)
        line[-1] = factor * bias
    return top


@compiled
def add_products(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    bias: float,
    rows: np.ndarray,
    weights: np.ndarray,
    half: np.ndarray,
) -> None:
    """Add weight x x' for each sparse row x to `half` + `half`', taking each pair once."""
    for place in range(len(rows)):
        last = np.uintp(starts[rows[place] + 1])
        for entry in range(np.uintp(starts[rows[place]]), last):
            line, factor = half[np.uintp(columns[entry])], weights[place] * values[entry]
            line[np.uintp(columns[entry])] += factor * values[entry] / 2
            for other in range(entry + np.uintp(1), last):
                line[np.uintp(columns[other])] += factor * values[other]
            line[-1] += factor * bias
        half[-1, -1] += weights[place] * bias * bias / 2
