"""A problem's awake rows while the workers hold their scores, as the driver's process sees them."""

from typing import Any

import numpy as np

from widemargin.kernels.spread import SpreadGram
from widemargin.runtime.shards import stack
from widemargin.solvers.smo.backend import Order
from widemargin.solvers.smo.dask import part
from widemargin.solvers.smo.selection import Pulls


class PartLost(Exception):
    """A shard was rebuilt, so the workers' scores are no longer whole."""


class SpreadAwake:
    """Chooses blocks for `pulls`, and stands in for an `Updater`.

    `pulls` keeps all shards' peaks and levels. Of its scores, only the last block's are current.
    """

    def __init__(
        self, gram: SpreadGram, budget: float | None, rows: np.ndarray, pulls: Pulls
    ) -> None:
        self._gram, self._X, self.rows, self._pulls = gram, gram.X, rows, pulls
        self._key, shares = gram.X.key_for(self), gram.X.divide(rows)
        self._places = [places for places, _ in shares]
        # Each variable's number within its shard.
        self._numbers = np.empty(pulls.variables.target.shape, np.intp)
        for places in self._places:
            copies = np.arange(len(self._numbers))[:, None]
            self._numbers[:, places] = copies * len(places) + np.arange(len(places))
        same = len(pulls.levels), len(rows)
        self._summaries = self._X.call(
            part.open_part,
            [
                (self._key, gram.recipe, budget, own, pulls.variables.take(places), *same)
                for places, own in shares
            ],
        )
        self.idle = 0

    def _call(self, function: Any, arguments: list[tuple[Any, ...]]) -> list[Any]:
        results = self._X.call(function, [(self._key, *each) for each in arguments])
        if any(each is None for each in results):
            raise PartLost
        return results

    def _centres(self) -> Any:
        """The rows of the worst pair of violators."""
        group, rows = self._pulls.worst_group, []
        for side in 0, 1:
            holder = max(self._summaries, key=lambda each: each.peaks[group, side])
            rows.append(holder.worst[[2 * group + side]])
        return stack(rows)

    def choose(self, order: Order, kept: np.ndarray, bound_share: float) -> np.ndarray:
        pulls, count, arguments = self._pulls, len(self.rows), []
        centres = self._centres() if order.is_local else None
        owners = self.rows[kept % count] % self._X.shards
        for number, places in enumerate(self._places):
            quota = max(order.size * len(places) // count, 8)  # Each side of each group needs room.
            own = self._numbers.take(kept[owners == number])
            arguments.append((quota, own, bound_share, pulls.peaks, pulls.levels, centres))
        self._owns, scores, rows = zip(*self._call(part.choose, arguments), strict=True)
        self._chosen = []
        for own, places in zip(self._owns, self._places, strict=True):
            copy, place = np.divmod(own, max(len(places), 1))
            self._chosen.append(copy * count + places[place])
        chosen = np.concatenate(self._chosen)
        self._block_places, self._block_rows = chosen % count, stack(rows)
        pulls.variables.score[self._block_places] = np.concatenate(scores)
        return chosen

    def fill(self, places: np.ndarray, out: np.ndarray) -> None:
        """For the last block."""
        self._gram.local(self._block_rows).fill(np.arange(len(places), dtype=np.uint32), out)

    def update(
        self, score: np.ndarray, places: np.ndarray, changes: np.ndarray, is_free: np.ndarray
    ) -> tuple[float, float]:
        order, values = np.argsort(self._block_places), self._pulls.variables.coefficient
        moved = order[np.searchsorted(self._block_places, places, sorter=order)]
        move = part.Move(places, changes, is_free, self._block_rows[moved])
        pairs = zip(self._owns, self._chosen, strict=True)
        arguments = [(move, own, values.take(each)) for own, each in pairs]
        self._summaries = self._call(part.update, arguments)
        numbers = (each[:-1] for each in self._summaries)
        peaks, levels, free, idle, costs = map(np.array, zip(*numbers, strict=True))
        self._pulls.merge(peaks, levels, free)
        self.idle = int(idle.sum())
        repeat_cost, restart_cost = costs.mean(axis=0)
        return repeat_cost, restart_cost

    def collect(self) -> None:
        """Make all of the scores current."""
        scores = self._call(part.scores, [()] * self._X.shards)
        self._pulls.variables.score[np.concatenate(self._places)] = np.concatenate(scores)

    def release(self) -> None:
        """Nothing: the workers' parts go when this object does."""
