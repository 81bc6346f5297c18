"""Where a text table's rows lie in its bytes, and how many cells each has.

Ordinary lines are measured in bulk. Only those with unusual quotes are looked at one by one.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from widemargin.formats.pieces import pieces
from widemargin.formats.splitting import WHITESPACE, Mender, Splitter

TELLING_BYTES = 8  # at the start of a row


def _packed(texts: Iterable[str]) -> tuple[bytes, np.ndarray, np.ndarray]:
    """The texts as lines, and where each starts and ends."""
    lines = [text.encode() for text in texts]
    lengths = np.fromiter(map(len, lines), np.intp)
    ends = np.cumsum(lengths + 1) - 1
    return b"\n".join(lines), ends - lengths, ends


@dataclass(frozen=True)
class Records:
    content: bytes  # UTF-8
    starts: np.ndarray
    ends: np.ndarray
    widths: np.ndarray
    lines: np.ndarray  # where each starts in the file, from 1

    @classmethod
    def of(cls, texts: list[str], widths: list[int], lines: list[int]) -> "Records":
        return cls(*_packed(texts), np.array(widths), np.array(lines))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Any) -> "Records":
        arrays = self.starts, self.ends, self.widths, self.lines
        return Records(self.content, *(each[rows] for each in arrays))

    def text(self, place: int) -> str:
        return self.content[self.starts[place] : self.ends[place]].decode()

    def texts(self) -> list[str]:
        spans = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return [self.content[start:end].decode() for start, end in spans]

    def joined(self) -> bytes:
        """Each row with a line end. Rows that lie together are copied together."""
        lasts = np.flatnonzero(self.starts[1:] != self.ends[:-1] + 1)
        starts, ends = self.starts[np.append(0, lasts + 1)], self.ends[np.append(lasts, -1)]
        runs = map(slice, starts.tolist(), ends.tolist())
        return b"\n".join([*map(memoryview(self.content).__getitem__, runs), b""])

    def find(self, test: Callable[[str], Any], beginning: Iterable[bytes]) -> list[int]:
        """The rows that pass. `beginning` has the bytes that such a row may have at each place."""
        codes, places = np.frombuffer(self.content or b"\n", np.uint8), np.arange(len(self))
        for offset, allowed in enumerate(beginning):
            is_allowed = np.bincount(list(allowed), minlength=256) > 0
            at, ends = (each[places] if offset else each for each in (self.starts, self.ends))
            places = places[
                is_allowed[codes.take(at + offset, mode="clip")] | (at + offset >= ends)
            ]
        return [place for place in places.tolist() if test(self.text(place))]

    def without(self, places: Any) -> "Records":
        """Leaving out only first and last rows, as is usual, copies nothing."""
        kept = np.delete(np.arange(len(self)), places)
        is_run = len(kept) and kept[-1] - kept[0] == len(kept) - 1
        return self[slice(kept[0], kept[-1] + 1) if is_run else kept]

    def rewritten(self, texts: dict[int, str]) -> "Records":
        if not texts:
            return self
        added, *spans = _packed(texts.values())
        starts, ends = self.starts.copy(), self.ends.copy()
        starts[list(texts)], ends[list(texts)] = (each + len(self.content) for each in spans)
        return replace(self, content=self.content + added, starts=starts, ends=ends)


def _counter(is_marked: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Tells how many are marked up to a place. As bits, they are added 64 at a time."""
    bits = np.packbits(is_marked, bitorder="little")
    words = np.append(bits, np.zeros(-len(bits) % 8, np.uint8)).view("<i8")
    totals = np.cumsum(np.bitwise_count(words.view(np.uint64)), dtype=np.intp)

    def count(places: np.ndarray) -> np.ndarray:
        later = words[places >> 6] & (-2 << (places & 63))
        return totals[places >> 6] - np.bitwise_count(later.view(np.uint64))

    return count


def _measure(piece: bytes, separator: str) -> tuple[np.ndarray, np.ndarray]:
    """Each line's length, and its width or, unless its quotes enclose whole cells, -1."""
    codes = np.frombuffer(b"\n%b\n" % piece, np.uint8)
    is_edge = codes == ord("\n")
    breaks = np.flatnonzero(is_edge)
    if not separator.isascii():
        return np.diff(breaks) - 1, np.full(len(breaks) - 1, -1)
    is_edge |= codes == ord(separator)
    if separator == WHITESPACE:
        is_edge |= codes == ord("\t")
    cells = _counter(is_edge & ~np.roll(is_edge, 1) if separator == WHITESPACE else is_edge)
    widths = np.diff(cells(breaks))
    if b'"' in piece:
        is_quote = codes == ord('"')
        quotes, counts = np.flatnonzero(is_quote), np.diff(_counter(is_quote)(breaks))
        is_unusual = counts % 2 == 1
        opening, closing = quotes[np.repeat(~is_unusual, counts)].reshape(-1, 2).T
        owners = np.repeat(np.arange(len(counts)), np.where(is_unusual, 0, counts // 2))
        np.subtract.at(widths, owners, cells(closing) - cells(opening))
        is_edge |= is_quote  # A doubled quote closes and opens again.
        is_unusual[owners[~(is_edge[opening - 1] & is_edge[closing + 1])]] = True
        widths[is_unusual] = -1
    return np.diff(breaks) - 1, widths


def _mend(lines: Records, splitter: Splitter) -> Records:
    """Settles the lines that have no width yet, some of which begin a row of several."""
    content, unusual = lines.content, np.flatnonzero(lines.widths < 0).tolist()
    if not unusual:
        return lines
    mender, mended, inner = Mender(splitter, content.decode()), {}, [-1]
    start = offset = 0  # one place, in bytes and in characters
    for place in unusual:
        if place <= inner[-1]:
            continue
        offset += len(content[start : lines.starts[place]].decode())
        start, line = lines.starts[place], lines.text(place)
        row, lines.widths[place] = mender.row(line, offset)
        if more := row.count("\n"):
            inner += range(place + 1, place + more + 1)
            lines.ends[place] = lines.ends[place + more]
        elif row != line:
            mended[place] = row
    return lines.rewritten(mended).without(inner[1:])


def find_records(content: bytes, splitter: Splitter) -> Records:
    """Without the empty rows."""
    separator = splitter.separator
    if separator == WHITESPACE and not content.isascii():
        content = content.replace("\u3000".encode(), b" ").replace("\xa0".encode(), b" ")
    measures = (_measure(piece, separator) for piece in pieces(content))
    lengths, widths = map(np.concatenate, zip(*measures, strict=True))
    ends = np.cumsum(lengths + 1) - 1
    lines = Records(content, ends - lengths, ends, widths, np.arange(1, len(ends) + 1))
    records, blank = _mend(lines, splitter), f'{separator} \t"\x1a\xa0\u3000\f'
    return records.without(
        records.find(lambda text: not text.strip(blank), [blank.encode()] * TELLING_BYTES)
    )
