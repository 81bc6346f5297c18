"""Sharing a long run of messages with other processes, since reading mail holds the GIL.

Unlike a process pool, these workers need no `__main__` guard in the user's script, and end
by themselves if this process is killed.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import islice, tee
from typing import Any, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

ALONE = 200  # items that are done before any worker is started
CHUNK, QUEUED = 40, 3  # items sent at once, and chunks that a worker may have
MOST_WAITING, MOST_WORKERS = 20, 5


def serve() -> None:
    """A worker's life: it ends on an error when the other side closes."""
    while True:
        function, chunk = pickle.load(sys.stdin.buffer)
        pickle.dump(list(map(function, chunk)), sys.stdout.buffer)
        sys.stdout.buffer.flush()


class _Worker:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pipesize=1 << 20,
            env=os.environ
            | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "PYTHONUNBUFFERED": ""},
        )
        # With a thread for each direction, the next chunk is there when the worker is ready.
        self._sender, self._receiver = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._tasks: deque[Future[list[Any]]] = deque(maxlen=QUEUED)

    @property
    def has_room(self) -> bool:
        return len(self._tasks) < QUEUED or self._tasks[0].done()

    def _send(self, task: bytes) -> None:
        assert self._process.stdin
        self._process.stdin.write(task)
        self._process.stdin.flush()

    def _receive(self, function: Callable[[Any], Any], chunk: list[Any]) -> list[Any]:
        assert self._process.stdout
        try:
            return list(pickle.load(self._process.stdout))
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self._process.kill()
            return list(map(function, chunk))  # If the fault is the function's, it shows here.

    def submit(self, function: Callable[[Any], Any], chunk: list[Any]) -> Future[list[Any]]:
        self._sender.submit(self._send, pickle.dumps((function, chunk)))
        self._tasks.append(self._receiver.submit(self._receive, function, chunk))
        return self._tasks[-1]

    def close(self) -> None:
        self._process.kill()
        for thread in self._sender, self._receiver:
            thread.shutdown(cancel_futures=True)
        with suppress(OSError), self._process:  # This closes the pipes, and waits.
            pass


def _start_workers(stack: ExitStack) -> list[_Worker]:
    from widemargin.runtime.team import count_threads

    workers: list[_Worker] = []
    is_python = sys.executable and not getattr(sys, "frozen", False)
    with suppress(OSError):
        for _ in range(min(count_threads(None) - 1, MOST_WORKERS) if is_python else 0):
            workers.append(_Worker())
            stack.callback(workers[-1].close)
    return workers


def _outcomes(function: Callable[[Item], Outcome], items: Iterator[Item]) -> Iterator[Outcome]:
    """This process takes the chunks that no worker has room for."""
    yield from map(function, islice(items, ALONE))
    waiting: deque[Future[list[Outcome]]] = deque()
    with ExitStack() as stack:
        workers = None
        while chunk := list(islice(items, CHUNK)):
            workers = _start_workers(stack) if workers is None else workers
            if worker := next((each for each in workers if each.has_room), None):
                waiting.append(worker.submit(function, chunk))
            else:
                waiting.append(Future())
                waiting[-1].set_result(list(map(function, chunk)))
            while waiting and (waiting[0].done() or len(waiting) > MOST_WAITING):
                yield from waiting.popleft().result()
        for task in waiting:
            yield from task.result()


def shared_map(
    function: Callable[[Item], Outcome], items: Iterable[Item]
) -> Iterator[tuple[Item, Outcome]]:
    """Each item in order, with its outcome under a function that a module of ours defines."""
    given, again = tee(items)
    for outcome in _outcomes(function, given):
        yield next(again), outcome
