"""A regressor's function, and the tube within which errors cost nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import is_regressor

from widemargin.plots import style
from widemargin.plots.fitted import Fitted
from widemargin.plots.inputs import (
    as_column,
    as_dense,
    as_matrix,
    column_names,
    count_rows,
    sample,
    sample_note,
    shaped_like,
    take,
)
from widemargin.plots.text import figure, shorten

STEPS = 600


def _epsilon(machine: Any, support_errors: np.ndarray) -> float | None:
    if hasattr(machine, "epsilon"):
        return float(machine.epsilon)
    # Nu-SVR finds the width itself: the nearest support vectors lie on the edge.
    return float(support_errors.min()) if len(support_errors) else None


def plot_tube(
    model: Any,
    X: Any,
    y: Any,
    *,
    feature_names: Sequence[str] | None = None,
    target_name: str = "target",
    ax: Axes | None = None,
) -> Axes:
    """Draw a fitted regressor and its tube over the rows of X, with support vectors ringed.

    One feature is drawn in the units of X. With more, rows are placed by their prediction.
    `model` may be a pipeline, a search or a `TransformedTargetRegressor`.
    """
    fitted, y = Fitted.of(model), as_column(y, "y", count_rows(X))
    machine, count, rows = fitted.machine, len(y), sample(len(y))
    if not is_regressor(machine):
        raise TypeError("plot_tube needs a regressor. Use plot_boundary or plot_novelty.")
    X, y = fitted.in_use(take(X, rows)), y[rows].astype(np.float64)
    features = fitted.features(X)
    predicted = machine.predict(features)
    errors = abs(fitted.to_machine_units(y) - predicted)
    (is_ringed, is_training), label = fitted.support(features, rows), "support vectors"
    epsilon = _epsilon(machine, errors[is_ringed & is_training])
    slack = getattr(machine, "tol", 1e-3)
    if fitted.is_linear_machine:
        is_ringed, label = np.ones(len(y), bool), "on or outside the tube"
    if not is_training:  # A row may share a support vector's features and not its target.
        is_ringed &= errors >= (epsilon or 0) - slack

    own, target, notes = as_matrix(X), shorten(target_name, 40), []
    if own is not None and own.shape[1] == 1 and np.isfinite(as_dense(own)).all():
        across, name = as_dense(own)[:, 0], shorten(column_names(X, feature_names, 1)[0], 50)
        steps = np.linspace(across.min(), across.max(), STEPS)
        curve = machine.predict(fitted.features(shaped_like(X, steps[:, None])))
    else:
        across, name = fitted.to_user_units(predicted), f"predicted {target}"
        curve = np.linspace(predicted.min(), predicted.max(), STEPS)
        steps = fitted.to_user_units(curve)
        notes.append("Projected onto the prediction, which makes any function straight.")

    ax, size = style.axes_or_new(ax), style.mark_size(len(y))
    marks: dict[str, Any] = {"linewidths": 0, "alpha": 1 if len(y) <= 1000 else 0.6}
    keys: list[Any] = [ax.scatter(across, y, size, color=style.BLUE, label="rows", **marks)]
    keys += style.draw_rings(ax, np.column_stack([across, y])[is_ringed], size, label)
    keys += ax.plot(steps, fitted.to_user_units(curve), color=style.RED, label="prediction")
    if epsilon:
        low, high = (fitted.to_user_units(curve + side * epsilon) for side in (-1, 1))
        halves = abs(high - low) / 2  # They vary if the target's transform is not linear.
        width = f", ±{figure(halves[0])}" if np.allclose(halves, halves[0], atol=0) else ""
        shading: dict[str, Any] = {"facecolor": (style.ORANGE, 0.25), "edgecolor": style.ORANGE}
        keys.append(ax.fill_between(steps, low, high, label=f"tube{width}", zorder=0, **shading))
        notes.append(f"{np.mean(errors <= epsilon + slack):.0%} of rows lie within the tube.")
    elif epsilon is None:
        notes.append("No tube is drawn, as its width is not known.")
    style.add_legend(ax, keys)
    style.name_axes(ax, name, target, *notes, sample_note(len(y), count))
    return ax
