import hashlib
import random
from zlib import crc32

import pytest
from spam_support import mail

from widemargin.spam.content import Content, read_mail
from widemargin.spam.features import RECIPE, SLOTS, blocks, values
from widemargin.spam.packing import pack, unpack

SAMPLE = (
    b"Received: from a.example by b.example; Mon, 5 Jan 2026 10:00:00 +0000\n"
    b"Content-Type: text/html\n"
    + mail(True, 1)
    + b"<a href='http://x.example/?a=1'>\xf0\x9f\x92\xb0"
)


def test_long_integers_give_the_slots_of_the_plain_formula():
    generator = random.Random(0)
    texts = ["".join(generator.choices("ab 7,中\U0010ffff\0", k=size)) for size in range(70)]
    for content in [read_mail(SAMPLE), *(Content([("to", each)], each, each) for each in texts)]:
        for block in blocks(content):
            is_spelling, length = isinstance(block.units, str), len(block.factors)
            codes = [ord(each) if is_spelling else crc32(each.encode()) for each in block.units]
            sums = [
                sum(codes[end - back] * factor for back, factor in enumerate(block.factors))
                for end in range(length - 1, len(codes))
            ]
            assert list(block.slots()) == [(each >> 12) % SLOTS for each in sums]


@pytest.mark.parametrize("content", [read_mail(SAMPLE), Content.of_text("a"), Content.of_text("")])
def test_packing_keeps_each_block_s_distinct_slots(content):
    expected = [sorted(set(block.slots())) for block in blocks(content)]
    sizes, slots = unpack(pack(content))
    assert sizes == list(map(len, expected))
    assert slots.tolist() == [slot for each in expected for slot in each]
    length = sum(size * value**2 for size, value in zip(sizes, values(sizes), strict=True))
    assert length == pytest.approx(1.0 * bool(content.text))


def test_header_tokens_carry_their_field():
    content = Content([("from", "A@b"), ("to", ""), ("cc", "c")], "", "")
    tokens = next(block.units for block in blocks(content) if block.name == "header")
    assert sorted(tokens) == ["cc:", "cc:c", "from:", "from:@", "from:a", "from:b", "to:"]


def test_other_filters_verdicts_and_dates_are_no_features():
    marks = (
        b"X-Spam-Level: ****\nX-Bogosity: Spam\nX-Rspamd-Score: 9\nX-Gmail-Labels: Spam\n"
        b"X-Some-New-Filter: junk\nStatus: RO\n"
    )
    marked = marks + SAMPLE.replace(b"Subject: ", b"Subject: ***SPAM*** [Spam?] ")
    marked = marked.replace(b"5 Jan 2026 10:00:00", b"17 Aug 2031 23:59:01")
    assert pack(read_mail(marked)) == pack(read_mail(SAMPLE))


def test_a_change_of_features_comes_with_a_new_recipe():
    assert (RECIPE, hashlib.sha256(pack(read_mail(SAMPLE))).hexdigest()[:12]) == (1, "2d3dddd921af")


def test_another_spelling_of_the_same_characters_gives_the_same_features():
    assert pack(Content.of_text("cafe\u0301\xa0noir\r\n")) == pack(Content.of_text("caf\xe9 noir"))
