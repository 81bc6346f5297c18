"""An ensemble's members: solved as one batch, then averaged."""

from dataclasses import replace

import numpy as np

from widemargin.estimators.held_out import Machine, score_rows, stack_machines
from widemargin.estimators.machine import Plan
from widemargin.estimators.subsamples import Subsample
from widemargin.kernels.passes import Weights
from widemargin.solvers.smo.problem import Outcome, Problem, Solution


def _average(solutions: list[Solution]) -> Solution:
    rows, places = np.unique(np.concatenate([each.rows for each in solutions]), return_inverse=True)
    lines = np.concatenate([each.coefficients for each in solutions], axis=1) / len(solutions)
    worst = max(solutions, key=lambda each: (each.outcome is not Outcome.SOLVED, each.gap))
    return replace(
        worst,
        rows=rows,
        coefficients=np.array([np.bincount(places, line, len(rows)) for line in lines]),
        levels=np.mean([each.levels for each in solutions], axis=0),
        steps=sum(each.steps for each in solutions),
    )


class Members:
    """Each of the plan's problems, on each subsample."""

    def __init__(self, plan: Plan, subsamples: list[Subsample]) -> None:
        self._training, self._subsamples = plan.training, subsamples
        self._outputs, self._rows = len(plan.names), len(plan.training.copies.weights)

        def make(number: int) -> Problem:
            member, output = divmod(number, self._outputs)
            problem, shares = plan.make(output), np.zeros(self._rows)
            shares[subsamples[member].rows] = subsamples[member].shares
            shares = shares[problem.rows]
            places = shares.nonzero()[0]
            return problem.within(places).scaled(shares[places])

        plan.training.expect_subsamples(len(subsamples[0].rows) / self._rows)
        self._solutions = plan.training.solve(len(subsamples) * self._outputs, make)

    def averaged(self) -> list[Solution]:
        """For each output. Only their rows, coefficients and levels describe the average."""
        return [_average(self._solutions[each :: self._outputs]) for each in range(self._outputs)]

    def apart(self) -> tuple[np.ndarray, Weights, np.ndarray]:
        """All support vectors' rows, and each machine's coefficients on them and level."""
        return stack_machines(list(map(Machine.of, self._solutions)))

    def _is_out(self) -> np.ndarray:
        """Members x rows: whether the member drew no copy of the row."""
        is_out = np.ones((len(self._subsamples), self._rows), bool)
        for line, subsample in zip(is_out, self._subsamples, strict=True):
            line[subsample.rows] = False
            line[:] = self._training.copies.spread(line)
        return is_out

    def left_out(self, weights: np.ndarray) -> np.ndarray:
        """Whether each row has weight, and is new to some member."""
        is_out = self._is_out().any(axis=0) & (weights > 0)
        if not is_out.any():
            raise ValueError(
                "Every member drew every row, or a copy of it, so none is out of bag. Lower "
                "max_samples, or do without oob_score and probability."
            )
        return is_out

    def held_out_scores(self, tolerance: float) -> np.ndarray:
        """Outputs x rows: the mean score of the members that left the row out; NaN if none did."""
        is_out = self._is_out()

        def average(scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
            own = is_out[:, rows]
            sums = np.einsum("mor,mr->or", scores.reshape(len(own), self._outputs, -1), own)
            return sums / np.where(own.any(axis=0), own.sum(axis=0), np.nan)

        machines = list(map(Machine.of, self._solutions))
        return score_rows(self._training.gram, machines, np.arange(self._rows), tolerance, average)
