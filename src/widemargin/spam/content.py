"""What the filter reads in a mail, within bounds that no sender can stretch."""

import re
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32
from itertools import islice
from typing import NamedTuple, cast

from widemargin.spam.charsets import to_text

MOST_BYTES = 1 << 20
MOST_LINES = 16_000  # The parser checks each line against the boundary of each level of nesting.
MOST_CONTAINERS = 20
MOST_PARTS = 100
MOST_FIELDS, FIELD_LENGTH, MOST_PIECES = 200, 1000, 12
PART_BYTES, TEXT_LENGTH, LINKS_LENGTH = 200_000, 10_000, 2000

_CONTAINER = re.compile(rb"\ncontent-type:\s*(?:multipart|message)/")
_ENCODING = "content-transfer-encoding"
_BASE64 = re.compile(rb"\s*[A-Za-z0-9+/=]+[ \t]*(?:\n|$)")
_EMPTY_LINES = re.compile("\n\n\n\n+")
# Tags that may fall inside a word.
_INLINE = "a", "b", "big", "em", "font", "i", "s", "small", "span", "strong", "sub", "sup", "u"


class Content(NamedTuple):
    fields: list[tuple[str, str]]  # of the header, decoded, with names in lower case
    text: str
    links: str  # addresses in HTML, and the type and name of each part

    @classmethod
    def of_text(cls, text: str) -> "Content":
        return cls([], _tidy(text), "")


class _BoundedFields(Compat32):
    def header_fetch_parse(self, name: str, value: str) -> str:
        return value[:FIELD_LENGTH].strip()


_PARSER = BytesParser(policy=_BoundedFields())


def _tidy(text: str) -> str:
    """Bounded, with its lines and indents kept: layout says something of the sender."""
    text = "\n".join(map(str.rstrip, text.lstrip()[: 4 * TEXT_LENGTH].splitlines()))
    return _EMPTY_LINES.sub("\n\n\n", text)[:TEXT_LENGTH].rstrip()


def _parse(mail: bytes) -> Message:
    mail = mail[:MOST_BYTES].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if mail.count(b"\n") > MOST_LINES:
        mail = b"\n".join(mail.split(b"\n", MOST_LINES)[:MOST_LINES])
    containers = list(islice(_CONTAINER.finditer(b"\n" + mail.lower()), MOST_CONTAINERS + 1))
    if not containers:  # The parser would go through the body line by line, to no end.
        header, _, body = mail.partition(b"\n\n")
        parsed = _PARSER.parsebytes(header)
        if not parsed.defects:
            parsed.set_payload(body.decode("ascii", "surrogateescape"))
            return parsed
    return _PARSER.parsebytes(
        mail[: containers[-1].start()] if containers[MOST_CONTAINERS:] else mail
    )


def _field_text(value: str, charset: str | None) -> str:
    if not value.isascii():
        value = to_text(value.encode("utf-8", "surrogateescape"), charset)
    value = " ".join(value.split())
    if "=?" not in value:
        return value
    try:
        pieces = decode_header(value)[:MOST_PIECES]
    except (HeaderParseError, ValueError):
        return value
    return "".join(
        each if isinstance(each, str) else to_text(each, label) for each, label in pieces
    )


def _read_html(html: str) -> tuple[str, list[str]]:
    """The visible text, and the addresses of links and images."""
    from lxml import etree  # slow to import, and much mail has no HTML

    # Unclosed tags soon nest past the default limit of 256, where the parser stops.
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, no_network=True, huge_tree=True
    )
    # The parser would drop what follows the end of the page, which mail readers show.
    page = re.sub(rb"(?i)</(?:html|body)>", b"", html.encode("utf-8", "replace"))
    root = etree.fromstring(b"<html>" + page, parser)
    links = root.xpath("//@href", smart_strings=False) + root.xpath("//@src", smart_strings=False)
    etree.strip_elements(root, "script", "style", with_tail=False)
    etree.strip_tags(root, *_INLINE)
    pieces = map(str.split, root.itertext())
    return "\n".join(map(" ".join, filter(None, pieces))), links


def _payload(part: Message) -> bytes:
    """Without `decode`, the email package would run any codec that the sender names."""
    return cast(bytes, part.get_payload(decode=True))


def _part_text(part: Message) -> str:
    # Gateways decode a body and leave its label, so the label holds only if the body fits it.
    if part.get(_ENCODING, "").lower() == "base64":
        del part[_ENCODING]
        if _BASE64.match(_payload(part)):
            part[_ENCODING] = "base64"
    return to_text(_payload(part)[:PART_BYTES], part.get_content_charset())


def _content(mail: Message) -> Content:
    charset = mail.get_content_charset()
    fields = [
        (name.lower()[:100], _field_text(value[:FIELD_LENGTH], charset))
        for name, value in islice(mail.raw_items(), MOST_FIELDS)
    ]
    texts: list[str] = []
    links: list[str] = []
    for part in islice(mail.walk(), MOST_PARTS):
        kind = part.get_content_type()
        if part is not mail:
            links += [kind, _field_text(part.get_filename(""), charset)]
        # A multipart whose boundary never comes is left as text.
        is_text = kind.startswith(("text/", "multipart/")) and not part.is_multipart()
        if is_text and sum(map(len, texts)) < 2 * TEXT_LENGTH:
            text = _part_text(part)
            if kind == "text/html":
                text, addresses = _read_html(text)
                links += addresses
            texts.append(_tidy(text))
    return Content(fields, "\n".join(texts)[:TEXT_LENGTH], " ".join(links)[:LINKS_LENGTH])


def read_mail(mail: bytes) -> Content:
    try:
        return _content(_parse(mail))
    except (ValueError, LookupError, TypeError, RecursionError):
        # The email package raises these on some malformed parameters.
        return Content.of_text(to_text(mail[:PART_BYTES]))
