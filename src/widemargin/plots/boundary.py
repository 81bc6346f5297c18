"""The regions of a classifier or a novelty detector."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from scipy import ndimage
from sklearn.base import is_outlier_detector

from widemargin.plots import grid, style
from widemargin.plots.fitted import Fitted
from widemargin.plots.inputs import (
    as_column,
    count_rows,
    number_labels,
    sample,
    sample_note,
    take,
)
from widemargin.plots.plane import Plane, Projection, Projector
from widemargin.plots.text import short_names

BOUNDARY: dict[str, Any] = {"color": "k", "linewidth": 1.4, "linestyle": "-"}
MARGINS: dict[str, Any] = {"color": "k", "linewidth": 0.8, "linestyle": "--"}
ON_THE_MARGIN = 1e-3  # how far a solver may leave a row from it


def _trace(
    ax: Axes, steps: Sequence[np.ndarray], values: np.ndarray, level: float, line: dict[str, Any]
) -> bool:
    """`steps` are the places of the columns and of the rows. Returns whether there was a line."""
    if not values.min() < level < values.max():
        return False
    ax.contour(*steps, values, [level], **{f"{key}s": line[key] for key in line})
    return True


def _outline(ax: Axes, steps: Sequence[np.ndarray], regions: np.ndarray) -> bool:
    boxes = ndimage.find_objects(regions + 1)
    line, is_drawn = BOUNDARY if len(boxes) <= 10 else {**BOUNDARY, "linewidth": 0.6}, False
    for number, box in enumerate(boxes):
        if box:
            up, across = (slice(max(side.start - 3, 0), side.stop + 3) for side in box)
            smooth = ndimage.uniform_filter(1.0 * (regions[up, across] == number), 3)
            is_drawn |= _trace(ax, (steps[0][across], steps[1][up]), smooth, 0.5, line)
    return is_drawn


def _draw_regions(ax: Axes, plane: Plane, colours: list[Any]) -> list[Any]:
    """Returns the legend's keys for the lines."""
    count = len(colours)
    regions = grid.evaluate(plane.regions, plane.box, np.arange(count - 1) + 0.5, plane.points)
    regions = np.rint(regions).astype(np.intp)
    tints = (255 * (0.82 + 0.18 * to_rgba_array(colours)[:, :3])).astype(np.uint8)
    ax.imshow(tints[regions], extent=tuple(plane.box.T.flat), origin="lower", aspect="auto")

    margins, scores = plane.margins, None
    if plane.scores:
        levels = sorted([0, *margins]) if count == 2 else margins
        scores = grid.evaluate(plane.scores, plane.box, levels, plane.points)
    steps = list(np.linspace(plane.box[0], plane.box[1], len(regions)).T)
    # Scores give a smoother line, but a model with probabilities need not change class at 0.
    if count == 2 and scores is not None and np.mean((scores > 0) != regions) < 1e-4:
        has_boundary = _trace(ax, steps, scores, 0, BOUNDARY)
    else:
        has_boundary = _outline(ax, steps, regions)
    keys = [style.line_key("boundary", **BOUNDARY)] if has_boundary else []
    if scores is not None and sum(_trace(ax, steps, scores, level, MARGINS) for level in margins):
        keys.append(style.line_key("margins", **MARGINS))
    return keys


def _draw_rows(
    ax: Axes, points: np.ndarray, numbers: np.ndarray, names: list[str], colours: list[Any]
) -> list[Any]:
    """Returns the legend's keys."""
    keys, size = [], style.mark_size(len(points))
    for number in np.unique(numbers):
        own = points[numbers == number]
        marks = ax.scatter(
            own[:, 0],
            own[:, 1],
            size,
            color=colours[number],
            marker=style.MARKERS[number % len(style.MARKERS)],
            linewidths=0,
            snap=False,
            alpha=1 if len(points) <= 1000 else 0.7,
            label=names[number],
            zorder=1.9 - len(own) / len(points) / 2,  # Rare classes go on top.
        )
        keys.append(marks)
    return keys if len(keys) <= style.MOST_KEYS else []


def _finish(ax: Axes, plane: Plane, keys: list[Any], *notes: str) -> Axes:
    if keys:
        style.add_legend(ax, keys)
    if not plane.names[1]:
        ax.set_yticks([])
    across, up = plane.names
    style.name_axes(ax, across, up or "rows, spread at random", plane.note, *notes)
    return ax


def _within_margins(fitted: Fitted, features: Any, numbers: np.ndarray) -> np.ndarray:
    """The rows that a linear machine's loss counts. In training they are its support vectors."""
    count = len(fitted.machine.classes_)
    if count == 2:
        depths = np.where(numbers, 1, -1) * fitted.machine.decision_function(features)
    else:
        is_own, depths = numbers[:, None] == np.arange(count), fitted.depths(features)
        depths = np.where(is_own, depths, -depths).min(axis=1)
    return depths <= 1 + ON_THE_MARGIN


def plot_boundary(
    model: Any,
    X: Any,
    y: Any,
    *,
    feature_names: Sequence[str] | None = None,
    projection: Projection = "auto",
    ax: Axes | None = None,
) -> Axes:
    """Draw a fitted classifier's regions, boundary and margins over the rows of X.

    Rows that are support vectors are ringed. `model` may be a pipeline or a search, and one or
    two features are drawn in the units of X. More are projected, and a caption says how:
    `projection="slice"` cuts the model along two principal components, `"scores"` places rows by
    the model's scores, and `"auto"` takes the slice if it is true to 90% of the rows.
    """
    fitted, y = Fitted.of(model), as_column(y, "y", count_rows(X))
    if not hasattr(fitted.machine, "classes_"):
        raise TypeError("plot_boundary needs a classifier. Use plot_tube or plot_novelty.")
    classes = list(fitted.machine.classes_)
    numbers = number_labels(y, classes)
    if numbers.max() < 0:
        raise ValueError(f"No label in y is one of the model's classes: {short_names(classes[:9])}")
    known = np.flatnonzero(numbers >= 0)
    rows = known[sample(len(known), groups=numbers[known])]
    numbers, notes = numbers[rows], [sample_note(len(rows), len(y))]
    if len(known) < len(y):
        notes.append(f"Left out, as the model lacks their class: {len(y) - len(known):,}.")
    projector = Projector(fitted, fitted.in_use(take(X, rows)), numbers)
    plane, colours = projector.plane(projection, feature_names), style.class_colours(len(classes))
    if fitted.is_linear_machine:
        is_ringed, label = _within_margins(fitted, projector.features, numbers), "within a margin"
    else:
        is_ringed, label = fitted.support(projector.features, rows)[0], "support vectors"

    ax = style.axes_or_new(ax)
    if plane.has_lanes:
        lines = _draw_regions(ax, plane, [style.RED, "w"])
        is_wrong = 1 * (projector.predicted != numbers)
        names, colours = ["predicted right", "predicted wrong"], [style.BLUE, style.RED]
        keys = _draw_rows(ax, plane.points, is_wrong, names, colours)
        style.name_ticks(ax, "y", classes, 0.9 * style.room(ax)[1])
        ax.invert_yaxis()
    else:
        lines = _draw_regions(ax, plane, colours)
        keys = _draw_rows(ax, plane.points, numbers, short_names(classes, 22), colours)
    keys += style.draw_rings(ax, plane.points[is_ringed], style.mark_size(len(rows)), label)
    return _finish(ax, plane, keys + lines, *notes)


def plot_novelty(
    model: Any,
    X: Any,
    *,
    feature_names: Sequence[str] | None = None,
    projection: Projection = "auto",
    ax: Axes | None = None,
) -> Axes:
    """Draw the region that a fitted novelty detector takes as normal, and the rows it flags.

    The arguments are those of `plot_boundary`.
    """
    fitted = Fitted.of(model)
    if not is_outlier_detector(fitted.machine):
        raise TypeError("plot_novelty needs a novelty detector. Use plot_boundary or plot_tube.")
    rows = sample(count_rows(X))
    projector = Projector(fitted, fitted.in_use(take(X, rows)))
    plane, numbers = projector.plane(projection, feature_names), 1 - projector.predicted

    ax = style.axes_or_new(ax)
    lines = _draw_regions(ax, plane, ["w", style.BLUE])
    names = ["inside", f"flagged ({numbers.mean():.1%})"]
    keys = _draw_rows(ax, plane.points, numbers, names, [style.BLUE, style.RED])
    ringed = plane.points[fitted.support(projector.features, rows)[0]]
    keys += style.draw_rings(ax, ringed, style.mark_size(len(rows)), "support vectors")
    return _finish(ax, plane, keys + lines, sample_note(len(rows), count_rows(X)))
