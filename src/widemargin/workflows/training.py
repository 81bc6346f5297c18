"""Training on a file, and measuring on rows that the model was neither trained nor tuned on."""

import math
import time
import warnings
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from widemargin.formats.dataset import DataError
from widemargin.formats.model_file import save
from widemargin.formats.options import Expected
from widemargin.formats.reading import read_file
from widemargin.preparation.model import PreparedModel
from widemargin.workflows.description import column_facts, model_facts
from widemargin.workflows.evaluation import measure
from widemargin.workflows.examples import Examples, Lesson, placing, read_lesson
from widemargin.workflows.figures import check_picture, choose_figures
from widemargin.workflows.folds import FOLDS, Split, make_splits
from widemargin.workflows.machines import choose_machine
from widemargin.workflows.matching import Template, match_file, require_answers
from widemargin.workflows.opening import task_of
from widemargin.workflows.outputs import check_output, writing
from widemargin.workflows.progress import stage
from widemargin.workflows.report import Report
from widemargin.workflows.scores import Answers, score, usual_answer
from widemargin.workflows.settings import Settings, divide
from widemargin.workflows.tuning import keep_best, make_search, summarise_search

# Past these, one fold measures well enough.
MOST_ROWS_FOR_FOLDS = 10_000
MOST_ROWS_FOR_NESTED_FOLDS = 2_000

MOST_TRAINING_ROWS_MEASURED = 5_000

HEADLINES = {"classify": "error_rate", "regress": "r2", "novelty": "share_flagged"}

Place = str | PathLike[str]


class Trainer:
    """Fits the preparation and the machine, and makes the search, on whichever rows it is given."""

    def __init__(self, lesson: Lesson, settings: Settings, verbose: bool) -> None:
        self._lesson, self._settings, self._verbose = lesson, settings, verbose
        self._cells, self._y = lesson.examples.cells, lesson.examples.y
        self._machine = choose_machine(settings, lesson.task, self._cells)
        self._seconds = settings.max_time or math.inf  # for the searches that are still to come
        self._searches = int(settings.tune)
        self._search: dict[str, Any] | None = None
        self.classes = np.unique(self._y) if lesson.task == "classify" else None

    def _split(self, rows: Any, folds: int) -> list[Split]:
        classes = None if self.classes is None else self._y[rows]
        groups = None if self._lesson.groups is None else self._lesson.groups[rows]
        count = len(np.arange(len(self._cells))[rows])
        return make_splits(count, folds, classes, groups, self._settings.seed)

    def fit(self, title: str, rows: Any = slice(None)) -> PreparedModel:
        estimator, started = clone(self._machine), time.monotonic()
        if self._searches:
            if not (splits := self._split(rows, FOLDS)):
                raise DataError(
                    f"{self._lesson.examples.source.source}: it has too few rows or groups to "
                    "tune on. Leave out --tune."
                )
            seconds = max(self._seconds / self._searches, 1e-3) if self._settings.max_time else None
            estimator = make_search(estimator, self._settings, splits, seconds)
        has_bar = self._verbose and len(self._cells) > MOST_ROWS_FOR_FOLDS
        if has_bar := has_bar and hasattr(estimator, "kernel"):
            estimator.set_params(verbose=True)
        model = PreparedModel(estimator, **self._lesson.preparation)
        with (
            stage(f"{'Tuning' if self._searches else 'Training'} {title}", self._verbose, has_bar),
            placing(self._lesson.examples.source, self._lesson.examples.rows, {}),
            warnings.catch_warnings(),
        ):
            cells, y = self._cells[rows], None if self._y is None else self._y[rows]
            warnings.filterwarnings("ignore", r"Solver terminated early \(max_time")
            model.fit(cells, y)
            if hasattr(model.estimator_, "best_estimator_"):
                self._search = summarise_search(model.estimator_)
                self._seconds -= time.monotonic() - started
                self._searches -= 1
                keep_best(model, cells, y)
        model.estimator = clone(model.estimator_.set_params(verbose=False))
        return model

    def cross_validate(self, wants_scores: bool) -> tuple[Answers | None, str]:
        settings = self._settings
        splits = self._split(slice(None), settings.folds or FOLDS)
        most = MOST_ROWS_FOR_NESTED_FOLDS if settings.tune else MOST_ROWS_FOR_FOLDS
        is_held_out = not settings.folds and len(self._cells) > most
        if is_held_out:
            splits = splits[:1]
        elif settings.tune:
            self._searches += len(splits)
        parts = []
        for number, (kept, held) in enumerate(splits, 1):
            title = f"on {len(kept):,} rows" if is_held_out else f"fold {number} of {len(splits)}"
            model, y = self.fit(title, kept), self._y
            usual = None if y is None else usual_answer(self._lesson.task, y[kept])
            actual, classes = None if y is None else y[held], self.classes if wants_scores else None
            parts.append(Answers.of(model, self._cells[held], actual, usual, classes))
            if is_held_out:  # The parameters that were measured are the ones to keep.
                self._machine = model.estimator
        if not parts:
            return None, "there are too few rows or groups to hold any out"
        method = f"by {'nested ' * settings.tune}{len(splits)}-fold cross-validation"
        if is_held_out:
            method = f"on {len(splits[0][1]):,} held-out rows"
        return Answers.joined(parts), method + ", whole groups at a time" * bool(settings.groups)

    def fit_all(self) -> PreparedModel:
        model, lesson = self.fit(f"on all {len(self._cells):,} rows"), self._lesson
        classes = [] if self.classes is None else self.classes.tolist()
        model.origin_ = replace(
            lesson.origin,
            spellings=[lesson.spellings[each] for each in classes] or None,
            usual=usual_answer(lesson.task, self._y),
            tuning=self._search,
        )
        return model


def _training_answers(model: PreparedModel, examples: Examples) -> Answers:
    """Of a sample, since predicting every row of a large file can take as long as training."""
    rows = np.random.default_rng(0).permutation(len(examples.cells))[:MOST_TRAINING_ROWS_MEASURED]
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
    verbose: bool = False,
    **choices: Any,
) -> Report:
    """Train on all of a file, and report how well that works on unseen rows.

    `choices` are the command's other options, such as `target="price"`, `tune=True` or `sep=";"`.
    The model is the report's `model`, and is saved to `output`. `plot` is the file for a picture
    of `figures`. With `verbose`, progress is shown on standard error.
    """
    settings, options = divide(choices)
    if test is not None and settings.folds:
        raise DataError("--test takes the place of --folds. Give only one of them.")
    if output is not None:
        check_output(output, data, test)
    check_picture(plot, figures, data, test, output)
    with stage("Reading", verbose):
        hint = Expected([] if settings.target is None else [str(settings.target)])
        lesson = read_lesson(read_file(data, options, hint), settings)
        examples, task, trainer = lesson.examples, lesson.task, Trainer(lesson, settings, verbose)
        tested = examples
        if test is not None:
            width = examples.X.shape[1]
            wanted = Template(
                lesson.origin, examples.cells.columns, width, task, trainer.classes, True
            )
            tested = match_file(test, options, wanted, wants_answers=True).examples
            require_answers(tested, wanted)
    if plot is not None:
        figures = choose_figures(figures, task, tested, settings.tune)

    if test is None:
        answers, method = trainer.cross_validate("roc" in figures)
    model = trainer.fit_all()
    assert model.origin_ is not None
    with stage("Measuring", verbose):
        if test is not None:
            answers, method = measure(model, tested, "roc" in figures)
        seen = _training_answers(model, examples)
    facts = examples.facts() | {"method": method, "measured_rows": 0, HEADLINES[task]: None}
    if answers is not None:
        facts |= score(task, answers, trainer.classes)
    facts["training_rows_measured"] = len(seen.predicted)
    facts[f"training_{HEADLINES[task]}"] = score(task, seen, trainer.classes)[HEADLINES[task]]
    model.origin_ = replace(model.origin_, report=_record(facts, test))
    facts |= {"assumed": lesson.assumed} | model_facts(model) | column_facts(model)

    picture = None
    if plot is not None:
        from widemargin.workflows.pictures import Scene, draw, save_picture  # Matplotlib is slow.

        with stage("Drawing", verbose):
            measured = (answers, method) if answers else (seen, "in training")
            picture = draw(Scene(model, examples, tested, *measured), figures, plot)
    if output is not None:
        with writing(output):
            save(model, output)
        facts["saved"] = str(output)
    if plot is not None and picture is not None:
        save_picture(picture, plot)
        facts["picture"] = str(plot)
    return Report(facts, model)
