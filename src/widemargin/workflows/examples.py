"""The rows of a file that a model is trained or measured on."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from widemargin.formats.dataset import DataError
from widemargin.formats.table import Table
from widemargin.preparation.cells import Cells
from widemargin.preparation.faults import CellError
from widemargin.workflows.targets import Source


@dataclass(frozen=True)
class Examples:
    source: Source
    rows: np.ndarray  # the file's rows that are used
    X: Any  # a DataFrame of the columns in use, or a matrix
    cells: Cells  # X, parsed
    y: Any  # an array, or None without answers

    def digest(self) -> str:
        """Tells whether a model is being measured on its own training rows."""
        digest = hashlib.sha256()
        for block in self.cells.numbers, *self.cells.others:
            block = getattr(block, "matrix", block)
            for part in (block.data, block.indices) if sparse.issparse(block) else (block,):
                digest.update(np.ascontiguousarray(part.T).data)
        return digest.hexdigest()[:16]

    def facts(self) -> dict[str, Any]:
        skipped = np.delete(np.arange(len(self.source.lines)), self.rows)
        return {
            "data": self.source.source,
            "format": self.source.description,
            "rows": len(self.rows),
            "rows_without_target": len(skipped),
            "first_rows_without_target": [self.source.place(row) for row in skipped[:10]],
        }


@contextmanager
def placing(source: Source, rows: np.ndarray, names: dict[str, str]) -> Iterator[None]:
    """Give a fault in parsing its place in the file. `names` has the file's for the model's."""
    try:
        yield
    except CellError as error:
        assert isinstance(source, Table)
        name = names.get(error.column, error.column)
        raise source.fault(rows[error.row], name, error.fault) from None
    except DataError:
        raise
    except ValueError as error:
        raise DataError(f"{source.source}: {error}") from None
