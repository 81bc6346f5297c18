"""Cross-validation of the whole filter, its cut-offs included, with no store."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from widemargin.spam.calibration import calibrate
from widemargin.spam.model import Cutoffs, Result, count_verdicts
from widemargin.spam.sources import Messages, labelled
from widemargin.spam.training import FOLDS, Machine, fold_of, pack


@dataclass(frozen=True)
class Evaluation:
    """Each distinct message has the result of a filter that did not learn it."""

    results: list[Result]
    is_spam: np.ndarray
    folds: int
    spam_read: int
    ham_read: int

    @property
    def scores(self) -> np.ndarray:
        return np.array([result.score for result in self.results])

    @property
    def accuracy(self) -> float:
        """By the score's sign, whatever the verdict."""
        return float(np.mean((self.scores > 0) == self.is_spam))

    @property
    def auc(self) -> float:
        return float(roc_auc_score(self.is_spam, self.scores))

    @property
    def verdicts(self) -> dict[str, dict[str, int]]:
        """By true label, the count of each verdict."""
        return count_verdicts(zip(self.results, self.is_spam.tolist(), strict=True))


def evaluate(
    *,
    spam: Messages,
    ham: Messages,
    spam_cutoff: float | None = None,
    ham_cutoff: float | None = None,
) -> Evaluation:
    """Cross-validate in 5 folds. A repeated message counts once, and not if its labels differ."""
    cutoffs, read = Cutoffs(spam_cutoff, ham_cutoff).checked(), {True: 0, False: 0}
    given: dict[bytes, set[bool]] = {}
    found: dict[bytes, tuple[str, bytes]] = {}
    for message, label in labelled(spam, ham):
        read[label] += 1
        identity = message.identity()
        given.setdefault(identity, set()).add(label)
        if identity not in found:
            found[identity] = message.source, pack(message.content())
    identities = [identity for identity in given if len(given[identity]) == 1]
    is_spam = np.array([True in given[identity] for identity in identities], bool)
    count = int(min(is_spam.sum(), (~is_spam).sum(), FOLDS))
    if count < 2:
        raise ValueError(
            "cross-validation needs at least 2 different messages of each label, and got "
            f"{is_spam.sum()} spam and {(~is_spam).sum()} ham. If each line is one, add --lines."
        )
    # Dealt out in turn, so that each fold has its share of each label.
    order = sorted(range(len(identities)), key=lambda row: (is_spam[row], identities[row][1:]))
    outer, inner = np.argsort(order) % count, np.array(list(map(fold_of, identities)))
    sources, packed = zip(*map(found.get, identities), strict=True)
    machine, duals = Machine(packed, is_spam), np.zeros(len(identities))
    results: dict[int, Result] = {}
    for fold in range(count):
        is_used = outer != fold
        duals = machine.fit(is_used, duals)
        held_out = machine.held_out_scores(is_used, duals, inner, range(FOLDS))
        calibration = calibrate(held_out[is_used], is_spam[is_used])
        scores = machine.scores(machine.normal(duals), ~is_used).tolist()
        for row, score in zip((~is_used).nonzero()[0].tolist(), scores, strict=True):
            results[row] = calibration.judge(score, cutoffs, sources[row])
    ordered = [results[row] for row in sorted(results)]
    return Evaluation(ordered, is_spam, count, read[True], read[False])
