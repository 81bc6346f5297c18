import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import wave

from widemargin import SVC, SVR, LinearSVR, NuSVR
from widemargin.plots import plot_tube


def edges(ax):
    (tube,) = (each for each in ax.collections if each.get_label().startswith("tube"))
    return tube.get_paths()[0].vertices


def test_the_tube_is_in_the_users_units_on_both_axes(picture):
    X, y = wave(80)
    X, y = 50 * X[:, :1] + 7, 1000 * y
    inner = make_pipeline(StandardScaler(), SVR(epsilon=0.3))
    model = TransformedTargetRegressor(inner, transformer=StandardScaler()).fit(X, y)
    assert plot_tube(model, X, y, ax=picture.ax) is picture.ax
    across, up = edges(picture.ax).T
    assert_allclose(abs(up - model.predict(across[:, None])), 0.3 * y.std())
    assert f"tube, ±{0.3 * y.std():.0f}" in picture.keys
    support = np.sort(model.regressor_[-1].support_)
    assert_array_equal(picture.marks("support vectors"), np.column_stack([X, y])[support])


def test_the_tube_of_nu_svr_is_that_of_the_same_epsilon_svr(picture):
    X, y = wave()
    model = NuSVR(nu=0.3, tol=1e-6).fit(X, y)
    plot_tube(model, X, y, ax=picture.ax)
    epsilon = abs(np.diff(edges(picture.ax))).mean()
    assert_allclose(
        SVR(epsilon=epsilon, tol=1e-6).fit(X, y).predict(X), model.predict(X), atol=1e-4
    )
    assert_allclose(picture.marks("rows"), np.column_stack([model.predict(X), y]))
    assert "Projected" in picture.caption


def test_rows_with_a_support_vectors_features_are_not_ringed_inside_the_tube(picture):
    X, y = wave()
    X = X[:, :1].round()
    model = SVR(epsilon=0.4).fit(X, y)
    plot_tube(model, X[::-1], y[::-1], ax=picture.ax)
    assert set(picture.marks("support vectors")[:, 1]) == set(y[model.support_])


def test_a_linear_machine_has_rings_outside_its_tube(picture):
    X, y = wave()
    model = LinearSVR(epsilon=0.5, loss="squared_epsilon_insensitive").fit(X, y)
    plot_tube(model, X, y, ax=picture.ax)
    is_outside = abs(model.predict(X) - y) > 0.5
    assert_array_equal(picture.marks("on or outside the tube")[:, 1], y[is_outside])
    assert f"{1 - is_outside.mean():.0%} of rows" in picture.caption


def test_it_needs_a_regressor(picture):
    X, y = wave(20)
    with pytest.raises(TypeError, match="plot_boundary"):
        plot_tube(SVC().fit(X, y > 0), X, y, ax=picture.ax)
