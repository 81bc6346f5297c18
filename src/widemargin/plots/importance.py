"""Which columns, or which words, a model depends on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from scipy import sparse
from sklearn.inspection import permutation_importance

from widemargin.plots import style
from widemargin.plots.fitted import Fitted
from widemargin.plots.inputs import (
    as_column,
    as_dense,
    as_matrix,
    column_names,
    count_rows,
    sample,
    shaped_like,
    take,
)
from widemargin.plots.text import literal_text, short_names

MOST_SHUFFLED = 200  # columns
MOST_BARS = 40  # Up to this many classes have a bar each, whatever `top` is.
MOST_SCORED = 2000  # rows
SCORING_BUDGET = 400_000  # rows, over all shuffles


@dataclass
class _Scorer:
    """The least that `permutation_importance` takes for an estimator."""

    score: Callable[[Any, Any], float]

    def fit(self) -> None:
        raise NotImplementedError


def _most_varied(matrix: Any) -> np.ndarray:
    variances = (matrix * matrix).mean(axis=0) - matrix.mean(axis=0) ** 2
    return np.sort(np.argsort(-variances, kind="stable")[:MOST_SHUFFLED])


def _shuffle(model: Any, X: Any, y: np.ndarray, repeats: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns that were shuffled, and the fall in score for each of them and each repeat."""
    columns, part, score = np.arange(X.shape[1]), X, model.score
    matrix = as_matrix(X) if sparse.issparse(X) or len(columns) > MOST_SHUFFLED else None
    if matrix is not None:
        # Only the columns to shuffle are made dense, and they are put back for each score.
        columns = _most_varied(matrix)
        part = as_dense(matrix[:, columns])
        spread = sparse.eye_array(X.shape[1], format="csr")[columns]
        form = sparse.csr_array if sparse.issparse(X) else np.asarray
        rest = matrix - form(part) @ spread

        def score(part: np.ndarray, y: np.ndarray) -> float:
            return model.score(shaped_like(X, rest + form(part) @ spread), y)

    falls = permutation_importance(
        _Scorer(score),
        part,
        y,
        scoring=lambda scorer, X, y: scorer.score(X, y),
        n_repeats=repeats,
        random_state=0,
    )
    return columns, falls.importances


def _draw_bars(ax: Axes, names: Sequence[Any], values: np.ndarray, **bars: Any) -> None:
    ax.barh(np.arange(len(values)), values, 0.72, **bars)
    ax.axvline(0, color="k", linewidth=0.8)
    ax.set_ylim(len(values) - 0.4, -0.6)
    style.name_ticks(ax, "y", names, max(style.room(ax)[1], 6.5 * len(names)))


def _plot_shuffles(model: Any, X: Any, y: Any, names: Any, top: int, ax: Axes | None) -> Axes:
    y, width = as_column(y, "y", count_rows(X)), X.shape[1]
    names, tried = column_names(X, names, width), min(width, MOST_SHUFFLED)
    repeats = 5 if tried <= 40 else 3
    rows = sample(len(y), min(MOST_SCORED, SCORING_BUDGET // (tried * repeats)))
    columns, falls = _shuffle(model, take(X, rows), y[rows], repeats)
    order = np.argsort(-falls.mean(axis=1), kind="stable")[:top]

    ax, falls = style.axes_or_new(ax), falls[order]
    errors = {"xerr": falls.std(axis=1), "error_kw": {"linewidth": 0.8}}
    _draw_bars(ax, [names[each] for each in columns[order]], falls.mean(axis=1), **errors)
    notes = [f"Mean and standard deviation of {repeats} shuffles of {len(rows):,} rows."]
    if len(columns) < width:
        notes.append(f"Only the {len(columns)} most varied of {width:,} columns were tried.")
    elif len(order) < width:
        notes.append(f"The top {len(order)} of {width:,} columns.")
    notes.append("Columns that stand in for each other all look small.")
    style.name_axes(ax, "fall in score when the column is shuffled", "", *notes)
    return ax


def _class_weights(fitted: Fitted) -> Any:
    """One row of weights or, beyond two classes, a row for each class."""
    weights = fitted.machine.coef_
    weights = weights if sparse.issparse(weights) else np.atleast_2d(weights)
    if weights.shape[0] > 1 and fitted.is_by_pairs:
        count = len(fitted.machine.classes_)
        first, second = np.triu_indices(count, 1)
        own = np.arange(count)[:, None]
        weights = sparse.csr_array((1.0 * (first == own) - (second == own)) / (count - 1)) @ weights
    return as_dense(weights)


def _plot_weights(fitted: Fitted, names: Any, top: int, ax: Axes | None) -> Axes:
    weights = _class_weights(fitted)
    count, width = weights.shape
    if names is None or len(names) != width:
        made = fitted.feature_names(names)
        names = names if made is None else made
    names = column_names(None, names, width)
    classes = short_names(getattr(fitted.machine, "classes_", []), 22)
    palette = style.class_colours(max(count, 2))
    each = min(max(top // count, 1), width)
    columns = np.argsort(-abs(weights), axis=1, kind="stable")[:, :each].ravel()
    owners = np.repeat(np.arange(count), each)
    values = weights[owners, columns]
    kept = np.argsort(-abs(values), kind="stable")[: max(top, MOST_BARS)]
    kept = kept[np.lexsort((-values[kept], owners[kept]))]
    columns, values = columns[kept], values[kept]
    owners = owners[kept] if count > 1 else (values > 0).astype(int)

    ax = style.axes_or_new(ax)
    _draw_bars(
        ax, [names[each] for each in columns], values, color=[palette[own] for own in owners]
    )
    if count > 1:
        text = {
            "va": "center",
            "fontsize": ax.get_yticklabels()[0].get_fontsize(),
            **literal_text(),
        }
        for own, place in zip(*np.unique(owners, return_index=True), strict=True):
            ax.text(1.01, place, classes[own], transform=ax.get_yaxis_transform(), **text)
    elif classes:
        keys = [Patch(color=palette[own], label=f"towards {classes[own]}") for own in (1, 0)]
        style.add_legend(ax, keys)
    note = f"The largest weights{', class by class,' * (count > 1)} among {width:,} features."
    style.name_axes(ax, "weight in the linear model", "", note)
    return ax


def plot_importance(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    feature_names: Sequence[str] | None = None,
    method: Literal["auto", "permutation", "weights"] = "auto",
    top: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """Draw the `top` features that a fitted model depends on most.

    `method="permutation"` shows how far `model.score(X, y)` falls when a column of X is shuffled,
    for any model; give it rows that the model did not train on. `"weights"` shows a linear model's
    coefficients, named by its pipeline or by `feature_names`. `"auto"` takes the weights for a
    linear model on text or on over 200 features, or if there is no X.
    """
    if method not in ("auto", "permutation", "weights"):
        raise ValueError(f"method must be 'auto', 'permutation' or 'weights', not {method!r}.")
    if top < 1:
        raise ValueError(f"top must be at least 1, not {top}.")
    fitted = Fitted.of(model)
    weights = getattr(fitted.machine, "coef_", None)
    if X is not None and not hasattr(X, "shape") and as_matrix(X) is not None:
        X = as_matrix(X)
    is_table = len(getattr(X, "shape", ())) == 2
    if method == "auto" and weights is not None:
        method = "permutation" if is_table and weights.shape[-1] <= MOST_SHUFFLED else "weights"
    if method == "weights":
        if weights is None:
            raise ValueError("Only a linear model has weights. Use method='permutation'.")
        return _plot_weights(fitted, feature_names, top, ax)
    if not hasattr(model, "score"):
        raise ValueError("The model has no score method, so shuffling has nothing to measure.")
    if X is None or y is None:
        raise ValueError("plot_importance needs X and y to shuffle columns and score the model.")
    X = X if feature_names is not None else fitted.in_use(X)
    if not is_table:  # Texts have no columns, but their features do.
        model, X, feature_names = fitted.machine, fitted.features(X), fitted.feature_names()
        if len(getattr(X, "shape", ())) != 2:
            raise ValueError("X has no columns to shuffle.")
    return _plot_shuffles(model, X, y, feature_names, top, ax)
