"""How binary machines make a classifier. Scores have one line per machine and a column per row."""

import itertools
from typing import Any

import numpy as np

from widemargin.estimators.pairs import count_votes, couple
from widemargin.kernels.passes import Weights

LEAST_PROBABILITY = 1e-7


class OneVsOne:
    """A machine for each pair of classes, whose score is positive for the first."""

    sign = 1  # times a problem's solution gives the machine's score

    def __init__(self, classes: int) -> None:
        self.classes, self.outputs = classes, classes * (classes - 1) // 2
        self.firsts, self.seconds = (np.arange(classes)[:, None] < np.arange(classes)).nonzero()

    def names(self, labels: list[Any]) -> list[tuple[Any, ...]]:
        return list(itertools.combinations(labels, 2))

    def dual_coef(self, weights: Weights, labels: np.ndarray) -> np.ndarray:
        """LIBSVM's layout: a support vector has a line for each class but its own."""
        own, outputs = labels[weights.vectors], weights.outputs
        others = self.firsts[outputs] + self.seconds[outputs] - own
        matrix = np.zeros((self.classes - 1, len(labels)))
        matrix[others - (others > own), weights.vectors] = weights.values
        return matrix

    def sides(self, totals: np.ndarray) -> np.ndarray:
        """Each machine's positive and negative weight, given each class's."""
        return np.column_stack([totals[self.firsts], totals[self.seconds]])

    def _tally(self, scores: np.ndarray, is_zero_won: bool = False) -> tuple[np.ndarray, ...]:
        """Each class's votes and summed scores, and each row's score nearest to zero."""
        votes, sums = np.zeros((2, self.classes, scores.shape[1]))
        nearest = np.full(scores.shape[1], np.inf)
        count_votes(np.ascontiguousarray(scores, np.float64), is_zero_won, votes, sums, nearest)
        return votes, sums, nearest

    def class_scores(self, scores: np.ndarray) -> np.ndarray:
        """Votes, plus the summed scores squeezed to under a third of a vote."""
        votes, sums, _ = self._tally(scores, is_zero_won=True)
        return (votes + sums / (3 * (np.abs(sums) + 1))).T

    def choose(self, scores: np.ndarray, break_ties: bool) -> np.ndarray:
        if break_ties:
            return self.class_scores(scores).argmax(axis=1)
        return self._tally(scores)[0].argmax(axis=0)

    def is_close(self, scores: np.ndarray, error: np.ndarray) -> np.ndarray:
        """Whether a vote could change, or the winner depends on breaking a tie."""
        votes, _, nearest = self._tally(scores)
        return ((votes == votes.max(axis=0)).sum(axis=0) > 1) | (nearest <= error)

    def probabilities(self, chances: np.ndarray) -> np.ndarray:
        """By pairwise coupling."""
        by_row = np.ascontiguousarray(chances.T, np.float64)
        result = np.empty((len(by_row), self.classes))
        couple(by_row, LEAST_PROBABILITY, np.empty((self.classes, self.classes)), result)
        return result


class Binary(OneVsOne):
    """Solved with the first class positive, as in LIBSVM, but scored for the second."""

    sign = -1

    def __init__(self) -> None:
        super().__init__(2)

    def class_scores(self, scores: np.ndarray) -> np.ndarray:
        return scores[0]

    def choose(self, scores: np.ndarray, break_ties: bool) -> np.ndarray:
        return (scores[0] > 0 if break_ties else scores[0] >= 0).astype(np.intp)

    def is_close(self, scores: np.ndarray, error: np.ndarray) -> np.ndarray:
        return np.abs(scores[0]) <= error

    def probabilities(self, chances: np.ndarray) -> np.ndarray:
        second = np.clip(chances[0], LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        return np.column_stack([1 - second, second])


class OneVsRest:
    """A machine for each class."""

    sign = 1

    def __init__(self, classes: int) -> None:
        self.classes = self.outputs = classes

    def names(self, labels: list[Any]) -> list[tuple[Any, ...]]:
        return [(label,) for label in labels]

    def dual_coef(self, weights: Weights, labels: np.ndarray) -> np.ndarray:
        return weights.as_matrix(len(labels)).toarray()

    def sides(self, totals: np.ndarray) -> np.ndarray:
        return np.column_stack([totals, totals.sum() - totals])

    def class_scores(self, scores: np.ndarray) -> np.ndarray:
        return scores.T

    def choose(self, scores: np.ndarray, break_ties: bool) -> np.ndarray:
        return scores.argmax(axis=0)

    def is_close(self, scores: np.ndarray, error: np.ndarray) -> np.ndarray:
        return np.count_nonzero(scores >= scores.max(axis=0) - 2 * error, axis=0) > 1

    def probabilities(self, chances: np.ndarray) -> np.ndarray:
        chances = np.maximum(chances, LEAST_PROBABILITY)
        return (chances / chances.sum(axis=0)).T


Scheme = OneVsOne | OneVsRest


def make_scheme(classes: int, multiclass: str) -> Scheme:
    if classes == 2:
        return Binary()
    return OneVsOne(classes) if multiclass == "ovo" else OneVsRest(classes)
