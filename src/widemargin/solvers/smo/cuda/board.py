"""The awake rows of many problems, side by side on the device, and one round of them all."""

from typing import NamedTuple

import numpy as np

from widemargin.kernels.cuda.gram import CudaGram
from widemargin.kernels.cuda.rows import replay
from widemargin.kernels.cuda.tiles import Terms
from widemargin.runtime.cuda import Array, arrays, blocks, download, launch, upload
from widemargin.solvers.smo.backend import Order
from widemargin.solvers.smo.cuda import block, selection
from widemargin.solvers.smo.problem import GOLDEN_RATIO
from widemargin.solvers.smo.selection import Variables

xp = arrays()


class Request(NamedTuple):
    """Variables are numbered as in the problem's own awake rows."""

    gram: CudaGram
    order: Order
    kept: np.ndarray
    peaks: np.ndarray
    chance: float


class Reply(NamedTuple):
    """The block as solved, and then the results of `selection.survey`."""

    chosen: np.ndarray
    coefficients: np.ndarray
    steps: int
    peaks: np.ndarray
    free: np.ndarray
    totals: np.ndarray
    busy: int


def _download_all(parts: list[Array]) -> list[np.ndarray]:
    """In one transfer, as float64."""
    joined = download(xp.concatenate([part.ravel() for part in parts]))
    pieces = np.split(joined, np.cumsum([part.size for part in parts[:-1]]))
    return [piece.reshape(part.shape) for piece, part in zip(pieces, parts, strict=True)]


def _renumber(variables: np.ndarray, old_rows: int, new_rows: int) -> np.ndarray:
    return variables + variables // old_rows * (new_rows - old_rows)


class Board:
    """Each problem has a *lane*: one place along the first axis of every array. They all have
    the same number of groups, and of variables to a row."""

    def __init__(self, lanes: int, copies: int, groups: int) -> None:
        self._groups, self._awake = groups, [0] * lanes
        self._rounds = np.zeros(lanes)
        numbers, self._rows = xp.zeros((lanes, copies, 0)), xp.zeros((lanes, 0), np.uint32)
        score, group = xp.zeros((lanes, 0)), xp.zeros((lanes, copies, 0), np.int8)
        self._variables = Variables(numbers, score, numbers, numbers, numbers, group)

    def _resize(self, width: int) -> None:
        def resized(old: Array) -> Array:
            new, common = xp.zeros((*old.shape[:-1], width), old.dtype), min(old.shape[-1], width)
            new[..., :common] = old[..., :common]
            return new

        self._rows, self._variables = resized(self._rows), Variables(*map(resized, self._variables))

    def put(self, lane: int, variables: Variables, rows: np.ndarray) -> None:
        self._awake[lane] = count = len(rows)
        needed = selection.RUN * blocks(max(self._awake), selection.RUN)
        if not needed <= self._rows.shape[1] <= 1.25 * needed:
            self._resize(needed)
        for array, values in zip((*self._variables, self._rows), (*variables, rows), strict=True):
            array[lane, ..., :count] = upload(values, array.dtype)
            array[lane, ..., count:] = 0

    def take_scores(self, lane: int) -> np.ndarray:
        """The lane is then empty."""
        count, self._awake[lane] = self._awake[lane], 0
        return download(self._variables.score[lane, :count])

    def advance(self, requests: dict[int, Request]) -> dict[int, Reply]:
        """One round for each of these lanes. If the whole matrix is kept, the host waits once."""
        lanes, width = self._rows.shape
        size = max(request.order.size for request in requests.values())
        table, peaks = np.zeros((6, lanes)), np.zeros((lanes, self._groups, 2))
        sizes, gaps, chances, shifts, tolerances, most_steps = table
        kept, gaps[:] = np.full((lanes, size // 2 + 1), -1, np.int64), 1
        for lane, (_, order, own_kept, own_peaks, chance) in requests.items():
            sizes[lane], tolerances[lane], most_steps[lane] = order[:3]
            peaks[lane] = np.where(own_peaks > -np.inf, own_peaks, 0)
            gaps[lane], chances[lane] = own_peaks.sum(axis=1).max(), chance
            kept[lane, : len(own_kept)] = _renumber(own_kept, self._awake[lane], width)
            self._rounds[lane] += 1
        shifts[:] = self._rounds * GOLDEN_RATIO**0.5

        sizes, gaps, chances, shifts, tolerances, most_steps = upload(table)
        wishes = selection.Wishes(sizes, upload(kept), upload(peaks), gaps, chances, shifts)
        chosen = selection.choose(self._variables, self._groups, wishes, size)
        orders = block.Orders(tolerances, most_steps, xp.zeros(lanes))
        # A problem that has turned to float64 reads another matrix.
        grams = dict.fromkeys(request.gram for request in requests.values())
        for gram in grams:
            own = [lane for lane, request in requests.items() if request.gram is gram]
            blocks_of_own = chosen
            if len(grams) > 1:
                blocks_of_own = xp.where(upload(np.isin(range(lanes), own)[:, None]), chosen, -1)
            self._step(gram, own, blocks_of_own, orders)

        flat = self._variables.coefficient.reshape(lanes, -1)
        solved = [chosen, xp.take_along_axis(flat, chosen, axis=1), orders.steps]
        results = _download_all(solved + selection.survey(self._variables, self._groups))
        return {lane: self._reply(lane, *(each[lane] for each in results)) for lane in requests}

    def _reply(self, lane: int, *results: np.ndarray) -> Reply:
        chosen, coefficients, steps, peaks, free, totals, busy = results
        is_used = chosen >= 0
        own = _renumber(chosen[is_used].astype(np.intp), self._rows.shape[1], self._awake[lane])
        return Reply(own, coefficients[is_used], int(steps), peaks, free, totals, int(busy))

    def _step(self, gram: CudaGram, own: list[int], chosen: Array, orders: block.Orders) -> None:
        """Solve the blocks of the lanes that `gram` serves, and update their scores."""
        (lanes, size), score = chosen.shape, self._variables.score
        rows = xp.take_along_axis(self._rows, chosen % score.shape[1], axis=1)
        matrix, lines, columns, changes = gram.whole, rows, rows, xp.zeros(chosen.shape)
        if matrix is None:
            matrix = xp.empty((lanes * size, size), gram.dtype)
            lines = xp.arange(lanes * size, dtype=np.uint32).reshape(lanes, size)
            columns = lines - lines[:, :1]
            for lane in own:
                members = gram.device_rows.take(rows[lane])
                members.fill(members, matrix[lane * size : (lane + 1) * size])
        problems = self._variables, self._groups, block.Blocks(chosen, lines, columns, changes)
        resolution = float(np.finfo(matrix.dtype).eps)
        launch(block.solve, (lanes,), block.TEAM, matrix, resolution, *problems, orders)

        if gram.whole is not None:
            terms = Terms(
                xp.arange(lanes + 1, dtype=np.int64) * size, rows.ravel(), changes.ravel()
            )
            replay(matrix, terms, self._rows, score)
            return
        has_moved = download(changes) != 0  # The products' shapes depend on it.
        for lane in own:
            if has_moved[lane].any():
                moved, awake = upload(has_moved[lane].nonzero()[0]), slice(self._awake[lane])
                update = rows[lane][moved], changes[lane][moved]
                gram.add(*update, self._rows[lane, awake], score[lane, awake])
