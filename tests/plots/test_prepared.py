"""Our own searches and prepared models, as they are given to the figures."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal
from support import clouds, wave

from widemargin import SVC, SVCCV, SVR, plots
from widemargin.preparation.model import Origin, PreparedModel


def table(X):
    frame = pd.DataFrame(100 * X + 5, columns=["length", "width"][: X.shape[1]])
    return frame.assign(id=np.arange(len(X)))


def test_a_boundary_is_in_the_units_of_the_columns_in_use(picture):
    X, y = clouds(60, 2, distance=2)
    model = PreparedModel(SVC()).fit(table(X), y)
    plots.plot_boundary(model, table(X).assign(label=y), y, ax=picture.ax)
    support = np.sort(model.estimator_.support_)
    assert_array_equal(picture.marks("support vectors"), 100 * X[support] + 5)
    assert picture.ax.get_ylabel() == "width"


def test_a_tube_is_in_the_units_of_the_target(picture):
    X, y = wave(60)
    X, y = table(X[:, :1]), 1e4 * y
    model = PreparedModel(SVR()).fit(X, y)
    plots.plot_tube(model, X, y, ax=picture.ax)
    across, up = picture.ax.lines[0].get_data()
    assert_allclose(up, model.predict(pd.DataFrame({"length": across})))
    assert f"tube, ±{0.1 * y.std():,.0f}" in picture.keys


def test_importance_lists_only_the_columns_in_use(picture):
    X, y = clouds(60, 2, distance=2)
    plots.plot_importance(PreparedModel(SVC()).fit(table(X), y), table(X), y, ax=picture.ax)
    assert sorted(picture.ticks("y")) == ["length", "width"]


def test_every_point_that_svccv_tried_has_its_score_even_once_stored(picture):
    X, y = clouds(60, 2)
    model = PreparedModel(SVCCV()).fit(table(X), y)
    results, best = model.estimator_.cv_results_, model.estimator_.best_params_
    stored = PreparedModel(SVC()).fit(table(X), y)
    stored.origin_ = Origin(None, False, None, tuning={**results, "best": best})
    points = np.log([[each["C"], each["gamma"]] for each in results["params"]])
    for each in model, stored:
        picture.ax = picture.ax.figure.add_subplot()
        plots.plot_tuning(each, ax=picture.ax)
        assert_allclose(picture.shown_at(points).filled(np.nan), results["mean_test_score"])
