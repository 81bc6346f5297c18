"""The spam filter, as Python programs and the command line use it."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from widemargin.spam import header
from widemargin.spam.message import AnyMessage, Message
from widemargin.spam.model import Cutoffs, Evidence, Model, Result, count_verdicts
from widemargin.spam.sources import Messages, each_message, labelled
from widemargin.spam.store import Store, Summary, default_path, opened


class Learned(NamedTuple):
    spam: int  # messages read
    ham: int
    new: int
    corrected: int  # stored before under the other label
    contradictory: int  # given under both labels, and so left as they were


class Explanation(NamedTuple):
    result: Result
    intercept: float  # the score of an empty message
    evidence: list[Evidence]  # strongest first


class Stats(NamedTuple):
    spam: int
    ham: int
    support_vectors: int
    spam_cutoff: float | None  # a probability; None while too little is known
    ham_cutoff: float | None
    expected: dict[str, dict[str, int]]  # by label, the verdicts on messages held out of training


def _update(store: Store, changes: int) -> None:
    summary = store.summary()
    if changes or not (summary and summary.is_current):
        from widemargin.spam.updating import update  # This brings in the solver, and Numba.

        update(store, changes)


class SpamFilter:
    """Learns and scores messages, and keeps what it learned in the SQLite file `path`.

    A message is a str, bytes or an `email.message.Message`. Where several are taken, give an
    iterable of them or of `pathlib.Path`s to read, or one such path. The cut-offs are probabilities
    of spam. By default the one for spam is set to pass 99.9% of ham like that learned.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        spam_cutoff: float | None = None,
        ham_cutoff: float | None = None,
    ) -> None:
        self.path = default_path() if path is None else Path(path).expanduser()
        self._cutoffs = Cutoffs(spam_cutoff, ham_cutoff).checked()
        self._loaded: tuple[Summary, Model] | None = None

    def learn(self, *, spam: Messages = (), ham: Messages = ()) -> Learned:
        """Add messages, or correct their labels. All of them are learned, or on an error none."""
        read = {True: 0, False: 0}
        before: dict[bytes, bool | None] = {}  # None for a new message
        given: dict[bytes, set[bool]] = {}
        with opened(self.path, is_writing=True, may_create=True) as store:
            for message, is_spam in labelled(spam, ham):
                read[is_spam] += 1
                identity = message.identity()
                if identity not in given:
                    before[identity] = store.label(identity)
                    if before[identity] is None:
                        store.add(identity, is_spam, message.content())
                given.setdefault(identity, set()).add(is_spam)
            new = corrected = contradictory = 0
            for identity, labels in given.items():
                if len(labels) > 1:
                    contradictory += 1
                    if before[identity] is None:
                        store.remove(identity)
                elif before[identity] is None:
                    new += 1
                elif before[identity] not in labels:
                    corrected += 1
                    store.relabel(identity, *labels)
            _update(store, new + corrected)
        return Learned(read[True], read[False], new, corrected, contradictory)

    def forget(self, messages: Messages) -> int:
        """Remove messages from the store and the model. Returns how many it held."""
        with opened(self.path, is_writing=True) as store:
            count = sum(store.remove(message.identity()) for message in each_message(messages))
            _update(store, count)
        return count

    def _model(self) -> Model:
        """The latest. One made by another tokenizer is first trained again."""
        with opened(self.path) as store:
            summary = store.summary()
            if summary and summary.is_current:
                if not self._loaded or self._loaded[0] != summary:
                    self._loaded = summary, store.model(summary)
                return self._loaded[1]
        with opened(self.path, is_writing=True) as store:
            _update(store, 0)
        return self._model()

    def _judge(self, model: Model, message: Message) -> Result:
        score = model.score(message.content())
        return model.calibration.judge(score, self._cutoffs, message.source)

    def classify(self, message: AnyMessage) -> Result:
        """The verdict, the probability of spam and the score."""
        return self._judge(self._model(), Message.of(message))

    def classify_all(self, messages: Messages) -> Iterator[Result]:
        """In order, all by the model as it is now."""
        model = self._model()
        return (self._judge(model, message) for message in each_message(messages))

    def filter(self, mail: bytes) -> bytes:
        """The mail with X-Spam-Flag and X-Spam-Status set, and every other byte as it was."""
        model = self._model()
        result = self._judge(model, Message.of(mail))
        _, required = model.calibration.limits(self._cutoffs)
        details = (
            f"score={result.score:.3f} "
            + f"required={required:.3f} " * math.isfinite(required)
            + f"verdict={result.verdict} probability={result.probability:.4f}"
        )
        return header.with_verdict(mail, result.verdict == "spam", details)

    def explain(self, message: AnyMessage) -> Explanation:
        """The verdict, and what each token adds to the score."""
        model, message = self._model(), Message.of(message)
        evidence = model.evidence(message.content())
        return Explanation(self._judge(model, message), model.intercept, evidence)

    def stats(self) -> Stats:
        """What the store holds, and how the filter does on it."""
        calibration = self._model().calibration
        with opened(self.path) as store:
            standings, support_vectors = store.standings(), len(store.duals())
        expected = count_verdicts(
            (calibration.judge(each.held_out_score or 0.0, self._cutoffs), bool(each.is_spam))
            for each in standings
        )
        ham, spam = (
            calibration.probability(limit) if calibration.slope else None
            for limit in calibration.limits(self._cutoffs)
        )
        spam_count = sum(each.is_spam for each in standings)
        return Stats(spam_count, len(standings) - spam_count, support_vectors, spam, ham, expected)
