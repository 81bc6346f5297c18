"""Drawing the rows of each member of an ensemble. A weight of k is k copies of a row."""

from numbers import Integral
from typing import NamedTuple

import numpy as np

AUTOMATIC_SIZE = 20_000  # or half of the rows, if that is fewer
MOST_COPIES = 9e8  # in one draw, which is NumPy's limit
TARGET_STRATA = 10  # ranges of a regression's target


class Subsample(NamedTuple):
    rows: np.ndarray
    shares: np.ndarray  # of each row's weight


def count_copies(weights: np.ndarray) -> np.ndarray:
    return np.maximum(np.rint(weights * min(MOST_COPIES / weights.sum() / 2, 1)), 1).astype(
        np.int64
    )


def range_strata(targets: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Numbers of ranges of the targets that hold about as many copies each."""
    order = np.argsort(targets, kind="stable")
    count = min(TARGET_STRATA, max(int(copies.sum()) // 100, 1))
    strata = np.empty(len(targets), np.intp)
    strata[order] = (copies[order].cumsum() - 1) * count // copies.sum()
    return strata


def _quotas(totals: np.ndarray, max_samples: float | str, is_balanced: bool) -> np.ndarray:
    """The copies to draw from each stratum: at least one."""
    total = int(totals.sum())
    if isinstance(max_samples, str):
        size = min((total + 1) // 2, AUTOMATIC_SIZE)
    elif isinstance(max_samples, Integral):
        size = min(int(max_samples), total)
    else:
        size = round(max_samples * total)
    if is_balanced:
        return np.full(len(totals), max(min(size // len(totals), totals.min()), 1))
    ends = np.rint(totals.cumsum() * (size / total)).astype(np.int64)
    return np.clip(np.diff(ends, prepend=0), 1, totals)


def draw_subsamples(
    rows: np.ndarray,
    copies: np.ndarray,
    strata: np.ndarray,
    count: int,
    max_samples: float | str,
    is_balanced: bool,
    seed: int,
) -> list[Subsample]:
    """Without replacement, within each stratum. `copies` and `strata` run over `rows`."""
    order = np.argsort(strata, kind="stable")
    members = np.split(order, np.diff(strata[order]).nonzero()[0] + 1)
    quotas = _quotas(np.array([copies[each].sum() for each in members]), max_samples, is_balanced)
    subsamples, drawn, random = [], np.empty(len(rows), np.int64), np.random.default_rng(seed)
    for _ in range(count):
        for places, quota in zip(members, quotas, strict=True):
            drawn[places] = random.multivariate_hypergeometric(copies[places], quota)
        chosen = drawn.nonzero()[0]
        subsamples.append(Subsample(rows[chosen], drawn[chosen] / copies[chosen]))
    return subsamples
