import hashlib
import random
import subprocess
import sys

import pytest

from widemargin.text import VERSION, terms, tokenize

CASES = {
    "Win $1,000 NOW!!": ["win", "$", "1", ",", "000", "now", "!", "!"],
    "snake_case\tit's\r\n": ["snake", "_", "case", "it", "'", "s"],
    "代开发票，QQ123号": ["代", "开", "发", "票", ",", "qq123", "号"],  # noqa: RUF001
    "ＦＲＥＥ 𝐜𝐚𝐬𝐡 vi\u200bag\u00adra": ["free", "cash", "viagra"],  # noqa: RUF001
    "Straße cafe\u0301 ПРИВЕТ": ["strasse", "café", "привет"],
    "हिन्दी भाषा।": ["हिन्दी", "भाषा", "।"],
    "ﾒｰﾙです 안녕": ["メ", "ー", "ル", "で", "す", "안", "녕"],
    "ok👍\ud800": ["ok", "👍", "\ud800"],
    " \n": [],
}


@pytest.mark.parametrize("text", CASES, ids=ascii)
def test_tokens(text):
    assert tokenize(text) == CASES[text]


def test_terms_pair_only_cjk_characters_that_touch():
    assert terms("好发票 a b。开") == ["好", "发", "票", "a", "b", "。", "开", "好发", "发票"]
    assert terms("plain words") == ["plain", "words"]


def test_ascii_splits_the_same_beside_other_scripts():
    generator = random.Random(0)
    for _ in range(200):
        text = "".join(chr(generator.randrange(128)) for _ in range(40))
        assert tokenize(text + " 中") == [*tokenize(text), "中"]


def test_a_change_of_tokens_comes_with_a_new_version():
    blocks = [*range(0x250), *range(0x391, 0x450), *range(0x3000, 0x3100), *range(0xFF00, 0xFFA0)]
    tokens = terms("".join(f"a{chr(code)}中" for code in blocks))
    digest = hashlib.sha256(" ".join(tokens).encode()).hexdigest()[:12]
    assert (VERSION, digest) == (1, "6fc4c3d251c3")


def test_it_needs_no_heavy_library():
    code = "import sys, widemargin.text; print({'numpy', 'numba', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
