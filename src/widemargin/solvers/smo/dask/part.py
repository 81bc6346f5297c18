"""One shard's awake rows of one problem. All of this runs on a worker.

A *place* is a position among the awake rows of all shards. A function returns None if the shard
was rebuilt, and so has no such part.
"""

from typing import Any, NamedTuple

import numpy as np
from distributed import get_worker

from widemargin.kernels.spread import Recipe
from widemargin.runtime.shards import Shard
from widemargin.solvers.smo.cache import RowCache
from widemargin.solvers.smo.selection import Pulls, Variables
from widemargin.solvers.smo.updates import Updater

CACHE_SHARE = 0.25  # of a worker's memory limit; Dask pauses the worker at 0.8


def worker_budget(budget: float | None) -> float | None:
    limit = get_worker().memory_manager.memory_limit
    return CACHE_SHARE * limit if budget is None and limit else budget


class Summary(NamedTuple):
    peaks: np.ndarray
    levels: np.ndarray
    free: np.ndarray  # variables, in each group
    idle: int  # rows, judged by this shard's peaks alone
    costs: tuple[float, float]  # as in a `Round`
    worst: Any  # the rows at the peaks, in their order; None if the shard has no awake row


class Move(NamedTuple):
    """The variables that a block moved, in `Updater.update`'s terms, and their rows."""

    places: np.ndarray
    changes: np.ndarray
    is_free: np.ndarray
    guests: Any


class Part:
    def __init__(
        self,
        shard: Shard,
        recipe: Recipe,
        budget: float | None,
        rows: np.ndarray,
        variables: Variables,
        groups: int,
        all_awake: int,
    ) -> None:
        if "cache" not in shard.kept:
            shard.kept["cache"] = RowCache(worker_budget(budget), shard.X.shape[0], False)
        self.gram, self.rows = recipe.gram(shard), rows
        self.variables = Variables(*map(np.array, variables))  # What arrives may be read-only.
        self.pulls = Pulls(self.variables, groups)
        self.guest_numbers = np.zeros(all_awake, np.uint32)
        self.updater = Updater(self.gram, shard.kept["cache"], (rows,), False, self.guest_numbers)

    def summarise(self, X: Any, costs: tuple[float, float] = (0.0, 0.0)) -> Summary:
        pulls = self.pulls
        pulls.measure()
        free = np.count_nonzero(pulls.values.min(axis=1) > -np.inf, axis=(1, 2))
        idle = len(self.rows) - int(np.count_nonzero(pulls.violates()))
        worst = X[self.rows[pulls.worst().ravel()]] if len(self.rows) else None
        return Summary(pulls.peaks, pulls.levels, free, idle, costs, worst)

    def release(self) -> None:
        self.updater.release()


def open_part(shard: Shard, key: int, *arguments: Any) -> Summary:
    shard.kept[key] = part = Part(shard, *arguments)
    return part.summarise(shard.X)


def choose(
    shard: Shard,
    key: int,
    size: int,
    kept: np.ndarray,
    bound_share: float,
    peaks: np.ndarray,
    levels: np.ndarray,
    centres: Any,
) -> tuple[np.ndarray, np.ndarray, Any] | None:
    """This shard's candidates, by all shards' peaks and levels, with their scores and rows.

    `centres` are the rows that a local block lies around, or None.
    """
    if not (part := shard.kept.get(key)):
        return None
    part.pulls.peaks[:], part.pulls.levels[:] = peaks, levels
    if centres is None or not len(part.rows):
        chosen = part.pulls.choose(size, kept, bound_share)
    else:
        part.gram.host(centres)
        nearness = part.gram.apply(np.arange(2, dtype=np.uint32), np.ones(2), part.rows)
        chosen = part.pulls.choose_near(size, nearness, bound_share)
    places = chosen % max(len(part.rows), 1)
    return chosen, part.variables.score[places], shard.X[part.rows[places]]


def update(
    shard: Shard, key: int, move: Move, own: np.ndarray, values: np.ndarray
) -> Summary | None:
    """`own` are this shard's variables in the block, and `values` their new coefficients."""
    if not (part := shard.kept.get(key)):
        return None
    part.variables.coefficient.put(own, values)
    if not len(part.rows):
        return part.summarise(shard.X)
    part.gram.host(move.guests)
    part.guest_numbers[move.places] = np.arange(len(move.places))
    return part.summarise(shard.X, part.updater.update(part.variables.score, *move[:3]))


def scores(shard: Shard, key: int) -> np.ndarray | None:
    return part.variables.score if (part := shard.kept.get(key)) else None
