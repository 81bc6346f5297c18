"""Platt scaling: a sigmoid on each machine's score, fitted to scores of rows it did not train on.

Leaving out a row that is no support vector changes nothing, so a row well outside the margin keeps
the score that the full model gives it. Only the rows near or inside the margin are cross-validated,
each fold starting from the full solution.
"""

from typing import NamedTuple

import numpy as np

from widemargin.estimators.training import Training
from widemargin.solvers.sigmoid import fit_sigmoids
from widemargin.solvers.smo.problem import Problem, Scores, Solution

FOLDS = 3
NEAR = 1.1  # margins from the boundary, within which a row takes part in the folds
LOOSENING = 100  # times `tol`, which by default is still far below the scatter between folds


class Machine(NamedTuple):
    """A solved binary problem at the scale of its decision function. Arrays run over its rows."""

    rows: np.ndarray
    signs: np.ndarray
    bounds: np.ndarray
    coefficients: np.ndarray
    scores: Scores
    intercept: float

    @classmethod
    def of(cls, problem: Problem, solution: Solution, reading: tuple[float, float]) -> "Machine":
        factor, intercept = reading
        bounds = factor * (problem.lower + problem.upper)[0]
        assert solution.scores
        coefficients, scores = factor * solution.weights(len(bounds)), solution.scores.times(factor)
        return cls(problem.rows, np.sign(bounds), np.abs(bounds), coefficients, scores, intercept)


def _fold_problem(machine: Machine, near: np.ndarray, tolerance: float) -> Problem:
    signs, bounds = machine.signs[near][None], machine.bounds[near]
    return Problem(
        (machine.rows[near],),
        signs,
        np.where(signs < 0, -bounds, 0),
        np.where(signs > 0, bounds, 0),
        min(LOOSENING * tolerance, 0.1),
        start=machine.coefficients[near][None],
        start_scores=machine.scores._replace(values=machine.scores.values[near]),
        keeps_scores=True,
    )


def _held_out_scores(
    training: Training, machines: list[Machine], tolerance: float, random: np.random.RandomState
) -> list[np.ndarray]:
    """For each machine, a score for each of its rows that is free of that row's own pull."""
    scores = [each.scores.values + each.intercept for each in machines]
    # Folds follow from the rows' values, so neither their order nor their repetition matters.
    rows, luck = training.copies.by_value(), np.zeros(len(training.copies.weights))
    luck[rows] = random.random_sample(len(rows))
    nears, folds, problems = [], [], []
    for machine, score in zip(machines, scores, strict=True):
        near = ((machine.signs * score < NEAR) | (machine.coefficients != 0)).nonzero()[0]
        # Dealt out in turn, so that each fold has its share of each class.
        order = np.argsort(luck[machine.rows[near]] + machine.signs[near])
        nears.append(near)
        folds.append(np.argsort(order) % FOLDS)
        problems.append(_fold_problem(machine, near, tolerance))

    def make(number: int) -> Problem:
        output, fold = divmod(number, FOLDS)
        return problems[output].scaled(folds[output] != fold)

    for number, solution in enumerate(training.solve(FOLDS * len(machines), make, "Calibration")):
        output, fold = divmod(number, FOLDS)
        is_held = folds[output] == fold
        assert solution.scores
        held_scores = solution.scores.values[is_held] + solution.levels[0]
        scores[output][nears[output][is_held]] = held_scores
    return scores


def calibrate(
    training: Training, machines: list[Machine], tolerance: float, random: np.random.RandomState
) -> np.ndarray:
    """The machines' slopes and offsets, for P(positive) = expit(slope * score + offset)."""
    scores = _held_out_scores(training, machines, tolerance, random)
    weights = [training.copies.weights[each.rows] for each in machines]
    return fit_sigmoids(scores, [each.signs for each in machines], weights)
