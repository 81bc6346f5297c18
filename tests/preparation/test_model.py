import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from support import clouds, documents, wave

import widemargin as wm
from widemargin.preparation import PreparedModel
from widemargin.text import terms


def people(rows=80, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": random.permutation(rows) + 100,
            "age": np.where(random.random(rows) < 0.2, np.nan, random.normal(40, 9, rows)),
            "city": random.choice(["Oslo", "oslo", "北京", None], rows),
            "joined": pd.Timestamp("2020") + pd.to_timedelta(random.integers(900, size=rows), "D"),
            "note": [" ".join(random.choice(list("abcdef好坏"), 6)) for _ in range(rows)],
        }
    )
    return frame, np.where(frame.city == "北京", "east", "west")


def test_numbers_and_a_target_are_scaled_as_scikit_learn_does():
    X, y = wave()
    X, y = X * [1, 1000, 1e-3] + 50, 1e5 * y + 3e6
    ours = PreparedModel(wm.SVR(tol=1e-8)).fit(X, y)
    pipeline = make_pipeline(StandardScaler(), svm.SVR(tol=1e-8))
    peer = TransformedTargetRegressor(pipeline, transformer=StandardScaler()).fit(X, y)
    np.testing.assert_allclose(ours.predict(X * 1.00001), peer.predict(X * 1.00001), atol=5)
    plain = PreparedModel(wm.SVR(), scale=False).fit(X, y)
    np.testing.assert_array_equal(plain.predict(X), wm.SVR().fit(X, y).predict(X))


def test_missing_cells_get_the_mean_and_a_mark():
    X, y = clouds()
    X[::7, 1] = np.nan
    model = PreparedModel(wm.SVC()).fit(X, y)
    peer = make_pipeline(StandardScaler(), SimpleImputer(add_indicator=True)).fit(X)
    X[3, 0] = np.nan
    np.testing.assert_allclose(model.transform(X), peer.transform(X), atol=1e-12)
    assert model.get_feature_names_out()[-1] == "feature 2 is missing"


def test_extreme_and_constant_numbers():
    X, y = clouds()
    model = PreparedModel(wm.SVC()).fit(np.column_stack([X * 1e300, np.full(len(X), 0.1)]), y)
    features = model.transform(np.column_stack([X * 1e300, np.full(len(X), 0.1)]))
    np.testing.assert_allclose(features.std(axis=0), [1, 1, 1, 1, 0], atol=1e-12)


def test_text_is_scikit_learns_tf_idf():
    texts = pd.DataFrame({"t": ["the cat the hat", "我 喜欢 这只猫 很多", "a dog, no cat", None]})
    new = pd.DataFrame({"t": ["the 喜欢 bird", ""]})
    model = PreparedModel(wm.LinearSVC()).fit(texts, [0, 1, 0, 1])
    peer = TfidfVectorizer(analyzer=terms, sublinear_tf=True).fit(texts.t.fillna(""))
    np.testing.assert_allclose(model.transform(new), peer.transform(new.t).toarray())
    assert "t: 喜欢" in model.get_feature_names_out()


def test_sparse_data_stays_sparse():
    X, y = documents(100, 200)
    X = sparse.hstack([X * 40, np.linspace(2000, 2020, 100)[:, None]], "csr")
    features = PreparedModel(wm.SVC()).fit(X, y).transform(X)
    assert sparse.issparse(features) and features.nnz <= X.nnz
    expected = MinMaxScaler().fit_transform(X.toarray()[:, np.unique(X.indices)])
    np.testing.assert_allclose(features.toarray(), expected, atol=1e-12)


def test_a_vast_sparse_width_costs_nothing():
    X = sparse.csr_array(([1.0, 2, 3, 4], [0, 2**31 - 9, 0, 5], [0, 1, 2, 3, 4]), (4, 2**31 - 1))
    assert PreparedModel(wm.SVC()).fit(X, [0, 1, 0, 1]).transform(X).shape == (4, 3)


def test_parsing_all_rows_once_tells_a_fold_nothing_of_the_others():
    frame, y = people()
    frame.loc[60:, ["age", "city", "note"]] = 1e6, "Lima", "words that training never saw"
    cells = PreparedModel(None).survey(frame)
    shared = PreparedModel(wm.SVC()).fit(cells[np.arange(60)], y[:60])
    alone = PreparedModel(wm.SVC()).fit(frame[:60], y[:60])
    np.testing.assert_allclose(shared.transform(cells), alone.transform(frame), rtol=1e-12)


def test_columns_are_matched_by_name_and_a_new_category_is_its_own():
    frame, y = people()
    model = PreparedModel(wm.SVC(C=10)).fit(frame, y)
    assert model.score(frame.iloc[:, :0:-1].assign(extra=1), y) == 1
    features = model.transform(frame[:1].assign(city="Lima"))[0]
    named = dict(zip(model.get_feature_names_out(), features, strict=True))
    cities = {name: value for name, value in named.items() if name.startswith("city")}
    assert cities == {"city = missing": 0, "city = oslo": 0, "city = 北京": 0, "city = another": 1}
    with pytest.raises(ValueError, match="no column 'age'"):
        model.predict(frame.drop(columns="age"))
    with pytest.raises(ValueError, match="row 1, column 'age': 'old'"):
        model.predict(frame.assign(age="old"))


def test_a_weekly_pattern_is_learned_from_dates():
    days = pd.DataFrame({"day": pd.date_range("2023-01-01", periods=200)})
    is_weekend = days.day.dt.day_of_week >= 5
    model = PreparedModel(wm.SVC()).fit(days[:180], is_weekend[:180])
    assert model.score(days[180:], is_weekend[180:]) == 1


def test_it_is_an_estimator_that_can_be_saved(tmp_path):
    frame, y = people()
    model = PreparedModel(wm.SVC(probability=True))
    assert cross_val_score(model, frame, y, cv=3).mean() > 0.9
    wm.save(model.fit(frame, y), tmp_path / "model")
    new = people(seed=1)[0]
    for copy in wm.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(copy.predict_proba(new), model.predict_proba(new))
    assert not hasattr(PreparedModel(wm.SVR()), "predict_proba")


def test_pixels_share_one_spread():
    X, y = load_digits(return_X_y=True)
    features = PreparedModel(wm.SVC()).fit(X[:300], y[:300]).transform(X)
    is_grey = X[:300].max(axis=0) > 1
    assert np.ptp(features[:, is_grey].std(axis=0) / X[:, is_grey].std(axis=0)) < 1e-12
    assert features[:300, is_grey].var() == pytest.approx(1)
