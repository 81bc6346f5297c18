"""The messages in a file, an mbox, a Maildir, a tree of them, an archive or standard input."""

import io
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

from widemargin.spam import header
from widemargin.spam.charsets import to_text
from widemargin.spam.content import MOST_BYTES
from widemargin.spam.message import AnyMessage, Message

# What mail programs and operating systems keep beside messages, and perhaps our own store.
_CLUTTER = re.compile(
    r"\..*|dovecot[.-].*|.*\.(msf|db|sqlite)(-journal)?|desktop\.ini|__macosx", re.IGNORECASE
)
_TRASHED = re.compile(r"[:;!]2,[A-Z]*T[A-Za-z]*$")  # a flag in the name of a Maildir's file
_BINARY = re.compile(rb"[\0-\x08]")
_OFFICE = b"\xd0\xcf\x11\xe0", b"!BDN", b"PK\3\4"  # .msg, .pst and .xlsx
_QUOTED_FROM = re.compile(rb"\n>(>*From )")

AnyPath = str | os.PathLike[str]
Messages = Iterable[AnyMessage | os.PathLike[str]] | os.PathLike[str]


def _split_mbox(stream: IO[bytes], name: str) -> Iterator[Message]:
    """From after its first line. A line "From ..." in a body is no envelope, even if unquoted."""

    def message(source: str) -> Message:
        return Message.of(_QUOTED_FROM.sub(rb"\n\1", mail), source)

    mail, envelope, count = bytearray(), b"", 0
    for line in iter(partial(stream.readline, MOST_BYTES), b""):
        if envelope:
            if header.FIELD.match(line):
                count += 1
                yield message(f"{name}:{count}")
                mail.clear()
            elif len(mail) < MOST_BYTES:
                mail += envelope
            envelope = b""
        if line.startswith(b"From ") and header.ENVELOPE.match(line):
            envelope = line
        elif len(mail) < MOST_BYTES:
            mail += line
    mail += envelope
    yield message(f"{name}:{count + 1}" if count else name)


def _split_lines(content: bytes, name: str) -> Iterator[Message]:
    for number, line in enumerate(io.StringIO(to_text(content), newline=None), 1):
        if line.strip():
            yield Message(line[:MOST_BYTES].strip(), f"{name}:{number}")


def _unpack(content: bytes, name: str) -> dict[str, bytes]:
    from widemargin.formats.dataset import naming  # slow to import, and seldom needed
    from widemargin.formats.unpacking import unpack

    with naming(name):
        found = unpack(content)
    if isinstance(found, bytes):
        return {name: found}
    return {f"{name}/{member}": found[member] for member in sorted(found)}


def _read_plain(
    start: bytes, stream: IO[bytes], name: str, lines: bool, is_one: bool
) -> Iterator[Message]:
    """`start` is the first line, which has been read."""
    if lines:
        yield from _split_lines(start + stream.read(), name)
        return
    while start.isspace():
        start = stream.readline(MOST_BYTES)
    if header.ENVELOPE.match(start.removeprefix(b"\xef\xbb\xbf")) and not is_one:
        yield from _split_mbox(stream, name)
    elif (content := start + stream.read(MOST_BYTES)).strip():
        yield Message.of(content, name)


def _read(stream: IO[bytes], name: str, lines: bool, is_one: bool = False) -> Iterator[Message]:
    start = stream.readline(MOST_BYTES)
    if not _BINARY.search(start) or header.FIELD.match(start[:80]):
        yield from _read_plain(start, stream, name, lines, is_one)
        return
    for member, content in _unpack(start + stream.read(), name).items():
        if content.startswith(_OFFICE):
            raise ValueError(
                f"{member}: this is a file of Outlook or Office. Save it as .eml, mbox or text."
            )
        inner = io.BytesIO(content)
        yield from _read_plain(inner.readline(MOST_BYTES), inner, member, lines, is_one)


def _walk(folder: Path, lines: bool, passed: set[Path], is_box: bool = False) -> Iterator[Message]:
    """`is_box` is for a Maildir's cur and new. `passed` holds real paths not to enter (again)."""
    real = folder.resolve()
    passed.add(real)
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    is_maildir = {"cur", "new"} <= {entry.name for entry in entries if entry.is_dir()}
    for entry in entries:
        place = Path(entry).resolve() if entry.is_symlink() else real / entry.name
        if _CLUTTER.fullmatch(entry.name) or place in passed:
            continue
        if entry.is_dir():
            if not (is_maildir and entry.name == "tmp"):
                is_inner = is_maildir and entry.name in ("cur", "new")
                yield from _walk(Path(entry), lines, passed, is_inner)
        elif entry.is_file() and not is_maildir and not _TRASHED.search(entry.name):
            # A mail program may rename the file just now.
            with suppress(FileNotFoundError), open(entry, "rb") as stream:  # noqa: PTH123
                yield from _read(stream, entry.path, lines, is_box)


def read_messages(
    path: AnyPath, lines: bool = False, *, skip: Collection[AnyPath] = ()
) -> Iterator[Message]:
    """Each message under `path`, or on standard input for "-".

    A file that is no mbox is one message or, with `lines`, has one on each line. Within a folder,
    hidden files and folders are left out, as are those in `skip`.
    """
    if os.fspath(path) == "-":
        yield from _read(sys.stdin.buffer, "standard input", lines)
        while sys.stdin.buffer.read(MOST_BYTES):  # The sender of a huge mail must get to its end.
            pass
    elif Path(path).is_dir():
        passed = {Path(each).resolve() for each in skip}
        yield from _walk(Path(path), lines, passed, Path(path).name in ("cur", "new"))
    else:
        with Path(path).open("rb") as stream:
            yield from _read(stream, os.fspath(path), lines)


def listed(messages: Messages) -> Iterable[AnyMessage | os.PathLike[str]]:
    if isinstance(messages, AnyMessage):
        raise TypeError("Give a list of messages, or a pathlib.Path to read them from.")
    return [messages] if isinstance(messages, os.PathLike) else messages


def each_message(messages: Messages, skip: Collection[AnyPath] = ()) -> Iterator[Message]:
    for each in listed(messages):
        if isinstance(each, os.PathLike):
            yield from read_messages(each, skip=skip)
        else:
            yield Message.of(each)
