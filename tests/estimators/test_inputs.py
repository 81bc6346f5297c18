"""The short cuts in checking input give what scikit-learn's checks give."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.utils import check_array
from support import clouds, documents

from widemargin import LinearSVC
from widemargin.estimators.validation import check_labels
from widemargin.kernels.inputs import check_matrix

X, Y = clouds(60, 3, 3)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
FRAMES = {
    "floats": FRAME,
    "mixed": FRAME.astype({"a": "float32", "b": "int8"}).assign(c=X[:, 2] > 0),
    "nullable": FRAME.round().astype("Int64"),
    "missing": FRAME.round().astype("Int64").mask(FRAME > 1),
    "infinite": FRAME.mask(FRAME > 1, np.inf),
    "text": FRAME.assign(c="word"),
    "numbered": pd.DataFrame(X),
    "half numbered": FRAME.rename(columns={"a": 0}),
    "repeated": FRAME.rename(columns={"a": "b"}),
    "reordered": FRAME[["b", "a", "c"]],
    "narrow": FRAME[["a", "b"]],
    "empty": FRAME[:0],
    "array": X,
}


def outcome(call):
    """An error's or warning's type and text, or else the result's shape."""
    with warnings.catch_warnings(action="error"):
        try:
            return call().shape
        except Exception as error:
            return type(error), str(error).replace(" by LinearSVC", "")


@pytest.mark.parametrize("name", FRAMES)
def test_a_frame_is_taken_or_refused_as_by_scikit_learn(name):
    def outcomes(kind):
        frame = FRAMES[name]
        return [
            outcome(lambda: getattr(kind().fit(frame, Y[: len(frame)]), "feature_names_in_", X)),
            outcome(lambda: kind().fit(FRAME, Y).predict(frame)),
            outcome(lambda: kind().fit(X, Y).predict(frame)),
        ]

    assert outcomes(LinearSVC) == outcomes(svm.LinearSVC)


@pytest.mark.parametrize("name", ["floats", "mixed", "nullable"])
def test_a_frame_gives_scikit_learns_matrix(name):
    assert_array_equal(check_matrix(FRAMES[name]), check_array(FRAMES[name]), strict=True)


WORDS = np.array(["乙", "b", "A"])[Y]


@pytest.mark.parametrize(
    "y",
    [
        Y > 0,
        (100 * Y - 100).astype(np.int8).repeat(3),
        (2 * Y + 1).astype(np.uint64),
        Y * 10**12,
        Y - 1.0,
        Y * 1e300,
        list(Y),
        WORDS,
        WORDS.astype(object),
        pd.Series(WORDS),
        pd.Series(WORDS, dtype="category"),
        pd.Series(Y, dtype="category"),
    ],
)
def test_labels_are_numbered_in_sorted_order(y):
    classes, numbers = np.unique(np.asarray(y), return_inverse=True)
    labels = check_labels(LinearSVC(), y, np.ones(len(y)), None)
    assert_array_equal(labels.classes, classes, strict=True)
    assert_array_equal(labels.numbers, numbers)


@pytest.mark.parametrize(
    "y", [Y / 2, np.where(Y, Y, np.nan), Y.astype(object), pd.Series(WORDS).mask(Y == 0)]
)
def test_doubtful_labels_get_scikit_learns_message(y):
    ours, theirs = (
        outcome(lambda kind=kind: kind().fit(X, y)) for kind in (LinearSVC, svm.LinearSVC)
    )
    assert ours[0] is theirs[0] and ours[1][-25:] == theirs[1][-25:]


@pytest.mark.parametrize("fault", [np.nan, np.inf])
@pytest.mark.parametrize("column", [0, 3], ids=["weighted", "weightless"])
def test_prediction_finds_a_fault_in_dense_rows(fault, column):
    rows = np.pad(X, [(0, 0), (0, 1)])[:, : max(column + 1, 3)]
    model = LinearSVC().fit(rows, Y)
    rows[7, column] = fault
    with pytest.raises(ValueError, match="Input X contains"):
        model.predict(rows)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("copies", [1, 100])
@pytest.mark.parametrize(
    ("part", "fault"), [("data", np.nan), ("indices", -1), ("indices", 10**9), ("indptr", 10**9)]
)
def test_prediction_finds_a_fault_in_sparse_rows(classes, copies, part, fault):
    rows, _ = documents(100)
    model = LinearSVC().fit(rows, np.arange(100) % classes)
    rows = sparse.vstack([rows] * copies, "csr")
    getattr(rows, part)[50] = fault
    with pytest.raises(ValueError, match=r"contains NaN|damaged"):
        model.predict(rows)
