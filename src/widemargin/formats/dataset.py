"""What reading a data file gives, and how it fails."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np  # Scoring spam raises these errors, and has no time for NumPy.


class DataError(ValueError):
    """A fault in the user's data or options. The message names the place and the cure."""


@dataclass(frozen=True)
class Dataset:
    X: Any  # an array if all is numbers, else a DataFrame; a CSR array for LIBSVM's format
    y: "np.ndarray"
    description: str  # what was found and assumed, for the report
    feature_names: list[str] | None = None  # from a header
    first_index: int = 1  # in LIBSVM's format, the number of X's first column


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Start the message of any fault with the name of the file."""
    try:
        yield
    except OSError as error:
        raise DataError(f"{error.filename or source}: {error.strerror}. Check the path.") from None
    except DataError as error:
        raise DataError(f"{source}: {error}") from None


def listed(names: Iterable[object], most: int = 30) -> str:
    shown = [repr(name) for name in names]
    return ", ".join(shown[:most]) + ", ..." * (len(shown) > most)
