"""Small tables in which only a few characters tell the encoding."""

import random

import pytest

from widemargin.formats.decoding import decode, recode

WORDS = {
    "gbk": "男 女 是 否 北京 上海 类别 身高 年龄 成绩 合格 好瓜 高 中 低 良性 价格 猫 狗 优 差 雨",
    "big5": "男 女 是 否 台北 高雄 類別 身高 年齡 成績 合格 高 中 低 良性 價格 貓 狗 蘋果",
    "shift_jis": "男 女 はい いいえ 東京 大阪 種類 ラベル 身長 年齢 合格 高 中 低 価格 ねこ いぬ",
    "cp1252": "año niño café Größe München São été âge José ação °C µg £5 €12 m² Straße Århus über",
}
WORDS["utf-8"] = " ".join(WORDS.values())
TABLES = 200


def small_table(draw, words):
    """One to five words that are not English, as names or as classes."""
    own = draw.sample(words.split(), draw.randint(1, 5))
    cut = draw.randint(0, len(own))
    names = [*own[:cut], "age", "height", "price", "town", "kind"][:5]
    classes = [*own[cut:], "red", "green"][: max(2, len(own) - cut)]
    rows = [
        [*(f"{draw.gauss(5, 3):.2f}" for _ in range(4)), classes[row % len(classes)]]
        for row in range(draw.choice([8, 20, 100]))
    ]
    return "".join(",".join(row) + "\n" for row in [names, *rows])


def misread(encoding):
    draw = random.Random(0)
    tables = (small_table(draw, WORDS[encoding]) for _ in range(TABLES))
    wrong = [table for table in tables if decode(table.encode(encoding)) != table]
    print(f"{encoding}: {len(wrong) / TABLES:.1%}")
    return wrong


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_only_bytes_that_are_also_utf_8_are_misread(encoding):
    for table in misread(encoding):
        assert encoding != "utf-8" and "\ufffd" not in table.encode("gbk").decode(errors="replace")


@pytest.mark.parametrize(
    ("encoding", "most"), [("cp1252", 0.08), ("shift_jis", 0.2), ("big5", 0.45)]
)
def test_the_others_do_about_as_well_as_documented(encoding, most):
    assert len(misread(encoding)) <= most * TABLES


def test_gbk_keeps_its_dot_and_its_dash():
    text = "姓名,备注\n阿依·古丽,优—良\n"
    assert recode(text.encode("gbk")) == (text.encode(), "gb18030")


def test_line_ends_marks_and_accents_are_made_plain():
    assert decode("\ufeffa\r\nb\rcafe\u0301\n".encode()) == "a\nb\ncafé\n"
