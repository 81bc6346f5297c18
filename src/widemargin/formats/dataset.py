"""What reading a data file gives, and how it fails."""

from dataclasses import dataclass
from typing import Any

import numpy as np


class DataError(ValueError):
    """A fault in the user's data or options. The message names the place and the cure."""


@dataclass(frozen=True)
class Dataset:
    X: Any  # an array for a table, a CSR matrix for LIBSVM's format
    y: np.ndarray
    description: str  # what was found and assumed, for the report
    feature_names: list[str] | None = None  # from a header
    first_index: int = 1  # in LIBSVM's format, the number of X's first column


def tidy_labels(labels: np.ndarray) -> np.ndarray:
    """Whole numbers as integers. Texts that differ only in case get the first one's spelling."""
    if labels.dtype.kind == "f":
        is_whole = np.abs(labels).max() < 2**53 and not (labels % 1).any()
        return labels.astype(np.int64) if is_whole else labels
    if labels.dtype.kind in "iu":
        return labels
    spellings: dict[str, str] = {}
    texts = (str(label).strip() for label in labels)
    return np.array([spellings.setdefault(text.casefold(), text) for text in texts])
