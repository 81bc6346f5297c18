"""The scores that a search found."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from scipy.spatial import KDTree
from sklearn.pipeline import Pipeline

from widemargin.plots import style
from widemargin.plots.text import figure, figure_near_one, literal_text, shorten

FIRST = ("C", "nu", "gamma", "epsilon")  # the parameters most worth an axis
PIXELS = 600
MOST_TICKS = 9


def _short(key: str) -> str:
    return key.rpartition("__")[2]


def _spell(value: Any) -> str:
    return figure(float(value)) if isinstance(value, Real) else shorten(value, 16)


@dataclass(frozen=True)
class Scale:
    """Where one parameter's values go: by logarithm if all are positive numbers, else in turn."""

    key: str
    places: np.ndarray  # of each trial; NaN where it lacks the parameter
    ticks: dict[float, str]

    @classmethod
    def of(cls, key: str, trials: list[dict[str, Any]]) -> Self:
        values = {repr(trial[key]): trial[key] for trial in trials if key in trial}
        are_numbers = all(isinstance(value, Real) for value in values.values())
        if are_numbers and all(0 < value < np.inf for value in values.values()):
            where = {name: round(float(np.log(value)), 9) for name, value in values.items()}
        else:
            order = sorted(values, key=values.__getitem__) if are_numbers else list(values)
            where = {name: float(place) for place, name in enumerate(order)}
        places = [where[repr(trial[key])] if key in trial else np.nan for trial in trials]
        ticks = {where[name]: _spell(value) for name, value in values.items()}
        return cls(key, np.array(places), dict(sorted(ticks.items())))

    @property
    def step(self) -> float:
        """The widest gap between values, which is the coarsest lattice's."""
        return float(np.diff(list(self.ticks)).max()) if len(self.ticks) > 1 else 1.0

    @property
    def ends(self) -> tuple[float, float]:
        return min(self.ticks) - self.step / 2, max(self.ticks) + self.step / 2

    def label(self, axis: Axis) -> None:
        kept: list[float] = []
        gap = np.ptp(self.ends) / (MOST_TICKS + 3) if len(self.ticks) > MOST_TICKS else 0
        for place in self.ticks:
            if not kept or place - kept[-1] >= gap:
                kept.append(place)
        axis.set_ticks(kept, [self.ticks[place] for place in kept], fontsize=9, **literal_text())


def _results(model: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """The table of trials and the chosen parameters, from the search within a model."""
    if hasattr(model, "cv_results_"):
        results = dict(model.cv_results_)
        if "mean_test_score" not in results:  # Of several scores, `refit` names the one that chose.
            results["mean_test_score"] = results[f"mean_test_{model.refit}"]
        return results, model.best_params_
    if stored := getattr(getattr(model, "origin_", None), "tuning", None):
        return stored, stored["best"]
    if isinstance(model, Pipeline):
        return _results(model[-1])
    for name in "regressor_", "estimator_":
        if hasattr(model, name):
            return _results(getattr(model, name))
    raise TypeError("plot_tuning needs a fitted search, with cv_results_.")


def _draw_map(ax: Axes, across: Scale, up: Scale, points: np.ndarray, scores: np.ndarray) -> None:
    steps = np.array([across.step, up.step])
    pixels = np.stack(np.meshgrid(*(np.linspace(*each.ends, PIXELS) for each in (across, up))), -1)
    tree = KDTree(points / steps)
    reach = max(tree.query(tree.data, 2, p=np.inf)[0][:, 1].max(), 1) if len(points) > 1 else 1
    is_near = tree.query(pixels / steps, p=np.inf)[0] <= 0.501 * reach
    values = np.where(is_near, scores[tree.query(pixels / steps)[1]], np.nan)
    # Hopeless settings would take up the whole scale, and leave the good ones one colour.
    worst, floor, best = np.nanquantile(scores, [0, 0.3, 1])
    floor = floor if floor < best else worst
    shading: dict[str, Any] = {"cmap": colormaps["viridis"].with_extremes(bad="0.93")}
    shading |= {"vmin": floor, "vmax": best, "interpolation": "nearest"}
    image = ax.imshow(
        values, extent=across.ends + up.ends, origin="lower", aspect="auto", **shading
    )
    extend = "min" if worst < floor else "neither"
    ax.figure.colorbar(
        image, ax=ax, label="mean validation score", extend=extend, aspect=30, pad=0.02
    )
    ax.scatter(points[:, 0], points[:, 1], 12, color="w", edgecolors="k", linewidths=0.5)
    up.label(ax.yaxis)


def plot_tuning(search: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a fitted search's scores over C and gamma, or the other parameters that it varied.

    `search` has `cv_results_` and `best_params_`, as `SVCCV` and `GridSearchCV` do. Two parameters
    make a heat map and one a curve. With more, each point shows its best score over the rest.
    """
    results, chosen = _results(search)
    trials, keys = list(results["params"]), list(chosen)
    scores = np.asarray(results["mean_test_score"], np.float64)
    if not keys or not np.isfinite(scores).any():
        raise ValueError("The search has no parameters with a score to draw.")
    keys.sort(key=lambda key: (*FIRST, _short(key)).index(_short(key)))
    scales = [Scale.of(key, trials) for key in keys]
    scales = [scale for scale in scales if len(scale.ticks) > 1] or scales[:1]
    drawn = scales[:2]
    others = sorted({key for trial in trials for key in trial} - {scale.key for scale in drawn})
    rest = [_short(key) for key in others if len(Scale.of(key, trials).ticks) > 1]

    places = np.column_stack([scale.places for scale in drawn])
    is_drawn = ~np.isnan(places).any(axis=1)
    points, owners = np.unique(places[is_drawn], axis=0, return_inverse=True)
    bests = np.full(len(points), np.nan)
    np.fmax.at(bests, owners.ravel(), np.where(np.isfinite(scores), scores, np.nan)[is_drawn])
    winner = max(
        (number for number, trial in enumerate(trials) if trial == chosen), key=scores.__getitem__
    )
    setting = ", ".join(f"{_short(key)} = {_spell(chosen[key])}" for key in keys)
    notes = [f"The star is the choice: {setting}, scoring {figure_near_one(scores[winner])}."]

    ax = style.axes_or_new(ax)
    if len(drawn) == 2:
        _draw_map(ax, drawn[0], drawn[1], points, bests)
        star, up = places[winner], _short(drawn[1].key)
        notes.append("Dots were tried, and each colours the area around it.")
    else:
        ax.plot(points[:, 0], bests, "o-", color=style.BLUE, markersize=4)
        star, up = (places[winner, 0], scores[winner]), "mean validation score"
    ax.scatter(star[0], star[1], 220, color=style.RED, marker="*", edgecolors="w", zorder=3)
    drawn[0].label(ax.xaxis)
    if rest:
        notes.append(f"Each shows its best score over {' and '.join(rest)}.")
    if not is_drawn.all():
        notes.append(f"Trials without these parameters are not drawn: {np.sum(~is_drawn)}.")
    style.name_axes(ax, _short(drawn[0].key), up, *notes)
    return ax
