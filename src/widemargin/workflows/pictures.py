"""Drawing figures side by side into a file, with no display."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from widemargin import plots
from widemargin.formats.dataset import DataError
from widemargin.formats.writing import replacing
from widemargin.plots.text import literal_text, shorten
from widemargin.preparation.model import PreparedModel
from widemargin.workflows.description import model_facts
from widemargin.workflows.examples import Examples
from widemargin.workflows.machines import is_documents
from widemargin.workflows.opening import machine_of, task_of
from widemargin.workflows.outputs import writing
from widemargin.workflows.scores import Answers, all_classes

PANEL = 8, 5.6  # inches


def _name(examples: Examples) -> str:
    return shorten(Path(examples.source.source).name, 30)


@dataclass(frozen=True)
class Scene:
    """Each method draws the figure of its name, and returns its title."""

    model: PreparedModel
    examples: Examples  # for the boundary or the tube: the training rows, if they are at hand
    tested: Examples
    answers: Answers  # which may be from folds, and so from other models
    method: str

    @property
    def _target(self) -> str:
        origin = self.model.origin_
        return origin.target if origin and origin.target and origin.has_header else "target"

    def _settings(self) -> str:
        model = model_facts(self.model)["model"]
        numbers = model["parameters"].items()
        shown = [f"{name}={value:.3g}" for name, value in numbers if isinstance(value, float)]
        return ", ".join([f"{shorten(model.get('kernel', 'linear'), 20)} kernel", *shown[:3]])

    def _measured(self, title: str) -> str:
        long, short = f"on {self.tested.source.source}", f"on {_name(self.tested)}"
        return f"{title} {self.method.replace(long, short)}"

    def boundary(self, ax: Axes) -> str:
        X, y = self.examples.X, self.examples.y
        if task_of(self.model) == "novelty":
            plots.plot_novelty(self.model, X, ax=ax)
        elif y is None:
            plots.plot_boundary(self.model, X, self.answers.predicted, ax=ax)
            return f"{_name(self.examples)}, coloured by prediction"
        else:
            plots.plot_boundary(self.model, X, y, ax=ax)
        return f"{_name(self.examples)}: {self._settings()}"

    def tube(self, ax: Axes) -> str:
        X, y = self.examples.X, self.examples.y
        plots.plot_tube(self.model, X, y, target_name=self._target, ax=ax)
        return f"{_name(self.examples)}: {self._settings()}"

    def _classes(self) -> list[Any]:
        return all_classes(self.model.classes_, self.answers.actual)

    def predictions(self, ax: Axes) -> str:
        task: Any = task_of(self.model)
        plots.plot_predictions(
            self.answers.actual,
            self.answers.predicted,
            task=task,
            classes=self._classes() if task == "classify" else None,
            target_name=self._target,
            ax=ax,
        )
        return self._measured("Predictions")

    def confusion(self, ax: Axes) -> str:
        actual, predicted = self.answers.actual, self.answers.predicted
        plots.plot_confusion(actual, predicted, classes=self._classes(), ax=ax)
        return self._measured("Confusion matrix")

    def roc(self, ax: Axes) -> str:
        actual, scores, classes = self.answers.actual, self.answers.scores, self.model.classes_
        is_known = np.isin(actual.astype(object), classes.astype(object))
        if scores is None or len(set(actual[is_known])) < 2:
            ax.set_axis_off()
            return "No ROC curve: it needs unseen rows of two classes"
        plots.plot_roc(actual[is_known], scores[is_known], classes=list(classes), ax=ax)
        return self._measured("ROC")

    def importance(self, ax: Axes) -> str:
        machine, examples = machine_of(self.model), self.tested
        if hasattr(machine, "coef_") and is_documents(examples.cells):
            names = list(self.model.get_feature_names_out())
            if self.model.columns_ and examples.X.shape[1] == 1:
                names = [name.removeprefix(f"{examples.X.columns[0]}: ") for name in names]
            plots.plot_importance(machine, feature_names=names, method="weights", ax=ax)
            return "What the model looks for"
        X, y = examples.X, examples.y
        if task_of(self.model) == "classify":
            known = np.isin(y.astype(object), self.model.classes_.astype(object)).nonzero()[0]
            X = X.iloc[known] if self.model.columns_ else X[known]
            y = y[known].astype(self.model.classes_.dtype)
        plots.plot_importance(self.model, X, y, ax=ax)
        return f"What the model depends on in {_name(examples)}"

    def tuning(self, ax: Axes) -> str:
        plots.plot_tuning(self.model, ax=ax)
        return "Tuning"


def draw(scene: Scene, figures: Sequence[str], path: str | PathLike[str]) -> None:
    across = min(len(figures), 2)
    down = math.ceil(len(figures) / across)
    page = Figure((PANEL[0] * across, PANEL[1] * down), layout="constrained")
    for name, panel in zip(figures, page.subfigures(down, across, False).flat, strict=False):
        ax = panel.subplots()
        try:
            ax.set_title(getattr(scene, name)(ax), **literal_text())
        except ValueError as error:
            raise DataError(f"{path}: {error} Choose another --figure than {name}.") from None
    with writing(path), replacing(path) as file:
        page.savefig(file, format=Path(path).suffix[1:].lower(), dpi=130)
