"""The archive: `model.json`, and a `.npy` file for each array, none of them compressed."""

import json
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from widemargin.formats.dataset import DataError
from widemargin.formats.writing import replacing
from widemargin.runtime.memory import total_memory

FORMAT = "widemargin model"
VERSION = 1
INDEX = "model.json"
LARGEST_INDEX = 128 << 20  # bytes
_NO_MODEL = "it is not a widemargin model. Give a file that `widemargin train -o` wrote."


class UnknownName(Exception):
    """The file uses a type, a parameter or an attribute that this release does not have."""


def write(path: str | os.PathLike[str], model: Any, arrays: dict[str, np.ndarray]) -> None:
    head = {"format": FORMAT, "version": VERSION, "release": metadata.version("widemargin")}
    index = json.dumps(head | {"model": model}, allow_nan=False, separators=(",", ":"))
    if len(index) > LARGEST_INDEX:
        raise ValueError(f"The model's names and labels exceed {LARGEST_INDEX >> 20} MB.")
    # A ZipInfo has a fixed date, so the same model always gives the same bytes.
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(INDEX), index)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # The checksum is compared only at the end.
            raise ValueError(f"{name} is longer than its array")
    return array


def _read_index(archive: zipfile.ZipFile, file_size: int) -> dict[str, Any]:
    if INDEX not in archive.namelist():
        raise DataError(_NO_MODEL)
    size = sum(member.file_size for member in archive.infolist())
    if size > file_size:
        raise DataError(
            f"it is oversized: its {file_size:,} bytes would unpack to {size:,}, and a model "
            "file is never compressed. Use the file as it was saved."
        )
    if size > total_memory():
        raise DataError(f"its {size:,} bytes exceed this computer's memory. Use a larger one.")
    if archive.getinfo(INDEX).file_size > LARGEST_INDEX:
        raise DataError(f"it is oversized: {INDEX} exceeds {LARGEST_INDEX >> 20} MB. Train again.")
    index = json.loads(archive.read(INDEX))
    if index["format"] != FORMAT:
        raise ValueError(f"its format is {index['format']!r}")
    return index


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[tuple[Any, Callable[[str], np.ndarray]]]:
    """The model's description and a reader of its arrays. Any fault in using them is the file's."""
    with Path(path).open("rb") as file:
        try:
            if file.read(2) != b"PK":
                raise DataError(_NO_MODEL)
            with zipfile.ZipFile(file) as archive:
                index = _read_index(archive, os.fstat(file.fileno()).st_size)
                try:
                    if index["version"] > VERSION:
                        raise UnknownName(f"version {index['version']} of the format")
                    yield index["model"], cache(partial(_read_array, archive))
                except UnknownName as name:
                    raise DataError(
                        f"it is newer than this release: widemargin {index.get('release')} wrote "
                        f"it with {name}. Upgrade widemargin."
                    ) from None
        except DataError as error:
            raise DataError(f"{path}: {error}") from None
        except Exception as error:  # zipfile, json and NumPy each raise many kinds.
            raise DataError(
                f"{path}: the model file is damaged ({error}). Restore it from a copy, or train "
                "again."
            ) from error
