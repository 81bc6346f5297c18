"""The one tokenizer: words, punctuation marks, and the characters of scripts without spaces."""

import re
import unicodedata
from itertools import pairwise

# Stored models record this. Raise it with any change to the tokens of any text.
VERSION = 1

# Scripts that put no spaces between words, and Korean, whose words carry their particles.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Myanmar, Khmer
    "\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff\uac00-\ud7a3"  # kana and Hangul
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Han
)
# Accents and vowel signs belong to their word, but are not letters to `re`.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u0610-\u061a\u064b-\u065f\u0670\u0900-\u0963\u0966-\u0dff"

# These are compiled on first use, which takes milliseconds that plain English never needs.
_TOKEN = rf"(?:[^\W_{_UNSPACED}]+|[{_MARKS}]+)+|\S"
_UNSPACED_RUN = f"[{_UNSPACED}]{{2,}}"
# Soft hyphens, joiners, direction marks and the like, which can hide inside a word.
_INVISIBLE = "[\u00ad\u034f\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]"
_LETTERS_AND_SPACES = bytes(code for code in range(128) if re.match(r"[a-z0-9\s]", chr(code)))


def normalize(text: str) -> str:
    """In lower case, with full-width and styled letters made plain and invisible ones dropped."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", re.sub(_INVISIBLE, "", text)).casefold()


def _split(text: str) -> list[str]:
    if not text.isascii():
        return re.findall(_TOKEN, text)
    # The same tokens, in a third of the time.
    for mark in set(text.encode().translate(None, _LETTERS_AND_SPACES).decode()):
        text = text.replace(mark, f" {mark} ")
    return text.split()


def tokenize(text: str) -> list[str]:
    """In order: each word or number, each punctuation mark or symbol, and each CJK character."""
    return _split(normalize(text))


def terms(text: str) -> list[str]:
    """The tokens, then each two CJK characters that touch, which stand in for words."""
    text = normalize(text)
    runs = [] if text.isascii() else re.findall(_UNSPACED_RUN, text)
    return _split(text) + [first + second for run in runs for first, second in pairwise(run)]
