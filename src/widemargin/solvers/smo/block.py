"""Second-order SMO on one block whose kernel matrix is at hand (Fan, Chen and Lin, 2005).

A step raises the variable i with the largest gradient, and lowers the variable j of its group
that promises the most: (g_i - g_j)^2 / (K_ii + K_jj - 2 K_ij). Groups take turns, and ties go
to the last variable, as in LIBSVM.
"""

from typing import NamedTuple

import numpy as np

from widemargin.kernels.evaluator import padded
from widemargin.runtime.compiled import compiled, counter, inlined
from widemargin.runtime.scratch import scratch
from widemargin.runtime.simd import (
    Vector,
    filled,
    if_at_least,
    lanes,
    largest,
    load,
    maximum,
    multiply_add,
    store,
)
from widemargin.solvers.smo.problem import ROUNDING

STEP = 64  # bytes handled at a time
STEPS_PER_VARIABLE = 40  # A block that needs more is ill-conditioned.
OVERSHOOT = 1.35  # Once steps zigzag, going past each optimum saves about a sixth of them.
# Lines of the work array. Each group then has two of barriers, so that searches need no branch:
# about 0 where a variable can rise (or fall), and infinity where it cannot.
GRADIENT, HALF_DIAGONAL, NUMBER, BARRIERS = range(4)


class Block(NamedTuple):
    """Variables to optimise while all others stay. A solver updates `coefficient` and `gradient`.

    The rows of `matrix` are padded to a multiple of `STEP` bytes. Each group's gradient should lie
    around zero, where the matrix's precision resolves it best.
    """

    matrix: np.ndarray
    gradient: np.ndarray
    coefficient: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    group: np.ndarray


def blank_matrix(name: str, size: int, dtype: type) -> np.ndarray:
    """The thread's scratch of that name, shaped for a block."""
    # An odd number of cache lines to a row keeps a column from crowding into one cache set.
    line = padded(size, dtype) + 64 // np.dtype(dtype).itemsize
    return scratch(name, size * line, dtype).reshape(size, line)


@inlined
def clear_matrix(space: np.ndarray, count: int) -> int:
    """The length of a row of a block's matrix in `space`, whose padding this clears."""
    line = (count + 31) // 32 * 32 + 16
    for row in range(count):
        for column in range(count, line):
            space[np.uintp(row * line + column)] = 0
    return line


def enough_steps(size: int) -> int:
    return STEPS_PER_VARIABLE * max(size, 250)


@inlined
def _place_of_largest(values: Vector, places: Vector) -> int:
    return int(largest(if_at_least(values, largest(values), places, 0)))


@inlined
def _set_barriers(block: Block, work: np.ndarray, variable: int, tilt: float) -> None:
    value, line = block.coefficient[variable], BARRIERS + 2 * block.group[variable]
    slight = tilt * (len(block.coefficient) - variable)
    work[line, variable] = slight if value < block.upper[variable] else np.inf
    work[line + 1, variable] = slight if value > block.lower[variable] else np.inf


@inlined
def towards(value: float, move: float, bound: float) -> float:
    return bound if bound - value - move <= ROUNDING * (abs(value) + move) else value + move


@compiled
def iterate(block: Block, work: np.ndarray, tolerance: float, max_steps: int) -> int:
    """`work` is scratch like the matrix, of `BARRIERS` lines and two for each group."""
    matrix, start, coefficient, lower, upper, _ = block
    count, stride, line = len(coefficient), matrix.shape[1], work.shape[1]
    groups, step = (len(work) - BARRIERS) // 2, lanes(work, STEP)
    # Ties are common: a step leaves its two gradients equal. A slight tilt keeps rounding from
    # breaking them, so that a problem takes one path however its kernel values were computed.
    tilt, resolution = 1e-9 * tolerance, 2.0**-23 if work.itemsize == 4 else 2.0**-52
    for number in range(len(work)):
        for at in range(0, line, step):
            store(
                work, number * line + at, filled(work, 0.0 if number < BARRIERS else np.inf, STEP)
            )
    for variable in range(count):
        work[HALF_DIAGONAL, variable] = matrix[variable, variable] / 2
        work[NUMBER, variable], work[GRADIENT, variable] = variable, start[variable]
        _set_barriers(block, work, variable, tilt)

    i = j = group = steps = settled = counter(0)
    move = 0.0
    while settled < groups:
        group = (group + 1) * (group + 1 < groups)
        rising = (BARRIERS + 2 * group) * line
        falling = rising + line
        # Apply the last move to the gradient while looking for the next i.
        best, places = filled(work, -np.inf, STEP), filled(work, 0, STEP)
        for at in range(0, count, step):
            change = load(matrix, j * stride + at, STEP) - load(matrix, i * stride + at, STEP)
            gradient = multiply_add(change, move, load(work, at, STEP))
            store(work, at, gradient)
            gradient = gradient - load(work, rising + at, STEP)
            places = if_at_least(gradient, best, load(work, NUMBER * line + at, STEP), places)
            best = maximum(gradient, best)
        if steps == max_steps:
            break
        i = min(_place_of_largest(best, places), count - 1)
        highest = work[GRADIENT, i] if largest(best) > -np.inf else -np.inf

        own = work[HALF_DIAGONAL, i]
        flattest = resolution * abs(own) + 1e-30
        best, widest = filled(work, 0, STEP), filled(work, 0, STEP)
        for at in range(0, count, step):
            slope = maximum(highest - load(work, at, STEP) - load(work, falling + at, STEP), 0)
            curvature = load(work, HALF_DIAGONAL * line + at, STEP) + own
            curvature = curvature - load(matrix, i * stride + at, STEP)
            gain = slope * slope / maximum(curvature, flattest)
            places = if_at_least(gain, best, load(work, NUMBER * line + at, STEP), places)
            best, widest = maximum(gain, best), maximum(slope, widest)
        if not (largest(widest) > tolerance and largest(best) > 0):
            move, settled = 0.0, settled + 1
            continue
        j = _place_of_largest(best, places)

        bend = np.float64(own) + work[HALF_DIAGONAL, j] - matrix[i, j]
        room_i, room_j = upper[i] - coefficient[i], coefficient[j] - lower[j]
        move = (highest - work[GRADIENT, j]) / (2 * max(bend, flattest))
        move = min(move * (OVERSHOOT if steps > count + 500 else 1.0), room_i, room_j)
        coefficient[i] = towards(coefficient[i], move, upper[i])
        coefficient[j] = -towards(-coefficient[j], move, -lower[j])
        _set_barriers(block, work, i, tilt)
        _set_barriers(block, work, j, tilt)
        steps, settled = steps + 1, 0
    for variable in range(count):
        start[variable] = work[GRADIENT, variable]
    return steps


def solve_by_smo(block: Block, groups: int, tolerance: float, max_steps: int) -> int:
    """Step until no group's gap exceeds `tolerance`. Returns the steps taken."""
    line, dtype = block.matrix.shape[1], block.matrix.dtype
    work = scratch("block work", (BARRIERS + 2 * groups) * line, dtype).reshape(-1, line)
    return iterate(block, work, tolerance, max_steps)
