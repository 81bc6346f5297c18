"""The folds that LIBSVM deals on Linux, so that cross-validation gives the figures people know.

LIBSVM shuffles with the C library's rand() and never seeds it.
"""

from collections import deque
from collections.abc import Iterator
from itertools import islice

import numpy as np


def _rand() -> Iterator[int]:
    """glibc's sequence from the seed 1: each number is the sum of the 3rd and 31st before it."""
    state = deque((pow(16807, power, 2**31 - 1) for power in range(31)), maxlen=31)
    state.rotate(-3)
    while True:
        state.append((state[0] + state[-3]) % 2**32)
        yield state[-1] >> 1


def deal_folds(groups: np.ndarray, count: int) -> np.ndarray:
    """Each row's fold. Each group, numbered from 0, is shuffled and cut into equal parts."""
    random, folds = islice(_rand(), 310, None), np.empty(len(groups), np.intp)
    by_group = np.argsort(groups, kind="stable")
    for members in np.split(by_group, np.cumsum(np.bincount(groups))[:-1]):
        rows, size = members.tolist(), len(members)
        for place in range(size):
            other = place + next(random) % (size - place)
            rows[place], rows[other] = rows[other], rows[place]
        folds[rows] = np.repeat(np.arange(count), np.diff(np.arange(count + 1) * size // count))
    return folds
