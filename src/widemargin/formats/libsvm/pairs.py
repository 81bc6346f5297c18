"""Lines of some numbers and then `index:value` pairs, as in LIBSVM's data and model files."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from widemargin.formats.pieces import pieces

MOST_INDEX = 2**31 - 2
PIECE_WORDS = 1 << 18  # Small enough for the working arrays to stay in the cache.

_REMARKS = re.compile(rb"#[^\n]*|qid:\d+")
_ONE_LINE = bytes.maketrans(b":\n\t\f\v\x1a", b"      ")


class LineError(ValueError):
    def __init__(self, line: int) -> None:
        self.line = line  # from 1


@dataclass(frozen=True)
class Pairs:
    """Without the empty lines."""

    lines: np.ndarray  # from 1
    leading: np.ndarray  # (rows, the numbers before the pairs)
    counts: np.ndarray  # of each row's pairs
    indices: np.ndarray
    values: np.ndarray

    @cached_property
    def starts(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.counts)])

    def take(self, rows: np.ndarray) -> "Pairs":
        counts = self.counts[rows]
        shifts = self.starts[rows] - (np.cumsum(counts) - counts)
        places = np.repeat(shifts, counts) + np.arange(counts.sum())
        lines, leading = self.lines[rows], self.leading[rows]
        return Pairs(lines, leading, counts, self.indices[places], self.values[places])

    def matrix(self, columns: np.ndarray, width: int) -> Any:
        """As CSR, given each pair's column. Pairs outside the width are dropped."""
        from scipy import sparse  # Scaling does without it.

        values, starts = self.values, self.starts
        if len(columns) and not 0 <= columns.min() <= columns.max() < width:
            kept = np.flatnonzero((columns >= 0) & (columns < width))
            values, columns, starts = values[kept], columns[kept], np.searchsorted(kept, starts)
        kind = np.int32 if starts[-1] < 2**31 else np.int64
        arrays = values, columns.astype(kind, copy=False), starts.astype(kind)
        return sparse.csr_array(arrays, (len(self.lines), width))


def _parse_piece(piece: bytes, leading: int, first_line: int) -> Pairs:
    """All its numbers are read in one call; the bytes beside each say what it is."""
    codes = np.frombuffer(b"\n" + piece + b"\n", np.uint8)
    is_colon = codes == ord(":")
    is_inside = (codes > ord(" ")) & ~is_colon
    edges = np.flatnonzero(is_inside[1:] != is_inside[:-1])
    starts, ends = edges[::2], edges[1::2] + 1
    is_value, is_index = is_colon[starts], is_colon[ends]
    numbers = np.empty(0)
    if len(starts):
        numbers = np.loadtxt(io.BytesIO(piece.translate(_ONE_LINE)), comments=None, ndmin=1)

    firsts = np.searchsorted(starts, np.flatnonzero(codes == ord("\n")))
    lines = np.flatnonzero(np.diff(firsts))
    firsts, sizes = firsts[lines], np.diff(firsts)[lines]
    places = firsts[:, None] + np.arange(leading)
    if len(numbers) != len(starts) or (sizes < leading).any() or not np.isfinite(numbers).all():
        raise ValueError
    is_pair = is_value ^ is_index
    indices, values, counts = numbers[is_index], numbers[is_value], (sizes - leading) // 2
    is_rising = np.diff(indices) > 0
    is_rising[np.cumsum(counts[counts > 0])[:-1] - 1] = True
    if not (
        np.array_equal(np.flatnonzero(~is_pair), places.ravel())
        and not is_value[places].any()
        and len(indices) == len(values) == np.count_nonzero(is_colon)
        and is_rising.all()
        and ((indices >= 0) & (indices <= MOST_INDEX) & (np.rint(indices) == indices)).all()
    ):
        raise ValueError
    return Pairs(lines + first_line, numbers[places], counts, indices.astype(np.int32), values)


def _find_fault(lines: list[bytes], leading: int) -> int:
    """The place of the first line that does not parse, by bisection."""
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            _parse_piece(b"\n".join(lines[low:middle]), leading, 0)
            low = middle
        except (ValueError, IndexError):
            high = middle
    return low


def parse_pairs(content: bytes, leading: int, first_line: int = 1) -> Pairs:
    """Raises LineError unless each line has `leading` numbers, then pairs with rising indices."""
    if b"#" in content or b"q" in content:
        content = _REMARKS.sub(b"", content)
    # Gathering the pieces' pairs at the end would hold them all twice.
    total, end, rows = content.count(b":"), 0, []
    indices, values = np.empty(total, np.int32), np.empty(total)
    for piece in pieces(content):
        try:
            part = _parse_piece(piece, leading, first_line)
        except (ValueError, IndexError):
            raise LineError(first_line + _find_fault(piece.split(b"\n"), leading)) from None
        start, end = end, end + len(part.values)
        indices[start:end], values[start:end] = part.indices, part.values
        rows.append((part.lines, part.leading, part.counts))
        first_line += piece.count(b"\n") + 1
    lines, numbers, counts = map(np.concatenate, zip(*rows, strict=True))
    return Pairs(lines, numbers, counts, indices, values)


def _spell(numbers: np.ndarray, template: str) -> np.ndarray:
    """Most data repeats its numbers, and each is formatted only once."""
    distinct, places = np.unique(numbers, return_inverse=True)
    return np.array([template % number for number in distinct.tolist()], object)[places]


def format_pairs(pairs: Pairs, value_format: str) -> Iterator[str]:
    """The lines, a few at a time, each with the space at its end that LIBSVM writes."""
    starts, leading = pairs.starts, pairs.leading.shape[1]
    sizes = 2 * starts + (leading + 1) * np.arange(len(starts))  # of the words before each row
    cuts = np.searchsorted(sizes, np.arange(0, sizes[-1], PIECE_WORDS))
    for begin, end in pairwise(np.unique([*cuts, len(pairs.counts)])):
        firsts, own = sizes[begin : end + 1] - sizes[begin], slice(starts[begin], starts[end])
        words = np.full(firsts[-1], "\n", object)
        places = (firsts[:-1, None] + np.arange(leading)).ravel()
        words[places] = _spell(pairs.leading[begin:end].ravel(), "%.17g ")
        shifts = np.repeat((leading + 1) * np.arange(end - begin), pairs.counts[begin:end])
        places = shifts + leading + 2 * np.arange(len(shifts))
        words[places] = _spell(pairs.indices[own], "%d:")
        words[places + 1] = _spell(pairs.values[own], value_format + " ")
        yield "".join(words.tolist())
