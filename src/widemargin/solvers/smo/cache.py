"""Kernel rows kept between rounds and between the problems of a batch, within a budget.

The cache changes how long a fit takes and never its result: a row gives the same bits whether it
was kept or computed again, and is summed in the same order.
"""

import threading
from collections.abc import Iterator

import numpy as np

from widemargin.kernels.evaluator import NO_SUMS, alternating, padded
from widemargin.kernels.gram import Gram
from widemargin.kernels.stored import gather, replay
from widemargin.runtime.memory import available_memory, total_memory
from widemargin.runtime.scratch import aligned, scratch

REPLAY_COST = 0.4  # nanoseconds to read one float32 value back
GATHER_COST = 3.0  # and one value far from the last
SLAB = 64 << 20  # bytes asked of the system at a time, enough for it to use huge pages
WIDEST_TASK = 512  # columns, which bounds the scratch for rows that find no room


class RowCache:
    """Pages of memory for the shelves of one batch. Pages are reused, never given back.

    `budget` is in bytes. Without one, the cache takes up to a quarter of the machine's memory, and
    stops growing once it is larger than what is still available: so concurrent fits share it.
    """

    def __init__(self, budget: float | None, data_rows: int, is_shared: bool) -> None:
        self._is_polite, self.is_shared = budget is None, is_shared
        self.budget = budget = total_memory() / 4 if budget is None else budget
        self.page_size = max(1 << 18, 4 * padded(data_rows, np.float32) * 8)
        self.lock = threading.Lock()
        self._unmade = int(budget // self.page_size)
        # Shared rows stay to the end of the batch, so they must leave room for the others.
        self._shared_pages = 3 * self._unmade // 4 if is_shared else 0
        self._shared: dict[tuple[int, type], Shelf] = {}
        self._slabs: list[np.ndarray] = []
        self._free: list[int] = []

    def shared_shelf(self, segment: np.ndarray, dtype: type) -> "Shelf | None":
        """For the values of a segment's rows against one another."""
        with self.lock:
            key = id(segment), dtype
            if key not in self._shared and self._shared_pages:
                self._shared[key] = Shelf(self, segment, len(segment), dtype, is_shared=True)
            return self._shared.get(key)

    def take_page(self, is_shared: bool) -> int:
        """A page's address, or 0 if the budget is spent. Call with the lock held."""
        if is_shared and not self._shared_pages:
            return 0
        if not self._free and self._unmade and self._is_polite:
            taken = SLAB + sum(len(slab) for slab in self._slabs)
            self._unmade *= taken < available_memory()
        if not self._free and self._unmade:
            pages = min(max(SLAB // self.page_size, 1), self._unmade)
            self._unmade -= pages
            self._slabs.append(aligned(pages * self.page_size))
            first = self._slabs[-1].ctypes.data
            self._free = [first + page * self.page_size for page in reversed(range(pages))]
        if not self._free:
            return 0
        self._shared_pages -= is_shared
        return self._free.pop()

    def return_pages(self, pages: list[int]) -> None:
        with self.lock:
            self._free += reversed(pages)


class Shelf:
    """Rows against one list of columns. `addresses` has 0 for each row that is not kept."""

    def __init__(
        self, cache: RowCache, columns: np.ndarray, rows: int, dtype: type, is_shared: bool = False
    ) -> None:
        self.cache, self.columns, self.is_shared = cache, columns, is_shared
        self.addresses = np.zeros(rows, np.intp)
        self.pages: list[int] = []
        self._stride = padded(len(columns), dtype) * np.dtype(dtype).itemsize
        self._vacant: list[int] = []

    def reserve(self, count: int) -> np.ndarray:
        """Addresses for `count` rows, 0 for those that find no room."""
        room = np.zeros(count, np.intp)
        with self.cache.lock:
            while len(self._vacant) < count and (page := self.cache.take_page(self.is_shared)):
                self.pages.append(page)
                end = page + self.cache.page_size - self._stride + 1
                self._vacant += range(page, end, self._stride)
            room[: len(self._vacant)] = self._vacant[:count]
            del self._vacant[:count]
        return room

    def cancel(self, room: np.ndarray) -> None:
        self._vacant += room[room != 0].tolist()


class KeptRows:
    """One problem's kernel rows against its awake rows, which come in `segments`.

    `left` is as in `Updater`.
    """

    def __init__(
        self,
        cache: RowCache,
        gram: Gram,
        segments: tuple[np.ndarray, ...],
        may_share: bool,
        left: np.ndarray,
    ) -> None:
        self._cache, self._gram, self._rows = cache, gram, left
        self._private = [Shelf(cache, each, len(self._rows), gram.dtype) for each in segments]
        self._shared = [
            cache.shared_shelf(each, gram.dtype) if may_share else None for each in segments
        ]

    def release(self) -> None:
        self._cache.return_pages([page for shelf in self._private for page in shelf.pages])
        self._private = []

    def keep_all(self) -> None:
        """Compute every row now, half by symmetry, if there is room. There must be one segment."""
        (shelf,), gram = self._private, self._gram
        missing = (shelf.addresses == 0).nonzero()[0]
        room = shelf.reserve(len(missing))
        if room.all():
            shelf.addresses[missing] = room
            gram.write(self._rows, self._rows, shelf.addresses)
        else:
            shelf.cancel(room)

    def _homes(self, places: np.ndarray) -> Iterator[list[tuple[Shelf, np.ndarray, np.ndarray]]]:
        """For each segment: its shelves, which of `places` belong on each, and under what keys."""
        first = 0
        for private, shared in zip(self._private, self._shared, strict=True):
            end = first + len(private.columns)
            if shared is None:
                yield [(private, np.arange(len(places)), places)]
            else:
                is_own = (first <= places) & (places < end)
                own, other = is_own.nonzero()[0], (~is_own).nonzero()[0]
                yield [(shared, own, places[own] - first), (private, other, places[other])]
            first = end

    def fill(self, places: np.ndarray, out: np.ndarray) -> None:
        """`Gram.fill` for rows[places], copying from the rows that are kept."""
        gram, count = self._gram, len(places)
        addresses = np.empty((len(self._private), count), np.intp)
        for found, homes in zip(addresses, self._homes(places), strict=True):
            for shelf, which, keys in homes:
                found[which] = shelf.addresses[keys]
        is_kept = addresses.all(axis=0)
        kept, missing = np.flatnonzero(is_kept), np.flatnonzero(~is_kept)
        copying = len(kept) * min(len(self._rows) * REPLAY_COST, count * GATHER_COST)
        if copying + len(missing) * count * gram.cost >= count * count * gram.cost / 2:
            gram.fill(self._rows[places], out)
            return
        if len(missing):
            gram.fill(self._rows[places], out, missing)
        parts, first = [], 0
        for found, shelf in zip(addresses, self._private, strict=True):
            columns = ((first <= places) & (places < first + len(shelf.columns))).nonzero()[0]
            parts.append((found[kept], places[columns] - first, columns))
            first += len(shelf.columns)

        def copy(span: tuple[int, int]) -> None:
            for found, sources, columns in parts:
                gather(found[slice(*span)], out, sources, kept[slice(*span)], columns, out)

        gram.team.share(copy, len(kept), copying, 1)

    def apply(self, places: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """weights @ K[rows[places], rows], keeping what rows there is room for."""
        order = alternating(weights)
        places, weights, parts = places[order], weights[order], []
        for homes in self._homes(places):
            addresses, is_new = np.empty(len(places), np.intp), np.empty(len(places), bool)
            for shelf, which, keys in homes:
                known = shelf.addresses[keys]
                is_new[which] = is_missing = known == 0
                known[is_missing] = shelf.reserve(int(np.count_nonzero(is_missing)))
                addresses[which] = known
            parts.append(self._sum(self._rows[places], weights, addresses, is_new, shelf.columns))
            # Only now that the rows are written may other threads find them.
            for shelf, which, keys in homes:
                is_kept = addresses[which] != 0
                shelf.addresses[keys[is_kept]] = addresses[which][is_kept]
        return np.concatenate(parts)

    def _sum(
        self,
        left: np.ndarray,
        weights: np.ndarray,
        addresses: np.ndarray,
        is_new: np.ndarray,
        columns: np.ndarray,
    ) -> np.ndarray:
        gram, new, homeless = self._gram, is_new.nonzero()[0], (addresses == 0).nonzero()[0]
        sweep = gram.filler(left[new]) if len(new) else None
        sums = np.zeros(padded(len(columns), gram.dtype))
        factors: np.ndarray = weights.astype(gram.dtype)

        def work(span: tuple[int, int]) -> None:
            step = WIDEST_TASK if len(homeless) else span[1] - span[0]
            for begin in range(*span, step):
                end, where = min(begin + step, span[1]), addresses
                if len(homeless):
                    spare = scratch("homeless rows", len(homeless) * WIDEST_TASK, gram.dtype)
                    where = addresses.copy()
                    offsets = np.arange(0, len(spare), WIDEST_TASK) - begin
                    where[homeless] = spare.ctypes.data + offsets * spare.itemsize
                if sweep:
                    sweep(gram.rows, columns, begin, end, where[new], NO_SUMS)
                replay(where, factors, begin, end, sums)

        time = len(columns) * (len(new) * gram.cost + len(left) * REPLAY_COST)
        gram.team.share(work, len(columns), time, padded(1, gram.dtype))
        return sums[: len(columns)]
