from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import clouds

from widemargin import SVC
from widemargin.plots import plot_tuning


def search_of(trials, scores):
    results = {"params": trials, "mean_test_score": np.array(scores)}
    return SimpleNamespace(cv_results_=results, best_params_=trials[np.nanargmax(scores)])


def star(ax):
    return ax.collections[-1].get_offsets()[0].data


def test_each_cell_of_a_grid_search_has_its_score(picture):
    grid = {"svc__gamma": [0.01, 0.1, 1], "svc__C": [0.1, 1, 10, 100]}
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, cv=2).fit(*clouds())
    assert plot_tuning(search, ax=picture.ax) is picture.ax
    points = np.log([[each["svc__C"], each["svc__gamma"]] for each in search.cv_results_["params"]])
    assert_allclose(picture.shown_at(points), search.cv_results_["mean_test_score"])
    assert_allclose(star(picture.ax), points[search.best_index_], atol=1e-8)
    assert (picture.ax.get_xlabel(), picture.ticks("y")) == ("C", ["0.01", "0.1", "1"])


def test_an_irregular_search_leaves_blank_what_it_did_not_come_near(picture):
    powers = np.array([[0, 0], [0, 4], [4, 0], [4, 4], [8, 0], [5, 0], [5, 1], [4, 1]])
    scores = [0.1, 0.2, 0.7, np.nan, 0.5, 0.6, 0.9, 0.8]
    trials = [{"C": C, "gamma": gamma} for C, gamma in 2.0**powers]
    plot_tuning(search_of(trials, scores), ax=picture.ax)
    shown = picture.shown_at(np.log(2) * np.vstack([powers, [9, 5]])).filled(np.nan)
    assert_allclose(shown, [*scores, np.nan])
    assert "C = 32, gamma = 2, scoring 0.900" in picture.caption


def test_a_third_parameter_is_taken_at_its_best(picture):
    settings = list(product([1, 10], [1, 10], [0, 0.1]))
    trials = [dict(zip(["C", "gamma", "epsilon"], each, strict=True)) for each in settings]
    plot_tuning(search_of(trials, [1, 2, 4, 3, 5, 6, 8, 7]), ax=picture.ax)
    assert_allclose(picture.shown_at(np.log(np.array(settings)[::2, :2])), [2, 4, 6, 8])
    assert "best score over epsilon" in picture.caption


def test_a_linear_kernel_gives_a_curve(picture):
    plot_tuning(search_of([{"C": 10}, {"C": 0.1}, {"C": 1}], [0.8, 0.6, 0.9]), ax=picture.ax)
    assert_allclose(picture.ax.lines[0].get_ydata(), [0.6, 0.9, 0.8])
    assert_allclose(star(picture.ax), [0, 0.9])


def test_words_among_the_values_get_a_place_each(picture):
    trials = [{"C": C, "gamma": gamma} for C, gamma in product([1, 10], ["scale", 0.5])]
    plot_tuning(search_of(trials, [1, 2, 3, 4]), ax=picture.ax)
    assert picture.ticks("y") == ["scale", "0.5"]


def test_it_needs_a_fitted_search(picture):
    with pytest.raises(TypeError, match="fitted search"):
        plot_tuning(GridSearchCV(SVC(), {"C": [1]}), ax=picture.ax)
