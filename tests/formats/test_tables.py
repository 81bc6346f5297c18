"""Text tables as people save them."""

import csv
import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from widemargin.formats import parsing, pieces
from widemargin.formats.cells import parse_number
from widemargin.formats.dataset import DataError
from widemargin.formats.options import NO_HINTS, Expected, ReadOptions
from widemargin.formats.reading import read_file

PEOPLE = "id,town,height,label\n007,Rome,1.5,+1\n008,New York,,-1\n009,Rome,2.25,+1\n010,NA,3,-1\n"
ROWS = [[7, "Rome", 1.5, 1], [8, "New York", None, -1], [9, "Rome", 2.25, 1], [10, None, 3, -1]]
MESSAGES = "".join(f"ham\tsee you at {k} then\nspam\twin {k} pounds right now\n" for k in range(5))


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, expected=NO_HINTS, **options):
        (tmp_path / "表.csv").write_bytes(text.encode())
        return read_file(tmp_path / "表.csv", ReadOptions(**options), expected)

    return write_and_read


def cells(table):
    return table.frame.astype(object).where(table.frame.notna(), None).to_numpy().tolist()


@pytest.mark.parametrize(
    "text",
    [
        PEOPLE,
        *(PEOPLE.replace(",", each) for each in ("\t", ";", "|", ", ", "\uff0c")),
        PEOPLE.replace(",", ";").replace(".", ","),
        PEOPLE.replace("1.5", '"1,5"').replace("2.25", '"2,25"'),
        PEOPLE.replace("New York,,", '"New York",?,').replace(",", "  "),
        PEOPLE.replace(",,", ",-,"),
        PEOPLE.replace("\n", ",,\n"),
        PEOPLE.replace("label\n", "label,\n"),
        PEOPLE.replace("1\n", "1,\n"),
        PEOPLE.replace("Rome", " Rome "),
        PEOPLE.replace("label\n", "label\n,,m,\n"),
        PEOPLE.replace("009", "id,town,height,label\n009"),
        "sep=,\n" + PEOPLE,
        "A survey, made in May\n\n" + PEOPLE,
        "Rows,4,,\n,,,\n" + PEOPLE,
        "Rows:,4\nYear:,2024\n" + PEOPLE,
        "Who,,What,\n" + PEOPLE,
        "```csv\n" + PEOPLE + "```\n",
        PEOPLE + "Total,,6.75,0\n",
        PEOPLE + "\nSource: a survey\n",
    ],
)
def test_every_layout_gives_the_same_table(read, text):
    table = read(text)
    assert table.names == ["id", "town", "height", "label"]
    assert cells(table) == ROWS
    assert table.spelled("id").tolist() == ["007", "008", "009", "010"]
    assert table.spelled("label").tolist() == ["+1", "-1"] * 2


def test_what_is_left_out_is_said(read):
    table = read("A survey\n\n" + PEOPLE.replace("009", "# checked\n\n009") + "Total,,6.75,0\n")
    assert table.lines.tolist() == [4, 5, 8, 9]
    assert table.description == (
        "separated by commas, header on line 3, lines 1, 6, 10 skipped as not data"
    )


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (",a,a\n0,1.5,2\n1,2.5,3\n", ["column 1", "a", "a (2)"]),
        ('"a" "b"\n"1" 1.5 2\n"2" 2.5 3\n', ["column 1", "a", "b"]),
        ("0,1,2\n1.5,2.5,1\n0.5,3.5,0\n", ["0", "1", "2"]),
        ("land,2019,2020,2021\nPeru,1.5,2.5,1\nChad,0.5,3.5,0\n", ["land", "2019", "2020", "2021"]),
        ("# a b label\n1.5 2 1\n2.5 3 0\n", ["a", "b", "label"]),
        ("# of rooms,price\n1,2.5\n2,3.5\n", ["# of rooms", "price"]),
        ("cap,smell\nflat,none\nflat,sweet\nbell,none\nbell,sweet\n", ["cap", "smell"]),
        ("kind\tmessage\n" + MESSAGES, ["kind", "message"]),
        (
            "spam\tmessage\n" + MESSAGES.replace("ham", "0").replace("spam", "1"),
            ["spam", "message"],
        ),
        ("0,1,2\n1,2,1\n0,3,0\n", None),
        ("flat,none\nflat,sweet\nbell,none\nbell,sweet\n", None),
        ("x,y,n\nx,n,y\nb,y,y\nb,n,n\n", None),
        ("?,a\n1.5,b\n2.5,a\n", None),
        (MESSAGES, None),
    ],
)
def test_the_header(read, text, names):
    table = read(text)
    assert (table.names if table.has_header else None) == names
    assert len(table.frame) == text.count("\n") - bool(names)


def test_spaces_in_dates_are_no_separator(read):
    table = read("from,to,town,kind\n" + "31 Jan 2024,5 Feb 2024,Rome,a\n" * 40)
    assert cells(table)[0] == ["31 Jan 2024", "5 Feb 2024", "Rome", "a"]


def test_joined_files_of_text(read):
    table = read(("label\ttext\n" + MESSAGES) * 2)
    assert (table.names, len(table.frame)) == (["label", "text"], 20)


def test_options_override(read):
    assert read("1,5\n2,6\n", header=True).names == ["1", "5"]
    assert cells(read("a,b\nc,d\nc,d\n", header=False))[0] == ["a", "b"]
    assert cells(read("1,5\n2,6\n", sep="none")) == [[1.5], [2.6]]
    assert cells(read("1:2\n3:4\n", sep=":")) == [[1, 2], [3, 4]]
    assert cells(read("1,234\t1\n", decimal=".")) == [[1234, 1]]
    assert cells(read("1,234\t1\n", decimal=",")) == [[1.234, 1]]


@pytest.mark.parametrize(
    ("text", "names", "has_header", "rows"),
    [
        ("Town,Sex\nRome,male\n", ["town", "sex", "label"], True, [["Rome", "male"]]),
        ("Rome,male\n", ["town", "sex", "label"], True, [["Rome", "male"]]),
        ("flat none\n", ["column 1", "column 2", "column 3"], False, [["flat", "none"]]),
        ("1.5,2,\n", ["column 1", "column 2", "column 3"], False, [[1.5, 2, None]]),
        ("win 1000 now\n", ["column 1", "column 2"], False, [["win 1000 now"]]),
        ("Hi, Bob\n", ["column 1", "column 2"], False, [["Hi, Bob"]]),
        ("ham\tHi, Bob\n", ["column 1", "column 2"], False, [["ham", "Hi, Bob"]]),
        ("the text\nHi, Bob\nYes, 5\n", ["the text", "label"], True, [["Hi, Bob"], ["Yes, 5"]]),
        ("400.5,401,kind\n1,2,3\n4,5,6\n", ["kind"], None, [[1, 2, 3], [4, 5, 6]]),
    ],
)
def test_what_training_saw_settles_a_small_file(read, text, names, has_header, rows):
    assert cells(read(text, Expected(names, has_header))) == rows


def test_stray_quotes_swallow_no_rows(read):
    odd = ['"Hi" she said', '"it opens', "in between", 'it closes"', '5" tall', '"']
    table = read(MESSAGES + "".join(f"ham\t{text}\n" for text in odd) + MESSAGES)
    assert table.frame["column 2"].tolist()[10:-10] == odd


def test_text_that_spills_over_its_column_is_joined(read):
    table = read("v1,v2,,\n" + MESSAGES.replace("\t", ",").replace("\n", ",,\n") + "ham,a, b,c\n")
    assert table.names == ["v1", "v2"]
    assert cells(table)[-1] == ["ham", "a, b,c"]


def test_a_writer_may_drop_the_empty_cells_that_end_a_row(read):
    table = read("label,a,b\n" + "1,2.5\n0,3.5,7\n1,4.5\n" * 3)
    assert cells(table)[:2] == [[1, 2.5, None], [0, 3.5, 7]]


@pytest.mark.parametrize("seed", range(20))
def test_what_the_csv_module_writes_comes_back(read, seed):
    random = np.random.default_rng(seed)
    pieces = ["word", "好", " ", ",", ";", "\t", '"', "\n", "|", "#", "'", "\\", "é"]
    texts = ["a" + "".join(random.choice(pieces, random.integers(8))) + "z" for _ in range(40)]
    rows = [[float(random.normal()), text, str(random.choice(["p", "q"]))] for text in texts]
    file = io.StringIO()
    quoting = [csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC][seed % 3]
    writer = csv.writer(file, delimiter=",;\t|"[seed % 4], quoting=quoting)
    writer.writerows([["size", "note", "kind"], *rows])
    table = read(file.getvalue())
    assert table.frame["note"].tolist() == texts
    assert_allclose(table.frame["size"], [row[0] for row in rows], rtol=1e-12)
    assert_array_equal(np.diff(table.lines), [1 + text.count("\n") for text in texts[:-1]])


@pytest.mark.parametrize(
    ("cell", "point", "comma"),
    [
        ("1,234.5", 1234.5, None),
        ("1.234,5", None, 1234.5),
        ("1\u202f234,5", None, 1234.5),
        ("1,234", 1234, 1.234),
        ("0,234", None, 0.234),
        ("-$1,200", -1200, -1.2),
        ("12,5 €", None, 12.5),
        ("12.5%", 0.125, None),
        ("(3)", -3, -3),
        ("3-", -3, -3),
        ("\u2212\uff13", -3, -3),
        (".5e1", 5, None),
        *((cell, None, None) for cell in ("", ".", "1-2", "(3", "1e999", "10²", "1_0", "1,23,4")),
    ],
)
def test_numbers_as_people_write_them(cell, point, comma):
    assert (parse_number(cell, "."), parse_number(cell, ",")) == (point, comma)


def test_cells_far_below_the_first_rows_count_too(read):
    table = read("a;b;c\n" + "1;2;True\n" * 400 + "1,5;n.a.;false\n")
    assert cells(table)[-2:] == [[1, 2, "True"], [1.5, None, "false"]]


def test_pieces_agree_on_a_columns_kind(read, monkeypatch):
    rows = [[k, k / 2, "", "a", "007", k] for k in range(30)]
    rows[25][1:] = "inf", '"late, and\nlong"', "7", "x", '5" tall'
    text = "id,b,c,d,e,f\n" + "".join(",".join(map(str, row)) + "\n\n" for row in rows)
    whole = read(text)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 50)
    monkeypatch.setattr(parsing, "PIECE_CELLS", 1)
    monkeypatch.setattr(parsing, "FEWEST_PIECE_ROWS", 5)
    for table in whole, read(text):
        assert cells(table)[25] == [25, "inf", "late, and\nlong", "7", "x", '5" tall']
        assert cells(table)[29] == [29, "14.5", None, "a", "007", "29"]
        assert table.lines[[0, 25, 26]].tolist() == [2, 52, 55]
        assert table.spelled("id", np.array([28, 3])).tolist() == ["28", "3"]


def test_a_typo_is_found_in_a_long_column(read):
    table = read("name,size\n" + "".join(f"n{k},{k}.5\n" for k in range(3000)) + "z,1O\n")
    with pytest.raises(DataError, match="line 3002, column 'size'"):
        table.refuse_stray_text(table.names)


def test_codes_with_letters_are_text_but_a_typo_is_a_fault(read):
    table = read("ticket,fare\n" + "".join(f"{k},{k}.5\n" for k in range(9)) + "A5,1O.5\nB7,2\n")
    table.refuse_stray_text(["ticket"])
    with pytest.raises(DataError, match=r"表.csv: line 11, column 'fare': '1O.5' is not a number"):
        table.refuse_stray_text(["fare"])
    with pytest.raises(DataError, match="line 11, column 'ticket'"):
        table.numbers("ticket")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a\tb\n1,234\t1\n950\t2\n", {}, "line 2: '1,234' may be a fraction or thousands"),
        (PEOPLE.replace("Rome,2.25", "Rome"), {}, "line 4 has 3 cells where the table has 4"),
        (PEOPLE.replace("2.25", "2,25"), {}, "line 4 has 5 cells where the table has 4"),
        (PEOPLE + "011", {}, "line 6 has 1 cell where"),
        ('{"a": 1, "y": 0}\n{"a": 2, "y": 1}\n', {}, "it is JSON"),
        (PEOPLE, {"sep": "::"}, "--sep must be one character"),
        (PEOPLE, {"decimal": ";"}, "--decimal must be"),
        (PEOPLE, {"encoding": "runes"}, "'runes' is no encoding"),
        (PEOPLE + "11,Köln,1,1\n", {"encoding": "ascii"}, "line 6 is not ascii"),
    ],
)
def test_a_fault_is_named(read, text, options, message):
    with pytest.raises(DataError, match=f"表.csv: {message}"):
        read(text, **options)


def test_any_text_gives_a_table_or_a_message(read):
    random = np.random.default_rng(0)
    pieces = ["1", "2.5", "a", "label", " ", ",", ",", ";", "\t", '"', "\n", "\n", "#", ":", "?"]
    tables = 0
    for _ in range(300):
        try:
            rows = read("".join(random.choice(pieces, random.integers(30))))
        except DataError:
            continue
        if hasattr(rows, "frame"):
            tables += 1
            assert all(len(rows.spelled(name)) == len(rows.lines) for name in rows.names)
    assert tables > 100
