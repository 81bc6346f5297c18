"""An active-set method for blocks so ill-conditioned that SMO would zigzag for hours.

Each iteration takes a Newton step on a set of *members*, as far as the bounds allow. A member that
reaches a bound leaves; after a whole step the worst violator joins. The number of iterations does
not depend on the conditioning, and each costs about as much as one SMO step per member.

The step comes from a Cholesky factor of K + c EE' + dI over the members, updated as they come and
go. E marks the groups and changes nothing along directions that keep their sums. The tiny d turns
a flat or concave direction into a long step, which a bound cuts short, so K may be singular or
indefinite. The step's length comes from K itself, so the objective never falls.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from widemargin.runtime.blas import single_threaded_blas
from widemargin.runtime.compiled import compiled, counter, inlined
from widemargin.solvers.smo.block import Block

WHOLE_STEP, NO_STEP, FINISHED = -1, -2, -3
CALL_BUDGET = 5e7  # multiplications between returns to Python
FLATTEST = 16 * float(np.finfo(np.float64).eps)  # d, relative to the diagonal


@inlined
def _forward(factor: np.ndarray, count: int, vector: np.ndarray) -> None:
    """Solve U'x = vector in place."""
    for row in range(count):
        value = vector[row] = vector[row] / factor[row, row]
        for column in range(np.uintp(row + 1), np.uintp(count)):
            vector[column] -= value * factor[row, column]


@inlined
def _backward(factor: np.ndarray, count: int, vector: np.ndarray) -> None:
    """Solve Ux = vector in place."""
    for row in range(count - 1, -1, -1):
        value = vector[row]
        for column in range(np.uintp(row + 1), np.uintp(count)):
            value -= factor[row, column] * vector[column]
        vector[row] = value / factor[row, row]


@inlined
def _append(
    block: Block, coupling: float, factor: np.ndarray, members: np.ndarray, column: np.ndarray
) -> None:
    """Extend the factor by the last of `members`. `column` is scratch."""
    last = len(members) - 1
    joiner = members[last]
    for place in range(last):
        is_peer = block.group[members[place]] == block.group[joiner]
        column[place] = block.matrix[joiner, members[place]] + coupling * is_peer
    _forward(factor, last, column)
    rest = block.matrix[joiner, joiner] + coupling
    for place in range(last):
        factor[place, last] = column[place]
        rest -= column[place] * column[place]
    floor = FLATTEST * (abs(block.matrix[joiner, joiner]) + coupling)
    factor[last, last] = np.sqrt(max(rest, floor))


@inlined
def _remove(factor: np.ndarray, members: np.ndarray, place: int) -> None:
    """Drop a member's column, and rotate the factor back to triangular."""
    last = len(members) - 1
    for row in range(last + 1):
        for column in range(max(place, row - 1), last):
            factor[row, column] = factor[row, column + 1]
    for row in range(place, last):
        members[row] = members[row + 1]
        above, below = factor[row, row], factor[row + 1, row]
        length = np.sqrt(above * above + below * below)
        cosine, sine = above / length, below / length
        for column in range(np.uintp(row), np.uintp(last)):
            above, below = factor[row, column], factor[row + 1, column]
            factor[row, column] = cosine * above + sine * below
            factor[row + 1, column] = cosine * below - sine * above


@inlined
def _centre(values: np.ndarray, members: np.ndarray, group: np.ndarray, means: np.ndarray) -> None:
    """Take each group's mean out of the members' values. A group without members gets NaN."""
    for number in range(len(means)):
        total = count = 0.0
        for place in range(len(members)):
            if group[members[place]] == number:
                total, count = total + values[place], count + 1
        means[number] = total / count
    for place in range(len(members)):
        values[place] -= means[group[members[place]]]


@inlined
def _worst_violator(block: Block, levels: np.ndarray, tolerance: float) -> int:
    worst, chosen = tolerance / 2, counter(-1)
    for variable in range(len(block.gradient)):
        excess = block.gradient[variable] - levels[block.group[variable]]
        value, lower, upper = block.coefficient[variable], block.lower, block.upper
        if excess != excess and lower[variable] < upper[variable]:
            return variable  # Any will do to give its group a level.
        has_room = value < upper[variable] if excess > 0 else value > lower[variable]
        if has_room and abs(excess) > worst:
            worst, chosen = abs(excess), variable
    return chosen


@inlined
def _solve(factor: np.ndarray, members: np.ndarray, group: np.ndarray, work: np.ndarray) -> None:
    """Turn the gradient in `work[0]` into the Newton direction that keeps each group's sum.

    In the factor's coordinates that is a projection, away from each group's indicator.
    """
    count = len(members)
    for line in range(len(work) - 1, -1, -1):
        vector = work[line]
        for place in range(count if line else 0):
            vector[place] = group[members[place]] == line - 1
        _forward(factor, count, vector)
        for other in range(line + 1, len(work)):
            along = norm = 0.0
            for place in range(count):
                along += vector[place] * work[other, place]
                norm += work[other, place] * work[other, place]
            for place in range(count if norm else 0):
                vector[place] -= along / norm * work[other, place]
    _backward(factor, count, work[0])


@inlined
def _move(
    block: Block, coupling: float, members: np.ndarray, direction: np.ndarray, product: np.ndarray
) -> int:
    """Go along `direction` while the objective rises. Returns the place of a member that reached
    a bound, or WHOLE_STEP, or NO_STEP."""
    matrix, gradient, coefficient, lower, upper, _ = block
    for variable in range(len(gradient)):
        product[variable] = 0
    for place in range(len(members)):
        change, row = direction[place], np.uintp(members[place])
        for variable in range(len(gradient)):
            product[variable] += change * matrix[row, variable]
    slope = bend = least_bend = 0.0
    longest, blocker = np.inf, counter(WHOLE_STEP)
    for place in range(len(members)):
        member, change = members[place], direction[place]
        slope, bend = slope + change * gradient[member], bend + change * product[member]
        least_bend += FLATTEST * change * change * (abs(matrix[member, member]) + coupling)
        room = (upper[member] if change > 0 else lower[member]) - coefficient[member]
        if change != 0 and room / change < longest:
            longest, blocker = room / change, place
    if not slope > 0:
        return NO_STEP
    length = min(slope / max(bend, least_bend), longest)
    for variable in range(len(gradient)):
        gradient[variable] -= length * product[variable]
    for place in range(len(members)):
        member, is_blocker = members[place], length == longest and place == blocker
        value = coefficient[member] + (np.inf if is_blocker else length) * direction[place]
        coefficient[member] = min(max(value, lower[member]), upper[member])
    return blocker if length == longest else WHOLE_STEP


@compiled
def _iterate(
    block: Block,
    coupling: float,
    factor: np.ndarray,
    members: np.ndarray,
    work: np.ndarray,
    product: np.ndarray,
    levels: np.ndarray,
    count: int,
    outcome: int,
    tolerance: float,
    max_steps: int,
) -> tuple[int, int, int, float]:
    """Returns `count` and `outcome`, to go on from, then the steps and multiplications made."""
    direction, steps, spent = work[0], counter(0), 0.0
    while steps < max_steps and spent < CALL_BUDGET:
        for place in range(count):
            direction[place] = block.gradient[members[place]]
        _centre(direction, members[:count], block.group, levels)
        if outcome < 0:
            joiner, is_member = _worst_violator(block, levels, tolerance), False
            for place in range(count):
                is_member |= members[place] == joiner
            if joiner < 0 or (is_member and outcome == NO_STEP):
                return count, FINISHED, steps, spent
            if not is_member:
                excess = block.gradient[joiner] - levels[block.group[joiner]]
                members[count], direction[count] = joiner, excess if excess == excess else 0.0
                count += 1
                _append(block, coupling, factor, members[:count], product)
        _solve(factor, members[:count], block.group, work)
        _centre(direction, members[:count], block.group, levels)  # Removes rounding's drift.
        outcome = _move(block, coupling, members[:count], direction, product)
        if outcome >= 0:
            _remove(factor, members[:count], outcome)
            count -= 1
        steps, spent = steps + 1, spent + (count + 8) * (len(product) + 6 * count)
    return count, outcome, steps, spent


def _first_members(block: Block, coupling: float, factor: np.ndarray, members: np.ndarray) -> int:
    """Factor as many of the free variables as are independent. Returns their number."""
    free = ((block.lower < block.coefficient) & (block.coefficient < block.upper)).nonzero()[0]
    if not len(free):
        return 0
    system = block.matrix[np.ix_(free, free)]
    system += coupling * (block.group[free] == block.group[free, None])
    least_pivot = 100 * FLATTEST * np.abs(system.diagonal()).max()
    upper, order, count, _ = lapack.dpstrf(system.T, least_pivot, overwrite_a=True)
    factor[:count, :count], members[:count] = upper[:count, :count], free[order[:count] - 1]
    return int(count)


def solve_by_newton(
    block: Block, groups: int, tolerance: float, max_steps: int, may_go_on: Callable[[float], bool]
) -> int:
    """Like `solve_by_smo`, for a float64 block. `may_go_on` is told the multiplications so far."""
    size = len(block.gradient)
    coupling = float(np.median(np.abs(block.matrix.diagonal()))) or 1.0
    factor, members = np.empty((size, size)), np.empty(size, np.intp)
    scratch = np.empty((1 + groups, size)), np.empty(size), np.empty(groups)
    with single_threaded_blas():  # Its result depends on its threads.
        count = _first_members(block, coupling, factor, members)
    outcome, steps, spent = 0 if count else WHOLE_STEP, 0, 0.0
    while outcome != FINISHED and steps < max_steps and may_go_on(spent):
        count, outcome, more_steps, more_spent = _iterate(
            block, coupling, factor, members, *scratch, count, outcome, tolerance, max_steps - steps
        )
        steps, spent = steps + more_steps, spent + more_spent
    return steps
