"""Reading a new file as the training file was read."""

import re
import warnings
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from widemargin.formats.dataset import DataError, listed, naming
from widemargin.formats.folders import read_folder
from widemargin.formats.libsvm.data import SparseRows
from widemargin.formats.options import Expected, ReadOptions
from widemargin.formats.reading import read_file
from widemargin.formats.table import Table
from widemargin.formats.target import choose_target
from widemargin.formats.unpacking import read_bytes, source_name
from widemargin.preparation.cells import Cells, read_cells
from widemargin.preparation.columns import Column
from widemargin.preparation.model import Origin
from widemargin.workflows.examples import Examples, placing
from widemargin.workflows.outputs import NOT_TEXT
from widemargin.workflows.targets import Source, Target, has_answers, plain_target

TABLES = ".csv", ".tsv", *NOT_TEXT
UNNAMED_TARGET = ""  # of a model from Python, which takes it to come last


@dataclass(frozen=True)
class Template:
    """What a model asks of a file."""

    origin: Origin
    columns: list[Column] | None  # None if it was trained on a matrix
    width: int
    task: str
    classes: np.ndarray | None
    fills_gaps: bool = True


@dataclass(frozen=True)
class Match:
    examples: Examples
    names: dict[str, str]  # the file's name for each of training's columns that it has
    target: str | None


def _by_place(names: list[str], has_header: bool) -> list[str]:
    """Without a header, the reader drops an empty column, whose place must be counted."""
    if has_header or not (last := re.fullmatch(r"column (\d+)", names[-1])):
        return names
    return [f"column {number}" for number in range(1, int(last[1]) + 1)]


def _match_places(
    table: Table, origin: Origin, names: list[str], target: str | None
) -> dict[str, str]:
    trained, given = _by_place(names, origin.has_header), _by_place(table.names, table.has_header)
    features = [name for name in trained if name != origin.target]
    if target is not None:
        given = [name for name in given if name != target]
    elif len(given) == len(features) + 1:
        features = trained if origin.target else [*features, UNNAMED_TARGET]
    if len(given) != len(features):
        raise DataError(
            f"{table.source}: the model needs {len(features)} columns, or {len(features) + 1} with "
            f"the target, not {len(given)}. Give them as in training"
            + (", under their names." if origin.has_header else ".")
        )
    return dict(zip(features, given, strict=True))


def _match_table(
    table: Table, template: Template, target: str | None
) -> tuple[pd.DataFrame, dict[str, str]]:
    origin = template.origin
    columns = template.columns or [
        Column(f"column {number + 1}", "number") for number in range(template.width)
    ]
    trained = origin.names or [each.name for each in columns]
    used = [each for each in columns if each.is_used]
    if origin.has_header and table.has_header:
        names = {name: found for name in trained if (found := table.find(name))}
        if absent := [each.name for each in used if each.name not in names]:
            raise DataError(
                f"{table.source}: it has no column {listed(absent, 10)}, which the model was "
                f"trained on. Add or rename it. The columns are {listed(table.names, 40)}."
            )
    else:
        names = _match_places(table, origin, trained, target)
    given = [names[each.name] for each in used]
    frame = table.frame.reindex(columns=given).set_axis([each.name for each in used], axis=1)
    for column, name, dtype in zip(used, given, frame.dtypes, strict=True):
        if (column.kind == "number") != (dtype.kind == "f") and name in table.frame:
            frame[column.name] = (table.numbers if column.kind == "number" else table.spelled)(name)
    if not template.fills_gaps and (gaps := frame.isna().to_numpy()).any():
        row, place = np.argwhere(gaps)[0]
        raise DataError(
            f"{table.source}: {table.place(row)}, {table.title(given[place])} is empty, and this "
            "model cannot fill in cells. Give it a number."
        )
    return frame, {own: name for own, name in names.items() if name in table.frame}


def _match_pairs(source: SparseRows, template: Template) -> Any:
    if template.columns is not None:
        raise DataError(
            f"{source.source}: it is in LIBSVM's format, but the model was trained on a table. "
            "Give a table with the same columns."
        )
    first = template.origin.first_index
    matrix = source.matrix(source.first_index if first is None else first, template.width)
    if dropped := len(source.pairs.values) - matrix.nnz:
        warnings.warn(
            f"{source.source}: {dropped:,} values of features that training lacked were ignored.",
            stacklevel=2,
        )
    return matrix


def _find_target(table: Table, origin: Origin, names: dict[str, str]) -> str | None:
    if origin.target:
        return names.get(origin.target)
    if not (origin.has_header and table.has_header):
        return names.get(UNNAMED_TARGET)
    # A model from Python names no target, so it is the one column that the model does not know.
    others = set(table.names) - set(names.values())
    return others.pop() if len(others) == 1 else None


def _answers(target: Target, template: Template) -> tuple[np.ndarray, np.ndarray]:
    """The rows to use, and their answers."""
    if template.task == "regress":
        return target.rows, target.amounts()
    if template.classes is not None:
        return target.rows, target.like(template.classes)
    return np.arange(len(target.source.lines)), target.of_all_rows()


def _read(path: str | PathLike[str], options: ReadOptions, origin: Origin) -> Source:
    if origin.is_folder and not Path(path).is_dir() and Path(path).suffix.lower() not in TABLES:
        # This model takes a file for a row, so its lines must not become rows.
        with naming(source := source_name(path)):
            return read_folder(source, {Path(source).name: read_bytes(path)}, options.encoding)
    return read_file(path, options, Expected(origin.names or (), origin.has_header))


def match_file(
    path: str | PathLike[str], options: ReadOptions, template: Template, **wishes: Any
) -> Match:
    return match_source(_read(path, options, template.origin), template, **wishes)


def match_source(
    source: Source, template: Template, *, wants_answers: bool, target: str | int | None = None
) -> Match:
    """With `wants_answers`, a file that has any gives only the rows that have one."""
    origin, names = template.origin, dict[str, str]()
    if isinstance(source, SparseRows):
        X, name = _match_pairs(source, template), None
    else:
        name = None if target is None else choose_target(source, str(target))
        if name is None and not origin.has_header:  # Its place need not be training's.
            name = plain_target(source)
        X, names = _match_table(source, template, name)
        name = name or _find_target(source, origin, names)
    rows, y = np.arange(X.shape[0]), None
    if wants_answers and has_answers(source, name):
        rows, y = _answers(Target.of(source, name), template)
        X = X.iloc[rows] if isinstance(source, Table) else X
    if template.columns is None:
        X = X.to_numpy() if isinstance(source, Table) else X
        cells = Cells(None, X, [])
    else:
        with placing(source, rows, names):
            cells = read_cells(X, template.columns)
    return Match(Examples(source, rows, X, cells, y), names, name)


def require_answers(examples: Examples, template: Template) -> None:
    if examples.y is None and template.task != "novelty":
        target = template.origin.target
        lack = f"no answers in {target!r}" if target and template.origin.has_header else "no labels"
        raise DataError(
            f"{examples.source.source}: it has {lack}, so nothing can be measured on it. Add them, "
            "or use `widemargin predict`."
        )
