"""Published results. These need the public data sets."""

import pytest
from sklearn import svm
from sklearn.datasets import load_svmlight_files
from sklearn.preprocessing import MinMaxScaler

from widemargin import SVC


# Test accuracy in per cent from Hsu, Chang and Lin, "A Practical Guide to Support Vector
# Classification": unscaled, scaled to [-1, 1], and then tuned.
@pytest.mark.parametrize(
    ("name", "tuned", "published"),
    [
        ("svmguide1", {"C": 2, "gamma": 2}, [66.925, 96.15, 96.875]),
        ("svmguide3", {"C": 128, "gamma": 0.125}, [2.44, 12.20, 87.80]),
    ],
)
def test_the_practical_guides_table(data_folder, name, tuned, published):
    X, y, X_test, y_test = load_svmlight_files(
        [data_folder / "files" / f"{name}{end}" for end in ("", ".t")]
    )
    X, X_test = X.toarray(), X_test.toarray()
    scale = MinMaxScaler((-1, 1)).fit(X).transform
    reached = [
        SVC(gamma="auto").fit(X, y).score(X_test, y_test),
        SVC(gamma="auto").fit(scale(X), y).score(scale(X_test), y_test),
        SVC(**tuned).fit(scale(X), y).score(scale(X_test), y_test),
    ]
    if name == "svmguide1":
        # One row scores 0.0002, and LIBSVM too gets it wrong once solved beyond its default tol.
        exact = svm.SVC(gamma="auto", tol=1e-8).fit(scale(X), y).score(scale(X_test), y_test)
        assert 100 * exact == pytest.approx(published[1] - 100 / 4000)
        published = [published[0], 100 * exact, published[2]]
    assert [100 * each for each in reached] == pytest.approx(published, abs=0.005)
