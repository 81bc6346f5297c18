"""Rows that stay on the workers of a Dask cluster, one shard to each.

Row i belongs to shard i % shards, so shards are alike however the data was sorted or chunked. A
shard is an actor, which answers without the scheduler's bookkeeping.
"""

import itertools
import threading
import weakref
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError
from typing import Any, Self

import numpy as np
from dask import delayed
from distributed import Client, get_worker
from scipy import sparse

from widemargin.runtime.team import Team

PATIENCE = 0.5  # seconds between looks at whether a silent worker still lives
MOST_LOSSES = 5  # of one shard in one call; a worker that dies so often is dying of the call
WORKER_WAIT = 60  # seconds for a cluster without workers to get one


def stack(parts: Sequence[Any]) -> Any:
    if any(map(sparse.issparse, parts)):
        return sparse.vstack(list(map(sparse.csr_array, parts)), format="csr")
    return np.concatenate(parts)


def _every(chunk: Any, first: int, step: int) -> Any:
    return chunk[first::step].copy()  # A view would keep the whole chunk in memory.


def _take(chunk: Any, rows: np.ndarray) -> Any:
    return chunk[rows]


def _shape(chunk: Any) -> tuple[int, int, int, bool]:
    return *chunk.shape, chunk.size, sparse.issparse(chunk)


class Shard:
    """Lives on a worker. `kept` holds what calls leave for later ones, under their own keys."""

    def __init__(self, parts: list[Any]) -> None:
        self.X, self.team = stack(parts), Team(get_worker().state.nthreads)
        self.kept: dict[Any, Any] = {}

    def call(self, message: "Message") -> "Message":
        function, arguments, unwanted = message.content
        for key in unwanted:
            if hasattr(item := self.kept.pop(key, None), "release"):
                item.release()
        with np.errstate(over="ignore", invalid="ignore"):  # The solvers report overflow.
            return Message(function(self, *arguments))


class Message:
    """Dask pickles this whole, where it would look into every tuple, and turn some into lists."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _fetch(shard: Shard, rows: np.ndarray) -> Any:
    return shard.X[rows]


class SpreadRows:
    """A matrix whose rows can be fetched by number. `chunks` are Dask's delayed matrices."""

    is_spread = True  # for code that must tell without importing Dask

    def __init__(self, client: Client, chunks: Sequence[Any], header: Any = None) -> None:
        self.client, self.header = client, header  # an empty table, for the columns' names
        self._chunks, self._lock = list(chunks), threading.Lock()
        self._futures: dict[int, Any] = {}
        self._actors: dict[int, Any] = {}
        self._keys, self._unwanted = itertools.count(), list[int]()

    def __enter__(self) -> Self:
        self._computed = self.client.compute(self._chunks)
        try:
            shapes = self.client.gather(self.client.map(_shape, self._computed, pure=False))
            self._measure(shapes)
            workers = self._workers()[: self.shape[0]]
            self.shards = len(workers)
            self._computed = list(itertools.compress(self._computed, (each[0] for each in shapes)))
            for number, worker in enumerate(workers):
                self._build(number, worker, self._computed)
            self._computed = []
            self.call(_fetch, [(np.empty(0, np.intp),)] * self.shards)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: Any) -> None:
        self.client.cancel(list(self._futures.values()), force=True)
        self._futures, self._actors, self._computed = {}, {}, []

    def _measure(self, shapes: list[tuple[int, int, int, bool]]) -> None:
        self._chunks = [each for each, shape in zip(self._chunks, shapes, strict=True) if shape[0]]
        if not self._chunks:
            raise ValueError("Found array with 0 sample(s), while a minimum of 1 is required.")
        rows, widths, sizes, kinds = zip(*(each for each in shapes if each[0]), strict=True)
        if len(set(widths)) > 1:
            raise ValueError(f"The chunks of X have different widths: {sorted(set(widths))}.")
        self._starts = np.cumsum([0, *rows])
        self.shape, self.size, self.is_sparse = (sum(rows), widths[0]), sum(sizes), any(kinds)

    def _workers(self) -> list[str]:
        self.client.wait_for_workers(1, timeout=WORKER_WAIT)
        return sorted(self.client.nthreads())

    def _build(self, number: int, worker: str, computed: list[Any]) -> None:
        parts = [
            self.client.submit(
                _every, chunk, (number - start) % self.shards, self.shards, pure=False
            )
            for chunk, start in zip(computed, self._starts.tolist(), strict=False)
        ]
        self._futures[number] = self.client.submit(
            Shard, parts, actor=True, pure=False, workers=[worker], allow_other_workers=True
        )

    def _actor(self, number: int) -> tuple[Any, Any]:
        """The shard's future and actor. A lost one is made again, on the least loaded worker."""
        with self._lock:
            if self._futures[number].status in ("error", "cancelled", "lost") or (
                number in self._actors and self._actors[number] is None
            ):
                holders = self.client.who_has(list(self._futures.values())).values()
                taken = list(itertools.chain(*holders))
                self.client.cancel(self._futures[number], force=True)
                self._actors.pop(number, None)
                worker = min(self._workers(), key=taken.count)
                self._build(number, worker, self.client.compute(self._chunks))
            if number not in self._actors:
                self._actors[number] = self._futures[number].result()
            return self._futures[number], self._actors[number]

    def _send(self, number: int, message: Message) -> Callable[[], Any]:
        future, actor = self._actor(number)
        answer = actor.call(message)

        def wait() -> Any:
            while future.status == "finished":
                try:
                    return answer.result(PATIENCE).content
                except TimeoutError:
                    if answer.done():
                        raise
                except OSError:
                    break
            with self._lock:
                if self._futures.get(number) is future:
                    self._actors[number] = None
            raise ConnectionError(f"The worker of shard {number} was lost.")

        return wait

    def call(self, function: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]) -> list[Any]:
        """`function(shard, *own arguments)` on all shards at once.

        A shard that is lost is built again and asked again, so its `kept` may be empty.
        """
        with self._lock:
            unwanted = [self._unwanted.pop() for _ in range(len(self._unwanted))]
        messages = dict(enumerate(Message((function, own, unwanted)) for own in arguments))
        results: dict[int, Any] = {}
        for _ in range(MOST_LOSSES):
            waits = {}
            for number in messages.keys() - results.keys():
                try:
                    waits[number] = self._send(number, messages[number])
                except (RuntimeError, CancelledError) as error:  # how Dask tells of a lost actor
                    failure: BaseException = error
            for number, wait in waits.items():
                try:
                    results[number] = wait()
                except ConnectionError as error:
                    failure = error
            if len(results) == len(messages):
                return [results[number] for number in messages]
        raise RuntimeError(
            f"Workers were lost {MOST_LOSSES} times in a row. If they ran out of memory, add "
            "workers or lower cache_size."
        ) from failure

    def key_for(self, owner: object) -> int:
        """A key into each shard's `kept`, whose entry goes when `owner` does."""
        key = next(self._keys)
        weakref.finalize(owner, self._unwanted.append, key)
        return key

    def divide(self, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each shard: the places in `rows` of its own, and their numbers within it."""
        numbers, owners = np.divmod(rows, self.shards)
        order = np.argsort(owners.astype(np.int16), kind="stable")
        groups = np.split(order, np.bincount(owners, minlength=self.shards).cumsum()[:-1])
        return [(places, numbers[places].astype(np.uint32)) for places in groups]

    def gather(self, function: Callable[..., Any], rows: np.ndarray, *arguments: Any) -> Any:
        """`function(shard, its own of rows, *arguments)`, with a line for each row, in order."""
        places, own = zip(*self.divide(rows), strict=True)
        joined = stack(self.call(function, [(each, *arguments) for each in own]))
        order = np.empty(len(rows), np.intp)
        order[np.concatenate(places)] = np.arange(len(rows))
        return joined[order]

    def __getitem__(self, rows: np.ndarray | slice) -> Any:
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(self.shape[0]))
        return self.gather(_fetch, rows)

    def compute(self, tasks: list[Any]) -> list[Any]:
        """Tasks that are independent of the shards. Ctrl-C withdraws those that still wait."""
        futures = self.client.compute(tasks)
        try:
            return self.client.gather(futures)
        finally:
            self.client.cancel(futures)

    def delayed(self, rows: np.ndarray) -> Any:
        """These rows, which must be rising, as a task that reads them from the chunks."""
        groups = np.split(rows, np.searchsorted(rows, self._starts[1:-1]))
        return delayed(stack)(
            [
                delayed(_take)(chunk, own - start)
                for chunk, own, start in zip(self._chunks, groups, self._starts, strict=False)
                if len(own)
            ]
        )
