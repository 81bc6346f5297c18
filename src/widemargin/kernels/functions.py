"""Kernel objects: what K is."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from widemargin.kernels.composite import Part, SumEvaluator, select_columns
from widemargin.kernels.evaluator import NO_SUMS, Evaluator, no_terms, padded
from widemargin.kernels.gram import Gram
from widemargin.kernels.inputs import check_matrix
from widemargin.kernels.layout import Matrix, plan_layout
from widemargin.kernels.linear import LinearEvaluator
from widemargin.kernels.measures import Absolute, ChiSquare, Measure, Product, Squared
from widemargin.kernels.moments import cell_moments
from widemargin.kernels.stored import row_addresses
from widemargin.kernels.tiled import TiledEvaluator
from widemargin.kernels.tiles import EXPONENTIAL, POLYNOMIAL, SIGMOID, Formula
from widemargin.runtime.team import Team

Columns = Sequence[int] | slice | np.ndarray | None


class Kernel(BaseEstimator, ABC):
    """A function of two rows. Kernels add, and multiply by numbers that are not negative."""

    @abstractmethod
    def resolved(self, X: Matrix, weights: np.ndarray | None = None) -> Self:
        """A copy whose parameters are checked, and are numbers where they named a rule."""

    @abstractmethod
    def evaluator(self, X: Matrix, may_centre: bool, is_careful: bool = False) -> Evaluator:
        """A resolved kernel in float64, set up for rows like X's.

        With `may_centre`, the linear kernel is taken about a point amid the rows. With
        `is_careful`, speed gives way to accuracy on rows of a huge norm.
        """

    def __call__(self, X: Matrix, Y: Matrix | None = None) -> np.ndarray:
        """The matrix between the rows of X and of Y. A rule for gamma is applied to X."""
        X = check_matrix(X)
        Y = X if Y is None else check_matrix(Y)
        if X.shape[1] != Y.shape[1]:
            raise ValueError(f"X has {X.shape[1]} features, but Y has {Y.shape[1]}.")
        gram = Gram.of(self.resolved(X), X, Team(1), may_narrow=False)
        left, right = (np.arange(each.shape[0], dtype=np.uint32) for each in (X, Y))
        out = np.empty((len(left), padded(len(right), np.float64)))
        sweep = gram.evaluator.prepare(gram.rows, left, no_terms(np.float64))
        sweep(
            gram.evaluator.arrange(Y, gram.team), right, 0, len(right), row_addresses(out), NO_SUMS
        )
        return out[:, : len(right)]

    def __add__(self, other: "Kernel") -> "Sum":
        return Sum([self, other]) if isinstance(other, Kernel) else NotImplemented

    def __mul__(self, weight: float) -> "Sum":
        return Sum([self], [weight]) if isinstance(weight, Real) else NotImplemented

    __rmul__ = __mul__


def _require(kernel: Kernel, name: str, is_valid: bool, wanted: str) -> None:
    if not is_valid:
        raise ValueError(
            f"The {name!r} parameter of {type(kernel).__name__} must be {wanted}. "
            f"Got {getattr(kernel, name)!r} instead."
        )


def _is_finite(value: Any, least: float = -math.inf) -> bool:
    return isinstance(value, Real) and math.isfinite(value) and float(value) >= least


class SingleKernel(Kernel):
    """One formula, on all columns or on those that `columns` indexes."""

    columns: Columns

    @abstractmethod
    def _evaluator(self, X: Matrix, may_centre: bool, is_careful: bool) -> Evaluator:
        """As `evaluator`, given only this kernel's columns."""

    def _resolve(self, X: Matrix, weights: np.ndarray | None) -> None:
        """As `resolved`, in place, given only this kernel's columns."""

    def _column_numbers(self, X: Matrix) -> np.ndarray | None:
        if self.columns is None:
            return None
        try:
            index = self.columns if isinstance(self.columns, slice) else np.asarray(self.columns)
            numbers = np.arange(X.shape[1])[index]
        except (IndexError, TypeError):
            numbers = np.empty(0, np.intp)
        wanted = f"numbers, a slice or a mask that select some of the {X.shape[1]} columns"
        _require(self, "columns", numbers.ndim == 1 and len(numbers) > 0, wanted)
        return numbers

    def resolved(self, X: Matrix, weights: np.ndarray | None = None) -> Self:
        kernel = copy.copy(self)
        kernel._resolve(select_columns(X, self._column_numbers(X)), weights)
        return kernel

    def parts(self, X: Matrix, weight: float, is_careful: bool) -> list[Part]:
        columns = self._column_numbers(X)
        return [
            Part(weight, self._evaluator(select_columns(X, columns), False, is_careful), columns)
        ]

    def evaluator(self, X: Matrix, may_centre: bool, is_careful: bool = False) -> Evaluator:
        if self.columns is None:
            return self._evaluator(X, may_centre, is_careful)
        return SumEvaluator(tuple(self.parts(X, 1.0, is_careful)))


class Linear(SingleKernel):
    """K(x, y) = x.y"""

    def __init__(self, columns: Columns = None) -> None:
        self.columns = columns

    def _evaluator(self, X: Matrix, may_centre: bool, is_careful: bool) -> Evaluator:
        formula = Formula(POLYNOMIAL, 1.0, 0.0, 1)
        return LinearEvaluator(Product(), formula, plan_layout(X, may_centre))


class GammaKernel(SingleKernel):
    """`gamma` is a number, "auto" for 1 / columns, or "scale" for 1 / (columns x spread)."""

    gamma: Any

    def __init__(self, gamma: float | str = "scale", columns: Columns = None) -> None:
        self.gamma = gamma
        self.columns = columns

    def _spread(self, mean: float, variance: float) -> float:
        """The size of one column's term in the formula."""
        return variance

    def _resolve(self, X: Matrix, weights: np.ndarray | None) -> None:
        is_rule = isinstance(self.gamma, str) and self.gamma in ("scale", "auto")
        wanted = "'scale', 'auto' or a number that is not negative"
        _require(self, "gamma", is_rule or _is_finite(self.gamma, 0), wanted)
        if is_rule:
            spread = self._spread(*cell_moments(X, weights)) if self.gamma == "scale" else 1.0
            self.gamma = 1 / (X.shape[1] * spread) if spread else 1.0
            if not 0 < self.gamma < math.inf:
                raise ValueError(
                    "The dual coefficients or intercepts are not finite at this scale: X has a "
                    "variance beyond float64, and gamma='scale' divides by it. Scale the features."
                )
        self.gamma = float(self.gamma)


class Sigmoid(GammaKernel):
    """K(x, y) = tanh(gamma x.y + coef0)"""

    def __init__(
        self, gamma: float | str = "scale", coef0: float = 0.0, columns: Columns = None
    ) -> None:
        super().__init__(gamma, columns)
        self.coef0 = coef0

    def _resolve(self, X: Matrix, weights: np.ndarray | None) -> None:
        super()._resolve(X, weights)
        _require(self, "coef0", _is_finite(self.coef0), "a finite number")

    def _evaluator(self, X: Matrix, may_centre: bool, is_careful: bool) -> Evaluator:
        formula = Formula(SIGMOID, self.gamma, float(self.coef0), 1)
        return TiledEvaluator(Product(), formula, plan_layout(X, False))


class Polynomial(GammaKernel):
    """K(x, y) = (gamma x.y + coef0) ** degree"""

    def __init__(
        self,
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        columns: Columns = None,
    ) -> None:
        super().__init__(gamma, columns)
        self.degree = degree
        self.coef0 = coef0

    def _resolve(self, X: Matrix, weights: np.ndarray | None) -> None:
        super()._resolve(X, weights)
        _require(self, "coef0", _is_finite(self.coef0), "a finite number")
        is_whole = isinstance(self.degree, Integral) and self.degree >= 0
        _require(self, "degree", is_whole, "a whole number that is not negative")

    def _evaluator(self, X: Matrix, may_centre: bool, is_careful: bool) -> Evaluator:
        formula = Formula(POLYNOMIAL, self.gamma, float(self.coef0), int(self.degree))
        return TiledEvaluator(Product(), formula, plan_layout(X, False))


class DistanceKernel(GammaKernel):
    """K(x, y) = exp(-gamma distance(x, y))"""

    _measure: ClassVar[Measure]

    def _evaluator(self, X: Matrix, may_centre: bool, is_careful: bool) -> Evaluator:
        formula = Formula(EXPONENTIAL, self.gamma, 0.0, 1)
        return TiledEvaluator(self._measure, formula, plan_layout(X, False, is_careful))


class RBF(DistanceKernel):
    """K(x, y) = exp(-gamma |x - y|^2)"""

    _measure = Squared()

    def _evaluator(self, X: Matrix, may_centre: bool, is_careful: bool) -> Evaluator:
        if is_careful:
            return super()._evaluator(X, may_centre, is_careful)
        formula = Formula(EXPONENTIAL, 2 * self.gamma, 0.0, 1)
        return TiledEvaluator(Product(), formula, plan_layout(X, True))


class Laplacian(DistanceKernel):
    """K(x, y) = exp(-gamma sum |x_i - y_i|). Its spread is the standard deviation."""

    _measure = Absolute()

    def _spread(self, mean: float, variance: float) -> float:
        return math.sqrt(variance)


class ChiSquared(DistanceKernel):
    """K(x, y) = exp(-gamma sum (x_i - y_i)^2 / (x_i + y_i)), for counts. Its spread is the mean."""

    _measure = ChiSquare()

    def _spread(self, mean: float, variance: float) -> float:
        return abs(mean)


class Sum(Kernel):
    """The sum of `kernels`, each times its weight (1 by default)."""

    def __init__(self, kernels: Sequence[Kernel], weights: Sequence[float] | None = None) -> None:
        self.kernels = kernels
        self.weights = weights

    def _pairs(self) -> list[tuple[Any, float]]:
        weights = [1.0] * len(self.kernels) if self.weights is None else self.weights
        return [(each, float(weight)) for each, weight in zip(self.kernels, weights, strict=True)]

    def resolved(self, X: Matrix, weights: np.ndarray | None = None) -> Self:
        is_list = isinstance(self.kernels, Sequence) and len(self.kernels) > 0
        is_valid = is_list and all(isinstance(each, Kernel) for each in self.kernels)
        _require(self, "kernels", is_valid, "a list of kernel objects")
        if self.weights is not None:
            is_valid = np.shape(self.weights) == (len(self.kernels),)
            is_valid = is_valid and all(_is_finite(each, 0) for each in self.weights)
            wanted = "one number for each kernel, none negative and not all zero"
            _require(self, "weights", is_valid and any(self.weights), wanted)
        return type(self)([each.resolved(X, weights) for each in self.kernels], self.weights)

    def parts(self, X: Matrix, weight: float, is_careful: bool) -> list[Part]:
        return [
            part
            for each, own in self._pairs()
            if own
            for part in each.parts(X, weight * own, is_careful)
        ]

    def evaluator(self, X: Matrix, may_centre: bool, is_careful: bool = False) -> Evaluator:
        return SumEvaluator(tuple(self.parts(X, 1.0, is_careful)))
