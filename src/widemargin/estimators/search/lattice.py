"""Which parameters to try: given ones, or powers of two around a centre that the data sets."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from widemargin.estimators.training import Training
from widemargin.kernels.functions import DistanceKernel, GammaKernel

SAMPLE = 512  # rows from which the centre is estimated
COARSE = 4  # the ratio between the first values tried


class Point(NamedTuple):
    C: float
    epsilon: Any  # None for a classifier
    gamma: Any  # None for a kernel without one

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}


class Axis(NamedTuple):
    """`values` are tried first. With `limits`, so may be any power of two between them."""

    values: Sequence[Any]
    centre: Any
    limits: tuple[float, float] | None = None

    @classmethod
    def given(cls, values: Sequence[Any]) -> "Axis":
        return cls(values, values[len(values) // 2])

    @classmethod
    def around(cls, centre: float, first: Sequence[int], limits: tuple[int, int]) -> "Axis":
        """`first` and `limits` count doublings from the centre."""
        centre = 2.0 ** round(math.log2(centre)) if 0 < centre < math.inf else 1.0
        lowest, highest = (centre * 2.0**each for each in limits)
        return cls([centre * 2.0**each for each in first], centre, (lowest, highest))

    def near(self, value: Any, ratio: int) -> list[Any]:
        if self.limits is None:
            return [value]
        lowest, highest = self.limits
        return [each for each in (value / ratio, value, value * ratio) if lowest <= each <= highest]


def cost_axis(training: Training, target_spread: float) -> Axis:
    """A coefficient of C moves scores by about C times the kernel's variance."""
    rows = training.copies.sample(SAMPLE)
    variance = training.gram.variance(rows, training.copies.weights[rows])
    return Axis.around(target_spread / (variance or 1), range(-2, 7, 2), (-10, 14))


def epsilon_axis(target_spread: float) -> Axis:
    return Axis.around(target_spread / 8, [0], (-6, 3))


def gamma_axis(training: Training) -> Axis:
    """From a kernel that spans the data to one that reaches only a row's nearest neighbours."""
    kernel = training.kernel
    assert isinstance(kernel, GammaKernel)
    if not isinstance(kernel, DistanceKernel):
        return Axis.around(kernel.gamma, range(-4, 1, 2), (-10, 4))
    values = np.clip(training.gram.matrix(training.copies.sample(SAMPLE)), 1e-300, None)
    is_apart = values < 1 - 1e-12
    if not is_apart.any():
        return Axis.given([kernel.gamma])
    distances = np.where(is_apart, -np.log(values) / kernel.gamma, np.inf)
    typical, nearest = np.median(distances[is_apart]), np.median(distances.min(axis=1))
    top = int(np.clip(2 * round(math.log2(typical / min(nearest, typical)) / 2), 2, 6))
    return Axis.around(1 / typical, range(max(top - 8, -4), top + 1, 2), (-12, top + 8))


class Lattice(NamedTuple):
    C: Axis
    epsilon: Axis
    gamma: Axis

    @property
    def centre(self) -> Point:
        return Point(*(axis.centre for axis in self))

    @property
    def first(self) -> list[Point]:
        return [Point(*each) for each in itertools.product(*(axis.values for axis in self))]

    @property
    def is_given(self) -> bool:
        return all(axis.limits is None for axis in self)

    def remoteness(self, point: Point) -> float:
        """Among equal scores the least remote wins, since a plateau's edge is a poor choice."""
        pairs = zip(self, point, strict=True)
        return sum(math.log(value / axis.centre) ** 2 for axis, value in pairs if axis.limits)

    def walk(self, evaluate: Callable[[list[Point]], Point]) -> None:
        """From the centre, one point at a time, each a step from the best so far. Under a time
        limit, one finished point is worth more than parts of many."""
        best = evaluate([self.centre])
        for name, side in ("C", -1), ("gamma", -1), ("gamma", 0), ("C", -1), ("C", 0):
            last = None
            while best != last:
                last, value = best, getattr(self, name).near(getattr(best, name), COARSE)[side]
                best = evaluate([best._replace(**{name: value})])

    def climb(self, evaluate: Callable[[list[Point]], Point]) -> None:
        """Try the best point's neighbours, past the first grid's edges too, until it stays best;
        then nearer ones. `evaluate` returns the best of all the points that it has seen."""
        best = evaluate(self.first)
        for ratio in COARSE, 2:
            last = None
            while best != last:
                last, (C, epsilon, gamma) = best, best
                plane = itertools.product(self.C.near(C, ratio), self.gamma.near(gamma, ratio))
                points = [Point(each, epsilon, width) for each, width in plane]
                points += [Point(C, each, gamma) for each in self.epsilon.near(epsilon, ratio)]
                best = evaluate(points)
