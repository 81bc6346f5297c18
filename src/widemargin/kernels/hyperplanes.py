"""A linear model's sums: X @ normals.T."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from widemargin.kernels.expansion import TASK_ENTRIES, Finish, IsClose, by_tasks
from widemargin.runtime.team import Team


class Hyperplanes:
    """The linear kernel's expansion, collapsed into one normal vector for each output."""

    def __init__(self, normals: Any) -> None:
        self.normals = normals
        is_small = sparse.issparse(normals) and math.prod(normals.shape) <= 8 * TASK_ENTRIES
        normals = normals.toarray() if is_small else normals
        self._columns = (
            normals.T.tocsr() if sparse.issparse(normals) else np.ascontiguousarray(normals.T)
        )

    def prepare(self, team: Team) -> None:
        pass

    def __call__(
        self,
        X: Any,
        team: Team,
        finish: Finish,
        is_close: IsClose | None = None,
        is_choice: bool = False,
    ) -> np.ndarray:
        def evaluate(X: Any) -> np.ndarray:
            sums = (X @ self._columns).T
            return finish(sums.toarray() if sparse.issparse(sums) else sums)

        outputs = self._columns.shape[1]
        if sparse.issparse(X):
            return by_tasks(X, outputs * X.nnz / X.shape[0], outputs, team, evaluate)
        return by_tasks(X, 0, outputs, Team(1), evaluate)  # BLAS has its own threads.
