"""Data rows in the form that tiles read."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from widemargin.kernels.layout import Layout, Matrix, rows_holding
from widemargin.runtime.compiled import compiled, counter, inlined_sum
from widemargin.runtime.team import Team

CHUNK_ENTRIES = 1 << 17


class Rows(NamedTuple):
    """Row i's common entries lie at `bounds[i, 0]:bounds[i, 1]`, its rare ones up to `[i, 2]`."""

    dense: np.ndarray
    bounds: np.ndarray
    columns: np.ndarray  # a common feature's line in the panel; a rare one's number from 0
    values: np.ndarray
    offsets: np.ndarray  # added to each of the row's products


@inlined_sum
def _squares(dense: np.ndarray, row: int) -> float:
    total = 0.0
    for feature in range(dense.shape[1]):
        total += np.float64(dense[row, feature]) * dense[row, feature]
    return total


@compiled
def _deal_dense(
    X: np.ndarray,
    order: np.ndarray,
    centre: np.ndarray,
    depth: int,
    rows: Rows,
    norms: np.ndarray,
) -> int:
    """Deal X's columns out to `rows`, in `order`. Returns how many entries were stored sparsely."""
    dense, bounds, columns, values, _ = rows
    stored = counter(0)
    for row in range(len(dense)):
        for place in range(len(centre)):
            dense[row, place] = X[row, np.uintp(order[place])] - centre[place]
        squares = sizes = 0.0
        bounds[row, 0] = stored
        for place in range(len(centre), len(order)):
            value = X[row, np.uintp(order[np.uintp(place)])]
            squares, sizes = squares + value * value, sizes + abs(value)
            columns[np.uintp(stored)], values[np.uintp(stored)] = place, value
            stored += (value != 0) & (place < depth)
        bounds[row, 1] = bounds[row, 2] = stored
        norms[row, 0], norms[row, 1], norms[row, 2] = squares, sizes, _squares(dense, row)
    return stored


@compiled
def _deal_sparse(
    starts: np.ndarray,
    places: np.ndarray,
    data: np.ndarray,
    centre: np.ndarray,
    depth: int,
    rare: int,
    rows: Rows,
    norms: np.ndarray,
) -> int:
    """The same for a sparse matrix, given each entry's number in the layout."""
    dense, bounds, columns, values, _ = rows
    stored = counter(0)
    for row in range(len(dense)):
        first, end = np.uintp(starts[row] - starts[0]), np.uintp(starts[row + 1] - starts[0])
        squares = sizes = 0.0
        for feature in range(len(centre)):
            dense[row, feature] = -centre[feature]
        bounds[row, 0] = stored
        for entry in range(first, end):
            place, value = places[entry], data[entry]
            if 0 <= place < len(centre):
                dense[row, np.uintp(place)] = value - centre[np.uintp(place)]
                continue
            squares, sizes = squares + value * value, sizes + abs(value)
            columns[np.uintp(stored)], values[np.uintp(stored)] = place, value
            stored += (value != 0) & (place >= 0) & (place < depth)
        bounds[row, 1] = stored
        for entry in range(first, end if rare else first):
            columns[np.uintp(stored)], values[np.uintp(stored)] = places[entry] - depth, data[entry]
            stored += places[entry] >= depth
        bounds[row, 2] = stored
        norms[row, 0], norms[row, 1], norms[row, 2] = squares, sizes, _squares(dense, row)
    return stored


def _deal(
    X: Matrix, layout: Layout, span: slice, dense: np.ndarray, bounds: np.ndarray, norms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fill in the span of each array. Returns its sparse entries' columns and values."""
    dense, centre, depth = dense[span], layout.centre, layout.depth
    if not sparse.issparse(X):
        room = len(dense) * (depth - len(centre))
    else:
        starts = X.indptr[span.start : span.stop + 1].astype(np.intp)
        room = starts[-1] - starts[0]
    columns, values = np.empty(room + 1, np.uint32), np.empty(room + 1, dense.dtype)
    out = Rows(dense, bounds[span], columns, values, values), norms[span]
    if not sparse.issparse(X):
        part = np.ascontiguousarray(X[span], np.float64)
        # Any other kind of array would be compiled for anew.
        stored = _deal_dense(
            part if part.flags.carray else part.copy(), layout.order, centre, depth, *out
        )
    else:
        own = slice(starts[0], starts[-1])
        places, data = layout.place(X.indices[own]), X.data[own].astype(np.float64)
        stored = _deal_sparse(starts, places, data, centre, depth, layout.rare, *out)
    return columns[:stored].copy(), values[:stored].copy()


def arrange(X: Matrix, layout: Layout, dtype: type, team: Team) -> tuple[Rows, np.ndarray]:
    """X as `Rows` with zero offsets, and three sums for each row: of the squares of its sparse
    features, of their absolute values, and of the squares of its dense features as stored."""
    if (layout.rare or layout.features is not None) and not sparse.issparse(X):
        X = sparse.csr_array(X, dtype=np.float64)
    count, step = X.shape[0], rows_holding(X, CHUNK_ENTRIES)
    dense: np.ndarray = np.empty((count, len(layout.centre)), dtype)
    bounds, norms = np.empty((count, 3), np.intp), np.empty((count, 3))
    offsets: np.ndarray = np.zeros(count, dtype)
    if count <= step:
        return Rows(
            dense, bounds, *_deal(X, layout, slice(0, count), dense, bounds, norms), offsets
        ), norms.T
    pieces: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def deal(begin: int) -> None:
        pieces[begin] = _deal(X, layout, slice(begin, begin + step), dense, bounds, norms)

    chunks, stored = range(0, count, step), 0
    team.run(deal, chunks)
    for begin in chunks:
        bounds[begin : begin + step] += stored
        stored += len(pieces[begin][0])
    columns, values = (np.concatenate([pieces[begin][k] for begin in chunks]) for k in (0, 1))
    return Rows(dense, bounds, columns, values, offsets), norms.T
