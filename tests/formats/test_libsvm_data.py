import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from support import run_python

from widemargin.formats import pieces
from widemargin.formats.dataset import DataError
from widemargin.formats.libsvm import pairs
from widemargin.formats.reading import read_file


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, encoding="utf-8"):
        (tmp_path / "rows").write_bytes(text.encode(encoding))
        return read_file(tmp_path / "rows")

    return write_and_read


@pytest.mark.parametrize("seed", range(6))
def test_it_reads_what_scikit_learn_reads_and_writes_it_back(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 200)
    monkeypatch.setattr(pairs, "PIECE_WORDS", 50)
    random, path = np.random.default_rng(seed), str(tmp_path / "rows")
    X = random.normal(size=(80, 9)) * 10.0 ** random.integers(-30, 30, 9)
    X *= random.random(X.shape) < 0.2
    more = {"comment": "a note", "query_id": np.arange(80)} if seed > 3 else {}
    dump_svmlight_file(X, random.normal(size=80), path, zero_based=bool(seed % 2), **more)
    rows, (X, y) = read_file(path), load_svmlight_file(path)
    assert_array_equal(rows.X.toarray(), X.toarray())
    assert_array_equal(rows.y, y)
    again = pairs.parse_pairs("".join(pairs.format_pairs(rows.pairs, "%r")).encode(), 1)
    for name in ("leading", "counts", "indices", "values"):
        assert_array_equal(getattr(again, name), getattr(rows.pairs, name))


def test_labels_lines_and_another_files_columns(read):
    rows = read("# a note\r\n+1 2:5 9:1\r\n\r\n-1.0\r\n01\t1:3#why\r\n", "utf-16")
    assert rows.spelled_labels(np.array([2, 0, 1])).tolist() == ["01", "+1", "-1.0"]
    assert rows.lines.tolist() == [2, 4, 5]
    assert rows.matrix(0, 3).toarray().tolist() == [[0, 0, 5], [0, 0, 0], [0, 3, 0]]


def test_rows_to_predict_need_no_labels(read):
    rows = read("1:2 3:4\n2:1\n")
    assert rows.y is None
    assert sparse.issparse(rows.X)
    assert rows.X.toarray().tolist() == [[2, 0, 4], [0, 1, 0]]


@pytest.mark.parametrize(
    "line",
    ["1 10:30 yes", "1,25/03/2021 14:05,3", "2021-03-25 14:05,3,1", "Mon\t9:30\t1", "9:30,1,2"],
)
def test_times_of_day_are_not_pairs(read, line):
    assert read(f"{line}\n" * 3).frame.shape == (3, 3)


@pytest.mark.parametrize(
    "line",
    [
        *(
            "1 2:1 2:1",
            "1 2:",
            "1 :1",
            "1 2 :1",
            "1 2: 1",
            "1 2::1",
            "1 2:1:3",
            "1 2:1 3",
            "1 1 2:1",
        ),
        *("2:1", ":", "1 2.5:1", "1 -2:1", "1 9999999999:1", "1 2:inf", "1 2:1,5", "cat 2:1"),
    ],
)
def test_a_bad_line_is_named(read, monkeypatch, line):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 40)
    with pytest.raises(DataError, match=r"rows: line 22 .* is not in LIBSVM's format"):
        read("1 1:1 2:1\n" * 20 + f"\n{line}\n1 1:1\n")


def test_it_needs_no_slow_import(tmp_path):
    (tmp_path / "rows").write_text("1 1:1\n-1 2:1\n")
    program = """
        import sys, widemargin
        from widemargin.cli.libsvm import scale
        widemargin.read_data(sys.argv[1])
        scale.main([sys.argv[1]])
        print({"pandas", "sklearn", "numba"} & set(sys.modules))
    """
    assert run_python(program, tmp_path / "rows").splitlines()[-1] == "set()"
