"""`device="cuda"` against the CPU, on problems small enough for the simulator."""

import pickle
import sys
import types

import numpy as np
import pytest
from scipy import sparse
from simulator import IS_SIMULATED, quick_barriers  # noqa: F401
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel
from support import clouds, run_python, wave

import widemargin
from widemargin import SVC, SVCCV, SVDD, SVR, SVRCV, BaggedSVR, NuSVC, NuSVR, OneClassSVM
from widemargin.estimators.training import Training
from widemargin.kernels import RBF, Laplacian, Linear
from widemargin.kernels.cuda.expansion import CudaPass
from widemargin.runtime.shards import SpreadRows
from widemargin.solvers.smo.cuda.board import Board

X, y = clouds(12, 2, classes=3, distance=2)
TARGETS = wave(12, 2)[1]


@pytest.fixture
def batches(monkeypatch):
    """How many problems took part in each round on the device."""
    sizes, advance = [], Board.advance
    monkeypatch.setattr(
        Board, "advance", lambda *own: (sizes.append(len(own[1])), advance(*own))[1]
    )
    return sizes


def scores(model, rows):
    return getattr(model, "decision_function", model.predict)(rows)


def fit_both(model, X, y):
    return clone(model).set_params(device="cuda").fit(X, y), clone(model).fit(X, y)


@pytest.mark.parametrize(
    ("model", "targets", "store"),
    [
        (SVC(), y, np.array),
        (SVC(kernel="linear", multiclass="ovr", C=0.1), y, sparse.csr_array),
        (SVC(kernel=Laplacian(0.5) + Linear([0]), cache_size=1e-9), y, sparse.csr_array),
        (SVC(kernel="precomputed"), y, rbf_kernel),
        (NuSVC(), y, np.array),
        (SVR(gamma=2), TARGETS, np.array),
        (NuSVR(gamma=2), TARGETS, np.array),
        (OneClassSVM(gamma=2), None, np.array),
        (SVDD(gamma=2), None, np.array),
        (BaggedSVR(n_estimators=2, gamma=2), TARGETS, np.array),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_same_model_as_on_the_cpu(model, targets, store, batches):
    rows = store(X)
    gpu, cpu = fit_both(clone(model).set_params(tol=1e-6), rows, targets)
    assert batches and gpu.kkt_gap_ <= 1e-6
    np.testing.assert_allclose(scores(gpu, rows), scores(cpu, rows), atol=1e-5)


def test_calibration_solves_all_folds_of_all_pairs_at_once(batches):
    gpu, cpu = fit_both(SVC(probability=True, tol=1e-5), X, y)
    assert max(batches) > 6  # of the 9; a fold may start at its solution
    np.testing.assert_allclose(gpu.predict_proba(X), cpu.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize(
    ("search", "targets", "lanes"),
    [
        (SVCCV(Cs=[0.1, 1], gammas=[0.5], cv=2, scoring="accuracy"), y, 6),
        (SVRCV(Cs=[0.1, 1], gammas=[2], epsilons=[0.1], cv=3), TARGETS, 3),
    ],
    ids=["SVCCV", "SVRCV"],
)
def test_tuning_solves_folds_at_once(search, targets, lanes, batches):
    gpu, cpu = fit_both(search, X, targets)
    assert max(batches) == lanes and gpu.best_estimator_.device == "cuda"
    for name in "split0_test_score", "split1_test_score":
        np.testing.assert_allclose(gpu.cv_results_[name], cpu.cv_results_[name], atol=1e-3)


def test_multiple_kernels(batches):
    model = widemargin.MultipleKernelSVC([RBF(1), Linear()], C=0.1)
    gpu, cpu = fit_both(model, X[:8], y[:8] > 0)
    assert batches
    np.testing.assert_allclose(gpu.kernel_weights_, cpu.kernel_weights_, atol=0.01)


def test_rows_come_and_go(batches):
    model = SVC(gamma=1, tol=1e-6, device="cuda").partial_fit(X[:8], y[:8] > 0)
    model.partial_fit(X[8:], y[8:] > 0).forget([0, 1])
    expected = SVC(gamma=1, tol=1e-6).fit(X[2:], y[2:] > 0).decision_function(X)
    assert batches
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-5)


def test_every_kernel_estimator_takes_a_device():
    names = [name for name in widemargin.__all__ if name[0].isupper() and "Linear" not in name]
    assert names and all(getattr(widemargin, name)().device == "cpu" for name in names)
    with pytest.raises(ValueError, match=r"'device' parameter of SVC must be one of 'cpu', 'cuda'"):
        SVC(device="gpu").fit(X, y)
    with pytest.raises(ValueError, match="Python function cannot be the kernel"):
        SVC(kernel=np.inner, device="cuda").fit(X, y)
    with pytest.raises(ValueError, match="cannot train on a cluster"):
        Training(SVC(device="cuda"), object.__new__(SpreadRows))


def test_a_model_from_a_gpu_predicts_without_one(tmp_path, monkeypatch):
    model, passes, sums = SVC(device="cuda").fit(X, y), [], CudaPass.sums
    monkeypatch.setattr(CudaPass, "sums", lambda *own: (passes.append(own), sums(*own))[1])
    expected = model.decision_function(X)
    assert passes
    widemargin.save(model, tmp_path / "model")
    (tmp_path / "pickle").write_bytes(pickle.dumps((model, X, y, expected)))
    program = """
        import pickle, sys, numpy, pytest, widemargin

        def device_code():
            return [name for name in sys.modules if "widemargin" in name and "cuda" in name]

        model, X, y, expected = pickle.load(open(sys.argv[1] + "/pickle", "rb"))
        widemargin.SVC().fit(X, y).predict(X)
        assert not device_code() and "numba.cuda" not in sys.modules
        for each in model, widemargin.load(sys.argv[1] + "/model"):
            numpy.testing.assert_allclose(each.decision_function(X), expected, atol=1e-12)
        with pytest.raises(ValueError, match="(?i)device='cuda' cannot be used.*install"):
            model.fit(X, y)
    """
    run_python(program, tmp_path, NUMBA_ENABLE_CUDASIM="0", CUDA_VISIBLE_DEVICES="")


@pytest.fixture
def cupy(monkeypatch):
    """Without a GPU, as much of CuPy as estimators use. Its arrays are no use as they are."""
    if not IS_SIMULATED:
        return sys.modules["cupy"]
    module = types.ModuleType("cupy")
    module.ndarray = type("ndarray", (), {"__module__": "cupy", "get": lambda self: self.values})

    def asarray(values):
        array = module.ndarray()
        array.values = values
        return array

    module.asarray = asarray
    monkeypatch.setitem(sys.modules, "cupy", module)
    return module


def test_cupy_in_cupy_out(cupy):
    rows, labels, weights = map(cupy.asarray, (X, y, np.arange(1.0, 13)))
    model = SVC(device="cuda").fit(rows, labels, sample_weight=weights)
    expected = SVC().fit(X, y, weights.get())
    for predicted in model.predict(rows), model.predict(X=rows):
        np.testing.assert_array_equal(predicted.get(), expected.predict(X))
    assert isinstance(model.decision_function(rows), cupy.ndarray)
    assert isinstance(model.predict(X), np.ndarray) and isinstance(model.dual_coef_, np.ndarray)
    assert model.score(rows, labels) == expected.score(X, y)
    assert SVC().fit(rows, y.astype(str)).predict(rows).dtype.kind == "U"
    both = BaggedSVR().fit(rows, cupy.asarray(TARGETS)).predict(rows, return_std=True)
    assert [type(each) for each in both] == [cupy.ndarray] * 2
    assert SVCCV(Cs=[1], gammas=[1], cv=2).fit(rows, labels).score(rows, labels) > 0.5
