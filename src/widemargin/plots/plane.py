"""Laying rows of any width on the page, and saying what was lost."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA

from widemargin.plots.fitted import Fitted
from widemargin.plots.inputs import (
    as_dense,
    as_matrix,
    column_names,
    jitter,
    number_labels,
    shaped_like,
)
from widemargin.plots.text import shorten

Projection = Literal["auto", "slice", "scores"]
Field = Callable[[np.ndarray], np.ndarray]

WIDEST_SLICE = 1000  # features; every point of a slice is a dense row
FAITHFUL = 0.9  # the share of rows for which a slice must give the model's own answer
MOST_CLASSES_WITH_MARGINS = 10
BATCH = 4_000_000  # cells


@dataclass(frozen=True)
class Plane:
    points: np.ndarray  # rows x (across, up)
    box: np.ndarray  # the low corner and the high one
    names: Sequence[str]  # An axis without a name only spreads the rows out.
    regions: Field  # the number of the class at each point
    scores: Field | None  # With two regions, the boundary is at 0.
    margins: Sequence[float]  # the scores on the margins
    note: str = ""
    has_lanes: bool = False  # a lane for each class, and two regions: wrong and right


def box_around(points: np.ndarray, border: float = 0.08) -> np.ndarray:
    low, high = points.min(axis=0), points.max(axis=0)
    borders = np.where(high > low, border * (high - low), np.maximum(abs(low) * 0.1, 1))
    return np.array([low - borders, high + borders])


def _accepts(predict: Callable[[Any], Any], rows: Any) -> bool:
    """A model may refuse values beyond the data's, such as negative ones for a logarithm."""
    try:
        with np.errstate(all="ignore"):
            predict(rows)
    except ValueError:
        return False
    return True


def _components(matrix: Any, count: int) -> PCA | None:
    """None if the rows are too few or all alike."""
    if matrix is None or min(matrix.shape) < count or not abs(matrix[1:] - matrix[:-1]).sum():
        return None
    if min(matrix.shape) == count:  # ARPACK cannot find all the components there are.
        matrix = as_dense(matrix)
    solver = "arpack" if sparse.issparse(matrix) else "auto"
    return PCA(count, svd_solver=solver, random_state=0).fit(matrix)


def _component_names(components: PCA) -> list[str]:
    return [
        f"principal component {number} ({share:.0%} of variance)"
        for number, share in enumerate(components.explained_variance_ratio_, 1)
    ]


def _share(matches: np.ndarray) -> str:
    return f"{100 * matches.sum() // len(matches)}%"  # Rounded down: 100% means all.


class Projector:
    """Finds the plane for some rows of a classifier or a novelty detector."""

    def __init__(self, fitted: Fitted, X: Any, actual: np.ndarray | None = None) -> None:
        """`actual` has each row's place among a classifier's classes."""
        self.fitted, self.X, self.actual = fitted, X, actual
        self.classes = [-1, 1] if actual is None else fitted.machine.classes_
        has_margins = actual is not None and fitted.has_margins
        self.margins = ([-1, 1] if len(self.classes) == 2 else [1]) if has_margins else []
        self.features = fitted.features(X)
        self.matrix = as_matrix(self.features)
        self.predicted = self._predict(self.features)

    def plane(self, projection: Projection, feature_names: Sequence[str] | None) -> Plane:
        if projection not in get_args(Projection):
            raise ValueError(f"projection must be 'auto', 'slice' or 'scores', not {projection!r}.")
        if projection != "scores":
            own = as_matrix(self.X)
            if own is not None and own.shape[1] <= 2 and np.isfinite(as_dense(own)).all():
                names = column_names(self.X, feature_names, own.shape[1])
                return self._whole(own, names, self._prepare)
            if self.matrix is not None and self.matrix.shape[1] <= 2:
                made = self.fitted.feature_names(feature_names)
                names = [f"{name}, prepared" for name in column_names(None, made, self._width)]
                return self._whole(self.matrix, names, self._shape)
            if plane := self._slice(must_be_faithful=projection == "auto"):
                return plane
        if projection == "slice":
            raise ValueError(
                f"A slice needs varied rows of at most {WIDEST_SLICE:,} numbers, and a model that "
                "takes any values. Use projection='scores'."
            )
        has_one_score = len(self.classes) == 2 and hasattr(self.fitted.machine, "decision_function")
        return self._along_the_score() if has_one_score else self._in_lanes()

    @property
    def _width(self) -> int:
        return self.matrix.shape[1]

    def _shape(self, matrix: np.ndarray) -> Any:
        return shaped_like(self.features, matrix)

    def _prepare(self, matrix: np.ndarray) -> Any:
        return self.fitted.features(shaped_like(self.X, matrix))

    def _predict(self, features: Any) -> np.ndarray:
        return number_labels(np.asarray(self.fitted.machine.predict(features)), self.classes)

    def _fields(self, lift: Callable[[np.ndarray], Any]) -> tuple[Field, Field | None]:
        """The regions and the scores, given the features at each point of the plane."""
        step = BATCH // (100 if self.matrix is None else min(self._width, WIDEST_SLICE))

        def field(function: Callable[[Any], Any]) -> Field:
            return lambda points: np.concatenate(
                [function(lift(points[at : at + step])) for at in range(0, len(points), step)]
            )

        machine, depths = self.fitted.machine, self.fitted.depths
        if not hasattr(machine, "decision_function"):
            return field(self._predict), None
        if len(self.classes) == 2:
            return field(self._predict), field(machine.decision_function)
        if len(self.classes) > MOST_CLASSES_WITH_MARGINS or not self.margins:
            return field(self._predict), None
        return field(self._predict), field(lambda features: depths(features).max(axis=1))

    def _whole(self, matrix: Any, names: Sequence[Any], prepare: Callable[[Any], Any]) -> Plane:
        points, width = as_dense(matrix), matrix.shape[1]
        names = [shorten(name, 50) for name in names]
        if width == 1:
            points, names = np.column_stack([points, jitter(len(points))]), [*names, ""]
        regions, scores = self._fields(lambda points: prepare(points[:, :width]))
        box = box_around(points)
        if not _accepts(regions, box):
            box = box_around(points, 0)
        return Plane(points, box, names, regions, scores, self.margins)

    def _slice(self, must_be_faithful: bool) -> Plane | None:
        is_gram = getattr(self.fitted.machine, "kernel", None) == "precomputed"
        if self.matrix is None or self._width > WIDEST_SLICE or is_gram:
            return None
        matrix = as_dense(self.matrix)
        components = _components(matrix, 2)
        if components is None or components.explained_variance_ratio_[1] < 1e-14:
            return None  # The second axis would be rounding errors.
        points = components.transform(matrix)
        regions, scores = self._fields(lambda at: self._shape(components.inverse_transform(at)))
        box = box_around(points)
        if not _accepts(regions, np.vstack([box, np.diag(box), np.diag(box[::-1])])):
            return None
        matches = regions(points) == self.predicted
        # Class by class as well, or a slice that misses a rare class would pass.
        by_class = [matches[self.predicted == each].mean() for each in np.unique(self.predicted)]
        if must_be_faithful and min(matches.mean(), np.mean(by_class)) < FAITHFUL:
            return None
        note = (
            f"Projected from {self._width:,} features. The shading and lines are a slice through "
            f"the model, and the rows lie off it: {_share(matches)} are drawn in the region that "
            "the model gives them."
        )
        names = _component_names(components)
        return Plane(points, box, names, regions, scores, self.margins, note)

    def _straight(
        self, points: np.ndarray, names: list[str], is_positive: np.ndarray, margins: list[int]
    ) -> Plane:
        """The plane whose first axis is a score."""
        # Votes and probabilities decide some predictions, and they need not turn at a score of 0.
        matches = (points[:, 0] > 0) == is_positive
        origin = "" if self.matrix is None else f" from {self._width:,} features"
        note = f"Projected{origin} onto the model's score, which makes any boundary straight."
        if not matches.all():
            note += f" The score's sign agrees with the prediction for {_share(matches)} of rows."
        box = box_around(np.vstack([points, [0, points[0, 1]]]))
        return Plane(
            points, box, names, lambda at: at[:, 0] > 0, lambda at: at[:, 0], margins, note
        )

    def _along_the_score(self) -> Plane:
        scores = self.fitted.machine.decision_function(self.features)
        components = _components(self.matrix, 1)
        if components is None:
            up, name = jitter(len(scores)), ""
        else:
            up, name = components.transform(self.matrix)[:, 0], _component_names(components)[0]
        points = np.column_stack([scores, up])
        return self._straight(points, ["score", name], self.predicted == 1, self.margins)

    def _in_lanes(self) -> Plane:
        """No plane keeps many classes apart, so each has a lane and is scored against the rest."""
        assert self.actual is not None
        leads, has_margin = self.fitted.leads(self.features)
        rows = np.arange(len(leads))
        points = np.column_stack([leads[rows, self.actual], self.actual + 0.7 * jitter(len(rows))])
        names = ["lead of the row's own class over its strongest rival", "actual class"]
        plane = self._straight(points, names, self.predicted == self.actual, [1] * has_margin)
        box = np.column_stack([plane.box[:, 0], [-0.5, len(self.classes) - 0.5]])
        return replace(plane, box=box, has_lanes=True)
