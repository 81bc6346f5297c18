"""The compiled loop over small problems, whose kernel values all lie in one matrix."""

from typing import NamedTuple

import numpy as np

from widemargin.runtime.compiled import compiled, counter, inlined
from widemargin.solvers.smo.block import BARRIERS, Block, clear_matrix, iterate
from widemargin.solvers.smo.rounds import TINY, WHOLE_REDUCTION
from widemargin.solvers.smo.selection import Variables, measure
from widemargin.solvers.smo.stopping import AIM, HARMLESS

LOWEST_AIM = 0.1  # of the tolerance, if that makes room for the rounding error
LARGEST_UNSHRUNK = 256  # variables
ROUND_STEPS = 6  # for each variable of a block, after which it is chosen anew


class Ledger(NamedTuple):
    """Each array's first axis runs over the problems."""

    starts: np.ndarray  # of their rows among all, and then the end
    runs: np.ndarray  # each segment's place in its bucket, and its length
    roundings: np.ndarray  # the error of a kernel value
    tolerances: np.ndarray
    budgets: np.ndarray  # steps left
    gaps: np.ndarray
    noises: np.ndarray
    peaks: np.ndarray
    levels: np.ndarray


@inlined
def _copy_runs(shared: np.ndarray, runs: np.ndarray, bases: np.ndarray, out: np.ndarray) -> None:
    """A problem's own matrix, from its buckets'. Segment k's bucket begins at `bases[k]`."""
    line = np.uintp(0)
    for segment in range(len(runs)):
        top = bases[segment] + runs[segment, 0]
        for row in range(np.uintp(top), np.uintp(top + runs[segment, 1])):
            at = np.uintp(0)
            for other in range(len(runs)):
                first = np.uintp(bases[other] + runs[other, 0])
                for column in range(np.uintp(runs[other, 1])):
                    out[line, at + column] = shared[row, first + column]
                at += np.uintp(runs[other, 1])
            line += np.uintp(1)


@inlined
def _update(matrix: np.ndarray, variables: Variables, weights: np.ndarray) -> float:
    """Bring the scores, which hold for `weights`, up to date. Returns the new weights' norm."""
    _, score, coefficient, _, _, _ = variables
    squares = 0.0
    for row in range(len(score)):
        weight = coefficient[0, row] + (len(coefficient) - 1) * coefficient[-1, row]
        change, weights[row] = weight - weights[row], weight
        squares += weight * weight
        for column in range(len(score) if change else 0):
            score[column] += change * matrix[row, column]
    return np.sqrt(squares)


@inlined
def _solve(
    matrix: np.ndarray, variables: Variables, ledger: Ledger, number: int, space: tuple
) -> None:
    """The first block holds every variable, and later ones those in violating pairs."""
    target, score, coefficient, lower, upper, group = variables
    floats, numbers, marks, chosen = space
    (copies, rows), peaks, levels = target.shape, ledger.peaks[number], ledger.levels[number]
    total, groups, tolerance = copies * rows, len(levels), ledger.tolerances[number]
    weights, own = numbers[:rows], numbers[total : 5 * total].reshape(4, total)
    pulls = numbers[5 * total : (5 + 2 * groups) * total].reshape(groups, 2, copies, rows)
    for row in range(rows):
        score[row] = weights[row] = 0
    steps = counter(-1)
    while True:
        ledger.noises[number] = noise = ledger.roundings[number] * _update(
            matrix, variables, weights
        )
        measure(variables, pulls, peaks, levels)
        gap, room = 0.0, tolerance - 1.05 * HARMLESS * noise
        for each in range(groups):
            gap = max(gap, peaks[each, 0] + peaks[each, 1])
        goal = min(AIM * tolerance, room if room > LOWEST_AIM * tolerance else np.inf)
        ledger.gaps[number] = gap
        if not gap > goal or not steps or not ledger.budgets[number]:
            return

        count, takes_all = counter(0), steps < 0 or total <= LARGEST_UNSHRUNK
        for copy in range(copies):
            for row in range(rows):
                each = marks[count] = group[copy, row]
                own[0, count] = target[copy, row] - score[row] - levels[each]
                own[1, count] = coefficient[copy, row]
                own[2, count], own[3, count] = lower[copy, row], upper[copy, row]
                chosen[0, count], chosen[1, count] = copy, row
                rise, fall = pulls[each, 0, copy, row], pulls[each, 1, copy, row]
                count += takes_all | (rise > -peaks[each, 1]) | (fall > -peaks[each, 0])
        is_own = count == rows == total
        line = matrix.shape[1] if is_own else clear_matrix(floats, count)
        part = matrix if is_own else floats[: count * line].reshape(count, line)
        for place in range(0 if is_own else count):
            source = chosen[1, place]
            for other in range(count if count < total else 0):
                part[place, other] = matrix[source, chosen[1, other]]
            for other in range(rows if count == total else 0):  # The same, by whole vectors
                part[place, other] = part[place, np.uintp(rows + other)] = matrix[source, other]
        begin = 0 if is_own else count * line
        work = floats[begin : begin + (BARRIERS + 2 * groups) * line].reshape(
            BARRIERS + 2 * groups, line
        )
        sides = own[0, :count], own[1, :count], own[2, :count], own[3, :count]
        block = Block(part, sides[0], sides[1], sides[2], sides[3], marks[:count])
        aim = max(0.95 * goal, WHOLE_REDUCTION * gap) / (100 if rows <= TINY else 1)
        most = ledger.budgets[number]
        if total > LARGEST_UNSHRUNK:
            most = min(most, count if steps < 0 else ROUND_STEPS * count + 500)
        steps = iterate(block, work, aim, most)
        ledger.budgets[number] -= steps
        for place in range(count):
            coefficient[chosen[0, place], chosen[1, place]] = own[1, place]


@compiled
def advance(
    shared: np.ndarray,
    bases: np.ndarray,
    numbers: np.ndarray,
    everyone: Variables,
    ledger: Ledger,
    space: tuple,
) -> None:
    """Solve the problems in `numbers`, whose variables lie side by side in `everyone`."""
    own_matrix, floats, doubles, marks, chosen = space
    copies = len(everyone.target)
    for number in numbers:
        begin, end, runs = ledger.starts[number], ledger.starts[number + 1], ledger.runs[number]
        rows, matrix = end - begin, shared
        if not (rows == len(shared) and runs[0, 0] == bases[0] == 0):
            line = clear_matrix(own_matrix, rows)
            matrix = own_matrix[: rows * line].reshape(rows, line)
            _copy_runs(shared, runs, bases, matrix)
        total = copies * rows
        table, group = (
            doubles[: 4 * total].reshape(4, copies, rows),
            marks[:total].reshape(copies, rows),
        )
        for copy in range(copies):
            for row in range(rows):
                at = copy, begin + row
                table[0, copy, row], group[copy, row] = everyone.target[at], everyone.group[at]
                table[1, copy, row] = everyone.coefficient[at]
                table[2, copy, row], table[3, copy, row] = everyone.lower[at], everyone.upper[at]
        score = everyone.score[begin:end]
        variables = Variables(table[0], score, table[1], table[2], table[3], group)
        _solve(
            matrix, variables, ledger, number, (floats, doubles[4 * total :], marks[total:], chosen)
        )
        for copy in range(copies):
            for row in range(rows):
                everyone.coefficient[copy, begin + row] = table[1, copy, row]
