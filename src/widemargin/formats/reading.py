"""From a path to its rows, whatever the format. A file is known by its content, not its name."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from widemargin.formats.dataset import DataError, Dataset, naming
from widemargin.formats.decoding import recode
from widemargin.formats.libsvm.data import SparseRows, is_libsvm, read_libsvm
from widemargin.formats.options import NO_HINTS, NO_OPTIONS, Expected, ReadOptions
from widemargin.formats.target import choose_target, tidy_labels
from widemargin.formats.unpacking import read_bytes, source_name, unpack

if TYPE_CHECKING:
    from widemargin.formats.table import Table

_WORKBOOKS = b"PK\3\4", b"\xd0\xcf\x11\xe0"  # .xlsx, and .xls or a locked .xlsx


def read_file(
    path: str | PathLike[str], options: ReadOptions = NO_OPTIONS, expected: Expected = NO_HINTS
) -> "Table | SparseRows":
    """Read a file, a folder, or standard input for "-", with no target chosen."""
    # Each format's library is imported only when it is met: pandas alone takes half a second.
    source = source_name(path)
    with naming(source):
        if options.decimal not in (None, ".", ","):
            raise DataError(f"--decimal must be a point or a comma, not {options.decimal!r}.")
        content = None if Path(path).is_dir() else unpack(read_bytes(path))
        if not isinstance(content, bytes):
            from widemargin.formats.folders import read_files, read_folder

            files = read_files(Path(path)) if content is None else content
            return read_folder(source, files, options.encoding)
        if content.startswith(_WORKBOOKS):
            from widemargin.formats.workbook import read_workbook

            return read_workbook(source, content, options, expected)
        if content.startswith(b"PAR1\x15"):
            from widemargin.formats.parquet import read_parquet

            return read_parquet(source, content, options.decimal or ".")
        content, encoding = recode(content, options.encoding)
        if options.sep is None and is_libsvm(content):
            return read_libsvm(source, content)
        from widemargin.formats.delimited import read_delimited

        return read_delimited(source, content, encoding, options, expected)


def _split_table(table: "Table", target: str | None) -> Dataset:
    name = choose_target(table, target)
    table.refuse_stray_text(table.names)
    labels, features = table.frame[name], table.frame.drop(columns=name)
    if labels.isna().any():
        row = int(labels.isna().argmax())
        raise table.fault(row, name, "is no label. Fill it in or remove the row.")
    codes, distinct = labels.factorize()
    return Dataset(
        features.to_numpy() if all(map(table.is_numeric, features)) else features,
        tidy_labels(distinct.to_numpy())[codes],
        f"{table.description}, labels in {table.title(name)}",
        list(features) if table.has_header else None,
    )


def read_data(
    path: str | PathLike[str],
    target: str | int | None = None,
    *,
    encoding: str | None = None,
    sep: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
) -> Dataset:
    """Read features and labels from a table, a file in LIBSVM's format or a folder of classes.

    `target` names or numbers (from 1) a table's column of labels. Without it, that is the last
    column or, under a header, the one called label, target, class or y. The other options override
    what is found in the file. `X` is an array if every feature is a number, else a DataFrame; a
    missing cell is NaN. LIBSVM's format gives a CSR array.
    """
    target, sheet = (None if each is None else str(each) for each in (target, sheet))
    options = ReadOptions(encoding, sep, header, sheet, decimal)
    rows = read_file(path, options, Expected([target] if target else []))
    if not isinstance(rows, SparseRows):
        return _split_table(rows, target)
    if rows.y is None:
        raise DataError(f"{rows.source}: it has no labels. Start each line with one.")
    return Dataset(rows.X, tidy_labels(rows.y), rows.description, first_index=rows.first_index)
