"""Problems whose whole kernel matrix is small, solved many to a compiled call.

A round of the driver costs more in Python than such a problem does in arithmetic. So their segments
are dealt into buckets, and the problems on the same buckets share one matrix.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from widemargin.kernels.gram import Gram
from widemargin.runtime.scratch import scratch
from widemargin.solvers.smo.block import blank_matrix, enough_steps
from widemargin.solvers.smo.direct import Ledger, advance
from widemargin.solvers.smo.problem import Outcome, Problem, Scores, Solution, repair
from widemargin.solvers.smo.rounding import rounding_unit
from widemargin.solvers.smo.selection import Variables
from widemargin.solvers.smo.stopping import AIM, HARMLESS

BUCKET = 320  # rows, unless one segment has more
LARGEST_MATRIX = 18 << 20  # bytes, which a thread keeps as scratch
MOST_PASSES = 4  # of a problem whose tolerance follows from its solution
LARGEST_REDONE = 400  # variables, up to which float64 costs less than an audit


def fits(variables: int, dtype: type) -> bool:
    return variables * variables * (4 if dtype is np.float32 else 8) <= LARGEST_MATRIX


class _Buckets:
    def __init__(self, problems: Sequence[Problem]) -> None:
        contents: list[list[np.ndarray]] = []
        homes: dict[int, int] = {}
        places: dict[int, tuple[int, int]] = {}
        self.bundles: dict[tuple[int, ...], list[int]] = defaultdict(list)
        runs: list[int] = []
        filled = BUCKET + 1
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
    buckets, everyone = _Buckets(problems), _side_by_side(problems)
    count, copies, groups = len(problems), len(everyone.target), len(problems[0].sums)
    sizes = buckets.runs[:, :, 1].sum(axis=1)
    starts, largest = np.append(0, sizes.cumsum()), copies * int(sizes.max())
    rows = np.concatenate([segment for each in problems for segment in each.segments])
    scales = np.maximum.reduceat(gram.scales[rows], starts[:-1])
    budget = int(min(enough_steps(largest), max_steps))
    ledger = Ledger(
        *(starts, buckets.runs, rounding_unit(gram.dtype) * scales * scales),
        *(np.array([each.tolerance for each in problems], np.float64), np.full(count, budget)),
        *(np.empty(count), np.empty(count), np.empty((count, groups, 2))),
        np.empty((count, groups)),
    )

    def solve_bundle(key: tuple[int, ...]) -> None:
        (own_rows, bases), numbers = buckets.lay_out(key), np.array(buckets.bundles[key])
        shared = blank_matrix("bundle", len(own_rows), gram.dtype)
        gram.fill(own_rows, shared)
        room = (largest + 48) ** 2
        space = (
            *(scratch(name, room, gram.dtype) for name in ("small", "block")),
            *(np.empty(8 * largest), np.empty(largest), np.empty((4, largest))),
            *(np.empty((2, largest), np.int8), np.empty((2, largest), np.uint32)),
        )
        for _ in range(MOST_PASSES):
            advance(shared, bases, numbers, everyone, ledger, space)
            if not problems[0].divisor:
                break
            for number in numbers:
                ledger.tolerances[number] = problems[number].tolerance_at(ledger.levels[number])
            if (ledger.gaps[numbers] <= AIM * ledger.tolerances[numbers]).all():
                break

    gram.team.run(solve_bundle, buckets.bundles)
    solutions = _read(problems, rows, everyone, ledger, (budget - ledger.budgets).tolist())
    if gram.dtype is np.float32 and largest <= LARGEST_REDONE and max_steps == np.inf:
        left = [at for at, each in enumerate(solutions) if each.outcome is not Outcome.SOLVED]
        if again := [solutions[at].continued(problems[at]) for at in left]:
            for at, each in zip(left, solve_small(gram.widened(), again, max_steps), strict=True):
                solutions[at] = replace(each, steps=each.steps + solutions[at].steps)
    return solutions


@np.errstate(over="ignore", invalid="ignore")
def _read(
    problems: Sequence[Problem],
    rows: np.ndarray,
    everyone: Variables,
    ledger: Ledger,
    steps: list[int],
) -> list[Solution]:
    starts, score = ledger.starts, everyone.score
    used = np.flatnonzero(everyone.coefficient.any(axis=0))
    owners, coefficients = starts.searchsorted(used, "right") - 1, everyone.coefficient[:, used]
    support, used_rows = used - starts[owners], rows[used]
    norms = np.bincount(owners, coefficients.sum(axis=0) * score[used], len(problems))
    is_solved = (ledger.gaps + HARMLESS * ledger.noises <= ledger.tolerances).tolist()
    spans, solutions = map(slice, (ends := used.searchsorted(starts).tolist()), ends[1:]), []
    columns = spans, ledger.levels, ledger.peaks[:, :, 0], norms.tolist(), ledger.gaps.tolist()
    for number, (span, levels, ceilings, norm, gap) in enumerate(zip(*columns, strict=True)):
        scores = None
        if problems[number].keeps_scores or not is_solved[number]:
            own = score[starts[number] : starts[number + 1]]
            scores = Scores(own, float(ledger.noises[number]))
        outcome = Outcome.SOLVED if is_solved[number] else Outcome.OUT_OF_STEPS
        point = support[span], used_rows[span], coefficients[:, span]
        solutions.append(
            Solution(*point, levels, ceilings, norm, gap, scores, steps[number], outcome)
        )
    return solutions
