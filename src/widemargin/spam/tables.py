"""Messages from a table of label and text."""

import os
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
_CURE = "A table needs a column of spam and ham, or of 1 and 0, and a column of text."


def _labels(table: "Table") -> tuple[str, list[bool]]:
    """The name of the column of labels, and whether each row is spam."""
    cells = {name: table.spelled(name).fillna("").str.strip().str.lower() for name in table.names}
    for meanings in _WORDS, _FLAGS:
        is_label = {name: column.isin(meanings).to_numpy() for name, column in cells.items()}
        found = [name for name in cells if is_label[name].mean() > 0.5]
        if len(found) > 1 and not all(cells[name].equals(cells[found[0]]) for name in found):
            titles = " and ".join(map(table.title, found))
            raise ValueError(f"{table.source}: {titles} could each be the label. Keep only one.")
        for name in found:
            if not is_label[name].all():
                row = int(is_label[name].argmin())
                raise table.fault(row, name, "is neither spam nor ham. Correct or remove the row.")
            is_reversed = meanings is _FLAGS and name.lower() in ("ham", "is_ham")
            return name, [meanings[cell] != is_reversed for cell in cells[name]]
    raise ValueError(f"{table.source}: no labels found. {_CURE} Give mail with --spam or --ham.")


def read_table(path: str | os.PathLike[str]) -> tuple[list[Message], list[Message]]:
    """The spam and the ham of a table, in any form that `widemargin.read_data` reads."""
    from widemargin.formats.reading import read_file
    from widemargin.formats.table import Table

    if Path(path).is_dir():
        raise ValueError(f"{path}: a folder has no labels. Give it with --spam or --ham.")
    table = read_file(path)
    if not isinstance(table, Table) or len(table.names) < 2:
        raise ValueError(f"{path}: this is no table. {_CURE} Give mail with --spam or --ham.")
    label, is_spam = _labels(table)
    columns = [table.spelled(name).fillna("") for name in table.names if name != label]
    texts = max(columns, key=lambda column: column.str.len().sum())
    spam: list[Message] = []
    ham: list[Message] = []
    for row, text in enumerate(texts):
        if text.strip():
            (spam if is_spam[row] else ham).append(Message.of(text, table.place(row)))
    return spam, ham
