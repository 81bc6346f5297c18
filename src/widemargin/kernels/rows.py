"""Data rows in the form that tiles read."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from widemargin.kernels.layout import Layout, Matrix
from widemargin.runtime.compiled import compiled, counter
from widemargin.runtime.team import Team

CHUNK_ENTRIES = 1 << 17


class Rows(NamedTuple):
    """Row i's common entries lie at `bounds[i, 0]:bounds[i, 1]`, its rare ones up to `[i, 2]`."""

    dense: np.ndarray
    bounds: np.ndarray
    columns: np.ndarray  # a common feature's line in the panel; a rare one's number from 0
    values: np.ndarray
    offsets: np.ndarray  # added to each of the row's products


@compiled
def _sort_entries(
    starts: np.ndarray,
    places: np.ndarray,
    data: np.ndarray,
    centre: np.ndarray,
    depth: int,
    rare: int,
    rows: Rows,
    norms: np.ndarray,
    begin: int,
) -> int:
    """Deal a matrix's entries out to `rows`. Returns how many were stored sparsely.

    `places` has a number for each entry of `data`, or one row's numbers that serve every row.
    """
    dense, bounds, columns, values, _ = rows
    stored = counter(0)
    for row in range(len(dense)):
        first, count = starts[row], starts[row + 1] - starts[row]
        own = first if len(places) == len(data) else 0
        squares = sizes = dense_squares = 0.0
        for feature in range(len(centre)):
            dense[row, np.uintp(feature)] = -centre[np.uintp(feature)]
        bounds[row, 0] = stored
        for entry in range(count):
            value = data[np.uintp(first + entry)]
            if value != 0:
                place = places[np.uintp(own + entry)]
                if 0 <= place < len(centre):
                    dense[row, np.uintp(place)] = value - centre[np.uintp(place)]
                    continue
                squares, sizes = squares + value * value, sizes + abs(value)
                if 0 <= place < depth:
                    columns[np.uintp(stored)], values[np.uintp(stored)] = place, value
                    stored += 1
        bounds[row, 1] = stored
        for entry in range(count if rare else 0):
            place = places[np.uintp(own + entry)]
            columns[np.uintp(stored)] = place - depth
            values[np.uintp(stored)] = data[np.uintp(first + entry)]
            stored += place >= depth
        bounds[row, 2] = stored
        for feature in range(len(centre)):
            rounded = np.float64(dense[row, np.uintp(feature)])
            dense_squares += rounded * rounded
        norms[0, begin + row], norms[1, begin + row] = squares, sizes
        norms[2, begin + row] = dense_squares
    return stored


def _entries(X: Matrix, layout: Layout, begin: int, end: int) -> tuple[np.ndarray, ...]:
    """Rows `begin:end` as row starts, each entry's number in the layout, and its value."""
    if sparse.issparse(X):
        starts = X.indptr[begin : end + 1].astype(np.intp)
        span = slice(starts[0], starts[-1])
        return starts - starts[0], layout.place(X.indices[span]), X.data[span].astype(np.float64)
    data = np.require(X[begin:end], np.float64, ["C", "W", "A"]).ravel()
    return np.arange(end - begin + 1) * X.shape[1], layout.place(np.arange(X.shape[1])), data


def arrange(X: Matrix, layout: Layout, dtype: type, team: Team) -> tuple[Rows, np.ndarray]:
    """X as `Rows` with zero offsets, and three sums for each row: of the squares of its sparse
    features, of their absolute values, and of the squares of its dense features as stored."""
    if layout.rare and not sparse.issparse(X):
        X = sparse.csr_array(X)
    count = X.shape[0]
    dense: np.ndarray = np.empty((count, len(layout.centre)), dtype)
    bounds, norms = np.empty((count, 3), np.intp), np.empty((3, count))
    offsets: np.ndarray = np.zeros(count, dtype)
    step = max(CHUNK_ENTRIES * count // max(X.size, 1), 1)
    pieces: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def convert(begin: int) -> None:
        end = min(begin + step, count)
        starts, places, data = _entries(X, layout, begin, end)
        room = len(data) + 1 if layout.rare or layout.depth > dense.shape[1] else 0
        columns, values = np.empty(room, np.uint32), np.empty_like(offsets, shape=room)
        part = Rows(dense[begin:end], bounds[begin:end], columns, values, offsets)
        stored = _sort_entries(
            starts, places, data, layout.centre, layout.depth, layout.rare, part, norms, begin
        )
        pieces[begin] = columns[:stored].copy(), values[:stored].copy()

    chunks = range(0, max(count, 1), step)
    team.run(convert, chunks)
    if len(chunks) == 1:
        return Rows(dense, bounds, *pieces[0], offsets), norms
    stored = 0
    for begin in chunks:
        bounds[begin : begin + step] += stored
        stored += len(pieces[begin][0])
    columns, values = (np.concatenate([pieces[begin][k] for begin in chunks]) for k in (0, 1))
    return Rows(dense, bounds, columns, values, offsets), norms
