"""The labels that one run gives to messages, which may repeat or contradict each other."""

import os
from collections.abc import Iterator

from widemargin.spam.message import Message
from widemargin.spam.sources import Messages, each_message, listed


def _labelled(spam: Messages, ham: Messages) -> Iterator[tuple[Message, bool]]:
    """Each message, and whether it is spam. A folder of one inside the other's is read once."""
    groups = listed(spam), listed(ham)
    lists = [group for group in groups if isinstance(group, list | tuple)]
    paths = [each for group in lists for each in group if isinstance(each, os.PathLike)]
    for group, is_spam in zip(groups, (True, False), strict=True):
        for message in each_message(group, paths):
            yield message, is_spam


class Labels:
    """Filled as `distinct` is read."""

    def __init__(self, spam: Messages, ham: Messages) -> None:
        self._messages = _labelled(spam, ham)
        self.spam_read = self.ham_read = 0
        self.is_spam: dict[bytes, bool | None] = {}  # by identity; None if given both labels

    def distinct(self) -> Iterator[tuple[bytes, Message]]:
        """Each message when it first comes, with its identity."""
        for message, is_spam in self._messages:
            self.spam_read += is_spam
            self.ham_read += not is_spam
            identity = message.identity()
            if identity not in self.is_spam:
                self.is_spam[identity] = is_spam
                yield identity, message
            elif self.is_spam[identity] != is_spam:
                self.is_spam[identity] = None
