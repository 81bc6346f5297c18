from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.inspection import permutation_importance
from sklearn.pipeline import make_pipeline
from support import clouds

from widemargin import SVC, LinearSVC
from widemargin.plots import importance, plot_importance

TEXTS = [f"{word} {filler}" for word in ("cash", "lunch", "goal") for filler in ("now", "today")]
TOPICS = np.repeat(["spam", "ham", "sport"], 2)


def bars(picture):
    return dict(zip(picture.ticks("y"), picture.ax.containers[-1].datavalues, strict=True))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, np.ndarray.tolist])
def test_bars_are_scikit_learns_permutation_importances_largest_first(picture, form):
    X, y = clouds()
    model = SVC().fit(X, y)
    assert plot_importance(model, form(X), y, top=3, ax=picture.ax) is picture.ax
    expected = permutation_importance(model, X, y, random_state=0).importances_mean
    order = np.argsort(-expected)[:3]
    assert list(bars(picture)) == [f"feature {column + 1}" for column in order]
    assert_allclose(list(bars(picture).values()), expected[order])


def test_anything_with_a_score_serves_on_raw_columns(picture):
    table = pd.DataFrame({"age": range(40), "town": ["Oslo", "Lima"] * 20})
    before = table.copy()
    model = SimpleNamespace(score=lambda X, y: np.mean((X["town"] == "Oslo") == y))
    plot_importance(model, table, table["town"] == "Oslo", ax=picture.ax)
    assert bars(picture) == {"town": pytest.approx(0.5, abs=0.15), "age": 0}
    assert table.equals(before)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_of_many_columns_the_most_varied_are_shuffled_and_the_rest_kept(picture, monkeypatch, form):
    monkeypatch.setattr(importance, "MOST_SHUFFLED", 2)
    X, y = clouds()
    X *= [0.9, 2, 0.9, 2]
    model = SVC().fit(X, y)
    plot_importance(model, form(X), y, feature_names=[*"abcd"], ax=picture.ax)
    expected = permutation_importance(model, X, y, random_state=0).importances_mean
    assert bars(picture) == pytest.approx({"b": expected[1], "d": expected[3]})
    assert "2 most varied of 4" in picture.caption


def test_a_linear_model_on_text_shows_its_words_for_and_against(picture):
    model = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(TEXTS[:4], TOPICS[:4])
    plot_importance(model, TEXTS[:4], TOPICS[:4], top=2, ax=picture.ax)
    weights = dict(zip(model[0].get_feature_names_out(), model[1].coef_[0], strict=True))
    assert bars(picture) == {"cash": weights["cash"], "lunch": weights["lunch"]}
    assert picture.keys == ["towards spam", "towards ham"]


@pytest.mark.parametrize(
    "machine", [LinearSVC(), SVC(kernel="linear"), SVC(kernel="linear", multiclass="ovr")], ids=repr
)
def test_each_class_gets_its_own_words(picture, machine):
    plot_importance(
        make_pipeline(TfidfVectorizer(), machine).fit(TEXTS, TOPICS), top=3, ax=picture.ax
    )
    assert picture.ticks("y") == ["lunch", "cash", "goal"]
    assert [text.get_text() for text in picture.ax.texts[:3]] == ["ham", "spam", "sport"]


def test_a_kernel_machine_on_text_has_its_words_shuffled(picture):
    model = make_pipeline(TfidfVectorizer(), SVC(C=10)).fit(TEXTS, TOPICS)
    plot_importance(model, TEXTS * 10, np.tile(TOPICS, 10), top=3, ax=picture.ax)
    assert set(bars(picture)) == {"cash", "lunch", "goal"}


@pytest.mark.parametrize(
    ("options", "words"),
    [({}, "needs X and y"), ({"method": "weights"}, "linear model"), ({"top": 0}, "at least 1")],
)
def test_bad_input_is_named(picture, options, words):
    with pytest.raises(ValueError, match=words):
        plot_importance(SVC().fit(*clouds(20)), **options, ax=picture.ax)
