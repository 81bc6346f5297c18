"""A folder of text files as a table: a row for each file, labelled by the folder it is in."""

import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd

from widemargin.formats.dataset import DataError, listed, naming
from widemargin.formats.decoding import decode
from widemargin.formats.table import Table
from widemargin.formats.unpacking import is_clutter


def read_files(folder: Path, prefix: str = "") -> dict[str, bytes]:
    """By their paths within it. Only a class folder may be a link, so there can be no cycle."""
    files = {}
    for path in folder.iterdir():
        if is_clutter(path.name):
            continue
        if path.is_file():
            files[prefix + path.name] = path.read_bytes()
        elif path.is_dir() and not (prefix and path.is_symlink()):
            files |= read_files(path, f"{prefix}{path.name}/")
    return files


def read_folder(source: str, files: dict[str, bytes], encoding: str | None) -> Table:
    """`files` are by their paths within the folder."""
    if not files:
        raise DataError("it holds no files. Put each class's text files in a folder of its own.")
    parts = {name: name.split("/") for name in sorted(files)}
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
    return Table(source, frame, True, description, rows, lambda name, _: frame[name], files=names)
