"""What needs no LIBSVM: published results, bad input, and other processes."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import clouds

ROWS = "1 1:1 2:0.5\n-1 1:-1\n1 1:2\n-1 1:-2 2:1\n"


@pytest.fixture
def trained(ours):
    Path("rows").write_text(ROWS)
    ours("train -q rows")
    Path("old").write_text("kept")
    return Path("rows.model").read_text()


@pytest.mark.parametrize(
    ("name", "is_scaled", "flags", "right"),
    [
        ("svmguide1", False, "", "66.925% (2677/4000)"),
        ("svmguide1", True, "", "96.15% (3846/4000)"),
        ("svmguide1", True, "-c 2 -g 2", "96.875% (3875/4000)"),
        ("svmguide3", False, "", "2.43902% (1/41)"),
        ("svmguide3", True, "", "12.1951% (5/41)"),
        ("svmguide3", True, "-c 128 -g 0.125", "87.8049% (36/41)"),
    ],
)
def test_the_practical_guide(ours, data_folder, name, is_scaled, flags, right):
    """Hsu, Chang and Lin, "A Practical Guide to Support Vector Classification"."""
    for copy, suffix, flag in (("train", "", "-s"), ("test", ".t", "-r")):
        Path(copy).write_bytes((data_folder / "files" / (name + suffix)).read_bytes())
        if is_scaled:
            Path(copy).write_text(ours(f"scale {flag} range {copy}").out)
    ours(f"train {flags} train")
    assert ours("predict test train.model out").out == f"Accuracy = {right} (classification)\n"


@pytest.mark.parametrize(
    ("line", "content", "message"),
    [
        ("train -s 5 rows old", "", "-s must be a whole number from 0 to 4, not '5'"),
        ("train -c 0 rows old", "", "-c must be a number above 0"),
        ("train -g nan rows old", "", "-g must be"),
        ("train -v 1 rows", "", "-v must be a whole number from 2"),
        ("train -c", "", "-c needs a value"),
        ("train -x 1 rows old", "", "no option -x"),
        ("train rows -q", "", "-q must come before"),
        ("train -s 2 -b 1 rows old", "", "no probabilities"),
        ("train absent old", "", "absent: No such file"),
        ("train rows rows", "", "also uses that file"),
        ("train rows absent/model", "", "the folder absent does not exist"),
        ("train bad old", "", "bad: it has no rows"),
        ("train bad old", "1,2,3\n", "bad: line 1"),
        ("train bad old", ROWS + "0.5 1:1\n", "bad: line 5: a class's label .* -s 3"),
        ("train -t 4 rows old", "", "rows: line 1: with -t 4"),
        ("train -s 1 -n 0.9 bad old", ROWS + "1 1:3\n", "nu is infeasible"),
        ("train -v 2 bad", "1 1:1\n2 1:2\n3 1:3\n", "each class has one row"),
        ("predict -b 1 rows rows.model old", "", "rows.model: it has no probabilities"),
        ("predict rows.model rows old", "", 'rows: .* no line "SV"'),
        ("predict bad rows.model old", "1 1:x\n", "bad: line 1"),
        ("scale -l 1 -s old rows", "", "lower limit"),
        ("scale -s old -r bad rows", "", "not both"),
        ("scale -r bad rows", "x\n-1 1\n1 0\n", "bad: it is not a whole range file"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(ours, trained, line, content, message):
    Path("bad").write_text(content)
    result = ours(line, status=1)
    assert re.fullmatch(f"ERROR: .*{message}.*\n", result.err)
    assert (result.out, Path("old").read_text(), Path("rows").read_text()) == ("", "kept", ROWS)


def test_a_model_cut_short_or_damaged_is_refused(ours, trained):
    changes = [
        ("nr_class 2", "nr_class 3"),
        ("nr_sv 2", "nr_sv 3"),
        ("rbf", "x"),
        ("rho ", "rho x"),
    ]
    texts = [trained[:size] for size in range(len(trained))]
    for text in texts + [trained.replace(*change) for change in changes]:
        Path("bad").write_text(text)
        assert "bad: it is not a whole LIBSVM model" in ours("predict rows bad old", status=1).err


def test_a_later_versions_one_class_model(ours, trained):
    ours("train -s 2 rows model")
    marks = "prob_density_marks" + " 0.5" * 10
    Path("later").write_text(Path("model").read_text().replace("SV\n", f"{marks}\nSV\n"))
    assert ours("predict rows later out").out == ours("predict rows model out").out


def test_a_huge_index_costs_nothing(ours):
    Path("rows").write_text(ROWS.replace(" 2:", " 2000000000:"))
    ours("train -g 1 rows")
    assert "(4/4)" in ours("predict rows rows.model out").out
    assert "2000000000:1 " in ours("scale rows").out


@pytest.mark.parametrize("name", ["train", "predict", "scale"])
def test_usage(ours, name):
    assert ours(name, status=1).out == ours(f"{name} --help").out
    assert ours(f"{name} --help").out.startswith(f"Usage: widemargin-svm-{name} ")


@pytest.mark.parametrize("console", ["cp936", "cp1252"])
def test_chinese_paths_on_a_windows_console(ours, write, console):
    def scale(*words):
        command = [sys.executable, "-m", "widemargin.cli.libsvm.scale", *words]
        environment = {**os.environ, "PYTHONIOENCODING": console}
        return subprocess.run(command, env=environment, capture_output=True, encoding=console)

    write("数据", *clouds(distance=4))
    # PowerShell's > writes UTF-16.
    Path("缩放").write_text(scale("-s", "范围", "数据").stdout, "utf-16", newline="\r\n")
    ours("train 缩放")
    assert "100%" in ours("predict 缩放 缩放.model 结果").out
    failed = scale("没有")
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
