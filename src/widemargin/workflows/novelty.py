"""Placing a novelty detector's boundary so that it flags the share nu of rows that it has not seen.

The machine itself promises that only of its training rows. An unseen row fares as a training row
would if it were left out, and then every support vector falls outside. With few rows or many
features, those are several times the share nu.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone

from widemargin.preparation.cells import Cells
from widemargin.preparation.model import PreparedModel
from widemargin.workflows.folds import Split

TOLERATED = 1.2  # support vectors, as a multiple of the share nu
ENOUGH_ROWS = 2000  # held out
LEAST_LEVEL = 0.01  # At 0, no row would be novel however far away.


def widen_boundary(model: PreparedModel, cells: Cells, splits: Callable[[], list[Split]]) -> None:
    """Only for the RBF kernel, whose sums fall to 0 far from the data."""
    machine: Any = model.estimator_
    if machine.kernel != "rbf" or len(machine.support_) <= TOLERATED * machine.nu * len(cells):
        return
    levels: list[float] = []  # of held-out rows' sums, where the boundary's is 1
    for kept, held in splits():
        if len(levels) < ENOUGH_ROWS:
            fold = clone(model).fit(cells[kept])
            levels.extend(1 + fold.decision_function(cells[held]) / fold.estimator_.offset_)
    if levels:
        level = np.clip(np.quantile(levels, machine.nu), LEAST_LEVEL, 1)
        machine.offset_, machine.intercept_ = level * machine.offset_, level * machine.intercept_
