import numpy as np
import pandas as pd
import pytest

from widemargin.preparation.columns import identity, survey
from widemargin.preparation.dates import read_dates
from widemargin.preparation.faults import CellError

ROWS = 60
RANDOM = np.random.default_rng(0)
DISTINCT = RANDOM.choice(10**6, ROWS, replace=False)


def kind(name, cells, **options):
    frame = pd.DataFrame({name: cells, "other": np.linspace(0, 1, ROWS)})
    return survey(frame, **options)[0].kind


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("PassengerId", DISTINCT, "id"),
        ("customer_id", DISTINCT, "id"),
        ("学号", DISTINCT, "id"),
        ("row", RANDOM.permutation(ROWS) + 1, "id"),
        ("column 1", DISTINCT, "id"),
        ("身份证号", 1.1e17 + np.arange(ROWS), "id"),
        ("record", np.delete(np.arange(ROWS + 3), [4, 9, 30]) + 7000, "id"),
        ("EmployeeNumber", DISTINCT, "id"),
        ("day", np.arange(ROWS), "number"),
        ("room number", DISTINCT % 9, "number"),
        ("key", [f"k-{each}" for each in DISTINCT], "id"),
        ("姓名", [f"张{chr(0x4E00 + each)}" for each in range(ROWS)], "id"),
        ("id", DISTINCT + 0.5, "number"),
        ("salary", DISTINCT, "number"),
        ("paid", DISTINCT, "number"),
        ("LIPID", DISTINCT, "number"),
        ("season", np.arange(ROWS) + 1950, "number"),
        ("store_id", DISTINCT[np.arange(ROWS) % 4], "category"),
        ("ticked", [1, None] * 30, "number"),
        ("ticked", ["x", None] * 30, "category"),
        ("school", ["Some college but no degree", "High school or less"] * 30, "category"),
        ("flag", [True, False] * 30, "category"),
        ("version", ["1.2.10", "1.3.11"] * 30, "category"),
        ("review", [f"it broke after {each} days" for each in DISTINCT], "text"),
        ("评论", [f"这个东西用了{each}天就坏了" for each in DISTINCT], "text"),
        ("when", pd.date_range("2020-01-01", periods=ROWS), "date"),
        ("when", pd.date_range("2020-01-01", periods=ROWS).strftime("%d %b %Y"), "date"),
        ("unit", ["kg", "KG "] * 30, "constant"),
        ("unit", [2.5] * ROWS, "constant"),
        ("notes", [np.nan] * ROWS, "empty"),
    ],
)
def test_kinds(name, cells, expected):
    assert kind(name, cells) == expected


def test_options_and_a_lone_column_override_the_look_of_an_id():
    assert kind("id", DISTINCT, keep=["id"]) == "number"
    assert kind("salary", DISTINCT, drop=["salary"]) == "dropped"
    assert survey(pd.DataFrame({"dose": np.arange(ROWS)}))[0].kind == "number"
    assert survey(pd.DataFrame({"x": ["好吃", "难吃", "还行"]}))[0].kind == "text"
    with pytest.raises(ValueError, match="'absent'"):
        kind("id", DISTINCT, drop=["absent"])


def test_spellings_of_one_category():
    assert len({identity(each) for each in (1, 1.0, "+1", "01", "1.000")}) == 1
    assert identity(" New  York") == identity("new york") != identity("newyork")
    assert identity(">50K.") == identity(">50\uff2b") and identity("...") != identity("")
    assert identity("1.10") != identity("1.1")


MOMENTS = pd.Series(pd.to_datetime(["1999-12-25", "2024-01-02", None, "2024-03-04"]))


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"),
        *("%d/%m/%y", "%m-%d-%y", "%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%a, %d %b %Y"),
    ],
)
@pytest.mark.parametrize(
    ("clock", "hours"),
    [("", 0), (" 18:00", 18), (" 6:00 PM", 18), (" 06:00:00+08:00", 6)],
)
@pytest.mark.parametrize("zero", ["0", ""])
def test_every_spelling_gives_the_same_days(spelling, clock, hours, zero):
    texts = MOMENTS.map(lambda each: each.strftime(spelling), na_action="ignore")
    if "%y" not in spelling:
        texts = texts.str.replace(r"(^|\D)0(\d)", rf"\g<1>{zero}\2", regex=True)
    expected = (MOMENTS - pd.Timestamp(0)).dt.days + hours / 24
    np.testing.assert_array_equal(read_dates(texts + clock, None)[0], expected)
    np.testing.assert_array_equal(read_dates(MOMENTS, None)[0], expected - hours / 24)


def test_an_open_order_is_asked_for_and_the_cells_outrank_it():
    cells = pd.Series(["01/01/2024", "01/02/2024"], name="day")
    with pytest.raises(CellError, match=r"row 2, column 'day'.*--dates"):
        read_dates(cells, None)
    assert [np.ptp(read_dates(cells, order)[0]) for order in ("dmy", "mdy")] == [31, 1]
    assert read_dates(cells.str.replace("/", "."), None)[1] == "dmy"
    assert read_dates(pd.Series(["01/02/2024", "13/02/2024"]), "mdy")[1] == "dmy"


@pytest.mark.parametrize("bad", ["2024-02-30", "soon", "02/13/2024", "5"])
def test_a_bad_date_is_named(bad):
    with pytest.raises(CellError, match=f"row 3.*{bad}"):
        read_dates(pd.Series(["13/02/2024", "14/02/2024", bad]), None)
