"""From bytes to text."""

import io
import unicodedata

from charset_normalizer import from_bytes

from widemargin.formats.dataset import DataError

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1252", "latin_1"]


def decode(content: bytes, encoding: str | None = None) -> str:
    """With plain line ends, composed accents, and no NUL or byte-order mark."""
    if encoding is None:
        match = from_bytes(content, cp_isolation=ENCODINGS).best()
        if match is None:
            raise DataError("it is not text. Save it as CSV, or give its --encoding.")
        text = str(match)
    else:
        try:
            text = content.decode(encoding)
        except LookupError:
            raise DataError(f"{encoding!r} is no encoding. Try utf-8, gbk or cp1252.") from None
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise DataError(f"line {line} is not {encoding}. Give another --encoding.") from None
    text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
    return unicodedata.normalize("NFC", text.replace("\ufeff", "").replace("\0", ""))
