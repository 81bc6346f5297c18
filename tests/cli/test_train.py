import re

import numpy as np
import pytest
from matplotlib.image import imread
from sklearn import svm
from sklearn.datasets import dump_svmlight_file
from support import ROOT, clouds, run_python
from typer.testing import CliRunner

from widemargin.cli.main import app

MOONS = ROOT / "examples" / "moons.txt"


def train(*arguments):
    return CliRunner().invoke(app, ["train", *map(str, arguments)])


def report(*arguments):
    result = train(*arguments)
    assert result.exit_code == 0, result.output
    return dict(re.findall(r"^(.+?): +(.*)$", result.stdout, re.MULTILINE))


def test_the_figures_are_scikit_learns_and_the_picture_is_drawn(tmp_path):
    lines = report(
        MOONS, "--kernel", "Linear", "-C", 3, "--test", MOONS, "--plot", tmp_path / "图.png"
    )
    rows = np.loadtxt(MOONS)
    peer = svm.SVC(kernel="linear", C=3).fit(rows[:, :2], rows[:, 2])

    assert lines["Error rate"] == f"{1 - peer.score(rows[:, :2], rows[:, 2]):.2%} on {MOONS}"
    assert float(lines["Margin width"]) == pytest.approx(2 / np.linalg.norm(peer.coef_), rel=2e-3)
    assert int(lines["Support vectors"]) == len(peer.support_)
    assert imread(tmp_path / "图.png").std() > 0.05


@pytest.mark.parametrize(("rows", "method"), [(200, "5-fold"), (10_500, "2,100 held-out rows")])
def test_the_error_rate_comes_from_unseen_rows(tmp_path, rows, method):
    X, y = clouds(rows, 10, distance=1e-9)
    np.savetxt(tmp_path / "noise.txt", np.column_stack([X, y]))
    lines = report(tmp_path / "noise.txt", "--gamma", 5)
    assert lines["Training error"] == "0.00%" and method in lines["Error rate"]
    assert 40 < float(lines["Error rate"].split("%")[0]) < 60


def test_libsvm_files_of_different_widths_and_no_picture_beyond_two_features(tmp_path):
    X, y = clouds(100, 4, 3, distance=9)
    dump_svmlight_file(X * [1, 1, 1, 0], y, str(tmp_path / "train"), zero_based=False)
    dump_svmlight_file(X * [1, 1, 1, 0.01], y, str(tmp_path / "test"), zero_based=False)
    lines = report(tmp_path / "train", "--test", tmp_path / "test", "--plot", tmp_path / "a.png")
    assert lines["Error rate"].startswith("0.00% on") and "3 pairs" in lines["Margin width"]
    assert "needs 2 features" in lines["Picture"] and not (tmp_path / "a.png").exists()


def test_test_columns_are_matched_by_name(tmp_path):
    (tmp_path / "train").write_text("a,b,label\n0,9,No\n1,8,No\n9,0,Yes\n8,1,Yes\n")
    (tmp_path / "test").write_text("label,B,a\nyes,0,9\nNO,9,0\n")
    assert report(tmp_path / "train", "--test", tmp_path / "test")["Error rate"].startswith("0.00%")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("1 2 1\n3 x -1\n5 6 1\n", [], "line 2, column 2"),
        ("1 2 1\n3 4 1\n", [], "two classes"),
        ("1 2 0.5\n3 4 1.5\n", [], "no class"),
        ("1 2 1\n3 4 -1\n", ["-C", "-1"], "'C'"),
        ("1 2 1\n3 4 -1\n", ["--test", "missing.txt"], "missing.txt"),
        ("1 2 1\n3 4 -1\n", ["--plot", "picture.doc"], ".png"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(tmp_path, content, options, message):
    (tmp_path / "data").write_text(content)
    (tmp_path / "old.png").write_text("kept")
    result = train(tmp_path / "data", "--plot", tmp_path / "old.png", *options)
    assert result.exit_code == 1 and not result.stdout
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert (tmp_path / "old.png").read_text() == "kept"


def test_it_says_when_it_compiles_and_copes_with_a_narrow_console(tmp_path):
    (tmp_path / "data").write_text("1 2 是\n2 1 是\n8 9 否\n9 8 否\n", "utf-8")
    program = """
        import sys
        from widemargin.cli.main import app
        sys.stderr = sys.stdout
        app(["train", sys.argv[1]])
    """
    settings = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONIOENCODING": "cp1252"}
    first, second = (run_python(program, tmp_path / "data", **settings) for _ in range(2))
    assert first.count("compiling") == 1 and "compiling" not in second
    assert "Support vectors" in second


def test_help_and_import_load_nothing_heavy():
    program = """
        import sys, widemargin
        from widemargin.cli.main import app
        app(["train", "--help"], standalone_mode=False)
        print(sorted({"numba", "sklearn", "numpy", "pandas", "matplotlib"} & set(sys.modules)))
    """
    output = run_python(program)
    assert "--plot" in output and output.endswith("[]\n")


@pytest.mark.parametrize(("name", "most"), [("testSet.txt", 1), ("testSetRBF.txt", 5), ("a9a", 16)])
def test_public_files(data_folder, name, most):
    assert float(report(data_folder / "files" / name)["Error rate"].split("%")[0]) < most
