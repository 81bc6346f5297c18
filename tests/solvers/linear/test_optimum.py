"""Each linear objective, by each route to it, against an interior-point solver."""

import numpy as np
import pytest
from exactness import primal_objective
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_diabetes
from support import clouds, documents, minimise, wave

from widemargin import LinearSVC, LinearSVR
from widemargin.solvers.linear import driver, lasso, ridge

MODELS = [
    LinearSVC(),
    LinearSVC(loss="hinge", C=3),
    LinearSVC(penalty="l1", C=0.3),
    LinearSVC(multi_class="crammer_singer"),
    LinearSVR(),
    LinearSVR(epsilon=0.2, intercept_scaling=5),
    LinearSVR(epsilon=0.2, loss="squared_epsilon_insensitive"),
]


def least_objective(model, X, y):
    """The primal as a QP in the normals, a slack for each row, and for L1 the normals' sizes."""
    rows, A = len(X), np.column_stack([X, np.full(len(X), model.intercept_scaling)])
    if isinstance(model, LinearSVR):
        G, h, owners = (
            np.vstack([A, -A]),
            np.append(y, -y) + model.epsilon,
            np.tile(np.arange(rows), 2),
        )
    elif model.multi_class == "ovr":
        G, h, owners = (1 - 2 * y)[:, None] * A, -np.ones(rows), np.arange(rows)
    else:
        owners, others = (y[:, None] != np.arange(3)).nonzero()
        signs = np.eye(3)[others] - np.eye(3)[y[owners]]
        G, h = (
            (signs[:, :, None] * A[owners][:, None]).reshape(len(owners), -1),
            -np.ones(len(owners)),
        )
    width, is_lasso = G.shape[1], getattr(model, "penalty", "") == "l1"
    is_squared = model.loss.startswith("squared") and getattr(model, "multi_class", "ovr") == "ovr"
    normals, slacks, sizes = np.split(np.eye(2 * width + rows), [width, width + rows])
    constraints = np.vstack(
        [G @ normals - slacks[owners], -slacks, normals - sizes, -normals - sizes]
    )
    diagonal = (not is_lasso) * normals.sum(0) + 2 * model.C * is_squared * slacks.sum(0)
    linear = model.C * (not is_squared) * slacks.sum(0) + (1 if is_lasso else 1e-12) * sizes.sum(0)
    limits = np.append(h, np.zeros(rows + 2 * width))
    return minimise(np.diag(diagonal), linear, inequalities=(constraints, limits))[1]


def data_for(model, rows, features):
    if isinstance(model, LinearSVR):
        return wave(rows, features)
    return clouds(rows, features, 2 if model.multi_class == "ovr" else 3)


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize("route", ["default", "descent", "newton", "conjugate gradients"])
@pytest.mark.parametrize("shape", [(70, 4), (30, 60)])
def test_every_route_reaches_the_optimum(model, route, shape, monkeypatch):
    if route != "default":
        monkeypatch.setattr(
            driver, "_descent_passes", lambda *_: np.inf if route == "descent" else 0
        )
    if route == "conjugate gradients":
        monkeypatch.setattr(ridge, "LARGEST_SYSTEM", 0)
        monkeypatch.setattr(lasso, "LARGEST_HESSIAN", 0)
    X, y = data_for(model, *shape)
    model.set_params(tol=1e-7, max_iter=200_000)
    for stored in (X, sparse.csr_array(X)):
        reached = primal_objective(model.fit(stored, y), X, y)
        assert reached == pytest.approx(least_objective(model, X, y), rel=1e-5)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_unscaled_columns_converge_with_the_defaults(model):
    X, y = data_for(model, 150, 4)
    X = X * [1, 1e-2, 3e2, 2e4] + [0, 5, 1e3, 1e5]
    model.set_params(tol=1e-4, max_iter=1000)
    assert primal_objective(model.fit(X, y), X, y) == pytest.approx(
        least_objective(model, X, y), rel=1e-4
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning:sklearn")
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_wide_sparse_data_is_solved_as_well_as_by_scikit_learn(model):
    X, y = documents(1200)
    parameters = model.set_params(tol=1e-4, max_iter=1000).get_params()
    peer = getattr(svm, type(model).__name__)()
    peer.set_params(**{name: parameters[name] for name in peer.get_params()})
    assert primal_objective(model.fit(X, y), X, y) <= 1.0001 * primal_objective(
        peer.fit(X, y), X, y
    )


@pytest.mark.parametrize("scaling", [0.1, 1, 30])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_a_lagging_intercept_ends_within_the_promised_gap(loss, scaling):
    """On rows sorted by class, and enough of them to be visited in runs."""
    X, y = documents(5000)
    X, y = X[np.argsort(y)], np.sort(y)
    model = LinearSVC(loss=loss, intercept_scaling=scaling)
    reached = primal_objective(model.fit(X, y), X, y)
    assert model.n_iter_ < 100
    assert reached <= (1 + 1e-5) * primal_objective(model.set_params(tol=1e-8).fit(X, y), X, y)


def test_the_intercept_does_not_swing_where_nearly_all_rows_are_at_their_bounds():
    assert LinearSVR().fit(*load_diabetes(return_X_y=True)).n_iter_ < 30
