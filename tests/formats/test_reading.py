import gzip

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from widemargin import read_data
from widemargin.formats.dataset import DataError

ROWS = [["1.5", "-2", "1"], ["0.25", "3e2", "-1"], ["7", "0.5", "1"], ["-4.75", "6", "-1"]]
X, y = [[1.5, -2], [0.25, 300], [7, 0.5], [-4.75, 6]], [1, -1, 1, -1]


def table(separator="\t", end="\n", rows=ROWS):
    return "".join(separator.join(row) + end for row in rows)


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, encoding="utf-8", **options):
        path = tmp_path / "数据.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return read_data(path, **options)

    return write_and_read


@pytest.mark.parametrize(
    "text",
    [
        *(table(each) for each in ("\t", " ", "   ", ",", ", ", ";", "|", " \t")),
        *(table(end=each) for each in ("\r\n", "\r", "\n\n", "\t\n", " \n")),
        table().rstrip(),
        table(";").replace(".", ","),
        table(" ").replace(".", ","),
        table(",", ",\n"),
        table(",", rows=[[f'"{cell}"' for cell in row] for row in ROWS]),
        table().replace("\t1\n", "\t+1.000\n"),
        table().replace("-", "\u2212").replace("7", "\uff17"),
        "Results of 3 May\n\n" + table(),
        "# made by hand\n" + table() + "# the end\n",
        "Results,,\n,,\na,b,Label\n" + table(",") + ",,\n",
        "a b class\ncm kg -\n" + table(" "),
        "0,1,target\n" + table(","),
        "x,y,label\n" + table(","),
        "a,b,y\n" + table(",", ",\n"),
        "LABEL;a;b\n" + table(";", rows=[[row[2], *row[:2]] for row in ROWS]),
        "+1 1:1.5 2:-2\n-1 1:.25 2:300 # a note\n\n1 1:7 2:0.5\r\n-1 1:-4.75 2:6",
        "1 0:1.5 1:-2\n-1 0:.25 1:300\n1 0:7 1:0.5\n-1 0:-4.75 1:6\n",
    ],
)
def test_every_way_of_saving_gives_the_same_rows(read, text):
    data = read(text)
    assert_array_equal(data.X.toarray() if hasattr(data.X, "toarray") else data.X, X)
    assert data.y.tolist() == y


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_chinese_names_and_labels(read, encoding):
    rows = [
        ["身高", "体重", "类别"],
        *([*row[:2], "合格" if row[2] == "1" else "不合格"] for row in ROWS),
    ]
    data = read(table(",", "\r\n", rows), encoding, target="类别")
    assert data.feature_names == ["身高", "体重"]
    assert data.y.tolist() == ["合格", "不合格"] * 2


def test_text_labels_ignore_case_and_spaces(read):
    assert read("1,2,Y\n3,4,n\n5,6, y \n7,8,N\n").y.tolist() == ["Y", "n", "Y", "n"]


def test_the_target_by_number(read):
    assert read("1 5.5 6\n2 7.5 8\n", target="1").y.tolist() == [1, 2]


def test_a_libsvm_row_may_hold_only_its_label(read):
    data = read("-1\n-1 \n1 3:1\n")
    assert_array_equal(data.X.toarray(), np.array([[0, 0, 0], [0, 0, 0], [0, 0, 1]]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("a,b,label\n", "header but no rows"),
        ("1\n2\n3\n", "only one column"),
        ("a,b,c\n" + table(","), "--target. The columns are 'a', 'b', 'c'"),
        ("#DIV/0!\t2\t1\n" + table(), "line 1, column 1: '#DIV/0!' is not a number"),
        ("about 3\t2\t1\n" + table(), "line 1"),
        ("about 3\t2\t1\n" + table() * 30, "line 1"),
        ("1\t2\n" + table(), "line 1 has 2 cells where the table has 3"),
        (table() + "\n1\t2\t3\t4\n", "line 6 has 4 cells"),
        (table() + "1\tinf\t1\n", "line 5, column 2: 'inf'"),
        (table() + "1\t2\n", "line 5"),
        (table() + "1\t2\tyes\n", "line 5, column 3: 'yes' is not a number"),
        ("1,2,a\n3,4,NA\n5,6,b\n", "line 2, column 3: '' is no label"),
        (table(",") + '1,"2,1\n3,4,1\n', "line 5"),
        ("1 1:1\n-1 2:1\n1 3:1 2:1\n-1 1:2\n", "line 3 .* rising indices"),
        ("1 1:1\n-1 2:nan\n1 1:3\n", "line 2"),
        (gzip.compress(bytes(range(256)) * 9, mtime=0), "not text|only one column|no row"),
    ],
)
def test_a_fault_is_named_with_its_place(read, content, message):
    with pytest.raises(DataError, match=f"数据.txt: .*({message})"):
        read(content)


@pytest.mark.parametrize("label", ["£1", "25°", "µ", "é"])
def test_a_few_signs_do_not_hide_utf_8(read, label):
    assert read(f"1,2,{label}\n3,4,x\n").y.tolist() == [label, "x"]


def test_text_and_gaps_give_a_data_frame(read):
    data = read("town;size;Class\nKöln;1,5;élevé\nGenève;;bas\n", "cp1252")
    assert data.X["town"].tolist() == ["Köln", "Genève"]
    assert data.X["size"].isna().tolist() == [False, True]
    assert data.description.startswith("cp1252 text, separated by semicolons")


@pytest.mark.parametrize(
    ("name", "target", "shape"),
    [
        ("files/a9a", None, (32561, 123)),
        ("files/w8a", None, (49749, 300)),
        ("files/testSetRBF.txt", None, (100, 2)),
        ("files/abalone.csv", None, (4177, 8)),
        ("files/breast-cancer.csv", "diagnosis", (569, 31)),
        ("files/housing.csv", "median_house_value", (20640, 9)),
        ("files/penguins.csv", "species", (344, 7)),
        ("files/titanic-train.csv", "survived", (891, 11)),
        ("files/winequality-red.csv", "quality", (1599, 11)),
        ("text/SMSSpamCollection", 1, (5574, 1)),
        ("text/sms-spam.csv", "v1", (5572, 1)),
        ("text/email.zip", None, (50, 1)),
    ],
)
def test_public_files(data_folder, name, target, shape):
    assert read_data(data_folder / name, target).X.shape == shape
