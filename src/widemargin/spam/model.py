"""A trained filter: from a message's content to a score, a probability and a verdict."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from widemargin.spam.content import Content
from widemargin.spam.features import blocks, values

HAM_CUTOFF = 0.2


class Result(NamedTuple):
    verdict: Literal["spam", "ham", "unsure"]
    probability: float  # of spam
    score: float  # positive on the side of spam, and 1 or -1 at the margin
    source: str = ""


def count_verdicts(results: Iterable[tuple[Result, bool]]) -> dict[str, dict[str, int]]:
    """By true label, the count of each verdict. Each result comes with whether it is spam."""
    counts = {label: {"spam": 0, "unsure": 0, "ham": 0} for label in ("spam", "ham")}
    for result, is_spam in results:
        counts["spam" if is_spam else "ham"][result.verdict] += 1
    return counts


class Cutoffs(NamedTuple):
    """Probabilities that the user chose, or None for the defaults."""

    spam: float | None = None
    ham: float | None = None

    def checked(self) -> "Cutoffs":
        for name, value in zip(self._fields, self, strict=True):
            if value is not None and not 0 <= value <= 1:
                raise ValueError(f"the {name} cut-off is a probability from 0 to 1, not {value}.")
        if self.spam is not None and self.ham is not None and self.ham > self.spam:
            raise ValueError("the ham cut-off must not be above the spam cut-off.")
        return self


class Calibration(NamedTuple):
    """With the defaults, nothing is known and every message is unsure."""

    slope: float = 0.0
    offset: float = 0.0
    spam_score: float = math.inf  # the default cut-off

    def probability(self, score: float) -> float:
        return (1 + math.tanh((self.slope * score + self.offset) / 2)) / 2

    def _score_at(self, probability: float) -> float:
        if probability in (0, 1):
            return math.inf if probability else -math.inf
        return (math.log(probability / (1 - probability)) - self.offset) / self.slope

    def limits(self, cutoffs: Cutoffs) -> tuple[float, float]:
        """The scores at or below which a message is ham, and at or above which it is spam."""
        if not self.slope:
            return -math.inf, math.inf
        ham = self._score_at(HAM_CUTOFF if cutoffs.ham is None else cutoffs.ham)
        spam = self.spam_score if cutoffs.spam is None else self._score_at(cutoffs.spam)
        # A default gives way to a cut-off that the user chose.
        return (min(ham, spam), spam) if cutoffs.ham is None else (ham, max(ham, spam))

    def judge(self, score: float, cutoffs: Cutoffs, source: str = "") -> Result:
        ham, spam = self.limits(cutoffs)
        return Result(
            "spam" if score >= spam else "ham" if score <= ham else "unsure",
            self.probability(score),
            score,
            source,
        )


class Evidence(NamedTuple):
    kind: str  # word, pair, spelling, link, header or header spelling
    token: str
    weight: float  # what it adds to the score


class Model(NamedTuple):
    weights: Sequence[float]  # one for each slot
    intercept: float
    calibration: Calibration

    def score(self, content: Content) -> float:
        found, weight = [set(block.slots()) for block in blocks(content)], self.weights.__getitem__
        factors = values([len(slots) for slots in found])
        sums = (sum(map(weight, slots)) for slots in found)
        return self.intercept + sum(map(float.__mul__, factors, sums))

    def evidence(self, content: Content) -> list[Evidence]:
        """Strongest first. With the intercept, the weights add up to the score."""
        parts = blocks(content)
        places = [{slot: place for place, slot in enumerate(part.slots())} for part in parts]
        factors = values([len(each) for each in places])
        found = [
            Evidence(part.name, part.run(place), factor * self.weights[slot])
            for part, slots, factor in zip(parts, places, factors, strict=True)
            for slot, place in slots.items()
            if self.weights[slot]
        ]
        return sorted(found, key=lambda each: -abs(each.weight))
