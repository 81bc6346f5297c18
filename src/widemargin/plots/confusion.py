"""The confusion matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import confusion_matrix

from widemargin.plots import style
from widemargin.plots.inputs import as_column, number_classes
from widemargin.plots.text import short_names, text_width

MOST_CLASSES = 2000


def error_note(wrong: int, count: int) -> str:
    return f"{wrong:,} of {count:,} wrong ({100 * wrong / count:.3g}%)."


def _write_counts(ax: Axes, counts: np.ndarray, shares: np.ndarray, cell: np.ndarray) -> None:
    for (row, column), count in np.ndenumerate(counts):
        text = f"{count:,}" if len(counts) <= 6 else str(count)
        size = min(cell[0] / (style.LETTER * len(text) + 0.5), cell[1] / 1.4, 12)
        if size >= 3.5 and (count or len(counts) <= 6):
            colour = "w" if shares[row, column] > 0.4 else "k"
            place: dict[str, Any] = {"ha": "center", "va": "center_baseline", "in_layout": False}
            ax.text(column, row, text, color=colour, fontsize=size, **place)


def plot_confusion(
    actual: Any, predicted: Any, *, classes: Sequence[Any] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw how many rows of each actual class were predicted as each class.

    Cells are coloured by their share of the actual class, so that rare classes show too.
    `classes` gives the order, which is otherwise sorted.
    """
    actual = as_column(actual, "actual")
    classes, numbers = number_classes(
        classes, actual, as_column(predicted, "predicted", len(actual))
    )
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"There are {len(classes):,} classes, and plot_confusion draws up to "
            f"{MOST_CLASSES:,}. For numbers, use plot_predictions."
        )
    # One label more than there are, since scikit-learn warns of a matrix with one cell.
    counts = confusion_matrix(*numbers, labels=np.arange(len(classes) + 1))[:-1, :-1]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)

    ax = style.axes_or_new(ax)
    # A square root, or the few errors of a good model would all be white.
    image = ax.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1), aspect="auto")
    across = up = short_names(classes, 24)
    longest = max(map(text_width, up))
    if len(classes) > 10 and longest > 10:  # Upright names would take half the height.
        across = [str(number) for number in range(1, len(classes) + 1)]
        up = [f"{name}  {number:\u2007>2}" for name, number in zip(up, across, strict=True)]
    labels = np.array([longest, max(map(text_width, across))])
    lengths = style.room(ax) * (1.05 - np.minimum(labels / 100, 0.25))
    ticks = [0, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 1]
    scale = {"ticks": ticks, "format": PercentFormatter(1, 0), "aspect": 30, "pad": 0.02}
    ax.figure.colorbar(image, ax=ax, label="share of the actual class", **scale)  # type: ignore[arg-type]
    if len(classes) <= 60:
        _write_counts(ax, counts, shares, lengths / len(classes))
    style.name_ticks(ax, "x", across, lengths[0])
    style.name_ticks(ax, "y", up, lengths[1])
    style.name_axes(
        ax, "predicted", "actual", error_note(len(actual) - counts.trace(), len(actual))
    )
    return ax
