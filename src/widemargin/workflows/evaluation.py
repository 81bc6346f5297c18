"""Measuring and drawing a finished model on a file."""

import warnings
from collections.abc import Sequence
from os import PathLike
from typing import Any

from widemargin.preparation.model import PreparedModel
from widemargin.workflows.description import model_facts, search_of
from widemargin.workflows.examples import Examples
from widemargin.workflows.figures import FOR_MEASURES, check_picture, choose_figures
from widemargin.workflows.matching import match_file, require_answers
from widemargin.workflows.opening import open_model, task_of, template_of, warn_of_new_categories
from widemargin.workflows.report import Report
from widemargin.workflows.scores import Answers, all_classes, score, usual_answer
from widemargin.workflows.settings import read_options

Place = str | PathLike[str]


def measure(model: PreparedModel, examples: Examples, wants_scores: bool) -> tuple[Answers, str]:
    """The model's answers, and the words for the rows that they are from."""
    origin, name, task = model.origin_, examples.source.source, task_of(model)
    warn_of_new_categories(model, examples.cells, name)
    if task == "classify" and examples.y is not None:
        for new in all_classes(model.classes_, examples.y)[len(model.classes_) :][:3]:
            message = f"{name}: the model does not know the class {new!r}, so its rows are errors."
            warnings.warn(message, stacklevel=2)
    usual = origin.usual if origin else usual_answer(task, examples.y)
    classes = model.classes_ if wants_scores and task == "classify" else None
    is_seen = origin is not None and origin.digest == examples.digest()
    method = f"on {name}" + ", which the model was trained on" * is_seen
    return Answers.of(model, examples.cells, examples.y, usual, classes), method


def _draw(
    model: PreparedModel,
    examples: Examples,
    measured: tuple[Answers, str],
    figures: Sequence[str],
    path: Place,
) -> None:
    from widemargin.workflows.pictures import Scene, draw  # Matplotlib is slow to import.

    draw(Scene(model, examples, examples, *measured), figures, path)


def evaluate(
    model: Any,
    data: Place,
    *,
    target: str | int | None = None,
    plot: Place | None = None,
    figures: Sequence[str] = (),
    **reading: Any,
) -> Report:
    """Measure a model, or a model file, on a file that has the answers.

    `reading` takes the options of `read_data`, as it does in `plot` and `predict`.
    """
    check_picture(plot, figures, model, data)
    template = template_of(model := open_model(model))
    match = match_file(data, read_options(**reading), template, wants_answers=True, target=target)
    require_answers(examples := match.examples, template)
    if plot is not None:
        wanted = figures or FOR_MEASURES[template.task]
        figures = choose_figures(wanted, template.task, examples, search_of(model) is not None)
    answers, method = measure(model, examples, "roc" in figures)
    facts = examples.facts() | model_facts(model)
    facts |= {"target": match.target, "method": method}
    facts |= score(template.task, answers, template.classes)
    if plot is not None:
        _draw(model, examples, (answers, method), figures, plot)
        facts["picture"] = str(plot)
    return Report(facts, model)


def plot(
    model: Any,
    data: Place,
    output: Place,
    *,
    target: str | int | None = None,
    figures: Sequence[str] = (),
    **reading: Any,
) -> None:
    """Draw a model, or a model file, over a file's rows."""
    check_picture(output, figures, model, data)
    template = template_of(model := open_model(model))
    examples = match_file(
        data, read_options(**reading), template, wants_answers=True, target=target
    ).examples
    figures = choose_figures(figures, template.task, examples, search_of(model) is not None)
    _draw(model, examples, measure(model, examples, "roc" in figures), figures, output)
