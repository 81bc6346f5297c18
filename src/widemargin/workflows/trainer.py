"""Fitting to a lesson's rows: to folds of them, and to all."""

import math
import time
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from widemargin.formats.dataset import DataError
from widemargin.preparation.model import PreparedModel
from widemargin.workflows.description import summarise_search
from widemargin.workflows.examples import placing
from widemargin.workflows.folds import FOLDS, Split, make_splits
from widemargin.workflows.lesson import Lesson
from widemargin.workflows.machines import choose_machine
from widemargin.workflows.novelty import widen_boundary
from widemargin.workflows.progress import stage
from widemargin.workflows.scores import Answers, usual_answer
from widemargin.workflows.settings import Settings

# Past these, one fold measures well enough.
MOST_ROWS_FOR_FOLDS = 10_000
MOST_ROWS_FOR_NESTED_FOLDS = 2_000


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
            from widemargin.workflows import tuning  # It takes half a second to import.

            if not (splits := self._split(rows, FOLDS)):
                raise DataError(
                    f"{self._lesson.examples.source.source}: it has too few rows or groups to "
                    "tune on. Leave out --tune."
                )
            seconds = max(self._seconds / self._searches, 1e-3) if self._settings.max_time else None
            estimator = tuning.make_search(estimator, self._settings, splits, seconds)
        is_long = len(self._cells) > MOST_ROWS_FOR_FOLDS and hasattr(estimator, "kernel")
        if has_bar := self._verbose and is_long:
            estimator.set_params(verbose=True)
        model = PreparedModel(estimator, **self._lesson.preparation)
        with (
            stage(f"{'Tuning' if self._searches else 'Training'} {title}", self._verbose, has_bar),
            placing(self._lesson.examples.source, self._lesson.examples.rows, {}),
            warnings.catch_warnings(),
        ):
            cells, y = self._cells[rows], None if self._y is None else self._y[rows]
            # `keep_best` finishes a fit that the search's time cut short.
            warnings.filterwarnings("ignore", r"Solver terminated early \(max_time")
            model.fit(cells, y)
            if self._lesson.task == "novelty":
                widen_boundary(model, cells, lambda: self._split(rows, FOLDS))
            if hasattr(model.estimator_, "best_estimator_"):
                self._search = summarise_search(model.estimator_)
                self._seconds -= time.monotonic() - started
                self._searches -= 1
                tuning.keep_best(model, cells, y)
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
