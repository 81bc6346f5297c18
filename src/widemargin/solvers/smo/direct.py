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
def _update(matrix: np.ndarray, variables: Variables, weights: np.ndarray, is_first: bool) -> float:
    """Bring the scores, which hold for `weights` or at first for none, up to date. Returns the
    new weights' norm."""
    _, score, coefficient, _, _, _ = variables
    squares = 0.0
    for row in range(len(score)):
        weight = coefficient[0, row] + (len(coefficient) - 1) * coefficient[-1, row]
        change, weights[row] = weight - (0.0 if is_first else weights[row]), weight
        squares += weight * weight
        for column in range(len(score) if change else 0):
            score[column] += change * matrix[row, column]
    return np.sqrt(squares)


@inlined
def _take(everyone: Variables, begin: int, own: Variables) -> None:
    for copy in range(len(own.target)):
        for row in range(len(own.score)):
            at, here = (copy, np.uintp(begin + row)), (copy, np.uintp(row))
            own.target[here], own.group[here] = everyone.target[at], everyone.group[at]
            own.lower[here], own.upper[here] = everyone.lower[at], everyone.upper[at]
            own.coefficient[here], own.score[here[1]] = everyone.coefficient[at], 0


@inlined
def _gather(matrix: np.ndarray, rows: np.ndarray, is_all: bool, out: np.ndarray) -> None:
    """out = matrix[rows][:, rows]. If `is_all`, those are all its rows, twice over."""
    for place in range(len(rows)):
        source = rows[place]
        for other in range(0 if is_all else len(rows)):
            out[place, other] = matrix[source, rows[other]]
        for other in range(len(matrix) if is_all else 0):
            out[place, other] = out[place, np.uintp(len(matrix) + other)] = matrix[source, other]


@compiled
def advance(
    shared: np.ndarray,
    bases: np.ndarray,
    numbers: np.ndarray,
    everyone: Variables,
    ledger: Ledger,
    space: tuple,
) -> None:
    """Solve the problems in `numbers`, whose variables lie side by side in `everyone`.

    The first block holds every variable, and later ones those in violating pairs. This is one long
    function because Numba optimises `iterate` again in each one that stands above it.
    """
    own_matrix, floats, doubles, weights, own, marks, chosen = space
    copies, groups = len(everyone.target), ledger.levels.shape[1]
    for number in numbers:
        begin, end, runs = ledger.starts[number], ledger.starts[number + 1], ledger.runs[number]
        rows, matrix, tolerance = end - begin, shared, ledger.tolerances[number]
        if not (rows == len(shared) and runs[0, 0] == bases[0] == 0):
            line = clear_matrix(own_matrix, rows)
            matrix = own_matrix[: rows * line].reshape(rows, line)
            _copy_runs(shared, runs, bases, matrix)
        total, score = copies * rows, everyone.score[begin:end]
        peaks, levels = ledger.peaks[number], ledger.levels[number]
        table = doubles[: 8 * total].reshape(4, 2, copies, rows)
        group, pulls = marks[1, :total].reshape(copies, rows), table[2 : 2 + groups]
        variables = Variables(table[0, 0], score, table[0, 1], table[1, 0], table[1, 1], group)
        _take(everyone, begin, variables)
        target, _, coefficient, lower, upper, _ = variables
        steps = counter(-1)
        while True:
            noise = ledger.roundings[number] * _update(matrix, variables, weights, steps < 0)
            measure(variables, pulls, peaks, levels)
            gap = max(0.0, peaks[0, 0] + peaks[0, 1], peaks[-1, 0] + peaks[-1, 1])
            room = tolerance - 1.05 * HARMLESS * noise
            goal = min(AIM * tolerance, room if room > LOWEST_AIM * tolerance else np.inf)
            ledger.gaps[number], ledger.noises[number] = gap, noise
            if not gap > goal or not steps or not ledger.budgets[number]:
                break

            count, takes_all = counter(0), steps < 0 or total <= LARGEST_UNSHRUNK
            for copy in range(copies):
                for row in range(rows):
                    marks[0, count] = each = np.uintp(group[copy, row])
                    own[0, count] = target[copy, row] - score[row] - levels[each]
                    own[1, count] = coefficient[copy, row]
                    own[2, count], own[3, count] = lower[copy, row], upper[copy, row]
                    chosen[0, count], chosen[1, count] = copy, row
                    rise, fall = pulls[each, 0, copy, row], pulls[each, 1, copy, row]
                    is_busy = (rise > -peaks[each, 1]) | (fall > -peaks[each, 0])
                    count += takes_all | is_busy
            part, first = matrix, counter(0)
            if not count == rows == total:
                line = clear_matrix(floats, count)
                part, first = floats[: count * line].reshape(count, line), count * line
                _gather(matrix, chosen[1, :count], count == total, part)
            lines, line = BARRIERS + 2 * groups, part.shape[1]
            work = floats[first : first + lines * line].reshape(lines, line)
            sides = own[0, :count], own[1, :count], own[2, :count], own[3, :count]
            block = Block(part, sides[0], sides[1], sides[2], sides[3], marks[0, :count])
            aim = max(0.95 * goal, WHOLE_REDUCTION * gap) / (100 if rows <= TINY else 1)
            most = ledger.budgets[number]
            if total > LARGEST_UNSHRUNK:
                most = min(most, count if steps < 0 else ROUND_STEPS * count + 500)
            steps = iterate(block, work, aim, most)
            ledger.budgets[number] -= steps
            for place in range(count):
                copy, row = chosen[0, place], chosen[1, place]
                coefficient[copy, row] = everyone.coefficient[copy, begin + row] = own[1, place]
