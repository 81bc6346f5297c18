"""ROC curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import auc, roc_curve

from widemargin.plots import style
from widemargin.plots.inputs import as_column, number_classes, sorted_labels
from widemargin.plots.text import figure_near_one, short_names

MOST_NAMED, WORST_NAMED = 10, 5


def _columns(scores: Any, rows: int, classes: int) -> dict[int, np.ndarray]:
    """The scores of each class that gets a curve."""
    scores = np.asarray(scores, np.float64)
    if classes == 2 and scores.shape in {(rows,), (rows, 1), (rows, 2)}:
        return {1: scores.reshape(rows, -1)[:, -1]}
    if scores.shape != (rows, classes):
        raise ValueError(
            f"scores has shape {scores.shape}, for {rows} rows of {classes} classes. Give a column "
            "for each class, and classes=model.classes_ if some class has no rows."
        )
    return dict(enumerate(scores.T))


def plot_roc(
    actual: Any, scores: Any, *, classes: Sequence[Any] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the ROC curve of two classes, or of each class against the rest, with its area.

    `scores` is what `decision_function` or `predict_proba` returns: a column for each of
    `classes` (by default the sorted labels) or, with two, one score that is high for the second.
    """
    actual = as_column(actual, "actual")
    classes, (numbers,) = number_classes(
        sorted_labels(actual) if classes is None else classes, actual
    )
    if not np.ptp(numbers):
        raise ValueError("A ROC curve needs rows of at least two classes.")
    curves = {
        own: roc_curve(numbers == own, as_column(column, "scores"))[:2]
        for own, column in _columns(scores, len(actual), len(classes)).items()
        if own in numbers
    }
    areas = {own: auc(*curve) for own, curve in curves.items()}
    names, notes = short_names(classes, 22), []
    if len(curves) > MOST_NAMED:
        named = sorted(areas, key=areas.__getitem__)[:WORST_NAMED]
        colours = dict(zip(named, style.class_colours(WORST_NAMED), strict=True))
    else:
        palette = style.class_colours(len(classes)) if len(classes) > 2 else [style.BLUE] * 2
        colours = {own: palette[own] for own in curves}

    ax, keys = style.axes_or_new(ax), []
    for own, colour in colours.items():
        label = f"{names[own]} (AUC {figure_near_one(areas[own])})"
        keys += ax.plot(*curves[own], color=colour, label=label, zorder=3)
    if others := [own for own in curves if own not in colours]:
        for own in others:
            ax.plot(*curves[own], color="0.75", linewidth=0.7)
        keys.append(style.line_key(f"{len(others)} better classes", color="0.75", linewidth=0.7))
    chance = np.append(0, np.geomspace(1 / len(actual), 1))  # It stays true on a logarithmic axis.
    keys += ax.plot(chance, chance, color=style.GREY, linestyle=":", linewidth=1, label="chance")
    if len(classes) > 2:
        mean = figure_near_one(float(np.mean(list(areas.values()))))
        notes.append(f"Each class against the rest. The mean AUC is {mean}.")
    if len(classes) > 2 and len(curves) < len(classes):
        notes.append(f"Classes with no rows, and so no curve: {len(classes) - len(curves)}.")
    ax.margins(0.015)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(PercentFormatter(1))
    style.add_legend(ax, keys, loc="lower right")
    style.name_axes(ax, "false positive rate", "true positive rate", *notes)
    return ax
