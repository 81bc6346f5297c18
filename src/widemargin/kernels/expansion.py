"""A fitted model's sums of kernel values: K[X, vectors] @ weights, as quickly as is safe."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from widemargin.kernels.gram import Gram, Source, count_rows
from widemargin.kernels.passes import Pass, Weights, by_tasks, make_pass
from widemargin.kernels.supplied import take_rows
from widemargin.runtime.team import Team

# Takes the sums (outputs x rows) of some rows to an array with one entry, or line, for each row.
Finish = Callable[[np.ndarray], np.ndarray]
# Whether, for each row, an error of the given size in its sums could change what is made of them.
IsClose = Callable[[np.ndarray, np.ndarray], np.ndarray]

LARGEST_ERROR_FOR_CHOICES = 0.01  # Beyond it too many rows would be close.
LARGEST_EXCESS = 4  # in a row's scale over the sample's, for which choices allow its square
# Rows, and nanoseconds, in a batch of choices that repays a small model's trial of short cuts.
TRIAL_ROWS, TRIAL_TIME = 500, 1e7
SAMPLE = 128  # support vectors on which a short cut is tried
USUAL_SHARE = 0.95  # of them, which float32 may serve where the largest are beyond it
SAFETY = 2.5  # The worst row's error is taken to be at most so many times theirs.


class ShortCut(NamedTuple):
    """A quicker pass than the exact one, and its error on rows up to some scale."""

    sweeps: Pass
    error: float
    reach: float


class Expansion:
    """Takes a short cut only where that is known to be harmless, whatever the batch."""

    _gram_type = Gram

    def __init__(self, kernel: Source, vectors: Any, weights: Weights, tolerance: float) -> None:
        """Sums stay within `tolerance` of float64's. With 0, only choices take short cuts."""
        self._definition = kernel, vectors, weights, tolerance
        self._kernel, self.vectors, self._weights, self._tolerance = self._definition
        self._may_cut = tolerance > 0 and count_rows(vectors) > SAMPLE
        self._lock = threading.Lock()
        self._exact: Pass | None = None
        self._short_cuts: list[ShortCut] | None = None  # the quickest first

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._definition

    def _gram(self, team: Team, may_narrow: bool) -> Gram:
        return self._gram_type.of(self._kernel, self.vectors, team, may_narrow=may_narrow)

    def prepare(self, team: Team) -> Pass:
        """Do ahead of time what the first evaluation would. Returns the exact pass."""
        with self._lock:
            if self._exact is None:
                gram = self._gram(team, may_narrow=self._may_cut)
                exact = make_pass(gram.widened(), self._weights)
                self._short_cuts = self._try_short_cuts(gram, exact) if self._may_cut else None
                self._exact = exact
            return self._exact

    def _short_cut(self, rows: int, team: Team, is_choice: bool) -> ShortCut | None:
        """The quickest that is accurate enough. A small model tries them only for many choices."""
        exact = self.prepare(team)
        if not (is_choice or self._may_cut):
            return None
        is_long = rows >= TRIAL_ROWS and rows * exact.row_cost >= TRIAL_TIME
        if is_choice and is_long and count_rows(self.vectors) >= SAMPLE // 4:
            with self._lock:
                if self._short_cuts is None:
                    gram = self._gram(team, may_narrow=True)
                    self._short_cuts = self._try_short_cuts(gram, exact)
        allowed = max(self._tolerance, LARGEST_ERROR_FOR_CHOICES * is_choice)
        return next((each for each in self._short_cuts or () if each.error <= allowed), None)

    def _try_short_cuts(self, gram: Gram, exact: Pass) -> list[ShortCut]:
        """In order, until one is within the tolerance: float32, the same for all but unusually
        large rows, and float64 with a shorter polynomial for the exponential."""
        wide, count, few = gram.widened(), len(gram.scales), SAMPLE // 4
        rough = wide.roughened()
        if gram is rough:
            return []
        # Errors are largest where support vectors crowd, or where they are largest.
        by_scale, usual = gram.scales.argsort(), int(USUAL_SHARE * count)
        spread = by_scale[np.arange(SAMPLE - few) * usual // (SAMPLE - few)]
        chosen = np.concatenate([spread, by_scale[usual - few // 2 : usual], by_scale[-few:]])
        sample, team = take_rows(self.vectors, chosen), gram.team

        def sums(each: Pass) -> np.ndarray:
            return by_tasks(sample, each.row_cost, 1, team, partial(each.by_row, team))

        expected, cuts = sums(exact), []
        if gram is not wide:
            narrow = make_pass(gram, self._weights)
            errors, scales = SAFETY * np.abs(sums(narrow) - expected), gram.scales[chosen]
            cuts.append(ShortCut(narrow, errors.max(), scales[-1]))
            cuts.append(ShortCut(narrow, errors[:-few].max(), scales[-few - 1]))
        wanted = self._tolerance if self._may_cut else LARGEST_ERROR_FOR_CHOICES
        if rough is not wide and not any(each.error <= wanted for each in cuts):
            quick, reach = make_pass(rough, self._weights), wide.scales.max()
            cuts.append(ShortCut(quick, SAFETY * np.abs(sums(quick) - expected).max(), reach))
        return cuts

    def __call__(
        self,
        X: Any,
        team: Team,
        finish: Finish,
        is_close: IsClose | None = None,
        is_choice: bool = False,
    ) -> np.ndarray:
        """Rows that are close get float64. If `finish` makes a choice, and no other row's choice
        could change, those others can bear a larger error."""
        exact, cut = self.prepare(team), self._short_cut(count_rows(X), team, is_choice)
        first = cut.sweeps if cut else exact

        def evaluate(X: Any) -> np.ndarray:
            rows = first.evaluator.arrange(X, team)
            sums = first.sums(rows, np.arange(count_rows(X)), team)
            if cut:
                excess = np.maximum(first.evaluator.scales(rows) / max(cut.reach, 1e-30), 1)
                is_unsure = excess > (LARGEST_EXCESS if is_choice and is_close else 1)
                if is_close:
                    errors = SAFETY * cut.error * np.minimum(excess, LARGEST_EXCESS) ** 2
                    is_unsure |= is_close(sums, errors)
                if is_unsure.any():
                    sums[:, is_unsure] = exact.by_row(team, X[is_unsure.nonzero()[0]]).T
            return finish(sums)

        return by_tasks(X, first.row_cost, self._weights.width, team, evaluate)
