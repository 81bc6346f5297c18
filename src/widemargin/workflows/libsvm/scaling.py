"""svm-scale's job: each feature mapped linearly from its range to common limits.

The arithmetic is in LIBSVM's order, so that the output is the same to the last digit.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from widemargin.formats.dataset import DataError, listed
from widemargin.formats.libsvm.pairs import Pairs
from widemargin.formats.libsvm.ranges import Ranges, Span

PIECE_ENTRIES = 1 << 18


def find_ranges(rows: Pairs, limits: Span) -> Ranges:
    """A feature that a row lacks counts as zero there."""
    indices, places, counts = np.unique(rows.indices, return_inverse=True, return_counts=True)
    is_in_all = counts == len(rows.counts)
    least, greatest = np.where(is_in_all, np.inf, 0), np.where(is_in_all, -np.inf, 0)
    np.minimum.at(least, places, rows.values)
    np.maximum.at(greatest, places, rows.values)
    varies = least != greatest
    return Ranges(limits, indices[varies], least[varies], greatest[varies])


def with_labels(ranges: Ranges, rows: Pairs, limits: Span | None) -> Ranges:
    """Scaling the labels too, unless `ranges` already says how."""
    if limits is None or ranges.label_limits:
        return ranges
    span = float(rows.leading.min()), float(rows.leading.max())
    return replace(ranges, label_limits=limits, label_span=span)


def warn_of_new_features(rows: Pairs, ranges: Ranges) -> None:
    unseen = np.setdiff1d(find_ranges(rows, ranges.limits).indices, ranges.indices)
    if len(unseen):
        message = f"the range file lacks the features {listed(unseen.tolist(), 10)}"
        warnings.warn(f"{message}, so they are scaled to 0.", stacklevel=2)


def _map(values: np.ndarray, least: Any, greatest: Any, limits: Span) -> np.ndarray:
    lower, upper = limits
    with np.errstate(all="ignore"):
        mapped = lower + (upper - lower) * (values - least) / (greatest - least)
    mapped = np.where(values == least, lower, np.where(values == greatest, upper, mapped))
    if not np.isfinite(mapped).all():
        raise DataError("a range is empty or too wide to scale by. Check the values and -r.")
    return mapped


def _scale(rows: Pairs, ranges: Ranges, zeros: np.ndarray) -> Pairs:
    """`zeros` is what 0 becomes in each feature."""
    count, filled = len(rows.counts), np.flatnonzero(zeros)
    is_known = np.isin(rows.indices, ranges.indices)
    owners = np.repeat(np.arange(count), rows.counts)[is_known]
    places = np.searchsorted(ranges.indices, rows.indices[is_known])
    values = _map(
        rows.values[is_known], ranges.least[places], ranges.greatest[places], ranges.limits
    )

    # Features whose zero moves are in every row. The others stay sparse.
    block, is_filled = np.tile(zeros[filled], (count, 1)), zeros[places] != 0
    block[owners[is_filled], np.searchsorted(filled, places[is_filled])] = values[is_filled]
    owners = np.append(np.repeat(np.arange(count), len(filled)), owners[~is_filled])
    places = np.append(np.tile(filled, count), places[~is_filled])
    values = np.append(block, values[~is_filled])
    order = np.argsort(owners * len(zeros) + places, kind="stable")
    order = order[values[order] != 0]

    labels = rows.leading
    if ranges.label_limits:
        labels = _map(labels, *ranges.label_span, ranges.label_limits)
    counts = np.bincount(owners[order], minlength=count)
    return Pairs(rows.lines, labels, counts, ranges.indices[places[order]], values[order])


def scale(rows: Pairs, ranges: Ranges) -> Iterator[Pairs]:
    """A few rows at a time, since sparse rows may come out dense."""
    zeros = _map(np.zeros(len(ranges.indices)), ranges.least, ranges.greatest, ranges.limits)
    count, written = len(rows.counts), 0
    step = PIECE_ENTRIES // (len(np.flatnonzero(zeros)) + len(rows.values) // count + 1) + 1
    for begin in range(0, count, step):
        piece = _scale(rows.take(np.arange(begin, min(begin + step, count))), ranges, zeros)
        written += len(piece.values)
        yield piece
    if written > len(rows.values):
        warnings.warn(
            f"scaling raised the values that are not zero from {len(rows.values)} to {written}. "
            "If the features are sparse and not negative, -l 0 keeps them sparse.",
            stacklevel=2,
        )
