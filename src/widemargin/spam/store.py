"""The SQLite file of messages and the model. docs/spam.md describes its format."""

import json
import os
import sqlite3
import sys
import zlib
from array import array
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from widemargin import text
from widemargin.spam.content import Content
from widemargin.spam.features import RECIPE, SLOTS
from widemargin.spam.model import Calibration, Model

APPLICATION, FORMAT = int.from_bytes(b"WMSP", "big"), 1
READER_PATIENCE, WRITER_PATIENCE = 60, 3600  # seconds

_SCHEMA = f"""
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE messages (
    number INTEGER PRIMARY KEY,
    identity BLOB NOT NULL UNIQUE,
    is_spam INTEGER NOT NULL,
    held_out_score REAL,
    scored_at INTEGER
);
CREATE TABLE contents (
    number INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    content BLOB NOT NULL
);
CREATE TABLE features (
    number INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    slots BLOB NOT NULL
);
CREATE TABLE duals (
    number INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    dual REAL NOT NULL
);
CREATE TABLE model (
    tokenizer INTEGER NOT NULL,
    recipe INTEGER NOT NULL,
    updates INTEGER NOT NULL,
    intercept REAL NOT NULL,
    slope REAL NOT NULL,
    offset REAL NOT NULL,
    spam_score REAL NOT NULL,
    weights BLOB NOT NULL
)"""


class StoreError(ValueError):
    """The store is missing, damaged, busy or from a later release."""


class Summary(NamedTuple):
    """The model's row, less its weights."""

    tokenizer: int
    recipe: int
    updates: int
    intercept: float
    slope: float
    offset: float
    spam_score: float

    @property
    def is_current(self) -> bool:
        return (self.tokenizer, self.recipe) == (text.VERSION, RECIPE)

    @property
    def calibration(self) -> Calibration:
        return Calibration(self.slope, self.offset, self.spam_score)


class Standings(NamedTuple):
    """Each has an entry for every message."""

    numbers: tuple[int, ...] = ()
    identities: tuple[bytes, ...] = ()
    is_spam: tuple[int, ...] = ()
    held_out_scores: tuple[float | None, ...] = ()  # None until the message is trained on
    scored_at: tuple[int | None, ...] = ()  # None also after a change of label


def default_path() -> Path:
    from platformdirs import user_data_path

    return user_data_path("widemargin", appauthor=False) / "spam.db"


def compress(content: Content) -> bytes:
    """As `Store.add` takes it."""
    return zlib.compress(json.dumps(content._asdict()).encode(), 1)


class Store:
    """One transaction. Others see none of it before it ends, and none if it fails."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run, self._run_each = connection.execute, connection.executemany
        self._open_blob = connection.blobopen

    def summary(self) -> Summary | None:
        row = self._run(f"SELECT {', '.join(Summary._fields)} FROM model").fetchone()
        return Summary(*row) if row else None

    def model(self, summary: Summary) -> Model:
        weights = array("f")
        with self._open_blob("model", "weights", 1, readonly=True) as blob:
            if len(blob) != SLOTS * weights.itemsize:
                raise sqlite3.DatabaseError("its weights are cut short")
            while piece := blob.read(1 << 16):  # Whole, they would be copied to fresh memory twice.
                weights.frombytes(piece)
        if sys.byteorder == "big":
            weights.byteswap()
        return Model(weights, summary.intercept, summary.calibration)

    def set_model(
        self, updates: int, intercept: float, calibration: Calibration, weights: bytes
    ) -> None:
        row = text.VERSION, RECIPE, updates, intercept, *calibration, weights
        columns = ", ".join([*Summary._fields, "weights"])
        self._run(f"REPLACE INTO model (rowid, {columns}) VALUES (1{', ?' * len(row)})", row)

    def discard_training(self) -> None:
        """Everything but the messages and their labels, from which it can be made again."""
        for table in "model", "features", "duals":
            self._run(f"DELETE FROM {table}")
        self._run("UPDATE messages SET held_out_score = NULL, scored_at = NULL")

    def label(self, identity: bytes) -> bool | None:
        """Whether the message is spam, or None if it is not here."""
        row = self._run("SELECT is_spam FROM messages WHERE identity = ?", [identity]).fetchone()
        return bool(row[0]) if row else None

    def standings(self) -> Standings:
        return Standings(*zip(*self._run("SELECT * FROM messages ORDER BY number"), strict=True))

    def add(self, identity: bytes, is_spam: bool, content: bytes) -> int:
        insert = "INSERT INTO messages (identity, is_spam) VALUES (?, ?)"
        number = self._run(insert, (identity, is_spam)).lastrowid
        assert number is not None
        self._run("INSERT INTO contents VALUES (?, ?)", (number, content))
        return number

    def relabel(self, identity: bytes, is_spam: bool) -> bool:
        """Returns whether that changed it."""
        change = (
            "UPDATE messages SET is_spam = ?, scored_at = NULL WHERE identity = ? AND is_spam = ?"
        )
        return bool(self._run(change, (is_spam, identity, not is_spam)).rowcount)

    def remove(self, identity: bytes) -> bool:
        return bool(self._run("DELETE FROM messages WHERE identity = ?", [identity]).rowcount)

    def content(self, number: int) -> Content:
        row = self._run("SELECT content FROM contents WHERE number = ?", [number]).fetchone()
        try:
            return Content(**json.loads(zlib.decompress(row[0])))
        except (zlib.error, ValueError, TypeError):
            raise sqlite3.DatabaseError(f"message {number} cannot be read") from None

    def set_held_out_scores(self, scores: Iterable[tuple[float, int]], update: int) -> None:
        change = f"UPDATE messages SET held_out_score = ?, scored_at = {update:d} WHERE number = ?"
        self._run_each(change, scores)

    def features(self) -> dict[int, bytes]:
        """Of the messages near the margin."""
        return dict(self._run("SELECT number, slots FROM features"))

    def change_features(self, added: Iterable[tuple[int, bytes]], dropped: Iterable[int]) -> None:
        self._run_each("DELETE FROM features WHERE number = ?", zip(dropped))
        self._run_each("INSERT INTO features VALUES (?, ?)", added)

    def duals(self) -> dict[int, float]:
        return dict(self._run("SELECT number, dual FROM duals"))

    def set_duals(self, duals: Iterable[tuple[int, float]]) -> None:
        self._run("DELETE FROM duals")
        self._run_each("INSERT INTO duals VALUES (?, ?)", duals)


def _missing(path: Path) -> StoreError:
    return StoreError(f"{path}: nothing has been learned yet. Run `widemargin spam learn` first.")


def _create(path: Path) -> None:
    """Empty and private. SQLite gives its journal the same permissions."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    # Closing a file that existed would release this process's locks on it.
    with suppress(FileExistsError):
        os.close(os.open(path.resolve(), os.O_CREAT | os.O_EXCL, 0o600))


def _take_turn(connection: sqlite3.Connection) -> None:
    """Waits a second at a time, since Ctrl-C cannot end SQLite's own wait."""
    for seconds_left in range(WRITER_PATIENCE, -1, -1):
        try:
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA secure_delete = ON")  # A forgotten message leaves no trace.
            # Changes stay in memory, so that readers wait only while they are committed.
            connection.execute("PRAGMA cache_spill = OFF")
            connection.execute("BEGIN IMMEDIATE")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not seconds_left:
                raise


def _check_format(connection: sqlite3.Connection, path: Path, may_create: bool) -> None:
    application, version, changes = (
        connection.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("application_id", "user_version", "schema_version")
    )
    if not (application or version or changes):  # empty, as after a first run that was killed
        if not may_create:
            raise _missing(path)
        path.chmod(0o600)
        for statement in _SCHEMA.split(";"):
            connection.execute(statement)
    elif application != APPLICATION:
        raise StoreError(f"{path}: this database is not a spam store. Name another with --db.")
    elif version > FORMAT:
        raise StoreError(f"{path}: the store is from a later release. Upgrade widemargin.")


@contextmanager
def opened(path: Path, is_writing: bool = False, may_create: bool = False) -> Iterator[Store]:
    """Writers take turns. A reader sees the state that the last one left."""
    if may_create:
        _create(path)
    elif not path.exists():
        raise _missing(path)
    try:
        with closing(sqlite3.connect(path.absolute(), 1, isolation_level=None)) as connection:
            if is_writing:
                _take_turn(connection)
            else:
                connection.execute("BEGIN")
            connection.execute(f"PRAGMA busy_timeout = {1000 * READER_PATIENCE}")
            _check_format(connection, path, may_create)
            yield Store(connection)
            connection.execute("COMMIT")
    except sqlite3.OperationalError as error:
        raise StoreError(f"{path}: {error}. The store is as it was.") from None
    except sqlite3.DatabaseError as error:
        raise StoreError(
            f"{path}: it is damaged, or no spam store ({error}). Restore it, or name another "
            "with --db."
        ) from None
