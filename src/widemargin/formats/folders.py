"""A folder of text files as a table: a row for each file, labelled by the folder it is in."""

import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from widemargin.formats.dataset import DataError, listed, naming
from widemargin.formats.decoding import decode
from widemargin.formats.table import Table
from widemargin.formats.unpacking import visible_parts


def _raise(error: OSError) -> None:
    raise error


def list_files(folder: Path) -> Iterable[tuple[str, Path]]:
    """Class folders may be links, but no link further down is followed, so there is no cycle."""
    for top in folder.iterdir():
        if not visible_parts(top.name):
            continue
        walk = os.walk(top, onerror=_raise) if top.is_dir() else [(str(folder), [], [top.name])]
        for parent, _, names in walk:
            for path in (Path(parent, name) for name in names):
                name = path.relative_to(folder).as_posix()
                if visible_parts(name) and path.is_file():
                    yield name, path


def read_folder(source: str, files: dict[str, bytes], encoding: str | None) -> Table:
    """`files` are by their paths within the folder."""
    if not files:
        raise DataError("it holds no files. Put each class's text files in a folder of its own.")
    parts = {name: PurePosixPath(name).parts for name in sorted(files)}
    names = [name for name in parts if len(parts[name]) > 1]
    if names and all(len(parts[name]) > 2 for name in names):
        inner = listed(dict.fromkeys(parts[name][0] for name in names), 5)
        raise DataError(
            f"its folders ({inner}) hold folders, not text files. Give the one that holds a "
            "folder for each class."
        )
    labels = [unicodedata.normalize("NFC", parts[name][0]) for name in names]
    description = f"a text file to a row, in {len(set(labels)):,} class folders"
    if not names:
        names, description = list(parts), "a text file to a row"
    elif loose := [name for name in parts if len(parts[name]) == 1]:
        description += f", {listed(loose, 5)} skipped as in no class folder"
    texts = []
    for name in names:
        with naming(name):
            texts.append(decode(files[name], encoding).strip() or None)
    columns = {"text": texts, "label": labels} if labels else {"text": texts}
    frame = pd.DataFrame(columns, dtype=str)
    rows = np.arange(1, len(names) + 1)
    return Table(source, frame, True, description, rows, frame.__getitem__, files=names)
