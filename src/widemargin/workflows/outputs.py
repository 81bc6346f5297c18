"""Files that a job writes. Their paths are checked before the work rather than after it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from widemargin.formats.dataset import DataError

NOT_TEXT = ".xlsx", ".xls", ".ods", ".parquet", ".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz"


def check_output(output: str | os.PathLike[str], *others: Any) -> None:
    """`others` are the job's other files, which this one must not replace."""
    path = Path(output)
    with writing(path):
        if path.is_dir():
            raise DataError(f"{path}: it is a folder. Give the name of a file.")
        if not path.parent.is_dir():
            raise DataError(f"{path}: the folder {path.parent} does not exist. Create it first.")
        if path.exists() and not path.is_file():  # such as /dev/stdout
            return
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise DataError(f"{path}: it is read-only. Choose another name or folder.")
        for other in (Path(each) for each in others if isinstance(each, str | os.PathLike)):
            are_there = path.exists() and other.exists()
            if path.samefile(other) if are_there else path.resolve() == other.resolve():
                raise DataError(f"{path}: this command also uses that file. Choose another name.")


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DataError(
            f"{path}: {error.strerror}. Close it if it is open, or choose another name or folder."
        ) from None
