"""Aligned buffers that each thread reuses: touching fresh memory costs more than filling it."""

import threading

import numpy as np
from numpy.typing import DTypeLike

ALIGNMENT = 64
LARGEST_KEPT = 20 << 20  # bytes; a larger buffer is made for each use

_buffers = threading.local()


def aligned(size: int) -> np.ndarray:
    """`size` zero bytes that start on a cache line and take no memory until written."""
    raw = np.zeros(size + ALIGNMENT, np.uint8)
    skip = -raw.ctypes.data % ALIGNMENT
    return raw[skip : skip + size]


def scratch(name: str, count: int, dtype: DTypeLike) -> np.ndarray:
    """`count` elements that are the calling thread's until it asks for `name` again."""
    kind = np.dtype(dtype)
    size = count * kind.itemsize
    # Kept by type too: bytes left by another type could read as slow denormal numbers.
    key = name + kind.char
    buffer = _buffers.__dict__.get(key)
    if buffer is None or len(buffer) < count:
        if size > LARGEST_KEPT:
            return aligned(size).view(kind)
        buffer = _buffers.__dict__[key] = aligned(min(2 * size, LARGEST_KEPT)).view(kind)
    return buffer[:count]


class Reserve(threading.local):
    """Like `scratch`, in float64 and of any size, and freed with its owner."""

    _buffer = np.empty(0)

    def take(self, count: int) -> np.ndarray:
        if len(self._buffer) < count:
            self._buffer = aligned(8 * (count + count // 8)).view(np.float64)
        return self._buffer[:count]
