"""Compressed files and archives, known by their first bytes, and the limit on what they hold."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import IO, Any

from widemargin.formats.dataset import DataError
from widemargin.formats.decoding import decode

ALWAYS_ALLOWED, MOST_BYTES = 64 << 20, 2 << 30
MOST_RATIO = 500  # Sparse tables of zeros and ones reach about 200.

_COMPRESSED: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}
_UNSUPPORTED = rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a"  # Zstandard, 7-Zip and RAR
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}
_UTF8_NAME = 0x800
DAMAGE = (
    *(OSError, EOFError, RuntimeError),  # The last is for a password or an unknown method.
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, UnicodeError),
)


def _limit(packed: int) -> int:
    return min(max(ALWAYS_ALLOWED, MOST_RATIO * packed), MOST_BYTES)


def check_size(size: int, packed: int) -> None:
    if size > _limit(packed):
        raise DataError(
            f"it unpacks to more than {_limit(packed) >> 20:,} MiB, the limit for a compressed "
            "file of its size. If you trust it, unpack it or save it as CSV first."
        )


def is_clutter(name: str) -> bool:
    """Whether a file or folder is hidden, or only the operating system put it there."""
    return name.startswith(".") or name.lower() in _CLUTTER


def _contents(files: dict[str, bytes]) -> bytes | dict[str, bytes]:
    """An archive stands for its only file, or for the folder that was packed."""
    paths = {PurePosixPath(name).parts: content for name, content in files.items()}
    found = {parts: paths[parts] for parts in paths if not any(map(is_clutter, parts))}
    if len(found) == 1:
        return found.popitem()[1]
    root = sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, zip(*found, strict=False)))
    return {"/".join(parts[root:]): content for parts, content in found.items()}


def _decompress(stream: IO[bytes], packed: int) -> bytes:
    plain = io.BytesIO()
    with stream:
        while plain.write(stream.read(1 << 22)):
            check_size(plain.tell(), packed)
    return plain.getvalue()


def _unzip(content: bytes, packed: int) -> bytes | dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        check_size(sum(member.file_size for member in members), packed)
        if _WORKBOOK_PARTS & set(archive.namelist()):
            return content
        # Windows writes names in its own code page, and does not say which.
        local = [member for member in members if not member.flag_bits & _UTF8_NAME]
        names = decode("\n".join(member.filename for member in local).encode("cp437"))
        renamed = dict(zip(local, names.split("\n"), strict=False))
        return _contents({renamed.get(each, each.filename): archive.read(each) for each in members})


def _untar(content: bytes, packed: int) -> bytes | dict[str, bytes]:
    with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
        members = [member for member in archive if member.isfile()]
        check_size(sum(member.size for member in members), packed)
        files = {member.name: archive.extractfile(member) for member in members}
        return _contents({name: file.read() for name, file in files.items() if file})


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """Of standard input for "-"."""
    return sys.stdin.buffer.read() if str(path) == "-" else Path(path).read_bytes()


def source_name(path: str | os.PathLike[str]) -> str:
    return "standard input" if str(path) == "-" else str(path)


def unpack(content: bytes) -> bytes | dict[str, bytes]:
    """A file's plain content, or an archive's files by name. A workbook stays whole."""
    packed = len(content)
    if re.match(_UNSUPPORTED, content):
        raise DataError("only gzip, bzip2, xz, zip and tar are unpacked. Unpack it first.")
    try:
        for signature, opener in _COMPRESSED.items():
            if re.match(signature, content):
                content = _decompress(opener(io.BytesIO(content)), packed)
                break
        if content.startswith((b"PK\3\4", b"PK\5\6")):
            return _unzip(content, packed)
        if content[257:263] in (b"ustar\0", b"ustar "):
            return _untar(content, packed)
    except DAMAGE:
        raise DataError(
            "it cannot be unpacked: it is cut short, damaged or locked. Get a new copy, or unpack "
            "it first."
        ) from None
    return content
