"""Bringing a store's model up to date with its messages, from where it stood.

A message well outside the margin has no say in the model, so an update works on those near it and
on the changes. It also takes in the far messages that have waited longest, in case the margin has
come to them. A small store, or a large change, takes in all of them, and is then exact.
"""

from typing import NamedTuple

import numpy as np

from widemargin.spam.calibration import calibrate
from widemargin.spam.features import SLOTS
from widemargin.spam.model import Calibration
from widemargin.spam.packing import pack
from widemargin.spam.store import Standings, Store
from widemargin.spam.training import FOLDS, Machine, folds_of
from widemargin.spam.workers import shared_map

NEAR = 1.05  # margins from the boundary
SMALL_STORE = 1000  # messages
REVISITED, REVISITED_FOR_A_CHANGE = 100, 10
CHANGES_FOR_ALL_FOLDS = 20


class Plan(NamedTuple):
    rows: np.ndarray  # the messages to train on
    folds: list[int]  # those to leave out in turn


def _plan(
    scored_at: np.ndarray, folds: np.ndarray, is_near: np.ndarray, changes: int, update: int
) -> Plan:
    """`scored_at` is NaN for a message that is new or has a new label."""
    is_small, is_chosen = len(folds) <= SMALL_STORE, is_near | np.isnan(scored_at)
    if is_small or changes >= CHANGES_FOR_ALL_FOLDS:
        wanted = list(range(FOLDS))
    else:
        wanted = [update % FOLDS]
    far = (~is_chosen & np.isin(folds, wanted)).nonzero()[0]
    count = len(far) if is_small else REVISITED + REVISITED_FOR_A_CHANGE * changes
    is_chosen[far[np.argsort(scored_at[far], kind="stable")[:count]]] = True
    return Plan(is_chosen.nonzero()[0], wanted)


def _features(store: Store, numbers: list[int], known: dict[int, bytes]) -> list[bytes]:
    missing = [number for number in numbers if number not in known]
    made = (packed for _, packed in shared_map(pack, map(store.content, missing)))
    known = known | dict(zip(missing, made, strict=True))
    return [known[number] for number in numbers]


def _train(
    store: Store, standings: Standings, changes: int, serial: int, fresh: dict[int, bytes]
) -> None:
    numbers, is_spam = np.array(standings.numbers), np.array(standings.is_spam, bool)
    held_out, scored_at = np.array([standings.held_out_scores, standings.scored_at], float)
    folds, kept, last_duals = folds_of(standings.identities), store.features(), store.duals()
    is_kept = np.isin(numbers, list(kept))
    rows, wanted = _plan(scored_at, folds, is_kept, changes, serial)
    chosen, is_kept, everyone = numbers[rows].tolist(), is_kept[rows], np.ones(len(rows), bool)
    packed = _features(store, chosen, fresh | kept)
    machine = Machine(packed, is_spam[rows])
    start = np.array([last_duals.get(number, 0.0) for number in chosen])
    duals, scores = machine.fit(everyone, start, folds[rows], wanted)

    # The last model had not seen a new message, so it can stand in for that message's fold.
    is_new = np.isnan(scores) & np.isnan(held_out[rows])
    scores[is_new] = machine.scores(machine.normal(start), is_new)
    is_scored = ~np.isnan(scores)
    held_out[rows[is_scored]] = scores[is_scored]
    changed = rows[is_scored | np.isnan(scored_at[rows])]
    store.set_held_out_scores(
        zip(held_out[changed], numbers[changed].tolist(), strict=True), serial
    )

    normal = machine.normal(duals)
    is_near = (machine.signs * machine.scores(normal, everyone) < NEAR) | (duals != 0)
    store.change_features(
        ((chosen[row], packed[row]) for row in (is_near & ~is_kept).nonzero()[0]),
        (chosen[row] for row in (~is_near & is_kept).nonzero()[0]),
    )
    store.set_duals((chosen[row], duals[row]) for row in duals.nonzero()[0])
    weights = normal[:-1].astype("<f4").tobytes()
    store.set_model(serial, normal[-1], calibrate(held_out, is_spam), weights)


def update(store: Store, changes: int, fresh: dict[int, bytes]) -> None:
    """After `changes` messages were added, relabelled or removed. `fresh` has new features."""
    summary = store.summary()
    # Without a model, or with one too weak for probabilities, no message is known to be far.
    is_afresh = not (summary and summary.is_current and summary.slope)
    if is_afresh:
        store.discard_training()
    standings, serial = store.standings(), summary.updates + 1 if summary else 1
    if len(set(standings.is_spam)) == 2:
        _train(store, standings, len(standings.numbers) if is_afresh else changes, serial, fresh)
    else:
        store.discard_training()
        store.set_model(serial, 0.0, Calibration(), bytes(4 * SLOTS))
