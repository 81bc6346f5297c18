"""Kernel rows that lie in memory, each known by its address and padded to whole lines."""

import numpy as np

from widemargin.kernels.tiles import LINE, TALL, Terms, add_terms
from widemargin.runtime.compiled import compiled, counter
from widemargin.runtime.simd import accumulate, filled, lanes, load, multiply_add, pointer


def row_addresses(matrix: np.ndarray) -> np.ndarray:
    first, stride = matrix.ctypes.data, matrix.strides[0]
    return np.arange(first, first + len(matrix) * stride, stride)


@compiled
def write(values: np.ndarray, addresses: np.ndarray, begin: int) -> None:
    """Store each row of `values` at its address, from column `begin` on."""
    for row in range(len(values)):
        stored = pointer(addresses[row], values)
        for column in range(values.shape[1]):
            stored[begin + column] = values[row, column]


@compiled
def replay(
    addresses: np.ndarray, weights: np.ndarray, begin: int, end: int, sums: np.ndarray
) -> None:
    """Add the weighted sum of the stored rows at `addresses` to `sums[begin:end]`."""
    # Hardware prefetches only a few streams at once.
    for top in range(0, len(addresses), 8):
        for column in range(begin, end, lanes(weights, LINE)):
            total = filled(weights, 0, LINE)
            for row in range(top, min(top + 8, len(addresses))):
                line = load(pointer(addresses[row], weights), column, LINE)
                total = multiply_add(weights[row], line, total)
            accumulate(sums, column, total)


@compiled
def gather(
    addresses: np.ndarray,
    like: np.ndarray,
    sources: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[rows[i], columns[j]] = the row at addresses[i], typed as `like`, at sources[j]."""
    for place in range(len(rows)):
        stored, row = pointer(addresses[place], like), np.uintp(rows[place])
        for column in range(len(columns)):
            out[row, np.uintp(columns[column])] = stored[sources[column]]


@compiled
def sweep_lines(
    like: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    begin: int,
    addresses: np.ndarray,
    terms: Terms,
    sums: np.ndarray,
) -> None:
    """As `tiles.sweep`, where K[i, begin + j] lies at address left[i] + right[j], typed as `like`.

    It goes a left row at a time, which is quickest if those are the lines in memory.
    """
    for place in range(len(addresses)):
        row, target = left[place], pointer(addresses[place], sums)
        for column in range(len(right)):
            target[begin + column] = pointer(row + right[column], like)[0]
    for term in range(len(terms.rows)):
        row, weight = left[terms.rows[term]], terms.weights[term]
        own = sums[terms.outputs[term], begin:]
        for column in range(len(right)):
            own[column] += weight * pointer(row + right[column], like)[0]


@compiled
def sum_tiles(
    like: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    begin: int,
    tile: np.ndarray,
    terms: Terms,
    sums: np.ndarray,
) -> None:
    """The same sums where the right rows are the lines. `tile` has `TALL` lines and a spare one."""
    width = lanes(tile, LINE)
    for first in range(0, len(right), width):
        own, term = right[first : first + width], counter(0)
        for top in range(0, len(left), TALL):
            for place in range(min(TALL, len(left) - top)):
                row = left[np.uintp(top + place)]
                for lane in range(len(own)):
                    tile[np.uintp(place * width + lane)] = pointer(row + own[lane], like)[0]
            term = add_terms(None, terms, term, top, tile, sums, begin + first)
