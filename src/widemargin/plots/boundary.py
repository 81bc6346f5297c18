"""A classifier's regions in the plane."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from scipy import sparse

from widemargin.plots.style import MARKERS, class_colours, literal_text

GRID = 500  # points along each axis


def _as_array(X: Any) -> np.ndarray:
    return np.asarray(X.toarray() if sparse.issparse(X) else X, np.float64)


def _grid(points: np.ndarray) -> tuple[np.ndarray, ...]:
    low, high = points.min(axis=0), points.max(axis=0)
    border = np.where(high > low, 0.08 * (high - low), 1)
    return np.meshgrid(*np.linspace(low - border, high + border, GRID).T)


def _draw_regions(model: Any, X: Any, ax: Axes, colours: list[Any]) -> list[Line2D]:
    """Returns what the lines need in a legend."""
    across, up = _grid(_as_array(X))
    grid: Any = np.column_stack([across.ravel(), up.ravel()])
    if hasattr(X, "columns"):
        grid = type(X)(dict(zip(X.columns, grid.T, strict=True)))
    regions = np.searchsorted(model.classes_, model.predict(grid)).reshape(across.shape)
    extent = across[0, 0], across[0, -1], up[0, 0], up[-1, 0]
    shading = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(colours) - 0.5}
    ax.imshow(regions, extent=extent, origin="lower", aspect="auto", alpha=0.18, **shading)  # type: ignore[arg-type]

    def trace(values: np.ndarray, level: float, width: float, style: str) -> None:
        if values.min() < level < values.max():
            ax.contour(across, up, values, [level], colors="k", linewidths=width, linestyles=style)

    keys = [Line2D([], [], color="k", linewidth=1.6, label="boundary")]
    if len(colours) > 2:
        for number in range(len(colours)):
            trace((regions == number).astype(float), 0.5, 1.2, "-")
        return keys
    scores = model.decision_function(grid).reshape(across.shape)
    trace(scores, 0, 1.6, "-")
    trace(scores, -1, 0.9, "--")
    trace(scores, 1, 0.9, "--")
    return [*keys, Line2D([], [], color="k", linewidth=0.9, linestyle="--", label="margins")]


def plot_boundary(
    model: Any,
    X: Any,
    y: Any,
    *,
    feature_names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a fitted classifier's regions and boundary over rows of two features.

    Support vectors are ringed. With two classes, dashed lines mark the margins.
    """
    points, y = _as_array(X), np.asarray(y)
    if points.ndim != 2 or points.shape[1] != 2:
        raise ValueError(f"plot_boundary needs two features, but X has shape {points.shape}.")
    if ax is None:
        from matplotlib import pyplot  # It picks a backend, which callers with axes do not need.

        ax = pyplot.gca()
    colours, text = class_colours(len(model.classes_)), literal_text()
    lines = _draw_regions(model, X, ax, colours)
    size = float(np.clip(4000 / len(points), 2, 26))
    keys: list[Any] = [
        ax.scatter(
            points[y == label, 0],
            points[y == label, 1],
            size,
            color=colour,
            marker=MARKERS[number % len(MARKERS)],
            linewidths=0,
            label=str(label),
        )
        for number, (label, colour) in enumerate(zip(model.classes_, colours, strict=True))
    ]
    vectors = _as_array(getattr(model, "support_vectors_", []))
    if vectors.size:
        rings: dict[str, Any] = {
            "facecolors": "none",
            "edgecolors": "k",
            "linewidths": 0.2 + size / 35,
        }
        keys.append(
            ax.scatter(vectors[:, 0], vectors[:, 1], 4.5 * size, label="support vectors", **rings)
        )
    keys += lines
    legend = ax.legend(
        keys,
        [key.get_label() for key in keys],
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        frameon=False,
        ncols=len(keys) // 24 + 1,
        markerscale=(26 / size) ** 0.5,
    )
    for label in legend.get_texts():
        label.set(**text)
    names = feature_names or list(getattr(X, "columns", ["feature 1", "feature 2"]))
    ax.set_xlabel(str(names[0]), **text)
    ax.set_ylabel(str(names[1]), **text)
    return ax
