"""Cross-validating the spam filter, with a picture of the outcome."""

import io
from os import PathLike
from pathlib import Path

import numpy as np

from widemargin.formats.writing import replacing
from widemargin.spam.evaluation import Evaluation, evaluate
from widemargin.spam.sources import Messages
from widemargin.workflows.figures import check_picture
from widemargin.workflows.outputs import writing

CLASSES = "ham", "spam"


def _draw(evaluation: Evaluation, kind: str) -> bytes:
    from matplotlib.figure import Figure  # slow to import, and only pictures need it

    from widemargin.plots import plot_predictions, plot_roc

    figure, scores = Figure((16, 5.6), layout="constrained"), evaluation.scores
    left, right = figure.subplots(1, 2)
    actual, predicted = (np.where(each, "spam", "ham") for each in (evaluation.is_spam, scores > 0))
    plot_predictions(actual, predicted, classes=CLASSES, target_name="label", ax=left)
    left.set_title(f"Actual against predicted, by the score's sign in {evaluation.folds} folds")
    plot_roc(actual, scores, classes=CLASSES, ax=right)
    right.set_title("ROC curve")
    picture = io.BytesIO()
    figure.savefig(picture, format=kind, dpi=130)
    return picture.getvalue()


def evaluate_and_draw(
    spam: Messages, ham: Messages, plot: str | PathLike[str] | None, **cutoffs: float | None
) -> Evaluation:
    """`widemargin.spam.evaluate`, and its predictions and ROC curve drawn into the file `plot`."""
    check_picture(plot, ())
    evaluation = evaluate(spam=spam, ham=ham, **cutoffs)
    if plot is not None:
        picture = _draw(evaluation, Path(plot).suffix[1:].lower())
        with writing(plot), replacing(plot) as file:
            file.write(picture)
    return evaluation
