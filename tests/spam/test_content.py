import base64
import random
import warnings
from email.message import EmailMessage

import pytest

from widemargin.spam.content import LINKS_LENGTH, MOST_FIELDS, TEXT_LENGTH, read_mail
from widemargin.spam.features import blocks

CHINESE = "本公司有部分普通发票可以代开。希望可以合作。欢迎来电洽谈咨询。"
GERMAN = "Viele Grüße aus München, wir sehen uns nächste Woche beim Frühstück."


def single(body, charset, encoding="8bit", kind="text/plain"):
    header = f'From: a@example.org\nContent-Type: {kind}; charset="{charset}"\n'
    return f"{header}Content-Transfer-Encoding: {encoding}\n\n".encode() + body


def rich_mail():
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "张三 <a@example.org>", "发票 für dich"
    mail.set_content(CHINESE, charset="gb2312", cte="base64")
    mail.add_alternative(f"<p>{GERMAN}</p><a href='http://x.example/a'>go</a>", subtype="html")
    mail.add_attachment(b"\0secret", "application", "zip", filename="报价.zip")
    return mail.as_bytes()


def test_it_reads_what_the_email_package_writes():
    content = read_mail(rich_mail())
    assert ("subject", "发票 für dich") in content.fields
    assert content.text == f"{CHINESE}\n{GERMAN}\ngo"
    assert content.links.split()[-3:] == ["http://x.example/a", "application/zip", "报价.zip"]
    assert read_mail(rich_mail().replace(b"\n", b"\r\n")).text == content.text


@pytest.mark.parametrize(
    ("text", "actual", "label"),
    [
        *((CHINESE, "gbk", each) for each in ("gb2312", "utf-8", "iso-8859-1", "", "x-odd", "hex")),
        *((CHINESE, "utf-8", each) for each in ("gb2312", "us-ascii", "koi8-r", "a\0b", "idna")),
        *((GERMAN, "latin-1", each) for each in ("iso-8859-1", "utf-8", "punycode")),
        ("朱镕基的讲话", "gbk", "gb2312"),
        ("代開發票", "big5", "big5"),
        ("こんにちは", "iso-2022-jp", "iso-2022-jp"),
        ("Привет, мир", "koi8-r", "koi8-r"),
        ("plain words", "utf-16-le", "utf-16le"),
    ],
    ids=ascii,
)
def test_charsets_right_and_wrong(text, actual, label):
    assert read_mail(single(base64.encodebytes(text.encode(actual)), label, "base64")).text == text


@pytest.mark.parametrize("charset", ["utf-8", "gbk"])
def test_a_stray_byte_costs_one_character(charset):
    assert read_mail(single(b"\xff " + CHINESE.encode(charset), charset)).text.endswith(CHINESE)


def test_headers_that_misstate_the_body():
    body = CHINESE.encode("gbk")
    assert read_mail(single(body, "gb2312", "base64")).text == CHINESE
    assert read_mail(single(body, "gb2312", kind="multipart/mixed; boundary=x")).text == CHINESE
    assert read_mail(b"Subject: hi\nno empty line\n\nmore").text == "no empty line\n\nmore"


def test_html_gives_what_a_reader_sees_and_fetches_nothing(tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("classified")
    html = (
        f'<!DOCTYPE html [<!ENTITY x SYSTEM "{secret.as_uri()}">]><style>p {{}}</style>'
        "<p>v<b>i</b>a<!-- z -->gra &amp; &x;</p><script>run()</script><div>next</div></html>late"
    )
    text = read_mail(single(html.encode(), "utf-8", kind="text/html")).text
    assert "viagra &" in text and text.endswith("next\nlate")
    assert not any(word in text for word in ("classified", "run", "{"))


def nested(depth):
    level = b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n\nhello\n--%d\n"
    return b"From: a\n" + b"".join(level % (each, each, each) for each in range(depth))


HUGE = {
    "nested parts": lambda: nested(5000),
    "nested, then lines": lambda: nested(19) + b"\n" * 3_000_000,
    "nested mails": lambda: b"From: a\n\nhello".replace(b"\n\n", b"\nTo: b\n\n") * 99_999,
    "forwarded": lambda: b"Subject: hello\n" + b"Content-Type: message/rfc822\n\n" * 20_000,
    "parts": lambda: nested(1) + b"\nx\n--0\n" * 200_000,
    "fields": lambda: b"Subject: hello\n" + b"To: =?a?b?x?=\n" * 200_000,
    "parameters": lambda: b'Content-Type: text/plain; a="' + b";" * 900_000 + b"\n\nhello",
    "one line": lambda: b"From: a\n\n" + b"hello " * 2_000_000,
    "codec": lambda: single(b"hello \xff" * 70_000 + b"-" + b"a" * 500_000, "punycode", "base64"),
    "unclosed": lambda: single(b"<font>" * 1000 + b"hello", "ascii", kind="text/html"),
    "tags": lambda: single(b"hello" + b"<div><b x=1>" * 200_000, "ascii", kind="text/html"),
}


@pytest.mark.parametrize("name", HUGE)
def test_huge_or_deep_mail_is_read_in_part(name):
    content = read_mail(HUGE[name]())
    assert "hello" in content.text or ("subject", "hello") in content.fields
    assert len(content.text) <= TEXT_LENGTH and len(content.links) <= LINKS_LENGTH
    assert len(content.fields) <= MOST_FIELDS


def test_damaged_mail_always_gives_features():
    generator, whole = random.Random(0), rich_mail()
    pieces = [b"\0", b"\xff", b"\n", b"\r", b'"', b";", b"=?", b"*", b"*0*=", b"'", b"%", b"<", b""]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for _ in range(500):
            mail = bytearray(whole)
            for _ in range(generator.randrange(1, 12)):
                place = generator.randrange(len(mail))
                mail[place : place + generator.randrange(3)] = generator.choice(pieces)
            assert any(block.slots() for block in blocks(read_mail(bytes(mail))))
