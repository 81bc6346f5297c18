"""A mail as bytes: where its header lies, and the fields that carry our verdict."""

import re

FIELD = re.compile(rb"[!-9;-~]+[ \t]*:")
# The line that opens each message of an mbox. Its sender may hold spaces, or its date be missing.
ENVELOPE = re.compile(rb"From (?:[^\n]{0,400}\d:\d\d[^\n]{0,80}|[^\s@]+@\S+ *\r?)\n")

_KNOWN_FIELD = re.compile(
    rb"^(?:from|to|subject|date|received|return-path|message-id|content-type|mime-version):",
    re.IGNORECASE | re.MULTILINE,
)
_VERDICT_FIELD = re.compile(
    rb"^x-spam-(?:status|flag)[ \t]*:.*(?:\n[ \t].*)*\n?", re.IGNORECASE | re.MULTILINE
)
_EMPTY_LINE = re.compile(rb"\n\r?\n")
_INDENTED_LINES = re.compile(rb"(?:[ \t].*\n)*")
_LINE_ENDS = b"\n", b"\r\n"


def header_length(mail: bytes) -> int:
    """Up to the first empty line, as delivery agents see it."""
    if mail.startswith(_LINE_ENDS):
        return 0
    end = _EMPTY_LINE.search(mail)
    return end.start() + 1 if end else len(mail)


def is_mail(content: bytes) -> bool:
    return bool(_KNOWN_FIELD.search(content, 0, header_length(content)))


def split(mail: bytes) -> tuple[bytes, bytes, bytes]:
    """The envelope line, the header less our verdict, and the rest. Plain text has no header."""
    envelope = ENVELOPE.match(mail)
    start = envelope.end() if envelope else 0
    rest = mail[start:]
    length = header_length(rest) if FIELD.match(rest) or is_mail(rest) else 0
    return mail[:start], _VERDICT_FIELD.sub(b"", rest[:length]), rest[length:]


def with_verdict(mail: bytes, is_spam: bool, details: str) -> bytes:
    """The mail with SpamAssassin's two fields on top, in place of any that it had."""
    envelope, header, rest = split(mail)
    first_line = mail[len(envelope) : mail.find(b"\n", len(envelope)) + 1]
    end = "\r\n" if first_line.endswith(b"\r\n") else "\n"
    answer = "Yes" if is_spam else "No"
    fields = f"X-Spam-Flag: {answer.upper()}{end}X-Spam-Status: {answer}, {details}{end}"
    if not header and not rest.startswith(_LINE_ENDS):
        fields += end  # Plain text becomes the body.
    # Indented lines after ours would count as part of it.
    top = match.end() if (match := _INDENTED_LINES.match(header)) else 0
    return b"".join([envelope, header[:top], fields.encode(), header[top:], rest])
