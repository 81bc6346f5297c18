"""Solving a batch of problems: whose turn it is, and for how long."""

import math
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from typing import Any

from widemargin.solvers.smo.backend import Backend
from widemargin.solvers.smo.problem import Outcome, Problem, Solution
from widemargin.solvers.smo.rounds import Limits, Run

# Told a problem's number, its gap, its tolerance, and whether it has ended.
Observer = Callable[[int, float, float, bool], None]
# Yields problems, and is sent the solution of each, from which the next may start.
Path = Generator[Problem, Solution, None]

MOST_AHEAD = 1 << 17  # variables of the problems that are made ahead of their turn


def follow(count: int, path: Callable[[int], Path], backend: Backend, limits: Limits) -> None:
    """Solve the problems of `count` paths. Those of one path have the same `segments`."""

    def start(number: int) -> Iterator[None]:
        problems, solution = path(number), None
        while problem := _next(problems, solution):
            solution = backend.attempt(problem)
            if solution is None or solution.outcome is not Outcome.SOLVED:
                problem = solution.continued(problem) if solution else problem
                run = Run(backend.open(problem), problem, limits, 0)
                while run.advance():
                    yield
                solution = run.close()
            yield

    backend.run(start, range(count))


def _next(problems: Path, solution: Any) -> Problem | None:
    try:
        return problems.send(solution)
    except StopIteration:
        return None


def _attempt_small(
    count: int, make: Callable[[int], Problem], backend: Backend, limits: Limits
) -> tuple[dict[int, Solution], dict[int, Problem]]:
    """The small problems' solutions, and the large problems that were made in looking for them."""
    solutions: dict[int, Solution] = {}
    small: dict[int, Problem] = {}
    large: dict[int, Problem] = {}
    small_size = large_size = 0
    for number in range(count):
        problem = make(number)
        if backend.is_small(size := problem.target.size):
            small[number], small_size = problem, small_size + size
        else:
            large[number], large_size = problem, large_size + size
        is_last = number == count - 1 or large_size > MOST_AHEAD
        if small and (is_last or small_size > MOST_AHEAD):
            done = backend.attempt_small(list(small.values()), limits.steps)
            solutions.update(zip(small, done, strict=True))
            small, small_size = {}, 0
        if is_last:
            break
    return solutions, large


def solve(
    count: int,
    make: Callable[[int], Problem],
    backend: Backend,
    limits: Limits,
    observe: Observer | None = None,
) -> list[Solution]:
    """Solve `count` problems of one form over one store of rows. Few are made at a time."""
    solutions, made = _attempt_small(count, make, backend, limits)
    solved = {each for each, solution in solutions.items() if solution.outcome is Outcome.SOLVED}
    if observe:
        for number in solved:
            observe(number, solutions[number].gap, make(number).tolerance, True)
    if len(solved) == count:
        return list(solutions.values())
    behind: dict[int, int] = {}  # how many problems are still to start, this one included

    def start(number: int) -> Iterator[None]:
        problem, own = made.pop(number, None) or make(number), limits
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

    run_all([each for each in range(count) if each not in solved])
    cut_short = [
        each for each in sorted(solutions) if solutions[each].outcome is Outcome.OUT_OF_TIME
    ]
    if cut_short and count > backend.lanes and time.monotonic() < limits.deadline:
        run_all(cut_short)
    return [solutions[number] for number in range(count)]
