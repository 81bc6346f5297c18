"""LIBSVM's data format: a label, then `index:value` for each feature that is not zero."""

import io
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from os import PathLike
from typing import Any

import numpy as np

from widemargin.formats.dataset import DataError, naming
from widemargin.formats.decoding import recode
from widemargin.formats.libsvm.pairs import LineError, Pairs, parse_pairs
from widemargin.formats.unpacking import read_bytes, source_name, unpack

_NUMBER = r"[-+]?[\d.]++([eE][-+]?\d+)?"
_PAIR = r"\d++:[-+.\w]++\s*+"
# One pair after a word or a date is a time of day. After several, it is a label that will not do.
_ROW = re.compile(rf"\s*+({_NUMBER}\s++(qid:\d+\s++)?|[^\s:]++\s++{_PAIR})?({_PAIR})++(#.*)?")
_UNLABELLED = re.compile(rf"\s*+{_PAIR}")
_BARE = re.compile(rf"\s*+({_NUMBER})?\s*+(#.*)?$")
_HEAD = re.compile(rb"([^\n]*+\n?){0,1000}+")


@dataclass(frozen=True, eq=False)
class SparseRows:
    source: str  # the file's name, for messages
    pairs: Pairs
    content: bytes
    description: str = "LIBSVM format"

    @property
    def lines(self) -> np.ndarray:
        return self.pairs.lines

    @property
    def y(self) -> np.ndarray | None:
        return self.pairs.leading[:, 0] if self.pairs.leading.size else None

    @cached_property
    def first_index(self) -> int:
        return int(self.pairs.indices.min(initial=1))

    @cached_property
    def last_index(self) -> int:
        return int(self.pairs.indices.max(initial=1))

    @cached_property
    def X(self) -> Any:
        return self.matrix(self.first_index, self.last_index + 1 - self.first_index)

    def matrix(self, first_index: int, width: int) -> Any:
        """As CSR, with another file's columns. Features outside them are dropped."""
        return self.pairs.matrix(self.pairs.indices - first_index, width)

    def place(self, row: int) -> str:
        return f"line {self.lines[row]}"

    def spelled_labels(self, rows: np.ndarray) -> np.ndarray:
        lines = _lines(self.content, self.lines[rows].tolist())
        return np.array([line.partition("#")[0].split(None, 1)[0] for line in lines])


def _lines(content: bytes, numbers: list[int]) -> list[str]:
    """By their numbers, from 1."""
    first = enumerate(islice(io.BytesIO(content), max(numbers)), 1)
    wanted = set(numbers)
    found = {number: line.decode().rstrip("\n") for number, line in first if number in wanted}
    return [found[number] for number in numbers]


def _telling_lines(content: bytes) -> list[str]:
    lines = next(_HEAD.finditer(content))[0].decode().split("\n")
    return [line for line in lines if not _BARE.match(line)]


def is_libsvm(content: bytes) -> bool:
    """Whether most of the first lines that have any features look like this format's."""
    lines = _telling_lines(content)[:100]
    return 2 * sum(bool(_ROW.fullmatch(line)) for line in lines) > len(lines)


def read_libsvm(source: str, content: bytes, has_labels: bool = False) -> SparseRows:
    """Unless `has_labels` says so, the lines may lack them."""
    has_labels = has_labels or not all(map(_UNLABELLED.match, _telling_lines(content) or [""]))
    try:
        pairs = parse_pairs(content, leading=int(has_labels))
    except LineError as error:
        shown = _lines(content, [error.line])[0][:40]
        raise DataError(
            f"line {error.line} ({shown!r}) is not in LIBSVM's format. Write a number for the "
            "label, then index:value pairs with rising indices, as in '+1 3:0.5 7:1'."
        ) from None
    if not len(pairs.lines):
        raise DataError("it has no rows. Check that it was saved whole.")
    return SparseRows(source, pairs, content)


def read_content(path: str | PathLike[str]) -> bytes:
    """One of LIBSVM's files, which may be compressed, or UTF-16 as PowerShell's > leaves it."""
    content = unpack(read_bytes(path))
    if isinstance(content, dict):
        raise DataError("it holds several files. Unpack it, and give one of them.")
    return recode(content)[0]


def read_labelled(path: str | PathLike[str]) -> SparseRows:
    """A file that must be in this format, with labels."""
    with naming(source_name(path)):
        return read_libsvm(source_name(path), read_content(path), has_labels=True)
