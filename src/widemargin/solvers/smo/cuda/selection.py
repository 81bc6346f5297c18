"""Surveying many problems and picking their blocks, in a fixed number of array operations.

This is `smo.selection` with a first axis of problems. Rows are padded to a multiple of `RUN` with
variables that cannot move.
"""

from typing import NamedTuple

import numpy as np

from widemargin.runtime.cuda import THREADS, Array, arrays
from widemargin.solvers.smo.problem import GOLDEN_RATIO
from widemargin.solvers.smo.selection import Variables

xp = arrays()

RUN = THREADS  # CuPy gives each result one thread block, so long reductions take two stages.


class Wishes(NamedTuple):
    """What each problem asks of its next block."""

    sizes: Array
    kept: Array  # numbers of variables that it must hold, then -1s
    peaks: Array  # of the last survey, finite
    gaps: Array
    chances: Array  # that a violator is taken for a sample, ahead of worse ones
    shifts: Array  # make that sample another one each round


def _in_runs(values: Array) -> Array:
    return values.reshape(*values.shape[:-1], -1, RUN)


def _total(values: Array) -> Array:
    return _in_runs(values).sum(axis=-1).sum(axis=-1)


def pulls_of(variables: Variables, groups: int) -> Array:
    """Problems x groups x sides x variables, as `Pulls.values`."""
    target, score, coefficient, lower, upper, group = variables
    gradient = target - score[:, None]
    rise = xp.where(coefficient < upper, gradient, -np.inf)
    fall = xp.where(coefficient > lower, -gradient, -np.inf)
    pulls = xp.stack([rise, fall], axis=1).reshape(len(score), 1, 2, -1)
    if groups == 1:
        return pulls
    is_member = group.reshape(len(score), 1, 1, -1) == xp.arange(groups)[:, None, None]
    return xp.where(is_member, pulls, -np.inf)


def survey(variables: Variables, groups: int) -> list[Array]:
    """Each group's peaks, free variables and the sum of their gradients; each problem's rows
    that are part of a violating pair."""
    pulls, (lanes, width) = pulls_of(variables, groups), variables.score.shape
    peaks = _in_runs(pulls).max(axis=-1).max(axis=-1)
    is_free = xp.minimum(pulls[:, :, 0], pulls[:, :, 1]) > -np.inf
    is_busy = (pulls > -peaks[:, :, ::-1, None]).reshape(lanes, -1, width).any(axis=1)
    return [peaks, _total(is_free), _total(xp.where(is_free, pulls[:, :, 0], 0.0)), _total(is_busy)]


def choose(variables: Variables, groups: int, wishes: Wishes, size: int) -> Array:
    """Problems x `size` numbers of variables, each problem's followed by -1s.

    Every variable joins the queue of the group and side to whose peak it is nearest. After the
    kept ones, the queues take turns. One sort orders all queues of all problems.
    """
    pulls, queues = pulls_of(variables, groups), 2 * groups
    lanes, count = len(pulls), pulls.shape[-1]
    lane = xp.arange(lanes)[:, None]
    depths = (wishes.peaks[..., None] - pulls).reshape(lanes, queues, count)
    depth = depths.min(axis=1) / wishes.gaps[:, None]  # under 1 for a violator

    luck = (xp.arange(count) * GOLDEN_RATIO + wishes.shifts[:, None]) % 1
    is_sampled = (luck < wishes.chances[:, None]) & (depth < 1)
    rank = 1 - 1 / (1 + xp.where(is_sampled, depth / 1000, depth))
    is_kept = xp.zeros((lanes, count + 1), bool)  # The -1s mark the extra column.
    is_kept[lane, wishes.kept] = True
    is_waiting = (depth < np.inf) & ~is_kept[:, :count]
    # Ties are taken from all over, because data often comes sorted.
    keys = xp.where(is_waiting, depths.argmin(axis=1) + rank / 2 + 1e-7 * luck, queues)
    keys = (keys + (queues + 1) * lane).ravel()
    order = xp.argsort(keys)
    edges = xp.searchsorted(keys[order], xp.arange(lanes * (queues + 1), dtype=np.float64))
    edges = edges.reshape(lanes, 1, queues + 1)

    places = edges[..., :-1] + xp.arange(size)[:, None]
    queued = xp.where(
        places < edges[..., 1:], order[xp.minimum(places, len(order) - 1)] % count, -1
    )
    candidates = xp.concatenate([wishes.kept, queued.reshape(lanes, -1)], axis=1)
    slots = (candidates >= 0).cumsum(axis=1)
    is_taken = (candidates >= 0) & (slots <= wishes.sizes[:, None])
    chosen = xp.full((lanes, size + 1), -1, np.int64)  # The rest land in column 0.
    chosen[lane, slots * is_taken] = candidates
    return xp.ascontiguousarray(chosen[:, 1:])
