"""The general problem, against an interior-point solver."""

from dataclasses import replace

import numpy as np
import pytest
from exactness import gap, kkt_gap
from numpy.testing import assert_allclose
from support import clouds, solve_dual, wave

from widemargin import SVC, SVR, NuSVC
from widemargin.kernels import RBF, Linear, Polynomial
from widemargin.kernels.gram import Gram
from widemargin.runtime.team import Team
from widemargin.solvers.smo import driver, rounds, small
from widemargin.solvers.smo.block import Block
from widemargin.solvers.smo.cache import RowCache
from widemargin.solvers.smo.cpu import CpuBackend
from widemargin.solvers.smo.newton import solve_by_newton
from widemargin.solvers.smo.problem import Outcome, Problem, repair
from widemargin.solvers.smo.selection import Pulls


def random_problem(seed):
    """Any shape of bounds, fixed variables, one or two groups and variables to a row."""
    random = np.random.default_rng(seed)
    rows, copies, groups = random.integers(5, 90), 1 + seed % 2, 1 + seed // 2 % 2
    X = random.normal(size=(rows, random.integers(1, 6)))
    kernel = [RBF(0.7), Linear(), Polynomial(2, 0.5, 1)][seed % 3]
    shape = copies, rows
    lower, upper = (sign * random.choice([0, 0.3, 5], shape) for sign in (-1, 1))
    numbers = random.integers(groups, size=shape).astype(np.int8)
    feasible = random.uniform(lower, upper)
    sums = tuple(feasible[numbers == group].sum() for group in range(groups))
    start = random.normal(size=shape) if seed % 5 else None
    segments = tuple(np.array_split(random.permutation(rows).astype(np.uint32), 2))
    return (
        X,
        kernel,
        Problem(segments, random.normal(size=shape), lower, upper, 1e-8, sums, numbers, start),
    )


def solve(X, kernel, *problems):
    gram = Gram.of(kernel, X, Team(2), may_narrow=False)
    backend = CpuBackend(gram, RowCache(None, len(X), len(problems) > 1))
    return driver.solve(len(problems), problems.__getitem__, backend, rounds.Limits())


def flatten(X, kernel, problem):
    K = kernel(X[np.tile(problem.rows, len(problem.target))])
    return K, *(
        each.ravel() for each in (problem.target, problem.lower, problem.upper, problem.groups)
    )


def check_optimal(value, K, target, lower, upper, groups, sums):
    _, best = solve_dual(K, target, lower, upper, groups, sums)
    assert target @ value - value @ K @ value / 2 == pytest.approx(best, rel=1e-8, abs=1e-8)
    for group, wanted in enumerate(sums):
        own = groups == group
        assert value[own].sum() == pytest.approx(wanted, abs=1e-9)
        assert gap((target - K @ value)[own], value[own], lower[own], upper[own]) <= 1e-8


@pytest.mark.parametrize("largest_block", [None, 2048, 16])
@pytest.mark.parametrize("seed", range(24))
def test_the_optimum_of_any_problem(seed, largest_block, monkeypatch):
    if largest_block:
        monkeypatch.setattr(small, "LARGEST_MATRIX", 0)
        monkeypatch.setattr(rounds, "LARGEST_BLOCK", largest_block)
    X, kernel, problem = random_problem(seed)
    (solution,) = solve(X, kernel, problem)
    assert solution.outcome is Outcome.SOLVED and solution.gap <= 1e-8
    check_optimal(
        solution.continued(problem).start.ravel(), *flatten(X, kernel, problem), problem.sums
    )


@pytest.mark.parametrize("seed", range(24))
def test_newton_steps_alone_reach_the_optimum(seed):
    X, kernel, problem = random_problem(seed)
    K, target, lower, upper, groups = flatten(X, kernel, problem)
    value = repair(problem).ravel()
    block = Block(K.copy(), target - K @ value, value, lower, upper, groups)
    solve_by_newton(block, len(problem.sums), 1e-9, 10_000, lambda _: True)
    check_optimal(value, K, target, lower, upper, groups, problem.sums)


def test_a_solution_restarts_in_no_steps_and_carries_its_scores_to_a_fold():
    X, kernel, problem = random_problem(12)
    problem = replace(problem, keeps_scores=True, sums=(0.0,))
    warm = solve(X, kernel, problem)[0].continued(problem)
    is_held = np.arange(len(X)) % 3 == 0
    bounds = {name: getattr(problem, name) * ~is_held for name in ("lower", "upper")}
    again, warm_fold, cold_fold = solve(
        X, kernel, warm, replace(warm, **bounds), replace(problem, **bounds)
    )

    assert again.steps == 0
    assert not is_held[warm_fold.support].any()
    assert_allclose(warm_fold.scores.values, cold_fold.scores.values, atol=1e-6)


def test_a_sum_beyond_the_bounds_is_refused():
    with pytest.raises(ValueError, match="sum"):
        repair(replace(random_problem(0)[2], sums=(1e6,)))


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (SVC(gamma=4.0, C=10), clouds(4000, 5)),
        (NuSVC(gamma=4.0), clouds(4000, 5)),
        (SVR(gamma=4.0, epsilon=0.01), wave(3000, 5)),
    ],
)
def test_local_blocks_reach_the_optimum(model, data, monkeypatch):
    calls, choose_near = [], Pulls.choose_near
    monkeypatch.setattr(Pulls, "choose_near", lambda *given: calls.append(1) or choose_near(*given))
    assert kkt_gap(model.fit(*data), *data) <= 1e-3 and len(calls) > 3
