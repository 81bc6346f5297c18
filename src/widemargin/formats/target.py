"""Which column of a table holds the labels."""

from typing import TYPE_CHECKING

import numpy as np

from widemargin.formats.cells import TARGET_NAMES, name_key
from widemargin.formats.dataset import DataError, listed

if TYPE_CHECKING:
    from widemargin.formats.table import Table


def _named_target(table: "Table") -> str | None:
    # Beside a column with a label's other names, y is a coordinate.
    for wanted in (TARGET_NAMES[:-1], TARGET_NAMES):
        if found := [name for name in table.names if name_key(name) in wanted]:
            return found[0] if len(found) == 1 else None
    return None


def choose_target(table: "Table", target: str | None = None) -> str:
    """`target` is a name, or a number from 1. Without it, only a sure choice is made."""
    names = table.names
    if len(names) == 1:
        raise DataError(
            f"{table.source}: it has only one column, and training needs features and a label. "
            + ("Give a folder of class folders." if table.files else "Add them, or give --sep.")
        )
    if target is None:
        found = _named_target(table) if table.has_header else names[-1]
    else:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        found = table.find(target) or numbered.get(target)
    if found is not None:
        return found
    if not table.has_header:
        fault = f"it has no header, so --target must be a number from 1 to {len(names)}."
    else:
        fault = "say which" if target is None else f"it has no column {target!r}. Say which"
        fault += f" column holds the labels with --target. The columns are {listed(names, 40)}."
    raise DataError(f"{table.source}: {fault}")


def tidy_labels(labels: np.ndarray) -> np.ndarray:
    """Whole numbers as integers. Texts that differ only in case get the first one's spelling."""
    if labels.dtype.kind == "f":
        is_whole = np.abs(labels).max() < 2**53 and not (labels % 1).any()
        return labels.astype(np.int64) if is_whole else labels
    spellings: dict[str, str] = {}
    return np.array([spellings.setdefault(text.casefold(), text) for text in labels])
