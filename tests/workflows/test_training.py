import tarfile

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics, svm
from sklearn.datasets import dump_svmlight_file
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import clouds, documents, wave

from widemargin import workflows
from widemargin.formats.dataset import DataError
from widemargin.preparation import PreparedModel
from widemargin.workflows import evaluate, train, trainer
from widemargin.workflows.folds import make_splits
from widemargin.workflows.machines import choose_machine
from widemargin.workflows.settings import Settings
from widemargin.workflows.tuning import make_search


@pytest.fixture
def table(tmp_path):
    def write(X, y, name="data.csv", **columns):
        frame = pd.DataFrame(X).add_prefix("x").assign(**columns, label=y)
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return write


def test_class_figures_are_scikit_learns(table):
    X, y = clouds(300, classes=3)
    report = train(table(X[:200], y[:200]), test=table(X[200:], y[200:], "test.csv"), C=3)
    peer = make_pipeline(StandardScaler(), svm.SVC(C=3, break_ties=True)).fit(X[:200], y[:200])
    pair = y[200:], peer.predict(X[200:])
    assert report["confusion_matrix"] == metrics.confusion_matrix(*pair).tolist()
    assert report["error_rate"] == pytest.approx(1 - metrics.accuracy_score(*pair))
    assert report["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(*pair))
    for key, measure in ("precision", metrics.precision_score), ("recall", metrics.recall_score):
        assert [each[key] for each in report["per_class"]] == list(measure(*pair, average=None))
    assert report["baseline"]["accuracy"] == np.mean(y[200:] == np.bincount(y[:200]).argmax())
    assert report["model"]["support_vectors"] == pytest.approx(len(peer[-1].support_), abs=1)


def test_regression_figures_are_scikit_learns(table):
    X, y = wave(300)
    y = 1000 * y + 5000
    report = train(table(X[:200], y[:200]), test=table(X[200:], y[200:], "test.csv"))
    pair = y[200:], report.model.predict(X[200:])
    assert report["r2"] == pytest.approx(metrics.r2_score(*pair)) and report["r2"] > 0.6
    assert report["rmse"] == pytest.approx(metrics.root_mean_squared_error(*pair))
    assert report["mae"] == pytest.approx(metrics.mean_absolute_error(*pair))
    assert report["baseline"]["mae"] == pytest.approx(np.abs(y[200:] - y[:200].mean()).mean())


def test_novelty_needs_no_target_and_sets_labels_aside(table, tmp_path):
    X = clouds(400, 2, distance=1e-9)[0]
    np.savetxt(tmp_path / "plain.txt", X)
    report = train(tmp_path / "plain.txt", task="novelty", nu=0.1)
    assert report["model"]["features"] == 2 and 0.08 < report["share_flagged"] < 0.14
    test = table(np.vstack([X[:50] / 2, X[:50] + 9]), ["usual"] * 50 + ["odd"] * 50, "test.csv")
    report = train(table(X, "usual"), task="novelty", test=test)
    shares = {each["class"]: each["share_flagged"] for each in report["per_class"]}
    assert shares["odd"] == 1 and shares["usual"] < 0.1


def test_novelty_flags_the_share_nu_of_unseen_rows_though_training_has_few(tmp_path):
    X = np.random.default_rng(0).normal(size=(2200, 15))
    for name, rows in {"few": X[:200], "unseen": X[200:], "odd": X[200:300] + 1.5}.items():
        np.savetxt(tmp_path / name, rows)
    report = train(
        tmp_path / "few", task="novelty", test=tmp_path / "unseen", output=tmp_path / "m"
    )
    assert report["model"]["support_vectors"] > 50 and 0.02 < report["share_flagged"] < 0.08
    assert evaluate(tmp_path / "m", tmp_path / "odd")["share_flagged"] > 0.9


@pytest.mark.parametrize(("most", "method", "rows"), [(999, "5-fold", 300), (99, "held-out", 60)])
def test_figures_come_from_unseen_rows(table, monkeypatch, most, method, rows):
    monkeypatch.setattr(trainer, "MOST_ROWS_FOR_FOLDS", most)
    report = train(table(*clouds(300, 10, distance=1e-9)), gamma=5)
    assert report["training_error_rate"] == 0 and report["error_rate"] > 0.35
    assert method in report["method"] and report["measured_rows"] == rows
    assert report.model.estimator_.shape_fit_[0] == 300


def test_groups_stay_within_a_fold(table):
    X, y = clouds(60, 8, distance=1e-9)
    path = table(X.repeat(4, axis=0), y.repeat(4), patient=np.arange(60).repeat(4))
    assert train(path, gamma=5, drop=["patient"])["error_rate"] < 0.1
    report = train(path, gamma=5, groups="Patient")
    assert report["error_rate"] > 0.35 and "patient" in report["left_out"]


@pytest.mark.parametrize("seed", range(5))
def test_folds_share_out_every_class_and_cover_every_row(seed):
    classes = np.random.default_rng(seed).choice(4, 103, p=[0.6, 0.3, 0.08, 0.02])
    splits = make_splits(103, 5, classes, None, seed)
    assert sorted(np.concatenate([held for _, held in splits])) == list(range(103))
    assert all(len(np.union1d(*split)) == sum(map(len, split)) == 103 for split in splits)
    assert np.ptp([np.bincount(classes[held], minlength=4) for _, held in splits], 0).max() <= 1


def test_the_seed_decides_the_folds(table):
    path = table(*wave())
    assert train(path, seed=1)["r2"] == train(path, seed=1)["r2"] != train(path, seed=2)["r2"]
    assert "3-fold" in train(path, folds=3)["method"]


def test_balancing_finds_a_rare_class(table):
    X, y = clouds(600, distance=0.6)
    kept = (y == 0) | (np.arange(600) < 60)
    path = table(X[kept], y[kept])
    plain, balanced = (
        train(path, balance=each)["per_class"][1]["recall"] for each in (False, True)
    )
    assert plain + 0.3 < balanced


@pytest.mark.parametrize(
    ("y", "given", "task"),
    [
        (["a", "b"] * 30, None, "classify"),
        (np.arange(60) % 20, None, "classify"),
        (np.arange(60) % 21, None, None),
        (np.arange(60) % 21, "classify", "classify"),
        (np.arange(60) % 3, "regress", "regress"),
        (np.arange(60) % 3 / 2, None, "regress"),
        (np.arange(60) % 3 / 2, "classify", "classify"),
    ],
)
def test_the_task_is_stated_or_asked_for(table, y, given, task):
    path = table(clouds(60)[0], y)
    if task is None:
        with pytest.raises(DataError, match=r"21 different whole numbers.*--task"):
            train(path)
    else:
        report = train(path, task=given)
        assert report["task"] == task and (task in str(report["assumed"])) == (given is None)


def test_what_is_left_out_is_named(table):
    X, y = clouds(50)
    labels = pd.Series(y, dtype=object).mask(np.isin(np.arange(50), [3, 9]))
    report = train(table(X, labels, user_id=np.arange(50) * 7, unit="kg"), drop=["x0,2"])
    assert report["left_out"] == {
        "x0": "dropped",
        "x1": "dropped",
        "user_id": "id",
        "unit": "constant",
    }
    assert report["rows"] == 48 and "2 rows with no target: line 5, line 11" in str(report)


def test_tiny_files_and_a_class_of_one_row(tmp_path):
    (path := tmp_path / "data").write_text("0 0 a\n1 1 b\n")
    assert train(path)["error_rate"] is None and "too few rows" in str(train(path))
    path.write_text("0 0 a\n1 0 a\n8 9 b\n9 9 b\n0 1 a\n9 8 b\n5 -9 c\n")
    report = train(path, plot=tmp_path / "all.png", figures=["roc"], C=10)
    assert report["measured_rows"] == 7 and report["per_class"][2]["recall"] == 0


def test_words_get_a_linear_machine(tmp_path):
    for label, word in ("好评", "好吃"), ("差评", "难吃"):
        (folder := tmp_path / "reviews" / label).mkdir(parents=True)
        for number in range(10):
            (folder / f"{number}.txt").write_text(f"第{number}次来，这家店的菜很{word}", "utf-8")  # noqa: RUF001
    report = train(tmp_path / "reviews")
    assert report["model"]["estimator"] == "LinearSVC" and report["error_rate"] == 0
    assert train(tmp_path / "reviews", proba=True)["model"]["kernel"] == "linear"
    predictions = workflows.predict(report.model, tmp_path / "reviews" / "差评")
    assert predictions.to_numpy().tolist() == [[f"{number}.txt", "差评"] for number in range(10)]
    (tmp_path / "one.txt").write_text("这家店\n菜, 很难吃\n", "utf-8")
    assert workflows.predict(report.model, tmp_path / "one.txt").label.tolist() == ["差评"]
    dump_svmlight_file(*documents(), str(tmp_path / "wide"))
    assert train(tmp_path / "wide")["model"]["estimator"] == "LinearSVC"


def test_libsvm_files_of_different_widths(tmp_path):
    X, y = clouds(100, 4, 3, distance=9)
    dump_svmlight_file(X * [1, 1, 1, 0], y, str(tmp_path / "train"), zero_based=False)
    dump_svmlight_file(X * [1, 1, 1, 0.01], y, str(tmp_path / "test"), zero_based=False)
    with pytest.warns(UserWarning, match="100 values of features that training lacked"):
        assert train(tmp_path / "train", test=tmp_path / "test")["error_rate"] == 0


@pytest.mark.parametrize(
    ("name", "choices", "test", "least"),
    [
        ("titanic-train.csv", {"target": "Survived"}, "titanic-test.csv", 0.81),
        ("breast-cancer.csv", {"target": "diagnosis"}, None, 0.965),
        ("penguins.csv", {"target": "species"}, None, 0.98),
        ("housing.csv", {"target": "median_house_value", "task": "regress"}, None, 0.74),
        ("winequality-red.csv", {"target": "quality"}, None, 0.6),
        ("abalone.csv", {"task": "regress"}, None, 0.5),
        ("a9a", {}, "a9a.t", 0.84),
        ("w8a", {}, None, 0.98),
        ("heart_scale", {}, None, 0.8),
        ("svmguide1", {}, "svmguide1.t", 0.96),
        ("svmguide2", {}, None, 0.8),
        ("svmguide3", {}, "svmguide3.t", 0.8),
        ("testSet.txt", {}, None, 0.99),
        ("testSetRBF.txt", {}, "testSetRBF2.txt", 0.95),
    ],
)
def test_public_files(data_folder, name, choices, test, least):
    report = train(data_folder / "files" / name, **choices)
    assert report.get("accuracy", report.get("r2")) >= least
    path = data_folder / "files" / (test or name)
    assert len(workflows.predict(report.model, path)) + 1 >= len(path.read_bytes().splitlines())


def test_newsgroups(data_folder, tmp_path):
    with tarfile.open(data_folder / "text" / "20news-bydate.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    report = train(tmp_path / "20news-bydate-train", test=tmp_path / "20news-bydate-test")
    assert report["accuracy"] >= 0.85 and report["measured_rows"] == 7532


def test_the_device_reaches_the_machine_and_its_search():
    cells = PreparedModel(None).survey(documents()[0])
    settings = Settings(device="cuda", tune=True)
    machine = choose_machine(settings, "classify", cells)
    assert machine.device == make_search(machine, settings, [], None).device == "cuda"
