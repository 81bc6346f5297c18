import csv

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from sklearn.datasets import dump_svmlight_file
from support import clouds, wave

import widemargin as wm
from widemargin.formats.dataset import DataError
from widemargin.preparation import PreparedModel
from widemargin.workflows import evaluate, info, plot, predict, train


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(text, name="new.csv"):
    with open(name, "w", encoding="utf-8") as file:  # noqa: PTH123
        file.write(text)
    return name


@pytest.fixture
def shop():
    """A size above 5 is large, unless the code is 07."""
    rows = [(k, size, code) for k in range(3) for size in (1, 2, 8, 9) for code in ("07", "A")]
    lines = [
        f"{number:03},{'Large' if size > 5 and code == 'A' else 'small'},{size + k / 9},{code}"
        for number, (k, size, code) in enumerate(rows)
    ]
    write("\n".join(["Item ID,kind,size,code", *lines]), "shop.csv")
    return train("shop.csv", target="kind", C=10, proba=True, output="shop.wm")


@pytest.mark.parametrize(
    "text",
    [
        "Item ID,size,code\n001,9,A\n002,9,7\n003,1,A\n",
        "CODE;extra;item_id;kind;Size\na;x;001;;8,9\n07;y;002;Large;9\nA;z;003;;1,1\n",
        "001,9,A\n002,9,07\n003,1,A\n",
        "001,small,9,A\n002,small,9,07\n003,small,1,A\n",
    ],
)
def test_columns_match_by_name_or_place_with_or_without_the_target(shop, text):
    table = predict("shop.wm", write(text))
    assert table.to_numpy().tolist() == [["001", "Large"], ["002", "small"], ["003", "small"]]
    assert table.columns[1] == "kind"


def test_every_row_gets_an_answer_and_its_probabilities(shop):
    table = predict("shop.wm", write("size,code\n,A\n9,\n9,never seen\n9,A\n"), proba=True)
    assert list(table) == ["kind", "P(Large)", "P(small)"] and len(table) == 4
    np.testing.assert_allclose(table["P(Large)"] + table["P(small)"], 1)
    assert ((table["P(Large)"] > 0.5) == (table.kind == "Large")).all()
    with pytest.warns(UserWarning, match="'code', 2 of 2 rows.*'b'"):
        predict("shop.wm", write("size,code\n1,B\n9,C\n"))


@pytest.mark.parametrize("labels", [("+1", "-1"), ("1.000", "007"), ("2" * 20, "2" * 19 + "3")])
@pytest.mark.parametrize("line", ["{} 1:{} 2:{}", "{},{},{}"])
def test_labels_are_spelled_as_in_training(labels, line):
    rows = [line.format(labels[k % 2], k % 2 * 9 + k / 9, k % 3) for k in range(12)]
    report = train(write("\n".join(rows)), **({} if ":" in line else {"target": 1}))
    assert predict(report.model, "new.csv").prediction.tolist() == [*labels] * 6
    assert evaluate(report.model, "new.csv")["error_rate"] == 0


def test_formulas_stay_text_and_excel_is_told_the_encoding():
    labels = ["=1+1", "@SUM(A1)", "-2+3", "+1", "-", "好"]
    rows = [f"={k}A,{k % 6 * 9 + k / 99},{labels[k % 6]}" for k in range(30)]
    model = train(write("\n".join(["id,x,=y", *rows])), target="=y", C=100).model
    assert predict(model, "new.csv", output="out.csv")["=y"].tolist() == labels * 5
    with open("out.csv", encoding="utf-8", newline="") as file:  # noqa: PTH123
        written = list(csv.reader(file))
    assert written[:2] == [["\ufeffid", "'=y"], ["'=0A", "'=1+1"]]
    assert [row[1] for row in written[2:7]] == ["'@SUM(A1)", "'-2+3", "+1", "-", "好"]


def test_a_file_without_a_header_may_lack_its_first_column_or_a_whole_feature():
    rows = [f"{'ab'[k % 2]},{k % 2 * 9 + k / 9},{k % 3},{k % 5}" for k in range(12)]
    model = train(write("\n".join(rows)), target=1).model
    assert predict(model, write("9,,1\n0,,2\n")).prediction.tolist() == ["b", "a"]
    assert evaluate(model, write("p,q,r,label\n9,1,1,b\n0,1,2,a\n"))["error_rate"] == 0
    with pytest.raises(DataError, match="needs 3 columns, or 4 with the target, not 2"):
        predict(model, write("9,1\n0,2\n"))


def test_dates_are_read_in_the_order_that_training_showed():
    days = pd.date_range("2024-01-01", periods=120)
    rows = [f"{day:%m/%d/%Y},{'late' if day.month > 2 else 'early'}" for day in days]
    report = train(write("\n".join(["day,label", *rows])))
    assert "day (month first)" in str(report)
    for text in "04/01/2024\n01/04/2024", "2024-04-01\n4 Jan 2024":
        assert predict(report.model, write(f"day\n{text}")).label.tolist() == ["late", "early"]
    with pytest.warns(UserWarning, match="do not fit mdy, and were read as dmy"):
        table = predict(report.model, write("day\n20/04/2024\n04/01/2024"))
    assert table.label.tolist() == ["late", "early"]


def test_evaluate_says_what_would_mislead(shop):
    assert "which the model was trained on" in evaluate("shop.wm", "shop.csv")["method"]
    with pytest.warns(UserWarning, match="does not know the class 'huge'"):
        report = evaluate("shop.wm", write("size,code,kind\n9,A,LARGE\n9,A,huge\n1,A,\n"))
    assert report["method"] == "on new.csv" and report["rows_without_target"] == 1
    assert report["confusion_matrix"] == [[1, 0, 0], [0, 0, 0], [1, 0, 0]]
    assert report["baseline"]["error_rate"] == 1  # Training's commonest class is not here.


def test_info_repeats_what_training_found_and_names_no_folder(shop, tmp_path):
    report = train(tmp_path / "shop.csv", target="kind", test=tmp_path / "shop.csv", output="m")
    described = info("m")
    assert all(described[key] == report[key] for key in ("error_rate", "model", "left_out"))
    assert str(tmp_path).encode() not in (tmp_path / "m").read_bytes()


@pytest.mark.parametrize("wrap", [lambda model: model, PreparedModel])
@pytest.mark.parametrize("has_names", [False, True])
def test_models_from_python_work_on_files(wrap, has_names):
    X, y = clouds(classes=3)
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = wrap(wm.SVC()).fit(given := frame if has_names else X, y)
    wm.save(model, "model")
    frame.assign(kind=y).to_csv("named.csv", index=False)
    np.savetxt("plain.txt", np.column_stack([X, y]))
    dump_svmlight_file(X, y, "pairs", zero_based=False)
    for name in ["named.csv", "plain.txt", "pairs"][: 2 if has_names else 3]:
        assert evaluate("model", name)["accuracy"] == model.score(given, y)
        assert (predict("model", name).prediction.astype(int) == model.predict(given)).all()
    assert "SVC, rbf kernel" in str(info("model"))


def test_a_bare_estimator_refuses_gaps():
    with pytest.raises(DataError, match="line 2, column 2 is empty"):
        predict(wm.SVC().fit(*clouds(features=3)), write("1,2,3\n1,,3\n4,5,6\n"))


def test_regression_and_novelty_answers():
    X, y = wave(features=2)
    np.savetxt("wave.txt", np.column_stack([X, 1e6 * y]))
    model = train("wave.txt").model
    predict(model, "wave.txt", output="out.tsv")
    np.testing.assert_allclose(pd.read_csv("out.tsv", sep="\t").prediction, model.predict(X))
    table = predict(train("wave.txt", task="novelty", target=3).model, write("0 0\n9 9\n"))
    assert table.prediction.tolist() == ["normal", "novel"] and table.score[1] < 0


def panels(name):
    picture = imread(name)
    assert picture.std() > 0.05
    return picture.shape[1] // 1040, picture.shape[0] // 728


def test_pictures(shop):
    plot("shop.wm", "shop.csv", "all.png", figures=["all"])
    assert panels("all.png") == (2, 3)
    plot("shop.wm", write("size,code\n1,A\n9,A\n8,07\n"), "unlabelled.png")
    evaluate("shop.wm", "shop.csv", plot="measured.png")
    assert panels("unlabelled.png") == (1, 1) and panels("measured.png") == (2, 1)
    X, y = wave(features=2)
    np.savetxt("wave.txt", np.column_stack([X[:, 0], 1000 * y]))
    for task in "regress", "novelty":
        train("wave.txt", task=task, plot=f"{task}.png")
        assert panels(f"{task}.png") == (1, 1)
