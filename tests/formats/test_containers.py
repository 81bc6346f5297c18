"""Compressed files, archives, folders, workbooks, Parquet and standard input."""

import bz2
import gzip
import io
import lzma
import shutil
import sys
import zipfile
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from widemargin import read_data
from widemargin.formats import unpacking
from widemargin.formats.dataset import DataError
from widemargin.formats.reading import read_file

TABLE = b"a,b,label\n1.5,2,yes\n3,4,no\n"
TEXTS = {
    "正常/1.txt": "明天下午三点在会议室开会讨论项目的进度",
    "正常/2.txt": "see you\nthen",
    "垃圾/old/1.txt": "本公司可以代开各种发票欢迎来电咨询",
}


def zipped(content, name="data.csv"):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
        archive.writestr("__MACOSX/._data.csv", b"\0\5")
    return file.getvalue()


PACKERS = [gzip.compress, bz2.compress, lzma.compress, zipped]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "我的 数据"


@pytest.mark.parametrize("pack", PACKERS)
def test_compressed_files_are_known_by_their_content(path, pack, monkeypatch):
    path.write_bytes(pack(TABLE))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(TABLE))))
    for source in (path, "-"):
        assert read_data(source).X.tolist() == [[1.5, 2], [3, 4]]


@pytest.mark.parametrize("pack", PACKERS)
def test_a_file_cut_short_or_past_the_limit_is_refused(path, pack, monkeypatch):
    path.write_bytes(pack(TABLE * 100)[:-30])
    with pytest.raises(DataError, match="数据: it cannot be unpacked"):
        read_file(path)
    monkeypatch.setattr(unpacking, "ALWAYS_ALLOWED", 1 << 20)
    path.write_bytes(pack(b"0" * (2 << 20)))
    with pytest.raises(DataError, match="unpacks to more than 1 MiB"):
        read_file(path)


@pytest.fixture
def folder(path):
    for name, text in {**TEXTS, "README": "about", "正常/.DS_Store": "\0"}.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(text.encode("gbk" if "old" in name else "utf-8"))
    return path


@pytest.mark.parametrize("archive", [None, "zip", "gztar"])
def test_class_folders(folder, archive):
    source = archive and shutil.make_archive(folder, archive, folder.parent, folder.name)
    table = read_file(source or folder)
    rows = {table.place(row): cells for row, cells in enumerate(table.frame.to_numpy().tolist())}
    assert rows == {name: [text, name[:2]] for name, text in TEXTS.items()}
    assert "'README' skipped" in table.description


def test_a_flat_folder_has_no_labels_and_a_deep_one_is_refused(folder):
    assert read_file(folder / "正常").names == ["text"]
    (folder / "README").unlink()
    with pytest.raises(DataError, match="hold folders, not text files"):
        read_file(folder.parent)


def test_a_zip_from_chinese_windows(path):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("AAAAAAAA/1.txt", "see you")
        archive.writestr("BBBBBBBB/1.txt", "buy now")
    content = file.getvalue().replace(b"AAAAAAAA", "正常邮件".encode("gbk"))
    path.write_bytes(content.replace(b"BBBBBBBB", "垃圾邮件".encode("gbk")))
    assert set(read_data(path).y) == {"正常邮件", "垃圾邮件"}


def save_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return workbook


SHEET = [
    [],
    [None, "A survey"],
    [None, "编号", "when", "size", "label"],
    [None, "007", date(2024, 1, 31), 1.234, True],
    [],
    [None, "008", datetime(2024, 2, 1, 9, 30), None, False],
    [None, "009", None, "2.5", True],
]


def test_a_workbook(path):
    save_workbook(path, notes=[["About"], ["this"]], 数据=SHEET)
    table = read_file(path)
    assert table.names == ["编号", "when", "size", "label"]
    assert table.spelled("编号").tolist() == ["007", "008", "009"]
    assert table.frame["when"].tolist()[:2] == ["2024-01-31", "2024-02-01 09:30:00"]
    np.testing.assert_array_equal(table.frame["size"], [1.234, np.nan, 2.5])
    assert table.frame["label"].tolist() == ["True", "False", "True"]
    assert table.place(1) == "row 6"


def test_of_two_tables_one_must_be_chosen(path):
    save_workbook(path, Train=[["a", "y"], [1, 2], [3, 4]], Test=[["a", "y"], [5, 6], [7, 8]])
    with pytest.raises(DataError, match=r"'Train', 'Test'\. Choose one with --sheet"):
        read_data(path)
    with pytest.raises(DataError, match="no sheet 'Other'"):
        read_data(path, sheet="Other")
    assert read_data(path, sheet="test").y.tolist() == read_data(path, sheet=2).y.tolist() == [6, 8]


def test_a_stray_cell_far_away_is_refused_before_it_takes_the_memory(path):
    workbook = save_workbook(path, data=SHEET)
    workbook["data"]["XFD4000"] = 1
    workbook.save(path)
    with pytest.raises(DataError, match="reaches XFD4000"):
        read_file(path)


def test_parquet(path):
    columns = {
        "id": [2**60 + 1, 2, 3],
        "size": np.array([1.5, np.nan, 2], np.float32),
        "when": pd.to_datetime(["2024-01-31", None, "2024-02-01"]),
        "label": pd.Categorical(["好", "坏", None]),
    }
    pd.DataFrame(columns, index=[5, 9, 7]).to_parquet(path)
    table = read_file(path)
    assert table.names == list(columns)
    assert table.spelled("id")[0] == str(2**60 + 1)
    assert table.frame.isna().sum().tolist() == [0, 1, 1, 1]
    assert table.frame["when"][0].startswith("2024-01-31")
    assert table.frame["label"].tolist()[:2] == ["好", "坏"]

    pd.DataFrame({"tags": [[1], [2]]}).to_parquet(path)
    with pytest.raises(DataError, match="column 'tags' holds list"):
        read_file(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PAR1\x15 and no more", "damaged Parquet"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "damaged or locked workbook"),
        (zipped(b"<", "xl/workbook.xml"), "damaged or locked workbook"),
        (b"\x28\xb5\x2f\xfd", "Unpack it first"),
        (np.random.default_rng(0).bytes(3000), "not text"),
        (None, "No such file"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_gets_a_message(path, content, message):
    if content:
        path.write_bytes(content)
    with pytest.raises(DataError, match=f"数据: .*{message}"):
        read_file(path)
