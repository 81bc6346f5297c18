"""The backend for this machine's cores."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from widemargin.kernels.gram import Gram
from widemargin.solvers.smo.cache import RowCache
from widemargin.solvers.smo.isolated import start_if_isolated
from widemargin.solvers.smo.problem import Problem, Solution
from widemargin.solvers.smo.small import fits, solve_small
from widemargin.solvers.smo.whole import MOST_ROWS, WholeMatrices
from widemargin.solvers.smo.workspace import BlockMatrices, CpuWorkspace

SMALLEST_APART = 5e5  # nanoseconds for a problem's kernel matrix
LARGEST_BUNDLED = 800  # variables, past which problems gain more from sharing kept rows


class CpuBackend:
    """Gives each thread a problem. Threads with none to take help with the others' products."""

    def __init__(
        self,
        gram: Gram,
        cache: RowCache,
        problem_rows: float = math.inf,
        wholes: WholeMatrices | None = None,
        max_time: float = math.inf,
    ) -> None:
        self.gram, self.cache, rows = gram, cache, len(gram.scales)
        # A short cut through the whole matrix cannot stop halfway and leave a model.
        self._is_hurried = rows * gram.evaluator.sum_cost(rows) > 1e9 * max_time / 2
        # Problems of few rows are mostly Python, so threads would only fight over the GIL.
        self.lanes = gram.team.threads if problem_rows**2 * gram.cost > SMALLEST_APART else 1
        self._matrices, self._wholes = BlockMatrices(), wholes or WholeMatrices()

    def open(self, problem: Problem) -> CpuWorkspace:
        problem = problem if self._is_hurried else start_if_isolated(problem, self.gram)
        return CpuWorkspace(problem, self.gram, self.cache, self._matrices, self._is_hurried)

    def attempt(self, problem: Problem) -> Solution | None:
        rows = problem.target.shape[1]
        is_too_large = rows > MOST_ROWS or 8 * rows * rows * self.lanes > self.cache.budget
        if is_too_large or problem.sums != (0,):
            return None
        return self._wholes.of(self.gram, problem).solve(problem)

    def is_small(self, variables: int) -> bool:
        is_apart = variables <= LARGEST_BUNDLED or not self.cache.is_shared
        return is_apart and fits(variables, self.gram.dtype)

    def attempt_small(self, problems: Sequence[Problem], max_steps: float) -> list[Solution]:
        return solve_small(self.gram, problems, max_steps)

    def run(self, start: Callable[[int], Iterator[None]], numbers: Sequence[int]) -> None:
        # Neighbours in a batch share the most, so in a large one they stay on one thread.
        step = len(numbers) // (32 * self.lanes if self.lanes > 1 else 1) + 1

        @np.errstate(over="ignore", invalid="ignore")  # The driver finds overflow from the noise.
        def exhaust(first: int) -> None:
            self._matrices.forget()
            for number in numbers[first : first + step]:
                for _ in start(number):
                    self.gram.team.check()

        self.gram.team.run(exhaust, range(0, len(numbers), step))
