"""Actual against predicted, for numbers and for classes."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error

from widemargin.plots import style
from widemargin.plots.confusion import error_note
from widemargin.plots.inputs import (
    MOST_ROWS,
    as_column,
    jitter,
    number_classes,
    sample,
    sample_note,
)
from widemargin.plots.plane import box_around
from widemargin.plots.text import figure, figure_near_one, shorten

MOST_IN_ORDER = 100  # rows that can be told apart across a page
MOST_WHOLE_CLASSES = 100


def _are_numbers(actual: np.ndarray, predicted: np.ndarray) -> bool:
    if actual.dtype.kind not in "iuf" or predicted.dtype.kind not in "iuf":
        return False
    values = np.unique(np.append(actual, predicted))
    return len(values) > MOST_WHOLE_CLASSES or bool((values % 1).any())


def _draw_numbers(ax: Axes, actual: np.ndarray, predicted: np.ndarray, target: str) -> None:
    low, high = box_around(np.append(actual, predicted), 0.04)
    if len(actual) <= MOST_ROWS:
        size, alpha = style.mark_size(len(actual)), 0.8 if len(actual) <= 1000 else 0.5
        ax.scatter(predicted, actual, size, color=style.BLUE, alpha=alpha, linewidths=0)
    else:
        shades = ListedColormap(colormaps["Blues"](np.linspace(0.3, 1, 128)))
        cells: dict[str, Any] = {"gridsize": 70, "bins": "log", "mincnt": 1, "linewidths": 0.2}
        density = ax.hexbin(predicted, actual, extent=(low, high, low, high), cmap=shades, **cells)
        ax.figure.colorbar(density, ax=ax, label="rows", aspect=30, pad=0.02)
    keys = ax.plot([low, high], [low, high], color=style.RED, linewidth=1, label="no error")
    ax.set(xlim=(low, high), ylim=(low, high))
    note = (
        f"RMSE {figure(root_mean_squared_error(actual, predicted))}, "
        f"MAE {figure(mean_absolute_error(actual, predicted))}"
    )
    if np.ptp(actual):
        note += f", R² {figure_near_one(r2_score(actual, predicted))}"
    style.add_legend(ax, keys, loc="lower right")
    style.name_axes(ax, f"predicted {target}", f"actual {target}", f"{note}.")


def _draw_in_order(ax: Axes, actual: np.ndarray, predicted: np.ndarray, first: int) -> list[Any]:
    places, is_wrong = np.arange(len(actual)) + first, actual != predicted
    size = float(np.clip(0.8 * style.room(ax)[0] / len(actual), 4.5, 11)) ** 2
    ax.vlines(places[is_wrong], actual[is_wrong], predicted[is_wrong], style.RED, linewidth=0.8)
    right, wrong = ((places[own], predicted[own]) for own in (~is_wrong, is_wrong))
    return [
        ax.scatter(places, actual, size, facecolors="none", edgecolors=style.GREY, label="actual"),
        ax.scatter(*right, size / 3, color=style.BLUE, linewidths=0, label="predicted, right"),
        ax.scatter(*wrong, size / 2, color=style.RED, marker="x", label="predicted, wrong"),
    ]


def _draw_by_class(ax: Axes, actual: np.ndarray, predicted: np.ndarray) -> tuple[list[Any], str]:
    order = np.argsort(actual, kind="stable")
    actual, predicted = actual[order], predicted[order]
    present, starts, counts = np.unique(actual, return_index=True, return_counts=True)
    bands: dict[str, Any] = {"align": "center", "facecolor": "0.92", "edgecolor": style.GREY}
    keys: list[Any] = [ax.barh(present, counts, 0.8, starts + 0.5, linewidth=0.6, **bands)[0]]
    keys[0].set_label("actual")
    ax.use_sticky_edges = False
    ax.margins(x=0.01)
    rows = sample(len(actual), groups=2 * actual + (actual == predicted))
    heights, size = predicted[rows] + 0.6 * jitter(len(rows)), style.mark_size(2 * len(rows))
    is_right = (actual == predicted)[rows]
    for own, colour, label in (is_right, style.BLUE, "right"), (~is_right, style.RED, "wrong"):
        marks: dict[str, Any] = {"color": colour, "linewidths": 0, "label": f"predicted, {label}"}
        keys.append(ax.scatter(rows[own] + 1, heights[own], size, **marks))
    return keys, sample_note(len(rows), len(actual))


def plot_predictions(
    actual: Any,
    predicted: Any,
    *,
    task: Literal["classify", "regress"] | None = None,
    classes: Sequence[Any] | None = None,
    row_names: Sequence[str] | None = None,
    target_name: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each row's actual value against its predicted one.

    Numbers are scattered about the diagonal. Classes are drawn row by row with the errors marked,
    and up to 100 rows keep their order and their `row_names`. Without `task`, the values are
    classes unless they have fractions or more than 100 different numbers.
    """
    if task not in (None, "classify", "regress"):
        raise ValueError(f"task must be 'classify' or 'regress', not {task!r}.")
    actual = as_column(actual, "actual")
    predicted = as_column(predicted, "predicted", len(actual))
    names = None if row_names is None else list(as_column(row_names, "row_names", len(actual)))
    if task == "regress" or (task is None and classes is None and _are_numbers(actual, predicted)):
        actual, predicted = actual.astype(np.float64), predicted.astype(np.float64)
        ax = style.axes_or_new(ax)
        _draw_numbers(ax, actual, predicted, shorten(target_name or "value", 40))
        return ax

    classes, (actual, predicted) = number_classes(classes, actual, predicted)
    ax, note, across = style.axes_or_new(ax), "", "row"
    if len(actual) > MOST_IN_ORDER:
        (keys, note), across = _draw_by_class(ax, actual, predicted), "rows, by actual class"
    else:
        keys = _draw_in_order(ax, actual, predicted, first=int(names is None))
    if names is None or len(actual) > MOST_IN_ORDER:
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    else:
        style.name_ticks(ax, "x", names, style.room(ax)[0])
    ax.set_ylim(len(classes) - 0.5, -0.5)
    style.name_ticks(ax, "y", classes, style.room(ax)[1])
    style.add_legend(ax, keys)
    errors = error_note(int(np.count_nonzero(actual != predicted)), len(actual))
    style.name_axes(ax, across, shorten(target_name or "class", 40), errors, note)
    return ax
