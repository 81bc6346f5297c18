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
from widemargin.spam.store import Standing, Store
from widemargin.spam.training import FOLDS, Machine, fold_of, pack

NEAR = 1.05  # margins from the boundary
SMALL_STORE = 1000  # messages
REVISITED, REVISITED_FOR_A_CHANGE = 200, 10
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


def update(store: Store, changes: int) -> None:
    """After `changes` messages were added, relabelled or removed."""
    summary, standings = store.summary(), store.standings()
    if not (summary and summary.is_current and summary.slope):
        # There is no model to start from, or one too weak to say which messages are far.
        store.discard_training()
        standings, changes = store.standings(), len(standings)
    serial = summary.updates + 1 if summary else 1
    if len({each.is_spam for each in standings}) < 2:
        store.discard_training()
        store.set_model(serial, 0.0, Calibration(), bytes(4 * SLOTS))
        return
    _train(store, standings, changes, serial)


def _train(store: Store, standings: list[Standing], changes: int, serial: int) -> None:
    numbers, identities, labels, scores, serials = zip(*standings, strict=True)
    is_spam, held_out = np.array(labels, bool), np.array(scores, float)
    folds = np.array([fold_of(identity) for identity in identities])
    kept, last_duals = store.features(), store.duals()
    is_kept = np.isin(numbers, list(kept))
    scored_at = np.array(serials, float)
    rows, wanted = _plan(scored_at, folds, is_kept, changes, serial)
    chosen = np.array(numbers)[rows].tolist()
    packed = [kept.get(number) or pack(store.content(number)) for number in chosen]
    machine = Machine(packed, is_spam[rows])

    start, everyone = (
        np.array([last_duals.get(each, 0.0) for each in chosen]),
        np.ones(len(rows), bool),
    )
    # The last model had not seen a new message, so its score is a held-out one.
    is_new = np.isnan(held_out[rows])
    held_out[rows[is_new]] = machine.scores(machine.normal(start), is_new)
    duals = machine.fit(everyone, start)
    normal = machine.normal(duals)
    fresh = machine.held_out_scores(everyone, duals, folds[rows], wanted)
    is_fresh = ~np.isnan(fresh)
    held_out[rows[is_fresh]] = fresh[is_fresh]
    scored = rows[is_fresh | np.isnan(scored_at[rows])].tolist()
    store.set_held_out_scores(((held_out[row], numbers[row]) for row in scored), serial)

    is_near = (machine.signs * machine.scores(normal, everyone) < NEAR) | (duals != 0)
    store.change_features(
        ((chosen[row], packed[row]) for row in (is_near & ~is_kept[rows]).nonzero()[0]),
        (chosen[row] for row in (~is_near & is_kept[rows]).nonzero()[0]),
    )
    store.set_duals((chosen[row], duals[row]) for row in duals.nonzero()[0])
    weights = normal[:-1].astype("<f4").tobytes()
    store.set_model(serial, normal[-1], calibrate(held_out, is_spam), weights)
