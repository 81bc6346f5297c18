"""From a path to a data set."""

import io
from os import PathLike
from pathlib import Path

from charset_normalizer import from_bytes

from widemargin.formats.dataset import DataError, Dataset
from widemargin.formats.libsvm import is_libsvm, read_libsvm
from widemargin.formats.table import read_table

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252", "latin_1"]

# Digits and signs as a Chinese input method or a word processor types them.
_PLAIN_NUMBERS = {ord(plain) + 0xFEE0: plain for plain in "0123456789.+-"} | {
    0x2212: "-",
    0x3000: " ",
}


def read_data(path: str | PathLike[str], target: str | None = None) -> Dataset:
    """Read a text table or a file in LIBSVM's format.

    `target` names or numbers (from 1) a table's column of labels. Without it, that is the last
    column or, under a header, the one called label, target, class or y.
    """
    try:
        match = from_bytes(Path(path).read_bytes(), cp_isolation=ENCODINGS).best()
        if match is None:
            raise DataError("it is not text. Save it as CSV, or unpack it if it is compressed.")
        lines = io.StringIO(str(match).translate(_PLAIN_NUMBERS), newline=None).read().split("\n")
        return read_libsvm(lines) if is_libsvm(lines) else read_table(lines, target)
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}. Check the path.") from None
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
