"""From bytes to text."""

import io
import re
import unicodedata

from charset_normalizer import from_bytes

from widemargin.formats.dataset import DataError

ENCODINGS = ["ascii", "utf_8", "utf_16", "gb18030", "cp1252", "latin_1"]

_CONTROL = re.compile("[\0-\x08\x0e-\x19]")


def _tidy(text: str) -> str:
    text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
    return unicodedata.normalize("NFC", text)


def decode_named(content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """The text, with plain line ends and composed accents, and the name of its encoding."""
    if encoding is None:
        # Untidy text is still text, so nothing is ruled out for that; and a "charset=" in a cell
        # says nothing about the file.
        matches = from_bytes(
            content, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False
        )
        # They come best first, but signs such as £ and ° would rank UTF-8 below a misreading.
        match = max(matches, key=lambda each: "utf_8" in each.could_be_from_charset)
        text, encoding = str(match), match.encoding
        head = text[:2000]
        if "\0" in head and not text.isascii() and 20 * len(_CONTROL.findall(head)) > len(head):
            raise DataError("it is not text. Save it as CSV, or give its --encoding.")
    else:
        try:
            text = content.decode(encoding)
        except LookupError:
            raise DataError(f"{encoding!r} is no encoding. Try utf-8, gbk or cp1252.") from None
        except UnicodeError as error:
            line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise DataError(f"line {line} is not {encoding}. Give another --encoding.") from None
    return _tidy(text.replace("\ufeff", "").replace("\0", "")), encoding.replace("_", "-")


def decode(content: bytes, encoding: str | None = None) -> str:
    return decode_named(content, encoding)[0]
