"""Cross-validation of the whole filter, its cut-offs included, with no store."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from widemargin.spam.calibration import calibrate
from widemargin.spam.labels import Labels
from widemargin.spam.model import Cutoffs, Result, count_verdicts
from widemargin.spam.packing import pack_message
from widemargin.spam.sources import Messages
from widemargin.spam.training import FOLDS, Machine, folds_of
from widemargin.spam.workers import shared_map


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
    cutoffs, labels = Cutoffs(spam_cutoff, ham_cutoff).checked(), Labels(spam, ham)
    messages = (message for _, message in labels.distinct())
    digests = [(message.source, packed) for message, packed in shared_map(pack_message, messages)]
    found = dict(zip(labels.is_spam, digests, strict=True))
    identities = [identity for identity in found if labels.is_spam[identity] is not None]
    is_spam = np.array([labels.is_spam[identity] for identity in identities], bool)
    count = int(min(is_spam.sum(), (~is_spam).sum(), FOLDS))
    if count < 2:
        raise ValueError(
            "cross-validation needs at least 2 different messages of each label, and got "
            f"{is_spam.sum()} spam and {(~is_spam).sum()} ham. If each line is one, add --lines."
        )
    # Dealt out in turn, so that each fold has its share of each label.
    order = sorted(range(len(identities)), key=lambda row: (is_spam[row], identities[row][1:]))
    outer, inner = np.argsort(order) % count, folds_of(identities)
    sources, packed = zip(*map(found.get, identities), strict=True)
    machine, duals = Machine(packed, is_spam), np.zeros(len(identities))
    results: dict[int, Result] = {}
    for fold in range(count):
        is_used = outer != fold
        duals, held_out = machine.fit(is_used, duals, inner, range(FOLDS))
        calibration = calibrate(held_out[is_used], is_spam[is_used])
        scores = machine.scores(machine.normal(duals), ~is_used).tolist()
        for row, score in zip((~is_used).nonzero()[0].tolist(), scores, strict=True):
            results[row] = calibration.judge(score, cutoffs, sources[row])
    ordered = [results[row] for row in sorted(results)]
    return Evaluation(ordered, is_spam, count, labels.spam_read, labels.ham_read)
