"""The text of bytes whose charset label may be missing or wrong."""

import codecs
from contextlib import suppress

# Mailers name these, and then use the characters of their successors.
_SUCCESSORS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950", "euc_kr": "cp949"}
# Mailers write the first three whatever the text is in. The rest are Python's, and no charsets.
_MEANINGLESS = {"ascii", "iso8859-1", "cp1252", "punycode", "unicode-escape", "raw-unicode-escape"}
_ASCII = bytes(range(128))


def _codec(label: str | None) -> str | None:
    name = codecs.lookup(label).name if label else None
    return None if name in _MEANINGLESS else name and _SUCCESSORS.get(name, name)


def to_text(content: bytes, label: str | None = None) -> str:
    """Never fails. UTF-8 goes before the label, since little else is valid UTF-8 by chance."""
    high = len(content.translate(None, _ASCII))
    # ISO-2022 and UTF-16 can be all low bytes, and then only the label tells.
    for candidate in ("utf-8", label) if high else (label, "utf-8"):
        with suppress(LookupError, ValueError):
            if codec := _codec(candidate):
                text = content.decode(codec, "replace")
                if 20 * (text.count("\ufffd") + text.count("\0")) <= (high or len(content)):
                    return text.removeprefix("\ufeff")
    from widemargin.formats.decoding import decode  # slow to import, and seldom needed

    try:
        return decode(content)
    except ValueError:
        return content.decode("latin-1")
