"""Second-order SMO, as in `smo.block`, with one thread block for each problem.

Each thread looks after `SHARE` of the block's variables. The arithmetic is float64, whatever the
matrix holds. Searches go through shared memory and not through warp shuffles, which the simulator
lacks.
"""

import math
from typing import NamedTuple

from numba import cuda, float64, int32, uint32

from widemargin.runtime.cuda import IS_SIMULATED, Array, device_kernel
from widemargin.solvers.smo.block import OVERSHOOT
from widemargin.solvers.smo.selection import Variables

FAN, LEVELS, SHARE = (2, 2, 4) if IS_SIMULATED else (8, 3, 4)
TEAM = FAN**LEVELS  # threads
CAPACITY = TEAM * SHARE
TREE = 2 * TEAM  # room for all levels of a search
NO_GROUP = -1


class Blocks(NamedTuple):
    """Arrays of problems x places in the block. K[i, j] is at `matrix[lines[i], columns[j]]`."""

    chosen: Array  # numbers of variables, then -1s; a problem with none is left alone
    lines: Array
    columns: Array
    changes: Array  # written


class Orders(NamedTuple):
    """One for each problem."""

    tolerances: Array
    most_steps: Array
    steps: Array  # written


@cuda.jit(device=True)
def _own_number() -> int:
    """Masked, so that the compiler knows its range and spends no registers on addresses."""
    return cuda.threadIdx.x & (TEAM - 1)


@cuda.jit(device=True)
def _search(value: float, place: int, values: Array, places: Array) -> tuple[float, int]:
    """The largest of all threads' values, and its place. Every thread must call it."""
    own = _own_number()
    values[own], places[own] = value, place
    cuda.syncthreads()
    base, width = 0, TEAM
    for _ in range(LEVELS):
        narrower = width // FAN
        if own < narrower:
            best, winner = values[base + own], base + own
            for step in range(1, FAN):
                rival = base + own + step * narrower
                if values[rival] > best:
                    best, winner = values[rival], rival
            values[base + width + own], places[base + width + own] = best, places[winner]
        cuda.syncthreads()
        base, width = base + width, narrower
    return values[base], places[base]


@device_kernel
def solve(
    matrix: Array,
    resolution: float,
    variables: Variables,
    groups: int,
    blocks: Blocks,
    orders: Orders,
) -> None:
    """`variables` have a first axis of problems. `resolution` is that of the matrix's type."""
    lane, own, size = cuda.blockIdx.x, _own_number(), blocks.chosen.shape[1]
    if blocks.chosen[lane, 0] < 0:
        return
    values = cuda.shared.array(TREE, float64)
    places = cuda.shared.array(TREE, int32)
    pair = cuda.shared.array(3, float64)  # i's room, j's room, and the move before clipping
    gradient = cuda.local.array(SHARE, float64)
    coefficient = cuda.local.array(SHARE, float64)
    lower = cuda.local.array(SHARE, float64)
    upper = cuda.local.array(SHARE, float64)
    half_diagonal = cuda.local.array(SHARE, float64)
    first_row = cuda.local.array(SHARE, float64)
    column = cuda.local.array(SHARE, uint32)
    group = cuda.local.array(SHARE, int32)

    width = variables.score.shape[1]
    for k in range(SHARE):
        place = min(k * TEAM + own, size - 1)
        variable = max(blocks.chosen[lane, place], 0)
        at = lane, variable // width, variable % width
        is_used = k * TEAM + own < size and blocks.chosen[lane, place] >= 0
        group[k] = variables.group[at] if is_used else NO_GROUP
        coefficient[k] = variables.coefficient[at]
        lower[k], upper[k] = variables.lower[at], variables.upper[at]
        gradient[k] = variables.target[at] - variables.score[lane, at[2]]
        column[k] = blocks.columns[lane, place]
        half_diagonal[k] = matrix[blocks.lines[lane, place], column[k]] / 2

    tolerance, most_steps = orders.tolerances[lane], orders.most_steps[lane]
    turn = steps = settled = 0
    while settled < groups and steps < most_steps:
        turn = turn + 1 if turn + 1 < groups else 0
        best, winner = -math.inf, 0
        for k in range(SHARE):
            if group[k] == turn and coefficient[k] < upper[k] and gradient[k] > best:
                best, winner = gradient[k], k * TEAM + own
        highest, i = _search(best, winner, values, places)

        line = blocks.lines[lane, i]
        half_own = matrix[line, blocks.columns[lane, i]] / 2
        for k in range(SHARE):
            first_row[k] = matrix[line, column[k]]
        flattest = resolution * abs(half_own) + 1e-30
        best, winner, longest, is_open = 0.0, 0, 0.0, False
        for k in range(SHARE):
            slope = highest - gradient[k]
            if group[k] == turn and coefficient[k] > lower[k] and slope > 0:
                length = slope / (2 * max(half_own + half_diagonal[k] - first_row[k], flattest))
                is_open |= slope > tolerance
                if slope * length > best:
                    best, winner, longest = slope * length, k * TEAM + own, length
        if not cuda.syncthreads_or(int32(is_open and best > 0)):
            settled += 1
            continue
        j = _search(best, winner, values, places)[1]

        for k in range(SHARE):
            if k * TEAM + own == i:
                pair[0] = upper[k] - coefficient[k]
            if k * TEAM + own == j:
                pair[1], pair[2] = coefficient[k] - lower[k], longest
        cuda.syncthreads()
        move = min(pair[2] * (OVERSHOOT if steps > size + 500 else 1.0), pair[0], pair[1])
        line = blocks.lines[lane, j]
        for k in range(SHARE):
            gradient[k] += move * (matrix[line, column[k]] - first_row[k])
            if k * TEAM + own == i:
                raised = min(coefficient[k] + move, upper[k])
                coefficient[k] = upper[k] if move == pair[0] else raised
            if k * TEAM + own == j:
                lowered = max(coefficient[k] - move, lower[k])
                coefficient[k] = lower[k] if move == pair[1] else lowered
        steps, settled = steps + 1, 0

    for k in range(SHARE):
        if group[k] != NO_GROUP:
            variable = blocks.chosen[lane, k * TEAM + own]
            at = lane, variable // width, variable % width
            blocks.changes[lane, k * TEAM + own] = coefficient[k] - variables.coefficient[at]
            variables.coefficient[at] = coefficient[k]
    if own == 0:
        orders.steps[lane] = steps
