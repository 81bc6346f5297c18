import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numba
import pytest
from support import ROOT, run_python
from typer.testing import CliRunner

from widemargin.cli.main import app, main
from widemargin.cli.notices import notices

MOONS = ROOT / "examples" / "moons.txt"
GOOD = "x,when,label\n1,2024-01-01,a\n2,2024-01-02,a\n8,2024-01-03,b\n9,2024-01-04,b\n"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, **options):
    return CliRunner().invoke(app, list(map(str, arguments)), **options)


def output(*arguments, **options):
    result = run(*arguments, **options)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_all_commands_in_turn():
    options = "--kernel", "Poly", "--degree", 2, "-C", 3, "--proba", "--no-scale"
    trained = json.loads(output("train", MOONS, *options, "-o", "model", "--json"))
    assert trained["model"]["parameters"].items() >= {"C": 3, "degree": 2}.items()
    assert not trained["model"]["scaled"]
    evaluated = json.loads(output("evaluate", "model", MOONS, "--json"))
    assert evaluated["error_rate"] == trained["training_error_rate"]
    assert f"{trained['error_rate']:.2%} by 5-fold" in output("info", "model")
    lines = output("predict", "model", "-", "--proba", input=MOONS.read_bytes()).splitlines()
    assert lines[0] == "prediction,P(-1),P(1)" and len(lines) == 161
    output("plot", "model", MOONS, "-o", "a.svg")
    assert b"<svg" in Path("a.svg").read_bytes()


def test_options_override_the_reader():
    Path("data").write_bytes("1,5|2|é\n2,5|1|é\n8,5|9|ü\n9,5|8|ü\n".encode("mac_roman"))
    options = "--encoding", "mac_roman", "--sep", "|", "--decimal", ",", "--no-header"
    report = json.loads(output("train", "data", *options, "--json"))
    assert report["classes"] == ["é", "ü"] and report["rows"] == 4


def test_a_cell_cannot_drive_the_terminal():
    Path("data").write_text(GOOD.replace(",a", ",\x1b[2Ja"))
    assert "\\x1b[2Ja" in output("train", "data", "--encoding", "utf-8", color=True)


TRAIN = "train data -o old.wm --plot old.png"
PREDICT = "predict model data -o old.csv"


@pytest.mark.parametrize(
    ("command", "content", "message"),
    [
        (TRAIN, "1.5 2 1\n3 4 -1\n2O 6 1\n", "data: line 3, column 1: '2O'"),
        (TRAIN, "a,b\n1,2\n3,4\n", "--target. The columns are 'a', 'b'"),
        (TRAIN, "1 2 1\n3 4 1\n", "column 3 has only '1'"),
        (TRAIN, "1 2 10\n3 4 20\n5 6 30\n", "--task regress"),
        (TRAIN, "1 2 0.5\n3 4 0.5\n", "column 3 is always 0.5"),
        (TRAIN, "id,label\n1,a\n2,b\n", "data: No column is left to learn from: 'id' (id)"),
        (TRAIN, GOOD.replace("2024-01-03", "2024-02-30"), "line 4, column 'when': '2024-02-30'"),
        (TRAIN, "day,label\n01/02/2024,a\n01/03/2024,b\n", "--dates"),
        (f"{TRAIN} --task regress", GOOD, "line 2, column 'label': 'a' is not a number"),
        (f"{TRAIN} --task sort", GOOD, "--task must be one of"),
        (f"{TRAIN} -C -1", GOOD, "-C must be above 0"),
        (f"{TRAIN} --gamma nan", GOOD, "--gamma must be above 0"),
        (f"{TRAIN} --nu 0.1", GOOD, "--nu needs --task novelty"),
        (f"{TRAIN} --degree 2", GOOD, "--degree needs --kernel poly"),
        (f"{TRAIN} --max-time 2", GOOD, "Add --tune"),
        (f"{TRAIN} --drop z", GOOD, "no column 'z' for --drop"),
        (f"{TRAIN} --device cuda --scheduler unused", GOOD, "Leave out --device"),
        (f"{TRAIN} --drop 3", GOOD, "column 'label' is the target"),
        (f"{TRAIN} --drop 1", "1 1:2\n2 1:3\n", "no columns to name"),
        (f"{TRAIN} --figure tube", GOOD, "--figure must be one of"),
        (f"{TRAIN} --figure tuning", GOOD, "--tune"),
        (f"{TRAIN} --test absent", GOOD, "absent: No such file"),
        (f"{TRAIN} --plot a.doc", GOOD, ".png"),
        (f"{TRAIN} -o absent/model", GOOD, "the folder absent does not exist"),
        (f"{TRAIN} -o data", GOOD, "data: this command also uses that file"),
        (f"{TRAIN} -o old.png", GOOD, "also uses that file"),
        (f"{TRAIN} -o .", GOOD, "it is a folder"),
        (PREDICT, "x,label\n1,a\n", "data: it has no column 'when'"),
        (PREDICT, GOOD.replace("8,", "eight,"), "line 4, column 'x': 'eight'"),
        (PREDICT, "1 1:2 2:3\n", "trained on a table"),
        (f"{PREDICT} --proba", GOOD, "model: it gives no probabilities. Train it with --proba"),
        (f"{PREDICT} -o model", GOOD, "also uses that file"),
        (f"{PREDICT} -o a.xlsx", GOOD, ".csv or .tsv"),
        ("predict data model -o old.csv", GOOD, "data: it is not a widemargin model"),
        ("info absent", GOOD, "absent: No such file"),
        ("evaluate model data --plot old.png", "x,when\n1,2024-01-01\n", "no answers in 'label'"),
        ("evaluate model data", "x,when,label\n1,2024-01-01,0\n", "Spell them alike"),
        ("plot model data -o old.png --figure roc", "x,when\n1,2024-01-01\n", "needs the answers"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(command, content, message):
    if not command.startswith("train"):
        output("train", "-", "-o", "model", input=GOOD)
    for name in "data", "old.wm", "old.png", "old.csv":
        Path(name).write_text(content)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(*command.split())
    assert result.exit_code == 1 and isinstance(result.exception, SystemExit) and not result.stdout
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("words", ["train", "train data -C x", "train data --tnue", "trian"])
def test_a_mistaken_command_gets_one_line(words, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["widemargin", *words.split()])
    assert main() == 2
    printed = capsys.readouterr()
    assert not printed.out and re.fullmatch(r"Error: .* See `widemargin.* --help`.\n", printed.err)


CHINESE = "编号,身高,类别\n甲,1,矮\n乙,2,矮\n丙,8,高\n丁,9,高\n"
SESSION = """
from widemargin.cli.main import app
model, data = "我的 数据/模型.wm", "我的 数据/训练.csv"
app(["train", data, "--target", "类别", "-o", model], standalone_mode=False)
app(["train", data, "--target", "体重"], standalone_mode=False)
app(["predict", model, data])
"""


@pytest.mark.parametrize("console", ["cp936", "cp1252"])
def test_chinese_paths_and_labels_on_a_windows_console(console):
    (folder := Path("我的 数据")).mkdir()
    (folder / "训练.csv").write_bytes(CHINESE.replace("\n", "\r\n").encode("gbk"))
    Path("program.py").write_text(SESSION, "utf-8")
    environment = os.environ | {"PYTHONIOENCODING": console}
    result = subprocess.run([sys.executable, "program.py"], env=environment, capture_output=True)
    assert result.returncode == 0, result.stderr
    assert "矮, 高".encode(console, "backslashreplace") in result.stdout
    assert "训练.csv: it has no column '体重'".encode(console, "backslashreplace") in result.stderr
    predictions = "编号,类别\n甲,矮\n乙,矮\n丙,高\n丁,高\n".replace("\n", os.linesep)
    assert result.stdout.endswith(predictions.encode("gbk" if console == "cp936" else "utf-8"))


def test_jobs_run_in_a_spawned_process_and_their_models_come_back():
    program = """
        import multiprocessing, sys
        from widemargin import workflows
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            job = pool.apply_async(workflows.train, sys.argv[1:], {"output": "模型"})
            here, there = workflows.train(sys.argv[1]), job.get()
        print(here["error_rate"] == there["error_rate"])
        first, second = (workflows.predict(each, sys.argv[1]) for each in (there.model, "模型"))
        print(first.equals(second))
    """
    assert run_python(program, MOONS).split() == ["True", "True"]


def test_compiling_is_announced_once(capsys):
    with notices():
        assert numba.njit(lambda: 1)() + numba.njit(lambda: 2)() == 3
    assert capsys.readouterr().err.count("compiling") == 1


def test_help_loads_nothing_heavy():
    program = """
        import sys, widemargin
        from widemargin.cli.main import app
        app(["train", "--help"], standalone_mode=False)
        print(sorted({"numba", "sklearn", "numpy", "pandas", "matplotlib"} & set(sys.modules)))
    """
    printed = run_python(program)
    assert "--plot" in printed and printed.endswith("[]\n")


def test_training_and_predicting_load_no_statistics_until_they_are_asked_for():
    program = """
        import sys
        from widemargin.cli.main import app
        app(["train", sys.argv[1], "-o", "model"], standalone_mode=False)
        app(["predict", "model", sys.argv[1], "-o", "out.csv"], standalone_mode=False)
        print({"scipy.stats", "sklearn.metrics", "matplotlib"} & set(sys.modules))
        import numpy, scipy
        numpy.testing.assert_equal(scipy.stats.rankdata([5, 3]), [2, 1])
    """
    assert run_python(program, MOONS).endswith("set()\n")


def test_a_library_that_needs_a_postponed_module_at_once_gets_it():
    program = """
        from widemargin.cli import loading
        loading.SELDOM_USED = "scipy.special", "scipy.sparse", "scipy.stats"
        loading.load_scikit_learn(with_pandas=False)
        import pandas, sklearn.svm
        print(sklearn.svm.SVC().fit(pandas.DataFrame({"x": [1, 2]}), [0, 1]).feature_names_in_)
    """
    assert run_python(program) == "['x']\n"
