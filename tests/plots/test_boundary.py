import numpy as np
import pandas as pd
import pytest
from matplotlib.contour import ContourSet
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from support import clouds, documents

from widemargin import SVC, SVDD, SVR, LinearSVC, OneClassSVM
from widemargin.plots import grid, plot_boundary, plot_novelty


def lines(ax):
    """Each contour's level and points."""
    contours = [each for each in ax.collections if isinstance(each, ContourSet)]
    paths = [(each.levels[0], each.get_paths()[0]) for each in contours]
    return [(level, path.vertices[path.codes != path.CLOSEPOLY]) for level, path in paths]


def shading_agreement(picture, points, predicted):
    """The share of points whose shade is the commonest one for their predicted class."""
    shades = np.unique(picture.shown_at(points), axis=0, return_inverse=True)[1].ravel()
    table = pd.crosstab(predicted, shades)
    assert table.idxmax(axis=1).is_unique
    return table.max(axis=1).sum() / len(points)


@pytest.mark.parametrize("estimator", [SVC, svm.SVC])
def test_lines_and_rings_are_the_models_in_the_users_units(picture, estimator):
    X, y = clouds(80, 2, distance=2)
    X = X * [1e4, 1e-3] + [5e4, 0]
    model = make_pipeline(StandardScaler(), estimator()).fit(X, y)
    assert plot_boundary(model, X, y, ax=picture.ax) is picture.ax

    assert [level for level, _ in lines(picture.ax)] == [0, -1, 1]
    for level, points in lines(picture.ax):
        assert_allclose(model.decision_function(points), level, atol=1e-3)
    assert_array_equal(picture.marks("support vectors"), X[np.sort(model[-1].support_)])
    assert shading_agreement(picture, X, model.predict(X)) == 1
    assert not picture.caption


def test_only_rows_that_are_support_vectors_are_ringed_among_other_rows(picture):
    X, y = clouds(120, 2)
    search = GridSearchCV(SVC(), {"C": [1]}, cv=2).fit(X[:60], y[:60])
    plot_boundary(search, X[::-1], y[::-1], ax=picture.ax)
    expected = X[np.sort(search.best_estimator_.support_)[::-1]]
    assert_array_equal(picture.marks("support vectors"), expected)


def test_with_many_classes_the_margin_is_that_of_the_closest_pair(picture):
    X, y = clouds(90, 2, 3, distance=3)
    model = SVC().fit(X, y)
    plot_boundary(model, X, y, ax=picture.ax)
    level, points = lines(picture.ax)[-1]
    peer = svm.SVC(decision_function_shape="ovo").fit(X, y)
    own_pairs = np.array([[0, 1], [0, 2], [1, 2]])[peer.predict(points)]
    scores = np.take_along_axis(peer.decision_function(points), own_pairs, axis=1)
    assert_allclose(abs(scores).min(axis=1), level, atol=0.01)
    assert level == 1 and model.decision_function_shape == "ovr"
    assert shading_agreement(picture, X, model.predict(X)) == 1


def test_the_boundary_follows_predictions_that_come_from_probabilities(picture):
    X, y = clouds(100, 2)
    model = SVC(kernel="linear", probability=True).fit(X, y)
    model.probB_ += 1  # Now the classes change well away from a score of 0.
    plot_boundary(model, X, y, ax=picture.ax)
    assert_allclose(model.predict_proba(lines(picture.ax)[0][1]), 0.5, atol=0.01)


def test_a_linear_machine_has_rings_on_the_rows_that_alone_give_the_same_model(picture):
    X, y = clouds(90, 2, distance=2)
    model = LinearSVC(tol=1e-8).fit(X, y)
    plot_boundary(model, X, y, ax=picture.ax)
    is_ringed = np.isin(X[:, 0], picture.marks("within a margin")[:, 0])
    assert is_ringed.mean() < 0.5
    assert_allclose(LinearSVC(tol=1e-8).fit(X[is_ringed], y[is_ringed]).coef_, model.coef_, 1e-4)


def test_one_feature_gives_bands(picture):
    X, y = clouds(60, 1, distance=2)
    model = SVC(kernel="linear").fit(sparse.csr_array(X), y)
    plot_boundary(model, sparse.csr_array(X), y, feature_names=["length"], ax=picture.ax)
    assert_allclose(lines(picture.ax)[0][1][:, 0], -model.intercept_[0] / model.coef_[0, 0])
    assert picture.ax.get_xlabel() == "length" and not picture.ticks("y")


def test_a_slice_says_how_true_it_is(picture):
    X, y = clouds(200, 6, distance=0.7)
    model = SVC(C=10).fit(X, y)
    plot_boundary(model, X, y, projection="slice", ax=picture.ax)
    components = PCA(2).fit(X)
    points = components.transform(X)
    matches = model.predict(components.inverse_transform(points)) == model.predict(X)
    assert matches.mean() < 0.9 and f" {matches.sum() // 2}% " in picture.caption
    assert "from 6 features" in picture.caption and "slice" in picture.caption
    assert_allclose(picture.marks("1"), points[y == 1], atol=1e-9)
    level, line = lines(picture.ax)[0]
    assert_allclose(model.decision_function(components.inverse_transform(line)), level, atol=1e-3)


@pytest.mark.parametrize(("distance", "name"), [(0.7, "score"), (5, "principal component 1")])
def test_a_slice_is_chosen_only_where_it_is_true(picture, distance, name):
    X, y = clouds(200, 6, distance=distance)
    plot_boundary(SVC(C=10).fit(X, y), X, y, ax=picture.ax)
    assert picture.ax.get_xlabel().startswith(name) and "Projected" in picture.caption


def test_wide_sparse_rows_are_placed_by_their_scores(picture):
    X, y = documents(150)
    model = SVC().fit(X, y)
    plot_boundary(model, X, y, ax=picture.ax)
    scores = model.decision_function(X)
    assert_allclose(picture.marks("0")[:, 0], scores[y == 0])
    assert_allclose(picture.marks("support vectors")[:, 0], scores[np.sort(model.support_)])
    assert "from 6,000 features" in picture.caption
    with pytest.raises(ValueError, match="projection='scores'"):
        plot_boundary(model, X, y, projection="slice", ax=picture.ax)


@pytest.mark.parametrize(
    "model",
    [
        SVC(),
        SVC(multiclass="ovr"),
        LinearSVC(),
        LinearSVC(multi_class="crammer_singer"),
        GaussianNB(),
    ],
    ids=repr,
)
def test_many_classes_get_a_lane_each_with_errors_left_of_the_boundary(picture, model):
    X, y = clouds(200, 8, 5, distance=1.5)
    plot_boundary(model.fit(X, y), X, y, projection="scores", ax=picture.ax)
    wrong, right = picture.marks("predicted wrong"), picture.marks("predicted right")
    assert_array_equal(np.rint(wrong[:, 1]), y[model.predict(X) != y])
    assert (wrong[:, 0] <= 0).all() and np.mean(right[:, 0] > 0) > 0.95
    assert ("agrees" in picture.caption) == (right[:, 0] <= 0).any()


def test_texts_and_precomputed_kernels_have_a_picture_too(picture):
    def common_letters(A, B):
        return [[len(set(a) & set(b)) for b in B] for a in A]

    words, y = ["tea", "eat", "moon", "noon"], [0, 0, 1, 1]
    gram = np.array(common_letters(words, words), float)
    for kernel, X in (common_letters, words), ("precomputed", gram):
        picture.ax.clear()
        model = SVC(kernel=kernel).fit(X, y)
        plot_boundary(model, X, y, ax=picture.ax)
        assert_allclose(picture.marks("1")[:, 0], model.decision_function(X)[2:])


def test_the_picture_stays_within_the_values_that_the_model_takes(picture):
    X, y = clouds(60, 2)
    X = np.exp(2 * X)
    model = make_pipeline(FunctionTransformer(np.log), SVC()).fit(X, y)
    plot_boundary(model, X, y, ax=picture.ax)
    assert_allclose(picture.ax.get_xlim(), [X[:, 0].min(), X[:, 0].max()])


def test_missing_cells_are_drawn_as_the_pipeline_fills_them(picture):
    X, y = clouds(60, 2)
    X = pd.DataFrame(X, columns=["a", "b"]).mask(X > 1.5)
    model = make_pipeline(SimpleImputer(), SVC()).fit(X, y)
    plot_boundary(model, X, y, ax=picture.ax)
    assert_array_equal(picture.marks("0"), model[0].transform(X)[y == 0])
    assert picture.ax.get_ylabel() == "b, prepared"


def test_many_rows_are_sampled_without_losing_a_rare_class(picture):
    X, y = clouds(100_000, 2, distance=3)
    y[:3], y[-2:] = 2, 7
    plot_boundary(SVC().fit(X[:100], y[:100]), X, y, ax=picture.ax)
    assert len(picture.marks("2")) == 3
    count = sum(len(picture.marks(name)) for name in "012")
    assert count < 5100 and f"{count:,} of 100,000" in picture.caption
    assert "lacks their class: 2" in picture.caption


@pytest.mark.parametrize("detector", [OneClassSVM, SVDD])
def test_the_novelty_region_holds_the_rows_that_are_not_flagged(picture, detector):
    X, _ = clouds(200, 2)
    model = detector(nu=0.2).fit(X[:100])
    plot_novelty(model, X[100:], ax=picture.ax)
    is_flagged = model.predict(X[100:]) < 0
    assert_array_equal(picture.marks(f"flagged ({is_flagged.sum()}.0%)"), X[100:][is_flagged])
    ((_, points),) = lines(picture.ax)
    assert_allclose(model.decision_function(points), 0, atol=1e-3)
    assert "support vectors" not in picture.keys


def test_the_grid_finds_small_islands_and_computes_few_of_its_points():
    centre, computed = np.array([[0.3177, 0.5365]]), []

    def island(points):
        computed.append(len(points))
        return np.linalg.norm(points - centre, axis=1) < 0.004

    values = grid.evaluate(island, np.array([[0.0, 0], [1, 1]]), [0.5], centre)
    assert sum(computed) < values.size / 20
    steps = np.linspace(0, 1, len(values))
    expected = island(np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2))
    assert expected.any()
    assert_array_equal(values.ravel() > 0.5, expected)


def test_bad_input_is_named(picture):
    X, y = clouds(20, 2)
    model = SVC().fit(X, y)
    for error, words, arguments, options in [
        (NotFittedError, "not fitted", (SVC(), X, y), {}),
        (TypeError, "plot_tube", (SVR().fit(X, y), X, y), {}),
        (ValueError, "19 values for 20 rows", (model, X, y[1:]), {}),
        (ValueError, "model's classes", (model, X, y.astype(str)), {}),
        (ValueError, "1 names for 2", (model, X, y), {"feature_names": ["a"]}),
        (ValueError, "projection must", (model, X, y), {"projection": "pca"}),
    ]:
        with pytest.raises(error, match=words):
            plot_boundary(*arguments, **options, ax=picture.ax)
    with pytest.raises(TypeError, match="novelty detector"):
        plot_novelty(model, X, ax=picture.ax)
    assert not picture.ax.has_data()
