"""Each side is given the same flags and files, and reads what the other wrote.

Debian's build rounds the numbers in flags to float32, so those compared exactly survive that.
"""

import platform
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import clouds, wave

from widemargin.formats.libsvm.model import read_model


@pytest.fixture
def prepare(write):
    def write_files(kind, is_precomputed=False):
        labels = {"two": [-1, 1], "zero-one": [1, 0], "four": [7, -2, 30, 4]}.get(kind)
        X, y = clouds(200, classes=len(labels), distance=1.5) if labels else wave(200)
        X[np.abs(X) < 0.3] = 0
        y = np.array(labels)[(y - y[0]) % len(labels)] if labels else y
        if is_precomputed:
            X = np.round(4 * X) / 4  # so that the kernel is written exactly
            kernel = np.column_stack([np.arange(1, 201), X @ X[:140].T / 4 + 10])
            write("train", kernel[:140], y[:140], first_index=0)
            write("test", kernel[140:], y[140:], first_index=0)
        else:
            write("train", X[:140], y[:140])
            write("test", np.column_stack([X, X[:, 0] / 3])[140:], y[140:])  # with a new feature

    return write_files


def figures(text):
    """The named numbers, other than counts of steps."""
    found = re.findall(r"(\w+) ?= ?(-?[\d.]+(?:e-?\d+)?)", text)
    pairs = [(name, float(value)) for name, value in found if name != "iter"]
    return [name for name, _ in pairs], [value for _, value in pairs]


def assert_same_figures(left, right, tolerance):
    assert figures(left)[0] == figures(right)[0] != []
    assert_allclose(figures(left)[1], figures(right)[1], rtol=tolerance, atol=tolerance)


CASES = [
    ("two", ""),
    ("zero-one", "-t 0 -c 0.5"),
    ("two", "-w-1 3 -w1 0.5 -w1 3 -h 0 -m 10"),
    ("four", "-c 4 -g 0.375"),
    ("four", "-t 1 -d 2 -r 1 -w30 2"),
    ("two", "-t 3 -g 0.015625 -r -0.125"),
    ("four", "-t 4"),
    ("two", "-s 1 -n 0.4"),
    ("four", "-s 1 -w7 5"),
    ("two", "-s 2 -n 0.2"),
    ("wave", "-s 3 -p 0.2 -c 2"),
    ("wave", "-s 3 -t 4"),
    ("wave", "-s 3 -p 100"),
    ("wave", "-s 4 -n 0.3"),
    ("wave", "-s 4 -t 1 -r 1"),
]


@pytest.mark.parametrize(("kind", "flags"), CASES)
def test_models_are_the_same_and_each_side_reads_both(ours, theirs, prepare, kind, flags):
    prepare(kind, "-t 4" in flags)
    said = ours(f"train -e 1e-7 {flags} train ours.model").out
    assert_same_figures(said, theirs(f"train -e 1e-7 {flags} train theirs.model").out, 1e-3)
    mine, other = read_model("ours.model"), read_model("theirs.model")
    assert (mine.gamma, mine.coef0, mine.degree) == (other.gamma, other.coef0, other.degree)
    assert_array_equal(mine.labels, other.labels)
    assert_array_equal(mine.counts, other.counts)
    assert_array_equal(mine.vectors.values, other.vectors.values)
    assert_allclose(mine.vectors.leading, other.vectors.leading, atol=5e-3)

    for model in ("ours.model", "theirs.model"):
        said = ours(f"predict test {model} ours.out").out
        if "-p 100" not in flags:  # With a constant prediction, LIBSVM's correlation is noise.
            assert said == theirs(f"predict test {model} theirs.out").out
        theirs(f"predict test {model} theirs.out")
        assert_allclose(np.loadtxt("ours.out"), np.loadtxt("theirs.out"), rtol=0, atol=1e-10)


@pytest.mark.parametrize(("kind", "flags"), [("two", ""), ("zero-one", "-s 1"), ("four", "")])
def test_probabilities(ours, theirs, prepare, kind, flags):
    prepare(kind)
    ours(f"train -b 1 {flags} train ours.model")
    theirs(f"train -b 1 {flags} train theirs.model")
    tables = []
    for model in ("ours.model", "theirs.model"):
        for side, name in ((ours, "ours.out"), (theirs, "theirs.out")):
            assert side(f"predict -b 1 test {model} {name}").out.startswith("Accuracy = ")
            tables.append(np.loadtxt(name, skiprows=1))
        assert (
            len({Path(f"{side}.out").read_text().split("\n")[0] for side in ("ours", "theirs")})
            == 1
        )
        # LIBSVM stops coupling more than two classes early.
        assert_allclose(*tables[-2:], rtol=0, atol=5e-3 if kind == "four" else 2e-6)
    # The sigmoids come from different folds.
    assert np.abs(tables[0] - tables[2])[:, 1:].mean() < 0.03
    assert ours("predict test ours.model out").out == theirs("predict test ours.model out").out


@pytest.mark.parametrize("flags", ["-s 3", "-s 4"])
def test_the_scale_of_regression_errors(ours, theirs, prepare, flags):
    prepare("wave")
    ours(f"train -b 1 -e 1e-6 {flags} train ours.model")
    theirs(f"train -b 1 -e 1e-6 {flags} train theirs.model")
    assert_allclose(read_model("ours.model").prob_a, read_model("theirs.model").prob_a, rtol=1e-4)
    line = "predict -b 1 test ours.model out"
    assert ours(line).out == theirs(line).out


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        ("two", "-v 5"),
        ("four", "-v 3 -s 1"),
        ("four", "-v 4 -t 4"),
        ("two", "-v 1000"),
        ("two", "-v 5 -s 2"),
        ("wave", "-v 7 -s 3"),
    ],
)
def test_cross_validation_has_the_same_folds(ours, theirs, prepare, kind, flags):
    prepare(kind, "-t 4" in flags)
    line = f"train -q -e 1e-7 {flags} train"
    assert ours(line).out.startswith("Cross Validation ")
    if platform.libc_ver()[0] == "glibc":
        assert_same_figures(ours(line).out, theirs(line).out, 1e-5)
    assert not Path("train.model").exists()


def test_one_class_in_the_training_file(ours, theirs):
    Path("train").write_text("3 1:1\n3 1:2\n")
    assert "one label" in ours("train train").err
    theirs("train train theirs.model")
    assert Path("train.model").read_text() == Path("theirs.model").read_text()
    assert ours("predict train theirs.model out").out == theirs("predict train train.model out").out


@pytest.mark.parametrize("flags", ["", "-l 0", "-l -3 -u 0.5 -y -1 1", "-l 0 -u 100 -y 0 0.75"])
@pytest.mark.parametrize("seed", range(3))
def test_scaling_is_the_same_to_the_byte(ours, theirs, write, flags, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(60, 12)) * 10.0 ** random.integers(-6, 6, 12)
    X[:, :4], X[:, 4], X[:, 5] = np.abs(X[:, :4]), 7, 0
    X[:, 2:] *= random.random((60, 10)) < [0.5, 0.1, 1, 1, 1, 0.5, 0.5, 0.1, 0.05, 0]
    X[50:, -1] = np.arange(10)
    write("train", X[:40], random.normal(size=40))
    write("test", X[40:], random.normal(size=20))
    assert ours(f"scale {flags} -s ours train").out == theirs(f"scale {flags} -s theirs train").out
    assert Path("ours").read_text() == Path("theirs").read_text()
    result = ours("scale -r theirs test")
    assert result.out == theirs("scale -r ours test").out
    assert "12, so they are scaled to 0" in result.err
