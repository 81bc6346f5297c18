"""A fit's data, kernel matrix and limits when the rows lie on a cluster."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from dask import delayed
from distributed import get_worker

from widemargin.estimators.training import Training, is_small
from widemargin.kernels.functions import Linear
from widemargin.kernels.gram import Gram, Source
from widemargin.kernels.spread import SpreadGram
from widemargin.runtime.shards import Message
from widemargin.runtime.team import Team
from widemargin.solvers.smo import driver
from widemargin.solvers.smo.cache import RowCache
from widemargin.solvers.smo.cpu import CpuBackend
from widemargin.solvers.smo.dask.backend import DaskBackend
from widemargin.solvers.smo.dask.part import worker_budget
from widemargin.solvers.smo.problem import Problem, Solution


def _solve_alone(X: Any, message: Message) -> Solution:
    """On a worker, with only the problem's own rows."""
    kernel, problem, budget, limits, end = message.content
    rows, threads = X.shape[0], get_worker().state.nthreads
    gram = Gram.of(kernel, X, Team(1), may_narrow=not is_small(X))  # Dask gives a task one thread.
    budget = worker_budget(budget)
    backend = CpuBackend(gram, RowCache(budget and budget / threads, rows, is_shared=False))
    places = np.argsort(np.argsort(problem.rows)).astype(np.uint32)
    limits = replace(limits, deadline=time.monotonic() + end - time.time())
    (solution,) = driver.solve(1, lambda _: replace(problem, segments=(places,)), backend, limits)
    return replace(solution, rows=problem.rows[solution.support])


class SpreadTraining(Training):
    _are_apart = False

    def gram_of(self, kernel: Source) -> Gram:
        return SpreadGram.of(kernel, self.X, self.team, may_narrow=not self.is_small)

    def use(self, kernel: Source) -> None:
        self.kernel, self.gram = kernel, self.gram_of(kernel)
        assert isinstance(self.gram, SpreadGram)
        self._backend = DaskBackend(self.gram, self._budget)
        self._cache = self._backend.cache
        is_linear = isinstance(kernel, Linear) and kernel.columns is None
        self.origin = np.zeros(self.X.shape[1]) if is_linear else None

    def expect_subsamples(self, share: float) -> None:
        self._are_apart = True

    @property
    def seconds_left(self) -> float:
        return self._limits.deadline - time.monotonic()

    def solve(self, count: int, make: Callable[[int], Problem], title: str = "") -> list[Solution]:
        if not self._are_apart:
            return super().solve(count, make, title)
        # Monotonic clocks differ between machines.
        same = (
            self._budget,
            replace(self._limits, deadline=math.inf),
            time.time() + self.seconds_left,
        )
        tasks = [
            delayed(_solve_alone)(
                self.X.delayed(np.sort(each.rows)), Message((self.kernel, each, *same))
            )
            for each in map(make, range(count))
        ]
        return self.X.compute(tasks)
