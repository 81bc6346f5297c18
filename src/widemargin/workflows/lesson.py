"""From a training file to its task, its target and its features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from widemargin.formats.dataset import DataError, listed
from widemargin.formats.libsvm.data import SparseRows
from widemargin.formats.table import Table
from widemargin.formats.target import choose_target
from widemargin.preparation.columns import has_id_name, identity
from widemargin.preparation.model import Origin, PreparedModel
from widemargin.workflows.examples import Examples, placing
from widemargin.workflows.settings import Settings
from widemargin.workflows.targets import Source, Target, has_answers, plain_target


@dataclass(frozen=True)
class Lesson:
    """A training file, understood."""

    examples: Examples
    task: str
    assumed: list[str]
    origin: Origin
    spellings: dict[Any, str]  # by class
    groups: np.ndarray | None  # a number for each row
    preparation: dict[str, Any]  # the parameters of a `PreparedModel`


def find_columns(table: Table, option: str, given: Sequence[Any] | str | int) -> list[str]:
    """Each is a name, a number from 1, or several of those with commas between."""
    numbered = {str(number): name for number, name in enumerate(table.names, 1)}
    found = []
    for text in map(str, [given] if isinstance(given, str | int) else given):
        for part in [text] if table.find(text) else text.split(","):
            if (name := table.find(part) or numbered.get(part.strip())) is None:
                raise DataError(
                    f"{table.source}: it has no column {part!r} for {option}. The columns are "
                    f"{listed(table.names, 40)}."
                )
            found.append(name)
    return found


def target_name(table: Table, settings: Settings) -> str | None:
    if settings.target is not None or settings.task != "novelty":
        return choose_target(table, None if settings.target is None else str(settings.target))
    return plain_target(table)  # Novelty needs none, so only such a one is set aside.


def _number_groups(frame: pd.DataFrame) -> np.ndarray:
    keys = frame.map(identity, na_action="ignore")
    numbers = keys.groupby(list(keys.columns)).ngroup().to_numpy()
    return np.where(np.isnan(numbers), -1 - np.arange(len(numbers)), numbers)  # each on its own


def _read_features(
    table: Table, target: str | None, rows: np.ndarray, settings: Settings
) -> tuple[pd.DataFrame, list[str], dict[str, Any]]:
    """The rows without the target, the columns that make groups, and those to drop and keep."""
    drop, keep = (find_columns(table, f"--{n}", getattr(settings, n)) for n in ("drop", "keep"))
    grouping = find_columns(table, "--groups", settings.groups or ())
    if target in (drop := list(dict.fromkeys(drop + grouping))):
        raise DataError(
            f"{table.source}: {table.title(target)} is the target, so it cannot be left out or "
            "make groups. Name another with --target."
        )
    texts = table.frame.select_dtypes(exclude=float).columns
    table.refuse_stray_text(
        name for name in texts if name not in (*drop, *keep) and not has_id_name(name)
    )
    frame = table.frame if len(rows) == len(table.frame) else table.frame.iloc[rows]
    preparation = {"drop": drop, "keep": [name for name in keep if name != target]}
    return (
        frame.drop(columns=[target] if target else []),
        list(dict.fromkeys(grouping)),
        preparation,
    )


def read_lesson(source: Source, settings: Settings, sample: Table | None = None) -> Lesson:
    """With a `sample` of a file's rows, the features are those rows', and `source` has only the
    target and the groups, of all rows."""
    task, assumed = settings.task, []
    if isinstance(source, SparseRows):
        if settings.target is not None or settings.drop or settings.keep or settings.groups:
            raise DataError(
                f"{source.source}: LIBSVM's format has no columns to name. Leave out --target, "
                "--drop, --keep and --groups."
            )
        origin = Origin(None, False, None, first_index=source.first_index)
    else:
        table = sample or source
        name = target_name(table, settings)
        origin = Origin(table.names, table.has_header, name, is_folder=bool(table.files))
        if origin.target is None:
            assumed.append("No column is a target. Set one aside with --target.")
        elif settings.target is None and not source.files:
            reason = "by its name" if source.has_header else "the last"
            assumed.append(f"The target is {source.title(origin.target)}, {reason}.")

    rows, y, spellings = np.arange(len(source.lines)), None, dict[Any, str]()
    if task != "novelty":
        if isinstance(source, Table) and task is None:
            source.refuse_stray_text([str(origin.target)])
        target = Target.of(source, origin.target)
        if task is None:
            task, reason = target.task()
            assumed.append(f"The task is to {task}, since the target holds {reason}.")
        rows = target.rows
        y, spellings = target.classes() if task == "classify" else (target.amounts(), {})
        if task == "regress" and y.min() == y.max():
            raise target.fault(f"is always {y[0]:g}. Name another column with --target.")
    elif has_answers(source, origin.target):  # They only break the report down.
        y = Target.of(source, origin.target).of_all_rows()

    own = rows if sample is None else np.isin(sample.lines, source.lines[rows]).nonzero()[0]
    groups, preparation = None, dict[str, Any]()
    if isinstance(source, SparseRows):
        if not (X := source.X).count_nonzero():
            raise DataError(f"{source.source}: its rows have no features. Add index:value pairs.")
    else:
        X, grouping, preparation = _read_features(table, origin.target, own, settings)
        groups = _number_groups(source.frame[grouping].iloc[rows]) if grouping else None
    preparation |= {"scale": settings.scale, "dates": settings.dates}
    with placing(sample or source, own, {}):
        cells = PreparedModel(None, **preparation).survey(X)
    if cells.columns:
        X = X[[each.name for each in cells.columns if each.is_used]]
    examples = Examples(source, rows, X, cells, y)
    origin = replace(origin, digest=examples.digest())
    return Lesson(examples, str(task), assumed, origin, spellings, groups, preparation)
