"""Problems of full blocks and float32, which only a real GPU solves in time."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from exactness import kkt_gap
from simulator import IS_SIMULATED
from sklearn.base import clone
from support import clouds, documents, wave

from widemargin import SVC, SVCCV, SVR, NuSVC, NuSVR, OneClassSVM
from widemargin.kernels import Laplacian
from widemargin.runtime.cuda import arrays, free_memory
from widemargin.solvers.smo.cuda import backend

pytestmark = pytest.mark.skipif(IS_SIMULATED, reason="there is no GPU")

ROWS = 5000
PROBLEMS = {
    "classes": (SVC(C=4), lambda: clouds(ROWS, 20, classes=4, distance=2)),
    "one against the rest": (SVC(multiclass="ovr"), lambda: clouds(ROWS, 7, 3, distance=3)),
    "text": (SVC(C=4, gamma=0.5), lambda: documents(2500)),
    "polynomial": (SVC(kernel="poly", coef0=1), lambda: clouds(ROWS, 9, distance=2)),
    "ill-conditioned": (SVC(kernel="linear", C=1000), lambda: clouds(2500, 5, distance=2)),
    "tight": (SVC(tol=1e-8), lambda: clouds(ROWS, 5, distance=2)),
    "nu": (NuSVC(nu=0.3), lambda: clouds(ROWS, 5, distance=2)),
    "regression": (SVR(), lambda: wave(ROWS)),
    "nu regression": (NuSVR(), lambda: wave(ROWS)),
    "novelty": (OneClassSVM(nu=0.1), lambda: clouds(ROWS)),
}


def on_gpu(model, **parameters):
    return clone(model).set_params(device="cuda", **parameters)


@pytest.mark.parametrize("cache_size", ["auto", 1], ids=["kept", "computed"])
@pytest.mark.parametrize("name", PROBLEMS)
def test_the_gap_is_within_tol_in_float64(name, cache_size):
    model, (X, y) = PROBLEMS[name][0], PROBLEMS[name][1]()
    model = on_gpu(model, cache_size=cache_size).fit(X, y)
    assert kkt_gap(model, X, y) <= 1.1 * model.tol

    model.decision_function_shape = "ovo" if name == "classes" else "ovr"
    scores = getattr(model, "decision_function", model.predict)
    from_gpu, model.device = scores(X), "cpu"
    np.testing.assert_allclose(from_gpu, scores(X), rtol=0, atol=model.tol / 5)


def test_distances():
    X, y = clouds(ROWS, 6, distance=2)
    model = SVC(kernel=Laplacian(0.2), tol=1e-8)
    expected = clone(model).fit(X, y).decision_function(X)
    np.testing.assert_allclose(on_gpu(model).fit(X, y).decision_function(X), expected, atol=1e-5)


def test_shrinking(monkeypatch):
    counts, shrink = [], backend.CudaWorkspace.shrink
    monkeypatch.setattr(backend, "MOVE_COST", 0)
    monkeypatch.setattr(backend, "ROW_MOVE_COST", 0)
    monkeypatch.setattr(backend.CudaWorkspace, "shrink", lambda own: counts.append(shrink(own)))
    X, y = clouds(3 * ROWS, 4, distance=1.5)
    assert kkt_gap(SVC(C=10, device="cuda", cache_size=1).fit(X, y), X, y) <= 1.1e-3
    assert counts


def test_fits_repeat_from_any_thread_and_stream():
    """A race between a thread block's threads would show here too."""
    X, y = clouds(ROWS, 8, classes=3, distance=2)

    def fit(_):
        with arrays().cuda.Stream(non_blocking=True):
            return SVC(device="cuda").fit(X, y).dual_coef_

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(fit, range(3))
    for other in others:
        np.testing.assert_array_equal(first, other)


def test_tuning_scores_as_on_the_cpu():
    X, y = clouds(3000, 6, classes=3, distance=2)
    search = SVCCV(Cs=[0.5, 4], gammas=[0.05, 0.4], cv=3)
    gpu, cpu = (each.fit(X, y).cv_results_["mean_test_score"] for each in (on_gpu(search), search))
    np.testing.assert_allclose(gpu, cpu, atol=0.002)


def test_the_whole_matrix_is_given_back():
    X, y = clouds(4 * ROWS, distance=3)
    SVC(device="cuda").fit(X, y)
    arrays().get_default_memory_pool().free_all_blocks()
    before, model = free_memory(), SVC(device="cuda").fit(X, y)
    arrays().get_default_memory_pool().free_all_blocks()
    assert before - free_memory() < len(X) ** 2 and model.fit_status_ == 0


def test_cupys_sparse_matrices():
    sparse = pytest.importorskip("cupyx.scipy.sparse")
    X, y = documents()
    model = SVC(device="cuda").fit(sparse.csr_matrix(X), arrays().asarray(y))
    np.testing.assert_array_equal(model.predict(sparse.csr_matrix(X)).get(), model.predict(X))
