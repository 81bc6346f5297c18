"""All rounds of a problem in one compiled call, given its whole kernel matrix in float64.

That matrix pays when many problems share it, as folds and values of C do. Blocks are solved in
float32, but the scores come from the matrix itself, so the gap needs no audit.
"""

import math
import threading

import numpy as np

from widemargin.kernels.evaluator import padded
from widemargin.kernels.gram import Gram
from widemargin.kernels.stored import gather, replay, row_addresses
from widemargin.runtime.compiled import compiled, counter, inlined
from widemargin.runtime.scratch import Reserve, scratch
from widemargin.solvers.smo.block import (
    BARRIERS,
    STEPS_PER_VARIABLE,
    Block,
    clear_matrix,
    iterate,
    towards,
)
from widemargin.solvers.smo.problem import (
    ROUNDING,
    Outcome,
    Problem,
    Scores,
    Solution,
    are_same,
    repair,
)
from widemargin.solvers.smo.rounding import rounding_unit
from widemargin.solvers.smo.selection import OVERLAP, Variables, measure, pick
from widemargin.solvers.smo.stopping import AIM, HARMLESS

MOST_ROWS = 4096
SMALLEST_BLOCK, LARGEST_BLOCK = 48, 1024
REDUCTION = 0.05  # of the gap, in one block
ROUND_STEPS = 100  # that a round counts as, besides its own
BINS = 64


@inlined
def _choose(
    variables: Variables,
    pulls: np.ndarray,
    peaks: np.ndarray,
    level: float,
    size: int,
    taken: np.ndarray,
    counts: np.ndarray,
    chosen: np.ndarray,
) -> int:
    """List the free variables, in up to half of `size`, and the worst violators in the rest."""
    rows, room = len(variables.score), size
    for variable in range(len(taken)):
        is_free = min(pulls[0, variable], pulls[1, variable]) > -np.inf
        taken[variable] = is_free and 2 * room > size
        room -= taken[variable]
    for side in range(2):
        for place in range(len(counts)):
            counts[place] = 0
        own = level * (1 - 2 * side)
        floor, quota = own - OVERLAP * (own + peaks[1 - side]), room // (2 - side)
        room -= pick(pulls[side], floor, peaks[side], quota, counts, chosen[0], taken)
    count = counter(0)
    for variable in range(len(taken)):
        chosen[0, count], chosen[1, count] = variable, variable - rows * (variable >= rows)
        count += taken[variable]
    return count


@inlined
def _needs_repair(variables: Variables) -> bool:
    """A scaled solution needs none, once it is put back on the bounds that it rounded off."""
    _, _, coefficient, lower, upper, _ = variables
    total = size = 0.0
    for copy in range(len(coefficient)):
        for row in range(coefficient.shape[1]):
            value = towards(coefficient[copy, row], 0.0, upper[copy, row])
            coefficient[copy, row] = value = -towards(-value, 0.0, -lower[copy, row])
            total, size = total + value, size + abs(value)
    return abs(total) > ROUNDING * size


@compiled
def _solve(
    addresses: np.ndarray,
    variables: Variables,
    weights: np.ndarray,
    space: tuple[np.ndarray, ...],
    tolerance: float,
) -> tuple[float, int]:
    """The scores hold for `weights`, at first and at last. Returns the gap and the steps, which
    are -1 if the coefficients do not sum to 0."""
    if _needs_repair(variables):
        return np.inf, counter(-1)
    target, score, coefficient, lower, upper, _ = variables
    pulls, peaks, levels, taken, counts, chosen, numbers, sources, vectors, zeros, floats = space
    rows, steps, rounds = len(weights), counter(0), counter(0)
    enough = STEPS_PER_VARIABLE * max(len(taken), 250)  # Newton steps then do better.
    while True:
        moved = counter(0)
        for row in range(rows):
            weight = coefficient[0, row] + (len(target) - 1) * coefficient[-1, row]
            sources[moved], vectors[0, moved] = addresses[row], weight - weights[row]
            moved, weights[row] = moved + (weight != weights[row]), weight
        replay(sources[:moved], vectors[0, :moved], 0, rows, score)
        free = measure(variables, pulls, peaks, levels)
        gap = max(peaks[0, 0] + peaks[0, 1], 0.0)
        if not gap > tolerance or steps + ROUND_STEPS * rounds > enough or (rounds and not moved):
            return gap, steps

        size = min(max(2 * free + SMALLEST_BLOCK, moved), LARGEST_BLOCK)
        flat = pulls.reshape(2, len(taken))
        count = _choose(variables, flat, peaks[0], levels[0], size, taken, counts, chosen)
        line = clear_matrix(floats, count)
        matrix = floats[: count * line].reshape(count, line)
        lines = floats[count * line : (count + BARRIERS + 2) * line].reshape(BARRIERS + 2, line)
        for place in range(count):
            row = chosen[1, place]
            copy, sources[place] = np.intp(chosen[0, place] != row), addresses[row]
            vectors[0, place] = target[copy, row] - score[row] - levels[0]
            vectors[1, place] = coefficient[copy, row]
            vectors[2, place], vectors[3, place] = lower[copy, row], upper[copy, row]
        gather(sources[:count], score, chosen[1, :count], numbers[:count], numbers[:count], matrix)
        own = vectors[0, :count], vectors[1, :count], vectors[2, :count], vectors[3, :count]
        block = Block(matrix, own[0], own[1], own[2], own[3], zeros[:count])
        done = iterate(
            block, lines, max(0.9 * tolerance, REDUCTION * gap), STEPS_PER_VARIABLE * size
        )
        for place in range(count):
            row = chosen[1, place]
            coefficient[np.intp(chosen[0, place] != row), row] = vectors[1, place]
        steps, rounds = steps + done, rounds + 1


class WholeMatrix:
    """Solves problems of one group whose sum is 0, all on the same rows."""

    def __init__(self, gram: Gram, problem: Problem, memory: Reserve) -> None:
        self._matrix = matrix = gram.matrix(problem.rows, memory)
        self._rows, self._addresses = problem.rows, row_addresses(matrix)
        self._scale = float(gram.widened().scales[problem.rows].max())
        copies, count = len(problem.target), problem.target.size
        self._line = padded(len(matrix), np.float64)
        self._peaks, self._levels = np.empty((1, 2)), np.empty(1)
        self._groups = np.zeros((copies, len(matrix)), np.int8)
        largest = min(count, LARGEST_BLOCK) + 48
        self._space = (
            *(np.empty((1, 2, copies, len(matrix))), self._peaks, self._levels),
            *(np.empty(count, bool), np.empty(BINS, np.intp), np.empty((2, count + 1), np.uint32)),
            *(np.arange(count), np.empty(count + 1, np.intp), np.empty((4, count + 1))),
            *(self._groups.ravel(), scratch("whole block", largest * largest, np.float32)),
        )

    def solve(self, problem: Problem) -> Solution:
        """If the outcome is not SOLVED, the solution is a start for the general method."""
        rows, known, start = len(self._addresses), problem.start_scores, problem.start
        score, noise = np.zeros(self._line)[:rows], 0.0
        if known and start is not None and known.noise < 1e-6 * problem.tolerance:
            score[:], noise = known.values, known.noise
            weights = start[0] + start[1] if len(start) > 1 else start[0].copy()
        else:
            weights = np.zeros(rows)
        coefficient = repair(problem) if start is None else start.copy()
        variables = Variables(
            problem.target, score, coefficient, problem.lower, problem.upper, self._groups
        )
        goal = AIM * problem.tolerance
        gap, steps = _solve(self._addresses, variables, weights, self._space, goal)
        if steps < 0:
            coefficient[:] = repair(problem)
            gap, steps = _solve(self._addresses, variables, weights, self._space, goal)
        noise += rounding_unit(np.float64) * self._scale**2 * math.sqrt(weights.dot(weights))
        support = weights.nonzero()[0]
        is_solved = gap + HARMLESS * noise <= problem.tolerance
        return Solution(
            support,
            self._rows[support],
            coefficient.take(support, axis=1),
            self._levels.copy(),
            self._peaks[:, 0].copy(),
            squared_norm=float(weights.dot(score)),
            gap=gap,
            scores=Scores(score, noise),
            steps=steps,
            outcome=Outcome.SOLVED if is_solved else Outcome.OUT_OF_STEPS,
        )


class WholeMatrices(threading.local):
    """Each thread's last matrix, whose memory serves its next."""

    def __init__(self) -> None:
        self._key: tuple[object, ...] = ()
        self._memory = Reserve()

    def of(self, gram: Gram, problem: Problem) -> WholeMatrix:
        key = gram, *problem.segments
        if not are_same(key, self._key):
            self._key, self._whole = key, WholeMatrix(gram, problem, self._memory)
        return self._whole
