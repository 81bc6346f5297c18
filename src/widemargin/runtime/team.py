"""Threads for one fit or prediction, drawn from a pool that the process shares."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from typing import TypeVar

import joblib

Task = TypeVar("Task")

# Nanoseconds of work: below the first, waking a thread costs more than it saves; above the
# second, Ctrl-C would wait.
SHORTEST_TASK = 200_000
LONGEST_TASK = 30_000_000


@cache
def _cores() -> int:
    return int(joblib.cpu_count())


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_cores(), thread_name_prefix="widemargin")


if hasattr(os, "register_at_fork"):  # A forked child has the pool but none of its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def count_threads(n_jobs: int | None) -> int:
    """The threads that `n_jobs` stands for; negative values count back from all cores."""
    if n_jobs is None:
        # This variable is how joblib tells each worker process its share of the cores.
        limit = os.environ.get("OMP_NUM_THREADS", "")
        n_jobs = int(limit) if limit.isdecimal() and int(limit) else -1
    return min(n_jobs, _cores()) if n_jobs > 0 else max(_cores() + 1 + n_jobs, 1)


class Team:
    """At most `threads` threads, the caller among them, however deeply `run` is nested."""

    def __init__(self, n_jobs: int | None) -> None:
        self.threads = count_threads(n_jobs)
        self._spare = self.threads - 1
        self._lock = threading.Lock()
        self._failure: BaseException | None = None

    def split(self, count: int, nanoseconds: float, multiple: int) -> list[tuple[int, int]]:
        """Cut `count` items that take `nanoseconds` in all into ranges worth a task each."""
        hands = max(self._spare + 1, 1)
        # Several tasks to a thread even out cores of unequal speed.
        per_hand = min(int(nanoseconds / (5 * SHORTEST_TASK * hands)) + 1, 6)
        tasks = min(hands * per_hand if hands > 1 else 1, nanoseconds / SHORTEST_TASK)
        tasks = max(int(tasks), int(nanoseconds / LONGEST_TASK) + 1)
        step = max(-(-count // (tasks * multiple)), 1) * multiple
        return [(begin, min(begin + step, count)) for begin in range(0, count, step)]

    def share(
        self,
        job: Callable[[tuple[int, int]], object],
        count: int,
        nanoseconds: float,
        multiple: int,
    ) -> None:
        """Call `job` on the ranges of `split`. The last, a triangle's longest, go first."""
        self.run(job, self.split(count, nanoseconds, multiple)[::-1])

    def check(self) -> None:
        """Leave the current task if another one has failed or was interrupted."""
        if self._failure is not None:
            raise CancelledError

    def run(self, job: Callable[[Task], object], tasks: Iterable[Task]) -> None:
        """Call `job` on every task, in any order. The first error stops the whole team."""
        pending = list(tasks)[::-1]
        if len(pending) == 1:
            self.check()
            job(pending[0])
            return
        helpers: list[Future[None]] = []

        def work() -> None:
            while self._failure is None:
                try:
                    task = pending.pop()
                except IndexError:
                    return
                job(task)

        def assist() -> None:
            try:
                work()
            except BaseException as error:
                self._failure = self._failure or error
            finally:
                self._adjust_spare(1)

        try:
            while len(helpers) < len(pending) - 1 and self._recruit():
                # The pool refuses work once the main thread has ended, and this one goes on alone.
                with suppress(RuntimeError):
                    helpers.append(_pool().submit(assist))
            work()
            self._join(helpers)
        except BaseException as error:
            self._failure = self._failure or error
            wait([helper for helper in helpers if not helper.cancel()])
        if self._failure is not None:
            raise self._failure

    def _join(self, helpers: list[Future[None]]) -> None:
        for helper in helpers:
            if helper.cancel():
                self._adjust_spare(1)
                continue
            # A helper with a long task may use this thread's place in the meantime.
            self._adjust_spare(1)
            while not helper.done():
                # Windows delivers Ctrl-C only between waits.
                wait([helper], timeout=0.1)
            self._adjust_spare(-1)

    def _recruit(self) -> bool:
        with self._lock:
            available = self._spare > 0
            self._spare -= available
        return available

    def _adjust_spare(self, change: int) -> None:
        with self._lock:
            self._spare += change
