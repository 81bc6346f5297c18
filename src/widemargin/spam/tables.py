"""Messages from a table of label and text."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from widemargin.spam.message import Message

if TYPE_CHECKING:
    from widemargin.formats.table import Table

_WORDS = dict.fromkeys(["spam", "junk", "垃圾", "垃圾邮件", "垃圾短信"], True) | dict.fromkeys(
    ["ham", "not spam", "nonspam", "non-spam", "正常", "正常邮件", "正常短信"], False
)
_FLAGS = dict.fromkeys(["1", "+1", "1.0", "true", "yes"], True) | dict.fromkeys(
    ["0", "-1", "0.0", "false", "no"], False
)
_LABELLED_LINE = re.compile(rb'^"?(sp|h)am"?[\t,;]|[\t,;]"?(sp|h)am"?$', re.IGNORECASE)
_CURE = (
    "A table needs a column of spam and ham, or of 1 and 0, and a column of text. Give other "
    "messages with --spam or --ham."
)


def looks_like_table(path: str | os.PathLike[str]) -> bool:
    """Whether a file's first lines mostly start or end with the label spam or ham."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        lines = file.read(4096).splitlines()
    return 2 * sum(bool(_LABELLED_LINE.search(line)) for line in lines) > len(lines) > 1


def _read(path: str | os.PathLike[str], header: bool | None) -> "Table":
    from widemargin.formats.options import ReadOptions  # These are slow to import.
    from widemargin.formats.reading import read_file
    from widemargin.formats.table import Table

    table = read_file(path, ReadOptions(header=header))
    if not isinstance(table, Table) or len(table.names) < 2:
        raise ValueError(f"{path}: this is no table. {_CURE}")
    return table


def _labels(table: "Table") -> tuple[str, dict[str, bool], list[bool | None]]:
    """The name of the column of labels, what its spellings mean, and whether each row is spam."""
    cells = {name: table.spelled(name).fillna("").str.strip().str.lower() for name in table.names}
    for meanings in _WORDS, _FLAGS:
        found = [name for name in cells if cells[name].isin(meanings).mean() > 0.5]
        if any(not cells[name].equals(cells[found[0]]) for name in found):
            titles = " and ".join(map(table.title, found))
            raise ValueError(f"{table.source}: {titles} could each be the label. Keep only one.")
        for name in found:
            if meanings is _FLAGS and name.lower() in ("ham", "is_ham"):
                meanings = {spelling: not value for spelling, value in meanings.items()}
            return name, meanings, list(map(meanings.get, cells[name]))
    raise ValueError(f"{table.source}: no labels found. {_CURE}")


def read_table(path: str | os.PathLike[str]) -> tuple[list[Message], list[Message]]:
    """The spam and the ham of a table, in any form that `widemargin.read_data` reads."""
    if Path(path).is_dir():
        raise ValueError(f"{path}: a folder has no labels. Give it with --spam or --ham.")
    table = _read(path, None)
    label, meanings, is_spam = _labels(table)
    # Above columns of text a header is hard to tell, but knowing the labels settles it.
    if label.lower() in meanings if table.has_header else is_spam[0] is None:
        if not Path(path).is_file():
            raise ValueError(f"{table.source}: its header is in doubt. Give the table as a file.")
        table = _read(path, not table.has_header)
        label, _, is_spam = _labels(table)
    if None in is_spam:
        complaint = "is neither spam nor ham. Correct or remove the row."
        raise table.fault(is_spam.index(None), label, complaint)
    columns = [table.spelled(name).fillna("") for name in table.names if name != label]
    texts = max(columns, key=lambda column: column.str.len().sum())
    spam: list[Message] = []
    ham: list[Message] = []
    for row, text in enumerate(texts):
        if text.strip():
            (spam if is_spam[row] else ham).append(Message.of(text, table.place(row)))
    return spam, ham
