"""The GPU backend under the driver, against a QP solver and the CPU's selection."""

from dataclasses import replace

import numpy as np
import pytest
from simulator import quick_barriers  # noqa: F401
from sklearn.metrics.pairwise import rbf_kernel
from support import clouds, solve_dual

from widemargin.kernels import RBF
from widemargin.kernels.cuda.gram import CudaGram
from widemargin.runtime.cuda import download, turn, upload
from widemargin.runtime.team import Team
from widemargin.solvers.smo import driver, rounds, stopping
from widemargin.solvers.smo.cuda import backend, board, selection
from widemargin.solvers.smo.problem import Outcome, Problem, Scores
from widemargin.solvers.smo.rounds import Limits
from widemargin.solvers.smo.selection import Pulls, Variables

X, y = clouds(24, 2, distance=1.2)
K = rbf_kernel(X, gamma=0.5)


def classification(rows, tolerance=0.1):
    rows = np.asarray(rows, np.uint32)
    signs = 2.0 * y[rows][None] - 1
    return Problem((rows,), signs, np.minimum(signs, 0), np.maximum(signs, 0), tolerance)


def nu_regression(rows):
    rows, ones = np.asarray(rows, np.uint32), np.ones((2, len(rows)))
    lower, upper, groups = ones * [[0], [-1]], ones * [[1], [0]], np.int8(ones * [[0], [1]])
    return Problem((rows,), ones * X[rows, 0], lower, upper, 0.1, (2.5, -2.5), groups)


def solve(problems, budget=None, lanes=8, may_narrow=False, **limits):
    gram = CudaGram.of(RBF(0.5), X, Team(1), may_narrow=may_narrow)
    device = backend.CudaBackend(gram, budget, len(X))
    device.lanes = lanes
    solutions = driver.solve(len(problems), problems.__getitem__, device, Limits(**limits))
    assert (gram.whole is None) == (budget == 0)
    return solutions


def check(problem, solution):
    """Feasible, within the tolerance in float64, and near the QP solver's maximum."""
    target, lower, upper = (each.ravel() for each in (problem.target, problem.lower, problem.upper))
    rows, groups = np.tile(problem.rows, len(problem.target)), problem.group_numbers.ravel()
    point, matrix = solution.continued(problem).start.ravel(), K[np.ix_(rows, rows)]
    gradient = target - matrix @ point
    assert solution.outcome is Outcome.SOLVED and ((lower <= point) & (point <= upper)).all()
    for group, total in enumerate(problem.sums):
        own = groups == group
        assert point[own].sum() == pytest.approx(total, abs=1e-12)
        gap = gradient[own & (point < upper)].max() - gradient[own & (point > lower)].min()
        assert gap <= min(problem.tolerance, solution.gap + 1e-5)
    best = solve_dual(matrix, target, lower, upper, groups, problem.sums)[1]
    assert point @ (target + gradient) / 2 == pytest.approx(best, abs=problem.tolerance)


@pytest.fixture
def calls(monkeypatch):
    """Notes the arguments of each call of `owner.name`."""

    def watch(owner, name):
        seen, original = [], getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: (seen.append(given), original(*given))[1])
        return seen

    return watch


@pytest.mark.parametrize("budget", [None, 0])
def test_problems_share_rounds(budget, calls):
    batches, waits = calls(board.Board, "advance"), calls(board, "download")
    problems = [classification(rows) for rows in (range(5), range(8, 18), range(23, 3, -1))]
    for problem, solution in zip(problems, solve(problems, budget, lanes=2), strict=True):
        check(problem, solution)
    assert max(len(requests) for _, requests in batches) == 2
    assert len(waits) == len(batches) * (1 if budget is None else 2) + len(problems)


def test_two_groups_and_two_variables_to_a_row():
    problems = [nu_regression(range(10)), nu_regression(range(18, 24))]
    for problem, solution in zip(problems, solve(problems), strict=True):
        check(problem, solution)


def test_float32_is_audited_and_widened_beside_other_problems(monkeypatch, calls):
    monkeypatch.setattr(stopping, "MOST_REFRESHES", 0)
    audits, steps = calls(backend.CudaWorkspace, "audit"), calls(board.Board, "_step")
    problems = [classification(range(4), tolerance) for tolerance in (1e-5, 1e-9)]
    problems.append(classification(range(24), 0.01))
    for problem, solution in zip(problems, solve(problems, may_narrow=True), strict=True):
        check(problem, solution)
    assert audits and {gram.dtype for _, gram, *_ in steps} == {np.float32, np.float64}


def test_shrinking(monkeypatch, calls):
    shrinks = calls(backend.CudaWorkspace, "shrink")
    monkeypatch.setattr(rounds.Run, "_should_shrink", lambda run, survey: survey.idle > 8)
    monkeypatch.setattr(backend, "CAPACITY", 6)
    problem = classification(range(24), 0.05)
    check(problem, *solve([problem], budget=0))
    assert shrinks


def test_newton_steps_take_over_from_the_device(monkeypatch, calls):
    steps = calls(backend.CudaWorkspace, "step")
    monkeypatch.setattr(rounds, "enough_steps", lambda size: size)
    problem = classification(range(24), 1e-8).scaled(100)
    check(problem, *solve([problem]))
    assert not steps[0][1].newton_budget and steps[-1][1].newton_budget


def test_a_start_with_unknown_scores_and_sleeping_rows():
    problem = classification(range(12))
    start = problem.target[0] / 3
    scores = Scores(np.where(np.arange(12) % 3, K[:12, :12] @ start, np.nan))
    started = replace(problem.started(start, scores), is_likely=np.arange(12) < 8)
    check(problem, *solve([started]))


def test_the_limit_on_steps_is_exact():
    solutions = solve([classification(range(24)), classification(range(12))], steps=3)
    assert [(each.steps, each.outcome) for each in solutions] == [(3, Outcome.OUT_OF_STEPS)] * 2


@pytest.mark.parametrize("seed", range(8))
def test_selection_agrees_with_the_host(seed):
    random, groups, width = np.random.default_rng(seed), 1 + seed % 2, 20 * selection.RUN
    shape, sizes = (3, 2, width), np.array([12, 0, 7])
    gradients = random.normal(size=shape).round(seed // 2), random.normal(size=(3, width)).round()
    coefficient, group = random.integers(0, 3, shape) / 2, random.integers(0, groups, shape)
    host = Variables(*gradients, coefficient, np.zeros(shape), np.ones(shape), np.int8(group))
    kept = np.array([[5, 3, -1], [-1, -1, -1], [0, 1, 2 * width - 1]])
    with turn():
        variables = Variables(*map(upload, host))
        peaks, free, _, busy = map(download, selection.survey(variables, groups))
        wishes = sizes, kept, peaks, peaks.sum(axis=2).max(axis=1), [0, 0, 0.2], [0.1] * 3
        chosen = selection.choose(variables, groups, selection.Wishes(*map(upload, wishes)), 12)
        chosen = download(chosen)

    for lane, size in enumerate(sizes):
        pulls = Pulls(Variables(*(each[lane] for each in host)), groups)
        pulls.measure()
        np.testing.assert_array_equal(peaks[lane], pulls.peaks)
        assert (free[lane].sum(), busy[lane]) == (pulls.free, pulls.violates().sum())
        own = chosen[lane, :size]
        assert len(set(own) - {-1}) == size and (chosen[lane, size:] == -1).all()
        if size:
            assert set(kept[lane]) - {-1} <= set(own)
            reached = pulls.values.reshape(groups, 2, -1)[..., own].max(axis=2)
            np.testing.assert_array_equal(reached, pulls.peaks)
