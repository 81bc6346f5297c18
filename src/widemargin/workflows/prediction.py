"""Predicting a file's rows."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from widemargin.formats.dataset import DataError
from widemargin.formats.spreadsheet import as_text
from widemargin.formats.table import Table, unique_names
from widemargin.formats.writing import replacing
from widemargin.preparation.columns import has_id_name
from widemargin.preparation.model import PreparedModel
from widemargin.workflows.matching import Match, match_file
from widemargin.workflows.opening import open_model, task_of, template_of, warn_of_new_categories
from widemargin.workflows.outputs import NOT_TEXT, check_output, writing
from widemargin.workflows.settings import read_options


def _ids(model: PreparedModel, match: Match) -> list[tuple[str, Any]]:
    """The column that best tells the rows apart, if there is one."""
    table = match.examples.source
    if not isinstance(table, Table):
        return []
    if table.files:
        return [("file", list(table.files))]
    columns = {match.names[c.name]: c for c in model.columns_ or [] if c.name in match.names}
    ids = [name for name, column in columns.items() if column.kind == "id"]
    used = {name for name, column in columns.items() if column.is_used} | {match.target}
    named = [name for name in ids + table.names if name not in used and has_id_name(name)]
    return [(name, table.spelled(name).array) for name in (named + ids)[:1]]


def _answers(model: PreparedModel, match: Match, proba: bool) -> list[tuple[str, Any]]:
    origin, task, cells = model.origin_, task_of(model), match.examples.cells
    title = origin.target if origin and origin.has_header and origin.target else "prediction"
    if task == "regress":
        return [(title, model.predict(cells))]
    if task == "novelty":
        scores = model.decision_function(cells)
        return [("prediction", np.where(scores >= 0, "normal", "novel")), ("score", scores)]
    spellings = (origin and origin.spellings) or [str(each) for each in model.classes_]
    chosen = pd.Index(model.classes_).get_indexer(model.predict(cells))
    answers = [(title, np.array(spellings, object)[chosen])]
    if proba:
        answers += zip(
            (f"P({each})" for each in spellings), model.predict_proba(cells).T, strict=True
        )
    return answers


def predict(
    model: Any,
    data: str | PathLike[str],
    *,
    output: str | PathLike[str] | None = None,
    proba: bool = False,
    **reading: Any,
) -> pd.DataFrame:
    """A row for each of the file's: its id if it has one, and what the model, or model file, says.

    Labels are text, spelled as in training. `output` is a CSV or TSV file to write this to.
    """
    if output is not None:
        if Path(output).suffix.lower() in NOT_TEXT:
            raise DataError(f"{output}: predictions are written as text. Name a .csv or .tsv file.")
        check_output(output, model, data)
    name, model = model if isinstance(model, str | PathLike) else "model", open_model(model)
    if proba and not hasattr(model, "predict_proba"):
        cure = "Train it with --proba" if task_of(model) == "classify" else "Leave out --proba"
        raise DataError(f"{name}: it gives no probabilities. {cure}.")
    match = match_file(data, read_options(**reading), template_of(model), wants_answers=False)
    warn_of_new_categories(model, match.examples.cells, match.examples.source.source)
    names, columns = zip(*_ids(model, match), *_answers(model, match, proba), strict=True)
    table = pd.DataFrame(dict(zip(unique_names(names), columns, strict=True)))
    if output is not None:
        text = as_text(table, "\t" if Path(output).suffix.lower() == ".tsv" else ",")
        # Excel takes a file without the mark to be in the system's code page.
        with writing(output), replacing(output, "ascii" if text.isascii() else "utf-8-sig") as file:
            file.write(text)
    return table
