"""The backend for a GPU: each round of all open problems is one batch.

From round to round the scores, the selection and the kernel values stay on the device. What
happens only a few times to a problem (its start, shrinking, audits, Newton steps, its end) is the
CPU workspace's own code, whose products a `CudaGram` sends to the device.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from widemargin.kernels.cuda.gram import CudaGram
from widemargin.kernels.gram import Gram
from widemargin.runtime.cuda import free_memory, turn
from widemargin.solvers.smo.backend import Backend, Order, Round, Survey
from widemargin.solvers.smo.cache import RowCache
from widemargin.solvers.smo.cuda.block import CAPACITY
from widemargin.solvers.smo.cuda.board import Board, Reply, Request
from widemargin.solvers.smo.problem import Problem, Solution
from widemargin.solvers.smo.selection import SPREAD
from widemargin.solvers.smo.updates import Updater
from widemargin.solvers.smo.workspace import BlockMatrices, CpuWorkspace

MOST_LANES = 128  # about one for each multiprocessor of a large GPU
# Shares of the memory that is free once the data is on the device.
MATRIX_SHARE, LANES_SHARE = 0.7, 0.1
ROW_BYTES = 500  # on the board and in the selection's temporaries, at two variables to a row

# Estimates, from the rates that makers state. They steer block sizes, shrinking and deadlines.
SPEEDUP = 500  # over one core, for a kernel value
SURVEY_SPEEDUP = 10  # The driver prices a survey as on one core, so other costs scale by this.
MOVE_COST, ROW_MOVE_COST = 1e6, 40  # nanoseconds to bring a problem to the host and back


class CudaBackend(Backend):
    """`budget` is the bytes that whole kernel matrices may take, and `problem_rows` typical."""

    def __init__(self, gram: Gram, budget: float | None, problem_rows: float) -> None:
        assert isinstance(gram, CudaGram)
        self._gram, self._budget, self._problem_rows = gram, budget, problem_rows
        self._batch: Batch | None = None

    @cached_property
    def lanes(self) -> int:
        block = min(2 * self._problem_rows, CAPACITY)
        lane_bytes = ROW_BYTES * self._problem_rows + 8 * block * block
        return int(np.clip(LANES_SHARE * free_memory() // lane_bytes, 1, MOST_LANES))

    def keep(self, gram: CudaGram) -> None:
        """Have `gram` keep its whole matrix, if there is room."""
        if gram.whole is None:
            gram.device_rows  # noqa: B018 (The data comes first.)
            room = MATRIX_SHARE * free_memory()
            self._budget = room if self._budget is None else min(self._budget, room)
            self._budget -= gram.keep(self._budget)

    def open(self, problem: Problem) -> "CudaWorkspace":
        assert self._batch
        return CudaWorkspace(problem, self._gram, self._batch)

    def run(self, start: Callable[[int], Iterator[None]], numbers: Sequence[int]) -> None:
        lanes, waiting = min(self.lanes, len(numbers)), map(start, numbers)
        running, self._batch = deque(islice(waiting, lanes)), Batch(lanes, self.keep)
        try:
            with np.errstate(over="ignore", invalid="ignore"):  # The driver finds overflow.
                while running:
                    self._gram.team.check()
                    run = running.popleft()
                    try:
                        next(run)
                        running.append(run)
                    except StopIteration:
                        running.extendleft(islice(waiting, 1))
        finally:
            self._batch = None


class Batch:
    """Gathers the steps of open problems, and takes them all once a result is asked for."""

    def __init__(self, lanes: int, keep: Callable[[CudaGram], None]) -> None:
        self.vacant, self._lanes, self._keep = list(range(lanes)), lanes, keep
        self._requests: dict[int, Request] = {}
        self._replies: dict[int, Reply] = {}
        self._grams: set[CudaGram] = set()
        self._board: Board | None = None

    def board(self, problem: Problem) -> Board:
        self._board = self._board or Board(self._lanes, len(problem.target), len(problem.sums))
        return self._board

    def ask(self, lane: int, request: Request) -> None:
        self._requests[lane] = request
        if request.gram not in self._grams:
            self._grams.add(request.gram)
            with turn():
                self._keep(request.gram)

    def reply(self, lane: int) -> Reply:
        if lane in self._requests:
            assert self._board
            with turn():
                self._replies |= self._board.advance(self._requests)
            self._requests = {}
        return self._replies.pop(lane)


class DeviceUpdater(Updater):
    """For the steps that the host takes. It keeps no rows there."""

    def update(
        self, score: np.ndarray, places: np.ndarray, changes: np.ndarray, is_free: np.ndarray
    ) -> tuple[float, float]:
        score += self._gram.apply(self.rows[places], changes, self.rows)
        return 0.0, 0.0


class CudaWorkspace(CpuWorkspace):
    """The host's coefficients are always current. Its scores are not while on the board."""

    _gram: CudaGram
    is_short_sighted = False  # The device picks no blocks of neighbours.

    def __init__(self, problem: Problem, gram: CudaGram, batch: Batch) -> None:
        super().__init__(problem, gram, RowCache(0, 0, False), BlockMatrices())
        self._batch, self._lane = batch, batch.vacant.pop()
        self._is_on_board, self._pace = False, 1e-9 / SPEEDUP
        self._has_moved = np.zeros(len(problem.rows), bool)

    @property
    def entry_cost(self) -> float:
        return self._gram.cost / SPEEDUP

    def _set_awake(self, places: np.ndarray) -> None:
        super()._set_awake(places)
        self._updater = DeviceUpdater(self._gram, self._cache, (self._updater.rows,), False)

    def _leave_board(self) -> None:
        if self._is_on_board:
            with turn():
                self._awake.score[:] = self._batch.board(self._problem).take_scores(self._lane)
            self._is_on_board = False
            self.survey()

    def survey(self) -> Survey:
        if not self._is_on_board:
            self._survey = super().survey()
        return self._survey

    def step(self, order: Order) -> None:
        if order.newton_budget:
            self._leave_board()
            super().step(order)
            return
        if not self._is_on_board:
            with turn():
                self._batch.board(self._problem).put(self._lane, self._awake, self._updater.rows)
            self._is_on_board = True
        size, survey = min(order.size, CAPACITY), self._survey
        count = min(len(self._kept), size // 2)
        kept = self._kept[np.arange(count) * len(self._kept) // max(count, 1)]
        # As in `Pulls.choose`: the more variables end at a bound, the more are only a sample.
        used = int(np.count_nonzero(self._weights))
        sampled = SPREAD * (size - count) * max(used - survey.free, 0) / max(used, 1)
        chance = sampled / max(survey.awake - survey.idle, 1)
        request = Request(self._gram, order._replace(size=size), kept, self._pulls.peaks, chance)
        self._batch.ask(self._lane, request)

    def last_round(self) -> Round:
        if not self._is_on_board:
            return super().last_round()
        reply, awake, count = self._batch.reply(self._lane), self._awake, len(self._places)
        chosen, after = reply.chosen, reply.coefficients
        places = chosen[after != awake.coefficient.take(chosen)] % count
        awake.coefficient.put(chosen, after)
        self._kept = chosen[(awake.lower.take(chosen) < after) & (after < awake.upper.take(chosen))]
        moved = self._places[places]
        self._weights[moved] = awake.coefficient[:, places].sum(axis=0)
        self._read_survey(reply)

        repeats, self._has_moved[moved] = np.count_nonzero(self._has_moved[moved]), True
        # With the whole matrix at hand, idle rows cost next to nothing.
        restart = MOVE_COST / count + ROW_MOVE_COST if self._gram.whole is None else np.inf
        costs = SURVEY_SPEEDUP * repeats * self.entry_cost, SURVEY_SPEEDUP * restart
        return Round(reply.steps, len(moved), *costs)

    def _read_survey(self, reply: Reply) -> None:
        pulls, awake, means = self._pulls, len(self._places), reply.totals / reply.free.clip(1)
        pulls.merge(reply.peaks[None], means[None], reply.free[None])
        counts = awake, awake - reply.busy, self._awake.target.size, pulls.free
        self._survey = Survey(pulls.gap, pulls.levels.tolist(), *counts)

    def shrink(self) -> None:
        self._leave_board()
        self._is_busy = self._pulls.violates()
        super().shrink()

    def wake(self) -> bool:
        self._leave_board()
        return super().wake()

    def audit(self) -> float:
        self._leave_board()
        return super().audit()

    def widen(self) -> None:
        self._leave_board()
        super().widen()

    def close(self) -> Solution:
        self._leave_board()
        self._batch.vacant.append(self._lane)
        return super().close()
