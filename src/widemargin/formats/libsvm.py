"""LIBSVM's data format: a label, then `index:value` for each feature that is not zero."""

import io
import re

import numpy as np
from sklearn.datasets import load_svmlight_file

from widemargin.formats.dataset import DataError, Dataset, tidy_labels

_PAIRS = re.compile(r"\s*[-+]?[\d.]\S*\s+(qid:\d+\s+)?\d+:[-+]?[\d.]")
_BARE = re.compile(r"\s*([-+]?[\d.]\S*)?\s*(#.*)?$")


def is_libsvm(lines: list[str]) -> bool:
    """Whether most of the first lines that have any features look like this format's."""
    telling = [line for line in lines[:1000] if not _BARE.match(line)]
    return 2 * sum(bool(_PAIRS.match(line)) for line in telling) > len(telling)


def _parse(lines: list[str]) -> tuple[np.ndarray, np.ndarray]:
    X, y = load_svmlight_file(io.BytesIO("\n".join(lines).encode()), zero_based=True)
    if not (np.isfinite(X.data).all() and np.isfinite(y).all()):
        raise ValueError("a number is not finite")
    return X, y


def _find_fault(lines: list[str]) -> int:
    """The place of the first line that does not parse, by bisection."""
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            _parse(lines[low:middle])
            low = middle
        except (ValueError, OverflowError):
            high = middle
    return low


def read_libsvm(lines: list[str]) -> Dataset:
    try:
        X, y = _parse(lines)
    except (ValueError, OverflowError):
        place = _find_fault(lines)
        raise DataError(
            f"line {place + 1} ({lines[place][:40]!r}) is not in LIBSVM's format. Write a number "
            "for the label, then index:value pairs with rising indices, as in '+1 3:0.5 7:1'."
        ) from None
    first_index = int(not X[:, :1].nnz)  # type: ignore[attr-defined]
    return Dataset(X[:, first_index:], tidy_labels(y), "LIBSVM format", first_index=first_index)
