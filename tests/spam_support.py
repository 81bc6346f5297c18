"""Invented mail, from two vocabularies that overlap."""

import random
import sqlite3
import subprocess
import sys
from contextlib import closing

COMMAND = [sys.executable, "-m", "widemargin", "spam"]
_COMMON = "the you we to and for with this today please your now is a of on"
_WORDS = {
    True: "cash prize winner offer free pills loan click cheap bonus casino 发票 优惠 代开",
    False: "meeting report lunch draft patch review agenda garden thesis train 会议 论文 导师",
}


def text(is_spam, number, noise=0.1):
    generator = random.Random(f"{is_spam} {number}")
    vocabularies = [_COMMON, _WORDS[is_spam], _WORDS[not is_spam]]
    chosen = generator.choices(vocabularies, [1, 1, noise], k=24)
    return " ".join(generator.choice(each.split()) for each in chosen)


def mail(is_spam, number, noise=0.1):
    body = text(is_spam, number, noise)
    return (
        f"From: user{number % 7}@example.org\nTo: me@example.org\nSubject: note {number}\n"
        f"Message-ID: <{number}@example.org>\nContent-Type: text/plain; charset=utf-8\n\n{body}\n"
    ).encode()


def mails(is_spam, count, first=0, noise=0.1):
    return [mail(is_spam, number, noise) for number in range(first, first + count)]


def mbox(messages):
    return b"".join(b"From me@example.org Mon Jan  5 10:00:00 2026\n%s\n" % m for m in messages)


def maildir(folder, messages):
    for box in "cur", "new", "tmp":
        (folder / box).mkdir(parents=True)
    for number, message in enumerate(messages):
        (folder / "cur" / f"{number:04}.host").write_bytes(message)
    return folder


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def run(*arguments, given=b"", **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, input=given, capture_output=True, timeout=120, **options)
