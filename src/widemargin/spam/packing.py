"""A message's features as arrays, where there are enough messages to pay for importing NumPy."""

from collections.abc import Iterable, Iterator

import numpy as np

from widemargin.spam.content import Content
from widemargin.spam.features import SLOTS, blocks, values
from widemargin.spam.message import Message
from widemargin.spam.model import Model
from widemargin.spam.workers import shared_map

_NUMBER = np.dtype("<i4")


def pack(content: Content) -> bytes:
    """The number of blocks, the number of distinct slots in each, and those slots."""
    lanes = [block.lanes() for block in blocks(content)]
    edges = np.arange(len(lanes) + 1, dtype=_NUMBER) * SLOTS
    # With its block's number above each slot, one sort finds the repeats within all blocks.
    keys = np.frombuffer(b"".join(lanes), "<u8").astype(_NUMBER)
    keys += edges[:-1].repeat([len(each) // 8 for each in lanes])
    keys.sort()
    keys = np.append(keys[:1], keys[1:][keys[1:] != keys[:-1]])
    starts = keys.searchsorted(edges)
    parts = [len(lanes)], starts[1:] - starts[:-1], keys & (SLOTS - 1)
    return np.concatenate(parts, dtype=_NUMBER).tobytes()


def unpack(packed: bytes) -> tuple[list[int], np.ndarray]:
    """The sizes of the blocks, and the slots."""
    numbers = np.frombuffer(packed, _NUMBER)
    return numbers[1 : numbers[0] + 1].tolist(), numbers[numbers[0] + 1 :]


def pack_message(message: Message) -> bytes:
    return pack(message.content())


def score(model: Model, packed: bytes) -> float:
    """What `model.score` gives, sooner."""
    sizes, slots = unpack(packed)
    weights = np.asarray(model.weights).take(slots)
    return model.intercept + float((weights * np.repeat(values(sizes), sizes)).sum())


def score_all(model: Model, messages: Iterable[Message]) -> Iterator[tuple[Message, float]]:
    for message, packed in shared_map(pack_message, messages):
        yield message, score(model, packed)
