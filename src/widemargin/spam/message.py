"""A message, and the identity by which the store knows it again."""

import codecs
import email.message
import re
import unicodedata
from hashlib import sha256
from typing import NamedTuple

from widemargin.spam import header
from widemargin.spam.charsets import to_text
from widemargin.spam.content import MOST_BYTES, Content, read_mail

# Identities are part of the store's format: none of this may change for format 1.
_AUTHORS_FIELD = re.compile(
    rb"\n((?:from|to|subject|date|message-id):.*(?:\n[ \t].*)*)", re.IGNORECASE
)
_CHANGED_IN_DELIVERY = b" \t\r\n>"  # line ends, folding, and the quoting of "From " in an mbox
_IDENTIFYING_LENGTH = 1 << 18


def _is_mail(content: bytes) -> bool:
    """A single line is a text, though it start with "From:"."""
    return b"\n" in content.rstrip() and header.is_mail(content)


class Message(NamedTuple):
    body: bytes | str  # a whole mail, or plain text
    source: str = ""

    @classmethod
    def of(cls, message: "AnyMessage", source: str = "") -> "Message":
        if isinstance(message, Message):
            return message
        if isinstance(message, email.message.Message):
            message = bytes(message)
        if isinstance(message, str):
            message = message[:MOST_BYTES].encode("utf-8", "replace")
        if not isinstance(message, bytes):
            raise TypeError(f"A message is str, bytes or an email, not {type(message).__name__}.")
        _, fields, rest = header.split(message[:MOST_BYTES].removeprefix(codecs.BOM_UTF8))
        content = (fields + rest).lstrip(b"\r\n")
        if b"\n" not in content and header.is_mail(lines := content.replace(b"\r", b"\n")):
            content = b"".join(header.split(lines)[1:])  # saved with the old Mac's line ends
        if _is_mail(content):
            return cls(content, source)
        text = to_text(content)
        recoded = text.encode("utf-8", "replace")  # A mail may have been saved as UTF-16.
        return cls(recoded if _is_mail(recoded) else text, source)

    def identity(self) -> bytes:
        """The same after delivery, `filter`, or a move to another folder or kind of mailbox."""
        if isinstance(self.body, str):
            words = unicodedata.normalize("NFC", self.body).split()
            essence = b"text:" + " ".join(words).encode("utf-8", "replace")
        else:
            length = header.header_length(self.body)
            fields = _AUTHORS_FIELD.findall(b"\n" + self.body[:length])
            essence = b"".join([b"mail:", *fields, self.body[length:]])
            essence = essence.translate(None, _CHANGED_IN_DELIVERY)
        return sha256(essence[:_IDENTIFYING_LENGTH]).digest()[:16]

    def content(self) -> Content:
        return Content.of_text(self.body) if isinstance(self.body, str) else read_mail(self.body)


AnyMessage = Message | str | bytes | email.message.Message
