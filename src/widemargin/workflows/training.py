"""Training on a file, and measuring on rows that the model was neither trained nor tuned on."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from widemargin.estimators.device import require_gpu
from widemargin.formats.dataset import DataError
from widemargin.formats.model_file import save
from widemargin.formats.options import Expected, ReadOptions
from widemargin.formats.reading import read_file
from widemargin.preparation.model import PreparedModel
from widemargin.workflows.description import column_facts, model_facts
from widemargin.workflows.evaluation import measure
from widemargin.workflows.examples import Examples
from widemargin.workflows.figures import check_picture, choose_figures
from widemargin.workflows.lesson import Lesson, read_lesson
from widemargin.workflows.matching import Template, match_file, require_answers
from widemargin.workflows.opening import task_of
from widemargin.workflows.outputs import check_output, writing
from widemargin.workflows.progress import stage
from widemargin.workflows.report import Report
from widemargin.workflows.scores import Answers, score, usual_answer
from widemargin.workflows.settings import Settings, divide
from widemargin.workflows.trainer import Trainer

MOST_TRAINING_ROWS_MEASURED = 5_000

HEADLINES = {"classify": "error_rate", "regress": "r2", "novelty": "share_flagged"}

Place = str | PathLike[str]


def _read(
    data: Place, settings: Settings, options: ReadOptions, scheduler: str | None, stack: ExitStack
) -> tuple[Lesson, Examples]:
    """Also returns the rows that are at hand for a picture."""
    if scheduler is not None:
        from widemargin.workflows import cluster  # Dask is optional.

        stack.enter_context(cluster.connected(scheduler))
        return cluster.read_spread_lesson(data, settings)
    hint = Expected([] if settings.target is None else [str(settings.target)])
    lesson = read_lesson(read_file(data, options, hint), settings)
    return lesson, lesson.examples


def _training_answers(model: PreparedModel, examples: Examples) -> Answers:
    """Of a sample, since predicting every row of a large file can take as long as training."""
    rows = np.random.default_rng(0).permutation(len(examples.cells))[:MOST_TRAINING_ROWS_MEASURED]
    rows.sort()
    y = None if examples.y is None else examples.y[rows]
    return Answers.of(model, examples.cells[rows], y, usual_answer(task_of(model), y), None)


def _record(facts: dict[str, Any], test: Place | None) -> dict[str, Any]:
    """What `info` will show. A model file is passed around, so it names no folders."""
    left_out = "format", "rows_without_target", "first_rows_without_target", "confusion_matrix"
    kept = {key: value for key, value in facts.items() if key not in (*left_out, "per_class")}
    if test is not None:
        kept["method"] = kept["method"].replace(str(test), Path(test).name)
    return kept | {"data": Path(facts["data"]).name}


def train(
    data: Place,
    *,
    test: Place | None = None,
    output: Place | None = None,
    plot: Place | None = None,
    figures: Sequence[str] = (),
    scheduler: str | None = None,
    verbose: bool = False,
    **choices: Any,
) -> Report:
    """Train on all of a file, and report how well that works on unseen rows.

    `choices` are the command's other options, such as `target="price"`, `tune=True` or `sep=";"`.
    The model is the report's `model`, and is saved to `output`. `plot` is the file for a picture
    of `figures`. With the address of a Dask `scheduler`, its workers read Parquet files and train.
    With `verbose`, progress is shown on standard error.
    """
    settings, options = divide(choices)
    if test is not None and settings.folds:
        raise DataError("--test takes the place of --folds. Give only one of them.")
    if settings.device == "cuda":
        if scheduler is not None:
            raise DataError("--scheduler trains on the workers' CPUs. Leave out --device.")
        require_gpu(None)
    if output is not None:
        check_output(output, data, test)
    check_picture(plot, figures, data, test, output)
    with ExitStack() as connection:
        with stage("Reading", verbose):
            lesson, shown = _read(data, settings, options, scheduler, connection)
            examples, task, tested = lesson.examples, lesson.task, shown
            trainer = Trainer(lesson, settings, verbose)
            if test is not None:
                columns, width = examples.cells.columns, examples.X.shape[1]
                wanted = Template(lesson.origin, columns, width, task, trainer.classes)
                tested = match_file(test, options, wanted, wants_answers=True).examples
                require_answers(tested, wanted)
        if plot is not None:
            figures = choose_figures(figures, task, tested, settings.tune)
        if test is None:
            answers, method = trainer.cross_validate("roc" in figures)
        model = trainer.fit_all()
        with stage("Measuring", verbose):
            if test is not None:
                answers, method = measure(model, tested, "roc" in figures)
            seen = _training_answers(model, examples)

    assert model.origin_ is not None
    facts = examples.facts() | {"method": method, "measured_rows": 0, HEADLINES[task]: None}
    if answers is not None:
        facts |= score(task, answers, trainer.classes)
    facts["training_rows_measured"] = len(seen.predicted)
    facts[f"training_{HEADLINES[task]}"] = score(task, seen, trainer.classes)[HEADLINES[task]]
    model.origin_ = replace(model.origin_, report=_record(facts, test))
    facts |= {"assumed": lesson.assumed} | model_facts(model) | column_facts(model)

    if output is not None:  # First, so that a picture that fails does not cost the training.
        with writing(output):
            save(model, output)
        facts["saved"] = str(output)
    if plot is not None:
        from widemargin.workflows.pictures import Scene, draw  # Matplotlib is slow to import.

        with stage("Drawing", verbose):
            measured = (answers, method) if answers else (seen, "in training")
            draw(Scene(model, shown, tested, *measured), figures, plot)
        facts["picture"] = str(plot)
    return Report(facts, model)
