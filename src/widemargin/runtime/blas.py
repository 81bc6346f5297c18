"""Keeping BLAS to one thread while a team of ours calls it."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)  # Finding the libraries takes milliseconds.


class _Limit:
    """The limit is the whole process's, so the first user sets it and the last lifts it."""

    def __init__(self) -> None:
        self.lock, self.users, self.undo = threading.Lock(), 0, ExitStack()


_limit = cache(_Limit)

if hasattr(os, "register_at_fork"):  # Another thread may have held the lock.
    os.register_at_fork(after_in_child=_limit.cache_clear)
_limit()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    limit = _limit()
    with limit.lock:
        if not limit.users:
            limit.undo.enter_context(_controller().limit(limits=1, user_api="blas"))
        limit.users += 1
    try:
        yield
    finally:
        with limit.lock:
            limit.users -= 1
            if not limit.users:
                limit.undo.close()
