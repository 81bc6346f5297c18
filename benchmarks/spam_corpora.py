"""The public corpora of spam, split into training and test messages."""

import hashlib
import re
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

Labelled = tuple[bytes, bool]  # a message, and whether it is spam


class Split(NamedTuple):
    train: list[Labelled]
    test: list[Labelled]


def _members(archive: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    with tarfile.open(archive) as files:
        found = {each.name: files.extractfile(each).read() for each in files if each.isfile()}
    return ((PurePosixPath(name), found[name]) for name in sorted(found))


def spamassassin(folder: Path) -> dict[str, list[Labelled]]:
    """By the corpus's own folders."""
    groups: dict[str, list[Labelled]] = {}
    for path, mail in _members(folder / "text/spamassassin.tar.xz"):
        groups.setdefault(path.parent.name, []).append((mail, "spam" in path.parent.name))
    return groups


def chinese_mail(folder: Path) -> list[Labelled]:
    members = _members(folder / "text/chinese-mail.tar.xz")
    return [
        (mail, path.parent.name == "spam") for path, mail in members if path.parent.name != "test"
    ]


def body(mail: bytes) -> bytes:
    return re.split(rb"\r?\n\r?\n", mail, maxsplit=1)[-1]


def sms(folder: Path) -> list[Labelled]:
    lines = (folder / "text/SMSSpamCollection").read_bytes().splitlines()
    return [(line.split(b"\t", 1)[1], line.startswith(b"spam")) for line in lines]


def hashed(messages: Iterable[Labelled], tested: range = range(77)) -> Split:
    """Without repeats. A message tests if the first byte of its SHA-1 is in `tested`."""
    split = Split([], [])
    for message in dict(messages).items():
        (split.test if hashlib.sha1(message[0]).digest()[0] in tested else split.train).append(
            message
        )
    return split


def splits(folder: Path) -> dict[str, Split]:
    """The defaults were chosen with the first four and the last two in view."""
    groups, texts = spamassassin(folder), sms(folder)
    mails = [each for group in groups.values() for each in group]
    earlier, later = (
        [each for name in groups if name.endswith("_2") == is_later for each in groups[name]]
        for is_later in (False, True)
    )
    # The headers' dates give the label away, and many misstate the body's form.
    bodies = [
        (body(mail).decode("gb18030", "replace").encode(), is_spam)
        for mail, is_spam in chinese_mail(folder)
    ]
    lines = [
        (line, label == "spam")
        for label in ("ham", "spam")
        for line in (folder / f"text/chinese-{label}.txt").read_bytes().splitlines()
    ]
    with zipfile.ZipFile(folder / "text/email.zip") as files:
        notes = [(files.read(name), "spam/" in name) for name in files.namelist() if ".txt" in name]
    lopsided = hashed(mails)
    few = [[each for each in lopsided.train if each[1] == is_spam] for is_spam in (False, True)]
    return {
        "SpamAssassin": hashed(mails),
        "Later mail": Split(earlier, later),
        "SMS": Split(texts[:1674], texts[1674:]),
        "Chinese mail": hashed(bodies),
        "SpamAssassin, other split": hashed(mails, range(90, 167)),
        "SMS, other split": Split(texts[2000:3674], texts[:2000] + texts[3674:]),
        "Chinese mail, other split": hashed(bodies, range(90, 167)),
        "Chinese lines": hashed(lines),
        "email.zip": hashed(notes),
        "100 of each": Split(few[0][::28][:100] + few[1][::13][:100], lopsided.test),
        "20 ham, 500 spam": Split(few[0][::140][:20] + few[1][::2][:500], lopsided.test),
    }


def large_mailbox(folder: Path, size: int) -> list[Labelled]:
    """Every corpus at once, with Usenet posts as ham, and then mail bodies to make up the size."""
    mails = [each for group in spamassassin(folder).values() for each in group]
    posts = [(post, False) for _, post in _members(folder / "text/20news-bydate.tar.xz")]
    bodies = [(body(mail), is_spam) for mail, is_spam in mails]
    return list(dict(mails + chinese_mail(folder) + posts + sms(folder) + bodies).items())[:size]
