"""Seeded data, an outside QP solver, and other processes."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import clarabel
import numpy as np
from scipy import sparse

ROOT = Path(__file__).parent.parent


def clouds(rows=120, features=4, classes=2, distance=1.0, seed=0):
    """Overlapping unit Gaussians, in shuffled order."""
    random = np.random.default_rng(seed)
    y = random.permutation(rows) % classes
    centres = random.normal(size=(classes, features))
    centres *= distance / np.linalg.norm(centres - centres.mean(axis=0), axis=1).mean()
    return centres[y] + random.normal(size=(rows, features)), y


def wave(rows=120, features=3, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, features))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] / 2 + 0.2 * random.normal(size=rows)


def documents(rows=300, features=6000, seed=0):
    """Sparse rows with a few features in all of them, some in many, and most in hardly any."""
    random = np.random.default_rng(seed)
    chances = np.minimum(6 / np.arange(1, features + 1), 0.9)
    counts = random.binomial(rows, chances)
    places = np.concatenate([random.choice(rows, count, replace=False) for count in counts])
    columns = random.permutation(features).repeat(counts)
    values = random.uniform(0.05, 0.3, len(places))
    X = sparse.csr_array(
        (values, (places.astype(np.int32), columns.astype(np.int32))), (rows, features)
    )
    score = X @ random.normal(size=features)
    return X, (score > np.median(score)).astype(int)


def minimise(quadratic, linear, equalities=None, inequalities=None):
    """The x that minimises x'Qx / 2 + c.x with A x = b and G x <= h, and that minimum."""
    pairs = (equalities, clarabel.ZeroConeT), (inequalities, clarabel.NonnegativeConeT)
    given = [(*constraint, cone) for constraint, cone in pairs if constraint is not None]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-11
    result = clarabel.DefaultSolver(
        sparse.csc_matrix(np.triu(quadratic)),
        np.asarray(linear, float),
        sparse.csc_matrix(np.vstack([matrix for matrix, _, _ in given])),
        np.concatenate([side for _, side, _ in given]).astype(float),
        [cone(len(side)) for _, side, cone in given],
        settings,
    ).solve()
    assert "Solved" in str(result.status)
    return np.array(result.x), result.obj_val


def solve_dual(K, target, lower, upper, groups=None, sums=(0,)):
    """The b that maximises t.b - b'Kb / 2 within bounds and group sums, and that maximum."""
    groups = np.zeros(len(K)) if groups is None else groups
    members = 1.0 * (groups == np.arange(len(sums))[:, None])
    box = np.vstack([np.eye(len(K)), -np.eye(len(K))]), np.append(upper, -lower)
    solution, least = minimise(K, -target, (members, np.array(sums)), box)
    return solution, -least


def run_python(program, *arguments, **environment):
    """The standard output of a program, which must succeed."""
    paths = os.pathsep.join([str(ROOT / "tests"), os.environ.get("PYTHONPATH", "")])
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(program), *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": paths, **environment},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
