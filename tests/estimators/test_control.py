"""Limits, progress, interruption, memory, warm starts, threads and forks."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest
from exactness import kkt_gap
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from support import clouds, documents, run_python

from widemargin import SVC, SVR, LinearSVC, LinearSVR, NuSVC, OneClassSVM


@pytest.mark.parametrize(("rows", "steps"), [(200, 0), (200, 30), (6000, 2500)])
def test_max_iter_counts_steps_and_leaves_a_model_with_its_true_gap(rows, steps):
    X, y = clouds(rows, classes=3, distance=2)
    with pytest.warns(ConvergenceWarning, match=f"max_iter={steps}"):
        model = SVC(C=100, max_iter=steps).fit(X, y)
    assert model.n_iter_.max() == steps and model.fit_status_ == 1
    assert model.kkt_gap_ == pytest.approx(kkt_gap(model, X, y), abs=0.01)
    assert model.score(X, y) > (0.6 if steps else 0.3)


@pytest.mark.parametrize("classes", [2, 6])
def test_max_time_leaves_every_pair_a_usable_machine(classes, monkeypatch):
    X, y = clouds(9000, 6, classes, distance=3)
    ticks = count()  # A clock that runs a second for each look at it.
    monkeypatch.setattr(time, "monotonic", lambda: float(next(ticks)))
    with pytest.warns(ConvergenceWarning, match="max_time=3"):
        model = SVC(C=10, gamma=1, max_time=3, n_jobs=1).fit(X, y)
    assert model.n_iter_.min() > 0 and model.score(X, y) > 0.8
    assert model.kkt_gap_ == pytest.approx(kkt_gap(model, X, y), abs=1e-3)


def test_verbose_draws_a_bar_on_standard_error(capsys):
    SVC().fit(*clouds())
    assert capsys.readouterr() == ("", "")
    SVC(verbose=True).fit(*clouds(classes=3))
    output, errors = capsys.readouterr()
    assert not output and "100%" in errors and "gap" in errors


@pytest.mark.parametrize("classes", [2, 4])
def test_ctrl_c_ends_a_fit_and_its_threads_and_the_next_fit_works(classes):
    program = """
        import _thread, sys, threading, time
        from support import clouds
        from widemargin import SVC
        from widemargin.kernels import tiles

        X, y = clouds(200_000, 30, int(sys.argv[1]), distance=0.3)
        expected = SVC().fit(X[:3000], y[:3000]).intercept_
        calls, sweep = [], tiles.sweep

        def counted(*arguments):
            calls.append(1)
            if len(calls) == 40:
                _thread.interrupt_main()
            sweep(*arguments)

        tiles.sweep = counted
        try:
            SVC().fit(X, y)
        except KeyboardInterrupt:
            at_return = len(calls)
            time.sleep(0.3)
            print(at_return - 40, len(calls) - at_return, threading.active_count())
        assert (SVC().fit(X[:3000], y[:3000]).intercept_ == expected).all()
    """
    tasks_after_signal, tasks_after_return, threads = map(int, run_python(program, classes).split())
    assert tasks_after_signal <= 3 * threads and tasks_after_return == 0


@pytest.mark.skipif(not os.path.exists("/proc/self/clear_refs"), reason="needs Linux")  # noqa: PTH110
def test_memory_stays_within_the_cache_and_two_copies():
    program = """
        import re
        from pathlib import Path
        from support import clouds
        from widemargin import SVC

        def megabytes(name):
            status = Path("/proc/self/status").read_text()
            return int(re.search(name + r":\\s+(\\d+)", status)[1]) // 1024

        X, y = clouds(14_000, 120, distance=0.7)
        SVC().fit(X[:3000], y[:3000])
        for cache_size in (30, 5000):
            Path("/proc/self/clear_refs").write_text("5")
            before = megabytes("VmRSS")
            SVC(cache_size=cache_size, n_jobs=2).fit(X, y)
            print(megabytes("VmHWM") - before)
    """
    bounded, ample = map(int, run_python(program).split())
    assert bounded < 30 + 2 * 13 + 100
    assert (
        300 < ample < 14_000**2 * 4 / 2**20 + 150
    )  # Only what was needed of the 5,000 is touched.


def test_wide_sparse_data_is_never_made_dense():
    X, y = documents(2500, 30_000)
    X.resize((2500, 2_000_000_000))  # 40 TB if dense
    assert SVC(gamma=1).fit(X, y).score(X, y) > 0.8


@pytest.mark.parametrize("model", [SVC(C=10), NuSVC(), SVR(), OneClassSVM()], ids=str)
def test_a_warm_start_reaches_the_same_model_in_fewer_steps(model):
    X, y = clouds(900, classes=3, distance=2)
    cold = clone(model).set_params(gamma=0.3, tol=1e-4)
    warm = clone(cold).set_params(warm_start=True).fit(X[:895], y[:895]).fit(X, y)
    assert kkt_gap(warm, X, y) <= 1e-4
    assert np.sum(warm.n_iter_) < np.sum(cold.fit(X, y).n_iter_)
    assert np.sum(warm.fit(X, y).n_iter_) == 0
    assert kkt_gap(warm.fit(X[:300, :2], y[:300] % 2), X[:300, :2], y[:300] % 2) <= 1e-4


@pytest.mark.parametrize(
    "model", [LinearSVC(), LinearSVC(loss="hinge"), LinearSVC(penalty="l1"), LinearSVR()], ids=str
)
@pytest.mark.parametrize("data", [clouds(500), documents(500)], ids=["dense", "text"])
def test_a_linear_warm_start_resumes(model, data):
    model = clone(model).set_params(warm_start=True, tol=1e-6).fit(*data)
    passes, normals = model.n_iter_, model.coef_
    assert model.fit(*data).n_iter_ <= 2 < passes
    assert_allclose(model.coef_, normals, atol=1e-4)


@pytest.mark.parametrize("model", [SVC(), LinearSVC()], ids=str)
def test_a_failed_fit_leaves_no_stale_model(model):
    X, y = clouds()
    model = clone(model).fit(X, y)
    with pytest.raises(ValueError, match="class"):
        model.fit(X[:, :2], 0 * y)
    with pytest.raises(NotFittedError):
        model.predict(X[:, :2])


def test_fits_in_threads_give_the_bits_of_a_fit_alone():
    X, y = clouds(2500, 60, 3, distance=2)

    def fit(_):
        linear = LinearSVC(loss="hinge", C=0.1, random_state=3).fit(X, y)
        kernel = SVC(probability=True, random_state=3).fit(X, y)
        return np.append(linear.coef_, kernel.predict_proba(X[:9]))

    alone = fit(0)
    with ThreadPoolExecutor(4) as pool:
        for together in pool.map(fit, range(4)):
            assert_array_equal(together, alone)


@pytest.mark.parametrize("method", ["fork", "spawn"] if hasattr(os, "fork") else ["spawn"])
def test_a_child_process_fits_after_its_parent_used_threads(method):
    program = """
        import multiprocessing, sys
        from support import clouds
        from widemargin import SVC

        X, y = clouds(5000)
        expected = SVC().fit(X, y).decision_function(X)
        with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
            model = pool.apply_async(SVC().fit, (X, y)).get(120)
        print((model.decision_function(X) == expected).all())
    """
    assert run_python(program, method).strip() == "True"
