import email
import random
import re

import pytest
from spam_support import mail, mbox

from widemargin.spam.header import with_verdict
from widemargin.spam.message import Message

OURS = b"X-Spam-Flag: YES\nX-Spam-Status: Yes, score=1\n"
ENVELOPE = b"From a@example.org Mon Jan  5 10:00:00 2026\n"
PLAIN = b"To: b\nSubject: \xff\0\n\nX-Spam-Flag: NO\r\nFrom here on\n\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (PLAIN, OURS + PLAIN),
        (ENVELOPE + PLAIN, ENVELOPE + OURS + PLAIN),
        (b"To: b\r\n\r\nhi", OURS.replace(b"\n", b"\r\n") + b"To: b\r\n\r\nhi"),
        (b"x-spam-flag : NO\nCc: c\nX-SPAM-STATUS: No,\n\tx\n" + PLAIN, OURS + b"Cc: c\n" + PLAIN),
        (b"X-Spam-Flagged: a\nTo: b", OURS + b"X-Spam-Flagged: a\nTo: b"),
        (b"broken\nX-Spam-Flag: NO\n" + PLAIN, OURS + b"broken\n" + PLAIN),
        (b" indented\n" + PLAIN, b" indented\n" + OURS + PLAIN),
        (b"just text", OURS + b"\njust text"),
        (b"", OURS + b"\n"),
    ],
)
def test_only_the_verdict_changes(before, after):
    assert with_verdict(before, True, "score=1") == after


def test_filtering_again_replaces_the_verdict_and_keeps_the_identity():
    generator = random.Random(0)
    lines = [b"To: b", b"X-Spam-Flag: NO", b" folded", b"", b"text", b"Note: \xe9t\xe9", b"\r"]
    for _ in range(1000):
        original = b"".join(each + b"\n" for each in generator.choices(lines, k=5))
        once = with_verdict(original, False, "score=-1")
        twice = with_verdict(once, True, "score=1")
        assert Message.of(twice).identity() == Message.of(original).identity(), original
        head = re.split(rb"\n\r?\n", twice)[0]
        assert re.findall(rb"(?m)^X-Spam-Flag: (\w+)", head) == [b"YES"], original


def test_delivery_keeps_the_identity_and_an_edit_does_not():
    original = mail(True, 1) + b"From now on\n"
    copies = [
        mbox(
            [
                b"Return-Path: <a@example.org>\nStatus: RO\n"
                + original.replace(b"\nFrom ", b"\n>From ")
            ]
        ),
        original.replace(b"\n", b"\r\n"),
        mbox([original]).replace(b"\n", b"\r"),
        original.replace(b"Subject: note", b"Subject:\n note"),
        b"\xef\xbb\xbf" + original,
        original.decode().encode("utf-16"),
        original.decode(),
        email.message_from_bytes(original),
    ]
    identity = Message.of(original).identity()
    assert [Message.of(each).identity() for each in copies] == [identity] * len(copies)
    for other in original + b"more", original.replace(b"<1@", b"<2@"):
        assert Message.of(other).identity() != identity
