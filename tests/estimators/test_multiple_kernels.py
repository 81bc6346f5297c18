import tracemalloc

import clarabel
import numpy as np
import pytest
from exactness import binary_problems, kkt_gap
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise
from support import clouds, minimise, wave

from widemargin import SVC, MultipleKernelSVC, MultipleKernelSVR
from widemargin.estimators.multiple import alignment, lp_norm
from widemargin.kernels import RBF, Linear, Sum

KERNELS = [RBF(0.1), RBF(2.0, columns=[0, 1]), Linear(), RBF(1.0, columns=[2])]


def matrices(A, B):
    return np.array(
        [
            pairwise.rbf_kernel(A, B, gamma=0.1),
            pairwise.rbf_kernel(A[:, :2], B[:, :2], gamma=2),
            A @ B.T,
            pairwise.rbf_kernel(A[:, 2:3], B[:, 2:3], gamma=1),
        ]
    )


def normalised(X):
    return np.array([K / (K.diagonal().mean() - K.mean()) for K in matrices(X, X)])


def conic_optimum(kernels, problems, p):
    """max t.b - |q|_p* / 2 with q_m >= the sum of b'K_m b, by Clarabel, for p of 1 or 2.

    Each of `problems` is (rows, target, lower, upper). The variables are b, q, and q's norm.
    """
    target, lower, upper = (np.concatenate([each[k] for each in problems]) for k in (1, 2, 3))
    size, count = len(target), len(kernels)
    b, q, length = np.split(np.eye(size + count + 1), [size, size + count])
    sums = sparse.block_diag([np.ones((1, len(each[0]))) for each in problems]) @ b
    parts = [
        (sums, np.zeros(len(sums)), clarabel.ZeroConeT),
        (np.vstack([b, -b]), np.append(upper, -lower), clarabel.NonnegativeConeT),
        (q - length, np.zeros(count), clarabel.NonnegativeConeT)
        if p == 1
        else (-np.vstack([length, q]), np.zeros(count + 1), clarabel.SecondOrderConeT),
    ]
    for K, square in zip(kernels, q, strict=True):
        values, vectors = np.linalg.eigh(K)
        root = (vectors * np.sqrt(values.clip(0))).T[values > 1e-12]
        blocks = sparse.block_diag([root[:, each[0]] for each in problems]) @ b
        side = np.concatenate([[1, -1], np.zeros(len(blocks))])
        parts.append((-np.vstack([square, square, 2 * blocks]), side, clarabel.SecondOrderConeT))
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    result = clarabel.DefaultSolver(
        sparse.csc_matrix((size + count + 1,) * 2),
        length[0] / 2 - target @ b,
        sparse.csc_matrix(np.vstack([each[0] for each in parts])),
        np.concatenate([each[1] for each in parts]),
        [cone(len(side)) for _, side, cone in parts],
        settings,
    ).solve()
    assert "Solved" in str(result.status)
    return -result.obj_val


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("classes", [2, 3])
def test_the_objective_is_a_conic_solvers(classes, p):
    X, y = clouds(60, classes=classes)
    model = MultipleKernelSVC(KERNELS, p=p, C=2).fit(X, y)
    problems = [
        (
            signs.nonzero()[0],
            own := signs[signs != 0],
            np.minimum(2 * own, 0),
            np.maximum(2 * own, 0),
        )
        for signs, _ in binary_problems(model, y)
    ]
    optimum = conic_optimum(normalised(X), problems, p)
    assert model.objective_ == pytest.approx(optimum, rel=1e-3)
    assert model.set_params(tol=1e-7).fit(X, y).objective_ == pytest.approx(optimum, rel=1e-6)


@pytest.mark.parametrize("p", [1, 2])
def test_the_objective_of_regression_is_a_conic_solvers(p):
    X, y = wave(50)
    ones, zeros = np.ones(50), np.zeros(50)
    sides = np.append(y - 0.1, y + 0.1), np.append(zeros, -ones), np.append(ones, zeros)
    optimum = conic_optimum(normalised(X), [(np.tile(np.arange(50), 2), *sides)], p)
    model = MultipleKernelSVR(KERNELS, p=p, tol=1e-6).fit(X, y)
    assert model.objective_ == pytest.approx(optimum, rel=1e-5)


@pytest.mark.parametrize(
    ("rows", "p", "C"), [(200, 1, 100), (200, 1.1, 0.1), (200, 4, 1), (2500, 1, 1)]
)
def test_the_duality_gap_holds_when_recomputed_from_the_model(rows, p, C):
    X, y = clouds(rows, distance=1.5)
    model = MultipleKernelSVC(KERNELS, p=p, C=C).fit(X, y)
    weights, b = model.kernel_weights_, model.dual_coef_[0]
    assert np.linalg.norm(weights, p) == pytest.approx(1) and weights.min() >= 0
    squares = model.kernel_scales_ * (matrices(*[model.support_vectors_] * 2) @ b @ b)
    losses = np.maximum(1 - (2 * y - 1) * model.decision_function(X), 0)
    primal = weights @ squares / 2 + C * losses.sum()
    dual = np.abs(b).sum() - np.linalg.norm(squares, p / (p - 1) if p > 1 else np.inf) / 2
    assert 0 <= (primal - dual) / primal <= 1e-3 and model.duality_gap_ <= 1e-3

    def kernel(A, B):
        return np.tensordot(weights * model.kernel_scales_, matrices(A, B), 1)

    assert kkt_gap(model, X, y, kernel=kernel) <= 1e-3


@pytest.mark.parametrize("options", [{"p": 1}, {"method": "alignment", "p": 1}])
def test_kernels_on_noise_get_no_weight_and_the_plain_average_is_beaten(options):
    X = np.random.default_rng(0).normal(size=(3000, 20))
    y = X[:, 0] * X[:, 1] > 0
    kernels = [RBF(0.5, columns=[first, first + 1]) for first in range(0, 20, 2)]
    model = MultipleKernelSVC(kernels, **options).fit(X[:1200], y[:1200])
    assert model.kernel_weights_[1:].max() < 0.03
    average = SVC(kernel=Sum(kernels, [0.1] * 10)).fit(X[:1200], y[:1200])
    assert model.score(X[1200:], y[1200:]) > average.score(X[1200:], y[1200:]) + 0.02


@pytest.mark.parametrize("is_classes", [True, False])
def test_alignment_is_a_quadratic_programs(is_classes, monkeypatch):
    monkeypatch.setattr(alignment, "STRIP_ENTRIES", 10_000)
    X, y = clouds(150, classes=3) if is_classes else wave(150)
    learner, peer = (MultipleKernelSVC, svm.SVC) if is_classes else (MultipleKernelSVR, svm.SVR)
    centre, ideal = np.eye(150) - 1 / 150, y[:, None] == y if is_classes else np.outer(y, y)
    flat = (centre @ normalised(X) @ centre).reshape(4, -1) / 150
    signs = -np.eye(4), np.zeros(4)
    weights, _ = minimise(flat @ flat.T, -flat @ ideal.ravel() / 150, inequalities=signs)
    model = learner(KERNELS, method="alignment", tol=1e-7).fit(X, y)
    assert_allclose(model.kernel_weights_, weights / np.linalg.norm(weights), atol=1e-5)
    K = np.tensordot(model.kernel_weights_, normalised(X), 1)
    options = {"break_ties": True} if is_classes else {}
    reference = peer(kernel="precomputed", tol=1e-7, **options).fit(K, y)
    assert_allclose(model.predict(X), reference.predict(K), atol=1e-4)


def test_a_kernels_own_scale_does_not_matter_and_a_constant_one_is_dropped():
    X, y = clouds(100)
    X[:, 3] = 5
    plain = MultipleKernelSVC([RBF(0.3), Linear()], tol=1e-9).fit(X, y)
    model = MultipleKernelSVC([1e4 * RBF(0.3), 1e-3 * Linear(), RBF(columns=[3])], tol=1e-9)
    assert_allclose(model.fit(X, y).kernel_weights_, [*plain.kernel_weights_, 0], atol=1e-4)
    assert_allclose(model.decision_function(X), plain.decision_function(X), atol=1e-4)


def test_no_whole_matrix_is_held():
    X, y = clouds(6000, distance=2.5)
    MultipleKernelSVC().fit(X[:2100], y[:2100])  # Compiling takes memory too.
    tracemalloc.start()
    MultipleKernelSVC(cache_size=10, probability=True).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 6000**2


def test_stopping_early_warns(monkeypatch):
    monkeypatch.setattr(lp_norm, "MOST_STEPS", 2)
    with pytest.warns(ConvergenceWarning, match="duality gap"):
        assert MultipleKernelSVC(KERNELS, p=1).fit(*clouds()).duality_gap_ > 1e-3


@pytest.mark.parametrize(
    "options", [{"p": 0.5}, {"kernels": []}, {"kernels": ["rbf"]}, {"method": "x"}]
)
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=f"'{next(iter(options))}' parameter"):
        MultipleKernelSVC(**options).fit(*clouds())
