"""What all kernel estimators share: from solutions to fitted attributes, and on to scores."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.callback import CallbackSupportMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators.cluster import is_spread
from widemargin.estimators.device import placed
from widemargin.estimators.parameters import check_parameters
from widemargin.estimators.training import Training, make_kernel
from widemargin.estimators.validation import check_rows, check_weights
from widemargin.kernels.expansion import Expansion, Finish, IsClose
from widemargin.kernels.functions import Kernel
from widemargin.kernels.gram import Source, count_rows
from widemargin.kernels.hyperplanes import Hyperplanes
from widemargin.kernels.passes import Weights
from widemargin.kernels.supplied import Function, take_rows
from widemargin.runtime.team import Team
from widemargin.solvers.smo.problem import Problem, Solution

KernelChoice = str | Kernel | Callable[[Any, Any], Any]

LARGEST_PREPARED = 1 << 19  # entries of support vectors that `fit` readies for prediction
WEIGHT_ENTRIES = 20  # that each of a vector's further coefficients counts as


def as_sparse(matrix: Any) -> Any:
    is_array = get_config()["sparse_interface"] == "sparray"
    return (sparse.csr_array if is_array else sparse.csr_matrix)(matrix)


def _index(rows: np.ndarray, labels: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, by class and then by number, and each given row's place among them."""
    keys = rows.astype(np.int64) if labels is None else (labels[rows].astype(np.int64) << 32) + rows
    distinct = np.unique(keys)
    return (distinct & 0xFFFFFFFF).astype(np.int32), np.searchsorted(distinct, keys)


def _less(vectors: Any, origin: np.ndarray) -> Any:
    if not sparse.issparse(vectors):
        return vectors - origin
    ones = sparse.csr_array(np.ones((vectors.shape[0], 1)))
    return vectors - ones @ sparse.csr_array(origin[None])


class Plan(NamedTuple):
    """What a fit solves, and what it makes of the solutions."""

    training: Training
    names: Sequence[Hashable]  # of the outputs; each means the same in a fit on other rows
    make: Callable[[int], Problem]
    finish: Callable[[list[Solution]], None]
    offset: float = 0.0  # taken off a regression's targets


def tag_inputs(tags: Tags, kernel: Any) -> Tags:
    tags.input_tags.pairwise = kernel == "precomputed"
    tags.input_tags.sparse = not tags.input_tags.pairwise
    return tags


class KernelMachine(CallbackSupportMixin, BaseEstimator, ABC):
    """A subclass states its problems and reads their solutions. Each problem is one *output*."""

    kernel: KernelChoice
    tol: float
    n_jobs: int | None
    device: str
    warm_start: bool
    n_features_in_: int
    _merges_copies = False  # however few the rows, so that samples follow from their values
    _keeps_zeros = False  # among the support vectors, where two variables of a row cancel
    _is_last_fit = True  # whether prediction is likely to come next

    def __sklearn_tags__(self) -> Tags:
        return tag_inputs(super().__sklearn_tags__(), self.kernel)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_expansion")

    def _check_training_rows(self, X: Any, sample_weight: Any) -> tuple[Any, np.ndarray]:
        check_parameters(self)
        # A fit that fails must not leave the last model beside the new classes and width.
        self._last = self._dealt if self.warm_start and hasattr(self, "_expansion") else None
        self.__dict__.pop("_expansion", None)
        if self.kernel == "precomputed" and sparse.issparse(X):
            raise TypeError("Sparse precomputed kernels are not supported.")
        if is_spread(X) and (
            self.kernel == "precomputed" or not isinstance(self.kernel, str | Kernel)
        ):
            raise ValueError("Training on a cluster needs a named kernel or a kernel object.")
        if isinstance(self.kernel, str | Kernel):
            X = check_rows(self, X, is_training=True)
        elif sparse.issparse(X):
            X = X.tocsr()
        return X, check_weights(sample_weight, count_rows(X))

    def _make_kernel(self, X: Any, weights: np.ndarray) -> Source:
        return make_kernel(self, X, weights)

    @abstractmethod
    def _plan(self, X: Any, y: Any, weights: np.ndarray, must_merge: bool = False) -> Plan:
        """Given checked rows and weights."""

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        X, weights = self._check_training_rows(X, sample_weight)
        plan = self._plan(X, y, weights, self._merges_copies)
        plan.finish(self._solve(plan))

    def _solve(self, plan: Plan) -> list[Solution]:
        return plan.training.solve(len(plan.names), partial(self._warm_problem, plan))

    def _warm_problem(self, plan: Plan, output: int) -> Problem:
        """Under `warm_start`, it starts from the last fit's coefficients, by row number."""
        problem = plan.make(output)
        if self._last is None or self._last.width != len(plan.names):
            return problem
        rows, all_outputs, values, _ = self._last
        start = np.zeros(count_rows(plan.training.X))
        own = slice(*np.searchsorted(all_outputs, [output, output + 1]))
        is_present = rows[own] < len(start)
        start[rows[own][is_present]] = values[own][is_present]
        return problem.started(plan.training.copies.merge(start)[problem.rows])

    def _adopt(
        self,
        training: Training,
        solutions: list[Solution],
        intercepts: np.ndarray,
        unit: float,
        factors: np.ndarray,
        labels: np.ndarray | None = None,
    ) -> Weights:
        """Set the fitted attributes that all machines have.

        A variable's bound is `unit` times its row's weight. Output k is `factors[k]` times its
        K b, plus `intercepts[k]`. Returns the coefficients by place in `support_`.
        """
        training.release()
        X, kernel, count = training.X, training.kernel, len(solutions)
        values = np.concatenate([each.coefficients for each in solutions], axis=1).sum(axis=0)
        used = np.arange(len(values)) if self._keeps_zeros else values.nonzero()[0]
        rows, values = np.concatenate([each.rows for each in solutions])[used], values[used]
        outputs = np.repeat(np.arange(count), [len(each.rows) for each in solutions])[used]
        if not (np.isfinite(values).all() and np.isfinite(intercepts).all()):
            raise ValueError("The dual coefficients or intercepts are not finite. Scale the data.")

        distinct, places = _index(rows, labels)
        public = weights = Weights(places, outputs, values * factors[outputs], count)
        self.support_, vectors = distinct, self._take_vectors(X, distinct)
        self.support_vectors_ = vectors
        if training.copies.is_merged:
            rows, values, sources = training.copies.deal(rows, values, unit)
            outputs = outputs[sources]
            self.support_, places = _index(rows, labels)
            self.support_vectors_ = self._take_vectors(X, self.support_)
            public = Weights(places, outputs, values * factors[outputs], count)
        if not isinstance(kernel, Kernel):
            self.support_vectors_ = np.empty((0, 0))
        self._dealt, self._last = Weights(rows, outputs, values, count), None

        self.kernel_ = kernel
        self.shape_fit_ = getattr(X, "shape", (count_rows(X),))
        self.kkt_gap_ = max(each.gap for each in solutions)
        expansion, self.intercept_ = self._expand(training, vectors, weights, intercepts)
        # The first prediction does it instead, where it would be much of the fit's time.
        entries = getattr(vectors, "size", 0) + WEIGHT_ENTRIES * (len(values) - len(distinct))
        if self._is_last_fit and not training.is_small and entries <= LARGEST_PREPARED:
            placed(expansion, self.device).prepare(training.team)
        self._expansion = expansion
        self.fit_status_ = int(training.warn(solutions))
        return public

    def _expand(
        self, training: Training, vectors: Any, weights: Weights, intercepts: np.ndarray
    ) -> tuple[Expansion | Hyperplanes, np.ndarray]:
        """What computes the outputs' sums for new rows, and the intercepts that go with it."""
        if training.origin is None:
            tolerance = 0 if training.is_small else self.tol / 10
            return Expansion(training.kernel, vectors, weights, tolerance), intercepts
        # Summed about the origin, so that an offset in the data costs the normals no digits.
        normals = weights.as_matrix(vectors.shape[0]) @ _less(vectors, training.origin)
        return Hyperplanes(normals), intercepts - normals @ training.origin

    def _take_vectors(self, X: Any, rows: np.ndarray) -> Any:
        if self.kernel == "precomputed":
            return rows
        if not isinstance(self.kernel, str | Kernel):
            return take_rows(X, rows)
        vectors = X[rows].astype(np.float64, copy=False)
        return as_sparse(vectors) if sparse.issparse(vectors) else np.ascontiguousarray(vectors)

    def _set_dual_coef(self, matrix: np.ndarray) -> None:
        self.dual_coef_ = as_sparse(matrix) if sparse.issparse(self.support_vectors_) else matrix

    def _adopt_one(
        self,
        training: Training,
        solution: Solution,
        intercept: float,
        unit: float,
        factor: float = 1,
    ) -> None:
        """`_adopt`, and the remaining attributes, for a machine with one problem."""
        weights = self._adopt(training, [solution], np.array([intercept]), unit, np.array([factor]))
        matrix = np.zeros((1, len(self.support_)))
        matrix[0, weights.vectors] = weights.values
        self._set_dual_coef(matrix)
        self.n_support_ = np.array([len(self.support_)], np.int32)
        self.n_iter_: Any = solution.steps

    @property
    def coef_(self) -> Any:
        """Each output's weight for each feature, with the linear kernel. Read-only."""
        expansion = getattr(self, "_expansion", None)
        if not isinstance(expansion, Hyperplanes):
            raise AttributeError("coef_ is only available when using a linear kernel")
        is_sparse = sparse.issparse(expansion.normals)
        normals = as_sparse(expansion.normals.copy()) if is_sparse else expansion.normals.copy()
        (normals.data if is_sparse else normals).flags.writeable = False
        return normals

    def _check_new_rows(self, X: Any) -> Any:
        if not hasattr(self, "_expansion"):
            check_is_fitted(self)
        if isinstance(self.kernel_, Function):
            return X.tocsr() if sparse.issparse(X) else X
        X = check_rows(self, X, is_training=False)
        return X.toarray() if sparse.issparse(X) and not isinstance(self.kernel_, Kernel) else X

    def _evaluate(
        self, X: Any, finish: Finish, is_close: IsClose | None = None, is_choice: bool = False
    ) -> np.ndarray:
        """Apply `finish` to the outputs' scores (outputs x rows), a few checked rows at a time."""
        intercepts = self.intercept_[:, None]
        return placed(self._expansion, self.device)(
            X,
            Team(self.n_jobs),
            lambda sums: finish(sums + intercepts),
            is_close and (lambda sums, error: is_close(sums + intercepts, error)),
            is_choice,
        )
