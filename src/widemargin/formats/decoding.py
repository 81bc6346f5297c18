"""From bytes to text."""

import re
import unicodedata

from charset_normalizer import from_bytes

from widemargin.formats.dataset import DataError

ENCODINGS = [
    *("ascii", "utf_8", "utf_16", "cp1252", "latin_1"),
    *("gb2312", "gb18030", "cp950", "cp932"),  # GBK's core and its successor, Big5 and Shift-JIS
]
# Little else is valid in these by chance, so they go before the library's own ranking, which
# puts UTF-8 with signs such as £ and °, and Chinese of only a few characters, below a misreading.
STRICT = "utf_8", "gb2312"

_CONTROL = re.compile("[\0-\x08\x0e-\x19]")


def _find_encoding(content: bytes) -> str:
    # Untidy text is still text, so nothing is ruled out for that; and a "charset=" in a cell says
    # nothing about the file.
    matches = from_bytes(content, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False)
    match = max(matches, key=lambda each: [name in each.could_be_from_charset for name in STRICT])
    return match.encoding.replace("gb2312", "gb18030")  # They differ on a dot and a dash.


def _decode(content: bytes, given: str | None) -> tuple[str, str]:
    encoding = given or _find_encoding(content)
    try:
        text = content.decode(encoding)
    except LookupError:
        raise DataError(f"{encoding!r} is no encoding. Try utf-8, gbk or cp1252.") from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise DataError(f"line {line} is not {encoding}. Give another --encoding.") from None
    head = "" if given else text[:2000]
    if "\0" in head and not text.isascii() and 20 * len(_CONTROL.findall(head)) > len(head):
        raise DataError("it is not text. Save it as CSV, or give its --encoding.")
    return text, encoding.replace("_", "-")


def recode(content: bytes, encoding: str | None = None) -> tuple[bytes, str]:
    """As UTF-8 with plain line ends and composed accents; and the encoding that it was in."""
    text, encoding = _decode(content, encoding)
    if encoding not in ("ascii", "utf-8") or not unicodedata.is_normalized("NFC", text):
        content = unicodedata.normalize("NFC", text).encode()
    if "\ufeff" in text:
        content = content.replace("\ufeff".encode(), b"")
    del text  # It can be four times the file's size.
    content = content.replace(b"\0", b"")
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content, encoding


def decode(content: bytes, encoding: str | None = None) -> str:
    return recode(content, encoding)[0].decode()
