"""New kernel rows that take from the kept ones whatever symmetry lets them."""

import numpy as np

from widemargin.kernels.evaluator import NO_SUMS, padded
from widemargin.kernels.gram import Gram
from widemargin.runtime.compiled import compiled
from widemargin.runtime.scratch import scratch
from widemargin.runtime.simd import pointer

MIRROR_COST = 2.5  # nanoseconds to copy a value from a column into a row
WIDEST = 256  # columns computed at a time
DEEPEST = 16  # kept rows read at a time


@compiled
def _scatter(values: np.ndarray, addresses: np.ndarray, places: np.ndarray) -> None:
    for row in range(len(addresses)):
        stored = pointer(addresses[row], values)
        for column in range(len(places)):
            stored[places[column]] = values[row, column]


@compiled
def _mirror(addresses: np.ndarray, kept: np.ndarray, new: np.ndarray, like: np.ndarray) -> None:
    for top in range(0, len(kept), DEEPEST):
        for place in new:
            stored = pointer(addresses[place], like)
            for other in kept[top : top + DEEPEST]:
                stored[other] = pointer(addresses[other], like)[place]


def fill_rows(gram: Gram, rows: np.ndarray, addresses: np.ndarray, new: np.ndarray) -> None:
    """Write K[rows[new], rows]. Each row has an address, which is 0 unless it is kept or new."""
    is_kept = addresses != 0
    is_kept[new] = False
    kept, others = is_kept.nonzero()[0], (~is_kept).nonzero()[0]
    sweep, targets, columns = gram.filler(rows[new]), addresses[new], rows[others]

    def compute(span: tuple[int, int]) -> None:
        values = scratch("new rows", len(new) * WIDEST, gram.dtype).reshape(-1, WIDEST)
        lines = values.ctypes.data + values.strides[0] * np.arange(len(new))
        for begin in range(*span, WIDEST):
            end = min(begin + WIDEST, span[1])
            sweep(gram.rows, columns, begin, end, lines - begin * values.itemsize, NO_SUMS)
            _scatter(values, targets, others[begin:end])

    def copy(span: tuple[int, int]) -> None:
        _mirror(addresses, kept[slice(*span)], new, np.empty(0, gram.dtype))

    line = padded(1, gram.dtype)
    gram.team.share(compute, len(others), len(new) * len(others) * gram.cost, line)
    gram.team.share(copy, len(kept), len(new) * len(kept) * MIRROR_COST, DEEPEST)
