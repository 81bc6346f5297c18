"""From a message's content to the slots of its features, without NumPy.

Importing NumPy would take most of the time that scoring one message is allowed.
"""

import re
import struct
import unicodedata
from collections.abc import Sequence
from functools import cache
from math import sqrt
from typing import NamedTuple
from zlib import crc32

from widemargin.spam.content import Content
from widemargin.text import tokenize

# Stores record this. Raise it with any change to a message's slots, or to the model's cost.
RECIPE = 1
SLOTS = 1 << 20
SPELLING_LENGTH, HEADER_SPELLING_LENGTH, FIELD_LENGTH = 1000, 1500, 400

# Only fields on this list count. Other filters and mail readers add countless ones of their own,
# which would give the label away in training and be missing at delivery.
_FIELD_NAMES = frozenset(
    """from to cc subject date sender reply-to in-reply-to references message-id organization
    received received-spf authentication-results x-authentication-warning x-originating-ip
    return-path errors-to delivered-to envelope-to x-original-to x-sender auto-submitted
    mime-version content-type content-transfer-encoding content-disposition content-language
    precedence importance x-priority x-msmail-priority user-agent x-mailer x-mimeole
    list-id list-help list-post list-archive list-subscribe list-unsubscribe list-unsubscribe-post
    mailing-list mail-followup-to x-beenthere x-mailman-version x-loop""".split()  # noqa: SIM905
)
_SPAM_TAG = re.compile(
    r"[\[{(*]{1,5} ?(?:possible |suspected )?(?:spam|junk)\b[^\]})*]{0,12}[\]})*]+ ?", re.IGNORECASE
)
# People keep old ham and only recent spam, so a date would look like evidence.
_DATE = re.compile(r" \d\d? \w\w\w \d{2,4} \d\d?:\d\d(?::\d\d)?")
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")


class Block(NamedTuple):
    """Each run of `len(factors)` units is a feature."""

    name: str
    units: Sequence[str]  # tokens, or the characters of a string
    codes: int  # a number for each unit, 64 bits apart
    factors: tuple[int, ...]  # odd, and under 2^31

    def lanes(self) -> bytes:
        """64 bits for each run in turn. Its slot is bits 12 to 31 of its codes times the factors.

        One product of long integers is the convolution that gives all those sums.
        """
        length, count = len(self.factors), len(self.units) - len(self.factors) + 1
        if count < 1:
            return b""
        sums = self.codes * sum(factor << 64 * place for place, factor in enumerate(self.factors))
        slots = (sums >> 64 * (length - 1) + 12) & _mask(count.bit_length())
        return slots.to_bytes(8 * len(self.units), "little")[: 8 * count]

    def slots(self) -> tuple[int, ...]:
        lanes = self.lanes()
        return struct.unpack(f"<{len(lanes) // 8}Q", lanes)

    def run(self, place: int) -> str:
        units = self.units[place : place + len(self.factors)]
        return units if isinstance(units, str) else " ".join(units)


@cache
def _mask(bits: int) -> int:
    return int.from_bytes((SLOTS - 1).to_bytes(8, "little") * 2**bits, "little")


def _tokens(name: str, tokens: list[str], factor: int) -> Block:
    encoded = " ".join(tokens).encode("utf-8", "replace").split()
    codes = struct.pack(f"<{len(encoded)}Q", *map(crc32, encoded))
    return Block(name, tokens, int.from_bytes(codes, "little"), (factor,))


def _spelling(name: str, text: str, *factors: int) -> Block:
    text = text.encode("utf-8", "replace").translate(_DIGITS_TO_ZERO).decode()
    narrow, wide = text.encode("utf-32-le"), bytearray(8 * len(text))
    for byte in range(1 if text.isascii() else 3):
        wide[byte::8] = narrow[byte::4]
    return Block(name, text, int.from_bytes(wide, "little"), factors)


def _header(fields: list[tuple[str, str]]) -> tuple[str, list[str]]:
    """Its text, and its tokens, each after its field's name. The name alone is one too."""
    # All fields go through the tokenizer at once, with a NUL between them.
    joined = " \0 ".join(value[:FIELD_LENGTH].replace("\0", "") for _, value in fields)
    joined = _DATE.sub("", f" {joined} ")
    spaced = " ".join(["", *tokenize(joined), ""])
    lines, tokens = [], []
    for (name, _), value, words in zip(
        fields, joined.split("\0"), spaced.split("\0"), strict=False
    ):
        lines.append(f"{name}:{value.strip()}")
        tokens.append(words.replace(" ", f" {name}:"))
    return "\n".join(lines), "".join(tokens).split()


def blocks(content: Content) -> list[Block]:
    fields = [
        (name, _SPAM_TAG.sub("", value) if name == "subject" else value)
        for name, value in content.fields
        if name in _FIELD_NAMES
    ]
    header, header_tokens = _header(fields)
    text = f"{dict(fields).get('subject', '')}\n{content.text}".strip()
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    words = _tokens("word", tokenize(text), 0x5BD1E995)
    return [
        words,
        Block("pair", words.units, words.codes, (0x6C8E9CF5, 0x4F1BBCDD)),
        _spelling("spelling", text[:SPELLING_LENGTH], 0x7FEB352D, 0x45D9F3B1, 0x63D83595),
        _tokens("link", tokenize(content.links), 0x72B5A3C7),
        _tokens("header", header_tokens, 0x58F38DED),
        _spelling(
            "header spelling",
            header[:HEADER_SPELLING_LENGTH],
            *(0x4CF5AD43, 0x7A3C91E7, 0x51ED270B, 0x6935B8A9),
        ),
    ]


def values(sizes: Sequence[int]) -> list[float]:
    """The value of a feature in each block: blocks weigh the same, and a message has length 1."""
    filled = sum(map(bool, sizes))
    return [1 / sqrt(size * filled) if size else 0.0 for size in sizes]
