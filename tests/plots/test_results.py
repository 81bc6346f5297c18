"""The figures that take labels and predictions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import mannwhitneyu

from widemargin.plots import plot_confusion, plot_predictions, plot_roc


def guesses(rows, classes, seed=0):
    random = np.random.default_rng(seed)
    actual = random.permutation(rows) % classes
    scores = random.normal(size=(rows, classes)) + 2 * np.eye(classes)[actual]
    return actual, scores


def area(is_positive, scores):
    pairs = is_positive.sum() * (~is_positive).sum()
    return mannwhitneyu(scores[is_positive], scores[~is_positive]).statistic / pairs


def test_confusion_has_actual_classes_down_and_predicted_ones_across(picture):
    actual, scores = guesses(300, 4)
    assert plot_confusion(actual, scores.argmax(axis=1), ax=picture.ax) is picture.ax
    table = pd.crosstab(actual, scores.argmax(axis=1)).to_numpy()
    written = {text.get_position()[::-1]: int(text.get_text()) for text in picture.ax.texts[:-1]}
    assert written == dict(np.ndenumerate(table))
    assert_allclose(picture.ax.images[0].get_array(), table / 75)
    assert f"{300 - table.trace()} of 300 wrong" in picture.caption


@pytest.mark.parametrize(
    ("actual", "predicted", "classes", "ticks"),
    [
        (["10", "9"], ["9", "2"], None, ["2", "9", "10"]),
        ([0.5, 1.0], [1, 1], None, ["0.5", "1"]),
        ([True, False], [True, True], None, ["False", "True"]),
        (pd.Series(["b", "a"], dtype="category"), ["a", "a"], ["b", "c", "a"], ["b", "c", "a"]),
        (["only"], ["only"], None, ["only"]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_labels_of_any_type_come_in_reading_order(picture, actual, predicted, classes, ticks):
    plot_confusion(actual, predicted, classes=classes, ax=picture.ax)
    assert picture.ticks("x") == picture.ticks("y") == ticks


@pytest.mark.parametrize("columns", [1, slice(None)])
def test_the_roc_area_is_the_chance_that_the_second_class_scores_higher(picture, columns):
    actual, scores = guesses(200, 2)
    labels = np.array(["10", "9"])[actual]  # sorted as a model's classes are
    assert plot_roc(labels, scores[:, columns], ax=picture.ax) is picture.ax
    expected = area(actual == 1, scores[:, 1])
    assert np.trapezoid(*picture.ax.lines[0].get_data()[::-1]) == pytest.approx(expected)
    assert picture.keys == [f"9 (AUC {expected:.3f})", "chance"]


def test_among_many_curves_the_worst_are_named_and_an_absent_class_has_none(picture):
    actual, scores = guesses(1300, 26)
    actual, scores = actual[actual > 0], scores[actual > 0]
    plot_roc(actual, scores, classes=range(26), ax=picture.ax)
    areas = {own: area(actual == own, scores[:, own]) for own in range(1, 26)}
    assert [int(key.split()[0]) for key in picture.keys[:5]] == sorted(areas, key=areas.get)[:5]
    assert len(picture.ax.lines) == 25 + 1
    assert f"{np.mean(list(areas.values())):.3f}" in picture.caption


def test_an_area_short_of_one_is_not_rounded_to_one(picture):
    actual = np.repeat([0, 1, 0, 1], [499, 1, 1, 499])
    plot_roc(actual, np.arange(1000), ax=picture.ax)
    assert picture.keys[0].startswith("1 (AUC 0.999996")


def test_each_message_shows_its_actual_label_beside_the_predicted_one(picture):
    actual, predicted = ["ham", "spam", "spam"], ["ham", "ham", "spam"]
    assert plot_predictions(actual, predicted, row_names=[*"abc"], ax=picture.ax) is picture.ax
    assert (picture.ticks("x"), picture.ticks("y")) == (["a", "b", "c"], ["ham", "spam"])
    assert_array_equal(picture.marks("actual"), [[0, 0], [1, 1], [2, 1]])
    assert_array_equal(picture.marks("predicted, right"), [[0, 0], [2, 1]])
    assert_array_equal(picture.marks("predicted, wrong"), [[1, 0]])


def test_a_lone_error_among_many_rows_is_drawn(picture):
    actual = np.arange(100_000) % 2
    predicted = np.append(actual[:-1], 0)
    plot_predictions(actual, predicted, ax=picture.ax)
    assert_array_equal(np.rint(picture.marks("predicted, wrong")), [[100_000, 0]])
    assert "1 of 100,000 wrong" in picture.caption


def test_numbers_are_scattered_with_their_errors(picture):
    plot_predictions([1, 2, 3, 6], [1.5, 2, 3, 4.5], ax=picture.ax)
    assert_array_equal(
        picture.ax.collections[0].get_offsets(), [[1.5, 1], [2, 2], [3, 3], [4.5, 6]]
    )
    assert picture.caption == "RMSE 0.791, MAE 0.5, R² 0.821."


def test_many_numbers_are_all_counted_in_cells(picture):
    actual = np.random.default_rng(0).normal(size=100_000)
    plot_predictions(actual, actual / 2, ax=picture.ax)
    assert picture.ax.collections[0].get_array().sum() == 100_000


@pytest.mark.parametrize(
    ("plot", "actual", "other", "options", "words"),
    [
        (plot_confusion, [1, 2], ["1", "2"], {}, "mix text and numbers"),
        (plot_confusion, [1, 2], [1], {}, "1 values for 2 rows"),
        (plot_confusion, [], [], {}, "one value for each row"),
        (plot_confusion, ["a", None], ["a", "a"], {}, "missing"),
        (plot_confusion, [1, 2], [1, 3], {"classes": [1, 2]}, "3 is not in classes"),
        (plot_confusion, [1, 2], [1, 2], {"classes": [1, 2, 1]}, "twice"),
        (plot_confusion, range(3000), range(3000), {}, "plot_predictions"),
        (plot_roc, [1, 1], [0.2, 0.3], {"classes": [0, 1]}, "two classes"),
        (plot_roc, [0, 1, 2], [0.2, 0.3, 0.4], {}, "a column for each class"),
        (plot_roc, [0, 1], [0.2, np.nan], {}, "missing"),
        (plot_predictions, [0, 1], [0, 1], {"task": "guess"}, "task must"),
    ],
)
def test_bad_input_is_named(picture, plot, actual, other, options, words):
    with pytest.raises(ValueError, match=words):
        plot(actual, other, **options, ax=picture.ax)
