"""What all figures share: axes, colours, legends, captions and named ticks."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.lines import Line2D

from widemargin.plots.text import literal_text, short_names, text_width

MARKERS = "os^Dv<>pP"  # Nine, so that they do not repeat in step with ten hues.
BLUE, ORANGE, RED, GREY = "#1f77b4", "#ff7f0e", "#d62728", "#555555"
LARGEST_MARK = 26  # square points
LETTER = 0.6  # a letter's width, as a share of the font's size
MOST_KEYS = 44


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # It picks a backend, which callers with axes do not need.

    return pyplot.subplots(figsize=(8, 5.6), layout="constrained")[1]


def room(ax: Axes) -> np.ndarray:
    """The axes' width and height in points, before labels take their share."""
    return np.array(ax.bbox.size) * 72 / ax.figure.dpi


def class_colours(count: int) -> list[Any]:
    palette = [colormaps["tab10"](number) for number in range(10)]
    palette += [colormaps["tab20b"](number) for number in (*range(0, 20, 4), *range(2, 20, 4))]
    palette += [colormaps["tab20"](number) for number in range(1, 20, 2)]
    return [palette[number % len(palette)] for number in range(count)]


def mark_size(count: int) -> float:
    return float(np.clip(8000 / max(count, 1), 7, LARGEST_MARK))


def draw_rings(ax: Axes, points: np.ndarray, size: float, label: str) -> list[Any]:
    """Ring the marks of this size, faintly if rings would hide them. Returns the legend's keys."""
    if not len(points):
        return []
    alpha = float(np.clip(120 / len(points), 0.35, 1))
    style: dict[str, Any] = {"facecolors": "none", "edgecolors": "k", "linewidths": 0.2 + size / 40}
    return [ax.scatter(points[:, 0], points[:, 1], 4 * size, alpha=alpha, label=label, **style)]


def line_key(label: str, **style: Any) -> Line2D:
    return Line2D([], [], label=label, **style)


def add_legend(ax: Axes, keys: Sequence[Any], **place: Any) -> None:
    """Beside the axes, unless placed elsewhere. Labels that start with _ are shown too."""
    size = float(np.clip(room(ax)[1] / (1.3 * len(keys)), 6.5, 10))
    rows = max(int(room(ax)[1] * 1.15 / (1.4 * size)), 1)
    place = place or {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False}
    legend = ax.legend(
        keys,
        [""] * len(keys),
        ncols=math.ceil(len(keys) / rows),
        fontsize=size,
        labelspacing=0.35,
        columnspacing=0.8,
        borderaxespad=0.3,
        **place,
    )
    for key, handle, text in zip(keys, legend.legend_handles, legend.get_texts(), strict=True):
        text.set(text=key.get_label(), **literal_text())
        if isinstance(handle, PathCollection):
            is_ring = not len(handle.get_facecolor())
            handle.set(sizes=[LARGEST_MARK * (3 if is_ring else 1)], alpha=1)
            if is_ring:
                handle.set_linewidth(0.8)


def name_axes(ax: Axes, across: str, up: str, *notes: str) -> None:
    """Notes make a caption under the axes, which leaves the title to the caller."""
    ax.set_xlabel(across, **literal_text())
    ax.set_ylabel(up, **literal_text())
    if caption := " ".join(filter(None, notes)):
        ax.annotate(
            textwrap.fill(caption, max(int(room(ax)[0] / (8.5 * LETTER)), 30)),
            (0.5, 0),
            (0, -5),
            xycoords=("axes fraction", ax.xaxis.label),
            textcoords="offset points",
            ha="center",
            va="top",
            color=GREY,
            fontsize=8.5,
            **literal_text(),
        )


def name_ticks(ax: Axes, side: Literal["x", "y"], labels: Sequence[Any], length: float) -> None:
    """Put the labels at 0, 1, 2... along an axis about `length` points long, or as many as fit."""
    step = math.ceil(len(labels) * 6.5 / length)
    pitch = length * step / len(labels)
    names = short_names(labels[::step], int(np.clip(min(room(ax)) / 11, 12, 28)))
    size = float(np.clip(pitch / 1.15, 5.5, 10))
    level = pitch / (LETTER * max(map(text_width, names)) + 0.6)  # the largest size side by side
    style = {"fontsize": size, **literal_text()}
    if side == "x" and level >= max(0.65 * size, 5.5):
        style["fontsize"] = min(size, level)
    elif side == "x":
        angle = 45 if pitch > 1.6 * size else 90
        style |= {"rotation": angle, "rotation_mode": "anchor", "ha": "right"}
        style["va"] = "top" if angle == 45 else "center"
    (ax.xaxis if side == "x" else ax.yaxis).set_ticks(range(0, len(labels), step), names, **style)
