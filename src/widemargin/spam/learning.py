"""Putting labelled messages into a store."""

from typing import NamedTuple

from widemargin.spam.labels import Labels
from widemargin.spam.message import Message
from widemargin.spam.store import Store, compress


class Learned(NamedTuple):
    spam: int  # messages read
    ham: int
    new: int
    corrected: int  # stored before under the other label
    contradictory: int  # given under both labels, and so left as they were


def _digest(found: tuple[bytes, Message]) -> tuple[bytes, bytes]:
    from widemargin.spam.packing import pack  # A run that finds nothing new needs no NumPy.

    content = found[1].content()
    return compress(content), pack(content)


def settle(store: Store, changes: int, packed: dict[int, bytes] | None = None) -> None:
    """Update the model if messages changed, or if another tokenizer made it."""
    summary = store.summary()
    if changes or not (summary and summary.is_current):
        from widemargin.spam.updating import update  # This brings in the solver, and Numba.

        update(store, changes, packed or {})


def learn(store: Store, labels: Labels) -> Learned:
    from widemargin.spam.workers import shared_map  # Scoring has no time to import it.

    unknown = (found for found in labels.distinct() if store.label(found[0]) is None)
    numbers, packed = {}, {}
    for (identity, _), (content, features) in shared_map(_digest, unknown):
        numbers[identity] = store.add(identity, bool(labels.is_spam[identity]), content)
        packed[numbers[identity]] = features
    corrected = contradictory = 0
    for identity, is_spam in labels.is_spam.items():
        if is_spam is None:
            contradictory += 1
            if numbers.pop(identity, None) is not None:
                store.remove(identity)
        else:
            corrected += store.relabel(identity, is_spam)
    settle(store, len(numbers) + corrected, packed)
    return Learned(labels.spam_read, labels.ham_read, len(numbers), corrected, contradictory)
