"""Solving a batch of problems: whose turn it is, and for how long."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from widemargin.solvers.smo.backend import Backend
from widemargin.solvers.smo.problem import Outcome, Problem, Solution
from widemargin.solvers.smo.rounds import Limits, Run

# Told a problem's number, its gap, its tolerance, and whether it has ended.
Observer = Callable[[int, float, float, bool], None]


def solve(
    count: int,
    make: Callable[[int], Problem],
    backend: Backend,
    limits: Limits,
    observe: Observer | None = None,
) -> list[Solution]:
    """Solve `count` problems over one store of rows. Each is made only when its turn comes."""
    solutions: dict[int, Solution] = {}
    behind: dict[int, int] = {}  # how many problems are still to start, this one included

    def start(number: int) -> Iterator[None]:
        problem, own = make(number), limits
        if limits.deadline < math.inf:
            # Each gets its share of the time, so that all have a usable solution at the end.
            now, share = time.monotonic(), min(backend.lanes / behind[number], 1)
            own = replace(limits, deadline=now + share * (limits.deadline - now))
        earlier = solutions.get(number)
        if earlier:
            problem = earlier.continued(problem)
        run = Run(backend.open(problem), problem, own, earlier.steps if earlier else 0)
        while run.advance():
            if observe:
                observe(number, run.gap, problem.tolerance, False)
            yield
        solutions[number] = run.close()
        if observe:
            observe(number, run.gap, problem.tolerance, True)

    def run_all(numbers: Sequence[int]) -> None:
        behind.update(zip(numbers, range(len(numbers), 0, -1), strict=True))
        backend.run(start, numbers)

    run_all(range(count))
    cut_short = [
        each for each in sorted(solutions) if solutions[each].outcome is Outcome.OUT_OF_TIME
    ]
    if cut_short and count > backend.lanes and time.monotonic() < limits.deadline:
        run_all(cut_short)
    return [solutions[number] for number in range(count)]
