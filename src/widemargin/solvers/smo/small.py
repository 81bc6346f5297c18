"""Problems small enough to be one block each, solved many to a compiled call.

A round of the driver costs more in Python than such a problem does in arithmetic. So their segments
are dealt into buckets, and the problems on the same buckets share one kernel matrix in float64.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from widemargin.kernels.gram import Gram
from widemargin.runtime.compiled import compiled, counter, inlined
from widemargin.runtime.scratch import scratch
from widemargin.solvers.smo.block import BARRIERS, Block, blank_matrix, enough_steps, iterate
from widemargin.solvers.smo.problem import Outcome, Problem, Scores, Solution, repair
from widemargin.solvers.smo.rounding import rounding_unit
from widemargin.solvers.smo.rounds import TINY, WHOLE_REDUCTION
from widemargin.solvers.smo.selection import Variables, measure
from widemargin.solvers.smo.stopping import AIM, HARMLESS

BUCKET = 320  # rows, unless one segment has more
MOST_ROUNDS = 4


class Ledger(NamedTuple):
    """Each array's first axis runs over the problems."""

    starts: np.ndarray  # of their rows among all, and then the end
    runs: np.ndarray  # each segment's place in its bucket, and its length
    budgets: np.ndarray  # steps left
    tolerances: np.ndarray
    gaps: np.ndarray
    peaks: np.ndarray
    levels: np.ndarray


@inlined
def _copy_matrix(
    shared: np.ndarray, runs: np.ndarray, bases: np.ndarray, rows: int, matrix: np.ndarray
) -> None:
    """A problem's own matrix, from its buckets'. Segment k's bucket begins at `bases[k]`."""
    line = np.uintp(0)
    for _ in range(len(matrix) // rows):
        for segment in range(len(runs)):
            top = bases[segment] + runs[segment, 0]
            for row in range(np.uintp(top), np.uintp(top + runs[segment, 1])):
                at = np.uintp(0)
                for _ in range(len(matrix) // rows):
                    for other in range(len(runs)):
                        first = np.uintp(bases[other] + runs[other, 0])
                        for column in range(np.uintp(runs[other, 1])):
                            matrix[line, at + column] = shared[row, first + column]
                        at += np.uintp(runs[other, 1])
                for column in range(at, np.uintp(matrix.shape[1])):
                    matrix[line, column] = 0
                line += np.uintp(1)


@inlined
def _find_scores(matrix: np.ndarray, variables: Variables, coefficient: np.ndarray) -> None:
    score = variables.score
    for row in range(len(score)):
        score[row] = 0
    for variable in range(len(coefficient)):
        value = coefficient[variable]
        for row in range(len(score) if value else 0):
            score[row] += value * matrix[variable, row]


@compiled
def _advance(
    shared: np.ndarray,
    bases: np.ndarray,
    numbers: np.ndarray,
    everyone: Variables,
    ledger: Ledger,
    space: np.ndarray,
    marks: np.ndarray,
) -> None:
    """One round of each problem in `numbers`. `space` and `marks` are scratch."""
    copies, groups = len(everyone.target), ledger.levels.shape[1]
    for number in numbers:
        begin, end = ledger.starts[number], ledger.starts[number + 1]
        rows, runs = end - begin, ledger.runs[number]
        count, shape = copies * rows, (copies, rows)
        line, lines = (count + 15) // 16 * 16 + 8, BARRIERS + 2 * groups
        work, rest = space[: lines * line].reshape(lines, line), space[lines * line :]
        matrix = shared
        if not (count == rows == len(shared) and runs[0, 0] == bases[0] == 0):
            matrix, rest = rest[: count * line].reshape(count, line), rest[count * line :]
            _copy_matrix(shared, runs, bases, rows, matrix)
        flat = rest[: 5 * count].reshape(5, count)
        pulls = rest[5 * count : (5 + 2 * groups) * count].reshape(groups, 2, copies, rows)
        for copy in range(copies):
            for row in range(rows):
                at, source = copy * rows + row, (copy, begin + row)
                flat[0, at], flat[1, at] = everyone.target[source], everyone.coefficient[source]
                flat[2, at], flat[3, at] = everyone.lower[source], everyone.upper[source]
                marks[at] = everyone.group[source]
        table, score = rest[: 4 * count].reshape(4, *shape), everyone.score[begin:end]
        group = marks[:count]
        variables = Variables(table[0], score, table[1], table[2], table[3], group.reshape(shape))
        peaks, levels = ledger.peaks[number], ledger.levels[number]
        for turn in range(2):
            _find_scores(matrix, variables, flat[1])
            measure(variables, pulls, peaks, levels)
            gap, goal = 0.0, AIM * ledger.tolerances[number]
            for each in range(groups):
                gap = max(gap, peaks[each, 0] + peaks[each, 1])
            ledger.gaps[number] = gap
            if turn or gap <= goal:
                break
            for at in range(count):
                flat[4, at] = flat[0, at] - score[at - rows * (at >= rows)] - levels[group[at]]
            block = Block(matrix, flat[4], flat[1], flat[2], flat[3], group)
            aim = max(0.95 * goal, WHOLE_REDUCTION * gap) / (100 if rows <= TINY else 1)
            ledger.budgets[number] -= iterate(block, work, aim, counter(ledger.budgets[number]))
        for copy in range(copies):
            for row in range(rows):
                everyone.coefficient[copy, begin + row] = table[1, copy, row]


class _Buckets:
    def __init__(self, problems: Sequence[Problem]) -> None:
        contents: list[list[np.ndarray]] = []
        homes: dict[int, int] = {}
        places: dict[int, tuple[int, int]] = {}
        self.bundles: dict[tuple[int, ...], list[int]] = defaultdict(list)
        filled, runs = BUCKET + 1, []
        for number, problem in enumerate(problems):
            key = []
            for segment in problem.segments:
                if (name := id(segment)) not in homes:
                    if filled + len(segment) > BUCKET:
                        filled = 0
                        contents.append([])
                    contents[-1].append(segment)
                    homes[name], places[name] = len(contents) - 1, (filled, len(segment))
                    filled += len(segment)
                key.append(homes[name])
                runs += places[name]
            self.bundles[tuple(key)].append(number)
        self.runs = np.array(runs).reshape(len(problems), -1, 2)
        self._rows = list(map(np.concatenate, contents))

    def lay_out(self, key: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The rows of these buckets, and where each of them begins."""
        bases, total = {}, 0
        for bucket in dict.fromkeys(key):
            bases[bucket], total = total, total + len(self._rows[bucket])
        rows = np.concatenate([self._rows[bucket] for bucket in bases])
        return rows, np.array([bases[bucket] for bucket in key])


def _side_by_side(problems: Sequence[Problem]) -> Variables:
    def joined(arrays: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(arrays, axis=1)

    first, target = problems[0], joined([each.target for each in problems])
    is_cold = not any(first.sums) and all(each.start is None for each in problems)
    return Variables(
        target,
        np.empty(target.shape[1]),
        np.zeros(target.shape) if is_cold else joined([repair(each) for each in problems]),
        joined([each.lower for each in problems]),
        joined([each.upper for each in problems]),
        np.zeros(target.shape, np.int8)
        if first.groups is None
        else joined([each.group_numbers for each in problems]),
    )


def solve_small(gram: Gram, problems: Sequence[Problem], max_steps: float) -> list[Solution]:
    """The problems are of one form. A solution that is not SOLVED is a start for the rounds."""
    gram, buckets, everyone = gram.widened(), _Buckets(problems), _side_by_side(problems)
    count, copies, groups = len(problems), len(everyone.target), len(problems[0].sums)
    sizes = buckets.runs[:, :, 1].sum(axis=1)
    starts, largest = np.append(0, sizes.cumsum()), copies * int(sizes.max())
    budget = int(min(enough_steps(largest), max_steps))
    ledger = Ledger(
        *(starts, buckets.runs, np.full(count, budget)),
        np.array([each.tolerance for each in problems], np.float64),
        *(np.empty(count), np.empty((count, groups, 2)), np.empty((count, groups))),
    )

    def solve_bundle(key: tuple[int, ...]) -> None:
        (rows, bases), numbers = buckets.lay_out(key), np.array(buckets.bundles[key])
        shared = blank_matrix("bundle", len(rows), np.float64)
        gram.fill(rows, shared)
        space = scratch("small", (largest + 24) * (largest + 24), np.float64)
        for _ in range(MOST_ROUNDS):
            _advance(shared, bases, numbers, everyone, ledger, space, np.empty(largest, np.int8))
            for number in numbers if problems[0].divisor else ():
                ledger.tolerances[number] = problems[number].tolerance_at(ledger.levels[number])
            if (ledger.gaps[numbers] <= AIM * ledger.tolerances[numbers]).all():
                break

    gram.team.run(solve_bundle, buckets.bundles)
    return _read(gram, problems, everyone, ledger, (budget - ledger.budgets).tolist())


@np.errstate(over="ignore", invalid="ignore")
def _read(
    gram: Gram, problems: Sequence[Problem], everyone: Variables, ledger: Ledger, steps: list[int]
) -> list[Solution]:
    starts, score = ledger.starts, everyone.score
    used = everyone.coefficient.any(axis=0).nonzero()[0]
    rows = np.concatenate([segment for each in problems for segment in each.segments])
    owners, coefficients = starts.searchsorted(used, "right") - 1, everyone.coefficient[:, used]
    support, used_rows, weights = used - starts[owners], rows[used], coefficients.sum(axis=0)
    norms, lengths = (
        np.bincount(owners, weights * each, len(problems)) for each in (score[used], weights)
    )
    scales = np.maximum.reduceat(gram.scales[rows], starts[:-1])
    noises = rounding_unit(np.float64) * scales * scales * np.sqrt(lengths)
    is_solved = (ledger.gaps + HARMLESS * noises <= ledger.tolerances).tolist()
    spans = pairwise(used.searchsorted(starts).tolist())
    columns = spans, ledger.levels, ledger.peaks[:, :, 0], norms.tolist(), ledger.gaps.tolist()
    return [
        Solution(
            *(support[begin:end], used_rows[begin:end], coefficients[:, begin:end], *rest),
            Scores(score[starts[number] : starts[number + 1]], float(noises[number]))
            if problems[number].keeps_scores
            else None,
            steps[number],
            Outcome.SOLVED if is_solved[number] else Outcome.OUT_OF_STEPS,
        )
        for number, ((begin, end), *rest) in enumerate(zip(*columns, strict=True))
    ]
