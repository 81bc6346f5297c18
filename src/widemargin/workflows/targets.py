"""A file's answers: which task they make, and their values as a model needs them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from widemargin.formats.dataset import DataError, listed
from widemargin.formats.libsvm.data import SparseRows
from widemargin.formats.table import Table
from widemargin.preparation.columns import identity

MOST_WHOLE_CLASSES = 20
MOST_CLASSES = 1000  # The machines, one to a pair, grow with the square.

Source = Table | SparseRows


def plain_target(table: Table) -> str | None:
    """A column whose name leaves no doubt, which y's does."""
    return next(filter(None, map(table.find, ("label", "target", "class"))), None)


def has_answers(source: Source, target: str | None) -> bool:
    if isinstance(source, SparseRows):
        return source.y is not None
    return target is not None and bool(source.frame[target].count())


@dataclass(frozen=True)
class Target:
    source: Source
    name: str | None  # None in LIBSVM's format
    rows: np.ndarray  # those that have an answer
    values: np.ndarray  # theirs: float64, or texts

    @classmethod
    def of(cls, source: Source, name: str | None) -> Self:
        cells = source.y if isinstance(source, SparseRows) else source.frame[name].to_numpy()
        if cells is None:
            raise DataError(f"{source.source}: it has no labels. Start each line with one.")
        rows = pd.notna(cells).nonzero()[0]
        target = cls(source, name, rows, cells[rows])
        if not len(rows):
            raise target.fault("is empty. Fill it in, or name another column with --target.")
        return target

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind == "f"

    @property
    def title(self) -> str:
        if isinstance(self.source, SparseRows):
            return "the label column"
        return self.source.title(str(self.name))

    def fault(self, complaint: str) -> DataError:
        return DataError(f"{self.source.source}: {self.title} {complaint}")

    def task(self) -> tuple[str, str]:
        """The task, and the reason for it."""
        if not self.is_numeric:
            return "classify", "text"
        if (self.values % 1).any():
            return "regress", "fractions"
        count = len(np.unique(self.values))
        if count > MOST_WHOLE_CLASSES:
            raise self.fault(
                f"has {count:,} different whole numbers, which may be amounts or classes. Give "
                "--task regress or --task classify."
            )
        return "classify", f"{count} different whole numbers"

    def amounts(self) -> np.ndarray:
        if isinstance(self.source, SparseRows):
            return self.values
        numbers = self.source.numbers(str(self.name))[self.rows]
        if np.isnan(numbers).any():  # a dash or the like, in a column that is otherwise text
            raise self.fault("has cells that are no numbers. Correct or empty them.")
        return numbers

    def _spelled(self, rows: np.ndarray) -> np.ndarray:
        if isinstance(self.source, SparseRows):
            return self.source.spelled_labels(rows)
        return self.source.spelled(str(self.name), rows).to_numpy()

    def labels(self) -> tuple[np.ndarray, dict[Any, str]]:
        """Each row's class, as an integer if all can be, and how each class is first spelled."""
        codes, distinct = pd.factorize(self.values)
        spelled = self._spelled(self.rows[np.unique(codes, return_index=True)[1]])
        if not self.is_numeric:
            firsts: dict[str, str] = {}
            distinct = spelled = np.array([firsts.setdefault(identity(s), s) for s in spelled])
        elif (distinct % 1).any():
            distinct = distinct.astype(str)
        elif np.abs(distinct).max() < 2**53:
            distinct = distinct.astype(np.int64)
        else:  # Long codes, which floats cannot tell apart.
            return Target(self.source, self.name, self.rows, self._spelled(self.rows)).labels()
        return distinct[codes], dict(zip(distinct.tolist(), map(str, spelled), strict=True))

    def of_all_rows(self) -> np.ndarray:
        """As `labels`, with None for a row that has none."""
        labels = np.full(len(self.source.lines), None, object)
        labels[self.rows] = self.labels()[0].tolist()
        return labels

    def classes(self) -> tuple[np.ndarray, dict[Any, str]]:
        """As `labels`, if they can be learned."""
        labels, spellings = self.labels()
        count, rows = len(spellings), len(labels)
        if count < 2:
            raise self.fault(
                f"has only {listed(spellings.values())}, and training needs two classes. Name "
                "another column with --target, or give --task novelty."
            )
        if count > MOST_CLASSES or count == rows > 2 or 2 * count > rows > MOST_WHOLE_CLASSES:
            raise self.fault(
                f"has {count:,} different labels in {rows:,} rows, too many for classes. Name "
                f"another column with --target{', or give --task regress' * self.is_numeric}."
            )
        return labels, spellings

    def like(self, classes: np.ndarray) -> np.ndarray:
        """The labels as a model's classes. One that it does not know stays text."""
        known = {identity(each): each for each in classes.tolist()}
        codes, distinct = pd.factorize(self.labels()[0])
        if not any(identity(each) in known for each in distinct):
            raise self.fault(
                f"has {listed(distinct.tolist(), 5)}, but the classes in training were "
                f"{listed(classes.tolist(), 5)}. Spell them alike."
            )
        return np.array([known.get(identity(each), str(each)) for each in distinct], object)[codes]
