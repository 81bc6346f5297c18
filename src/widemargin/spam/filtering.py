"""The spam filter, as Python programs and the command line use it."""

import math
import os
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from widemargin.spam import header
from widemargin.spam.labels import Labels
from widemargin.spam.learning import Learned, learn, settle
from widemargin.spam.message import AnyMessage, Message
from widemargin.spam.model import Cutoffs, Evidence, Model, Result, count_verdicts
from widemargin.spam.sources import Messages, each_message
from widemargin.spam.store import Summary, default_path, opened

WORTH_NUMPY = 100  # messages, after which a batch is likely to repay the time of importing it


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
        with opened(self.path, is_writing=True, may_create=True) as store:
            return learn(store, Labels(spam, ham))

    def forget(self, messages: Messages) -> int:
        """Remove messages from the store and the model. Returns how many it held."""
        with opened(self.path, is_writing=True) as store:
            count = sum(store.remove(message.identity()) for message in each_message(messages))
            settle(store, count)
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
            settle(store, 0)
        return self._model()

    def _judge(self, model: Model, message: Message) -> Result:
        score = model.score(message.content())
        return model.calibration.judge(score, self._cutoffs, message.source)

    def classify(self, message: AnyMessage) -> Result:
        """The verdict, the probability of spam and the score."""
        return self._judge(self._model(), Message.of(message))

    def classify_all(self, messages: Messages) -> Iterator[Result]:
        """In order, all by the model as it is now."""
        return self._judge_all(self._model(), each_message(messages))

    def _judge_all(self, model: Model, messages: Iterator[Message]) -> Iterator[Result]:
        yield from (self._judge(model, message) for message in islice(messages, WORTH_NUMPY))
        if (following := next(messages, None)) is not None:
            from widemargin.spam.packing import score_all

            for message, score in score_all(model, chain([following], messages)):
                yield model.calibration.judge(score, self._cutoffs, message.source)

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
            (calibration.judge(score or 0.0, self._cutoffs), bool(is_spam))
            for score, is_spam in zip(standings.held_out_scores, standings.is_spam, strict=True)
        )
        ham, spam = (
            calibration.probability(limit) if calibration.slope else None
            for limit in calibration.limits(self._cutoffs)
        )
        counts = standings.is_spam.count(True), standings.is_spam.count(False)
        return Stats(*counts, support_vectors, spam, ham, expected)
