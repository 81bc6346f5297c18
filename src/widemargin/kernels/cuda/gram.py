"""The kernel matrix of the training rows, with its large products on the device."""

from functools import cached_property
from typing import Any

import numpy as np

from widemargin.kernels.cuda.rows import DeviceRows, replay
from widemargin.kernels.cuda.tiles import Terms
from widemargin.kernels.evaluator import Evaluator
from widemargin.kernels.gram import Gram
from widemargin.kernels.supplied import Function, Precomputed
from widemargin.runtime.cuda import Array, arrays, download, free_memory, turn, unpooled, upload
from widemargin.runtime.team import Team

xp = arrays()

TILE_SHARE = 1 / 64  # of the free memory, for one tile


class CudaGram(Gram):
    """Takes and gives host arrays, as any `Gram`. Small samples of it stay with the host."""

    _takes_short_cuts = False

    def __init__(self, evaluator: Evaluator, X: Any, team: Team) -> None:
        if isinstance(evaluator, Function):
            raise ValueError(
                "A Python function cannot be the kernel with device='cuda'. Use a kernel object "
                "from widemargin.kernels, kernel='precomputed', or device='cpu'."
            )
        super().__init__(evaluator, X, team)
        self.whole: Array | None = None
        with turn():
            self._tile_entries = int(TILE_SHARE * free_memory()) // np.dtype(self.dtype).itemsize
            if isinstance(evaluator, Precomputed):
                self.whole = upload(X, np.float64)

    @cached_property
    def device_rows(self) -> DeviceRows:
        return DeviceRows.of(self.evaluator, self.rows)

    def spans(self, count: int, across: int) -> list[slice]:
        """Cut one side of a tile into pieces that fit the memory."""
        step = max(self._tile_entries // (across + self.device_rows.depth), 1)
        return [slice(begin, begin + step) for begin in range(0, count, step)]

    def keep(self, budget: float) -> int:
        """Compute the whole matrix, if it takes at most `budget` bytes. Returns those taken."""
        count = len(self.scales)
        size = count * count * np.dtype(self.dtype).itemsize
        if self.whole is not None or size > budget:
            return 0
        rows, whole = self.device_rows, unpooled((count, count), self.dtype)
        for span in self.spans(count, count):
            rows.take(span).fill(rows, whole[span])
        self.whole = whole
        return size

    def add(self, left: Array, weights: Array, right: Array, sums: Array) -> None:
        """sums += weights @ K[left, right], all on the device."""
        if self.whole is not None:
            terms = Terms(upload([0, len(left)], np.int64), left, weights)
            replay(self.whole, terms, right[None], sums[None])
            return
        rows = self.device_rows
        own = rows.take(left)
        for span in self.spans(len(right), len(left)):
            sums[span] += own.weigh(weights, rows.take(right[span]))

    def apply(self, left: np.ndarray, weights: np.ndarray, right: np.ndarray) -> np.ndarray:
        if not (len(left) and len(right)):
            return np.zeros(len(right))
        with turn():
            sums, index = xp.zeros(len(right)), upload(right, np.uint32)
            self.add(upload(left, np.uint32), upload(weights, np.float64), index, sums)
            return download(sums)

    def apply_exactly(self, left: np.ndarray, weights: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self.widened().apply(left, weights, right)
