"""Real worker processes on loopback."""

import os
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from exactness import kkt_gap, primal_objective
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from support import clouds, documents, run_python, wave

import widemargin as wm
from widemargin.kernels import RBF, Linear
from widemargin.runtime.shards import SpreadRows
from widemargin.solvers.smo.dask import part

ROWS = 2600  # more than a block, so that rounds run on the workers


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as c,
    ):
        yield c


def spread(X, sizes=(700, 0, 1, 1500)):
    """In uneven chunks, one of them empty, whose sizes Dask does not know."""
    edges = [0, *np.cumsum(sizes), X.shape[0]]
    chunks = [dask.delayed(X[slice(*edges[k : k + 2])]) for k in range(len(edges) - 1)]
    return da.concatenate(
        [da.from_delayed(each, (np.nan, *X.shape[1:]), meta=X[:0]) for each in chunks]
    )


def by_class(X, y):
    order = np.argsort(y, kind="stable")
    return X[order], y[order]


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def held(client):
    """How many results and actors the workers keep, once they have had time to drop them."""
    for _ in range(50):
        counts = client.run(
            lambda dask_worker: len(dask_worker.data) + len(dask_worker.state.actors)
        )
        if not any(counts.values()):
            break
        time.sleep(0.1)
    return sum(counts.values())


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (wm.SVC(C=3), by_class(*clouds(ROWS))),
        (wm.SVC(class_weight="balanced"), by_class(*clouds(3300, classes=3, distance=2))),
        (wm.SVC(kernel="linear", C=0.1), clouds(ROWS, distance=2)),
        (wm.SVC(kernel=RBF(columns=[0, 1]) + Linear(), C=0.1), clouds(ROWS, distance=2)),
        (wm.SVC(C=5), documents(ROWS)),
        (wm.SVC(gamma=4.0), clouds(3200, 5)),  # local blocks
        (wm.NuSVC(nu=0.6), clouds(ROWS)),
        (wm.SVR(), wave(ROWS)),
        (wm.NuSVR(nu=0.2), wave(ROWS)),
        (wm.OneClassSVM(nu=0.1), clouds(ROWS)),
        (wm.SVDD(nu=0.1, kernel="linear"), clouds(ROWS)),
    ],
    ids=lambda each: type(each).__name__,
)
def test_the_model_is_that_of_one_machine(client, model, data):
    (X, y), model = data, clone(model).set_params(tol=1e-8)
    weights = np.random.default_rng(0).integers(0, 20, len(y)) / 10
    ours = clone(model).fit(spread(X), spread(y), spread(weights))
    assert_allclose(scores(ours, X), scores(model.fit(X, y, weights), X), atol=1e-5)


def test_the_gap_is_true_where_float32_misleads(client):
    X, y = clouds(5000, 3, distance=0.7)
    X = np.column_stack([X, 60 * (np.arange(5000) // 2 % 2 - 0.5)])
    assert kkt_gap(wm.SVC(C=10, gamma=0.5).fit(spread(X), y), X, y) <= 1e-3


@pytest.mark.parametrize("data", [clouds(ROWS, classes=3), documents(ROWS), documents(300)])
def test_linear_machines_take_newton_steps(client, data):
    X, y = data
    ours, local = (wm.LinearSVC().fit(rows, y) for rows in (spread(X, (100, 0)), X))
    assert primal_objective(ours, X, y) <= primal_objective(local, X, y) * (1 + 1e-6)
    assert ours.score(spread(X, (100, 0)), spread(y, (7,))) == ours.score(X, y)


@pytest.mark.parametrize(
    ("model", "method", "data"),
    [
        (
            wm.SVCCV(Cs=[1, 10], gammas=[0.1], cv=3, tol=1e-7),
            "decision_function",
            clouds(300, classes=3),
        ),
        (
            wm.SVRCV(Cs=[1], epsilons=[0.1], cv=2, scoring="neg_max_error", tol=1e-7),
            "predict",
            wave(300),
        ),
        (wm.MultipleKernelSVC(tol=1e-10), "decision_function", clouds(300)),
    ],
)
def test_searches_and_learned_kernels_come_out_the_same(client, model, method, data):
    ours, local = clone(model).fit(spread(data[0], (99,)), data[1]), clone(model).fit(*data)
    assert_allclose(getattr(ours, method)(data[0]), getattr(local, method)(data[0]), atol=1e-4)
    if hasattr(model, "cv"):
        assert_allclose(*(each.cv_results_["mean_test_score"] for each in (ours, local)), atol=1e-4)


def test_members_are_trained_apart_and_predict_lazily(client):
    X, y = wave(1000)
    model = wm.BaggedSVR(n_estimators=4, max_samples=0.3, oob_score=True).fit(spread(X, (99,)), y)
    assert model.oob_score_ == pytest.approx(clone(model).fit(X, y).oob_score_, abs=0.03)
    lazy = model.predict(spread(X, (99, 0)), return_std=True)
    assert_allclose(dask.compute(*lazy), model.predict(X, return_std=True))
    whole = wm.BaggedSVC(n_estimators=1, max_samples=1.0, tol=1e-8).fit(spread(X, (99,)), y > 0)
    plain = wm.SVC(tol=1e-8).fit(X, y > 0)
    assert_allclose(whole.decision_function(X), plain.decision_function(X), atol=1e-5)


def test_tables_keep_their_names_and_results_are_lazy(client):
    X, y = clouds(300, classes=3)
    table = pd.DataFrame(X, columns=list("abcd")).assign(label=np.array(["x", "yy", "z"])[y])
    rows, lazy = table[list("abcd")], dd.from_pandas(table, npartitions=3)
    model = wm.SVC(probability=True).fit(lazy[list("abcd")], lazy["label"])
    assert model.feature_names_in_.tolist() == list("abcd")
    for method in model.predict, model.predict_proba, model.predict_log_proba:
        result = method(lazy[list("abcd")])
        assert isinstance(result, da.Array)
        assert_array_equal(result.compute(), method(rows))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(lazy[list("abdc")])
    blocks = da.from_array(X, chunks=(70, 2))
    with pytest.raises(NotFittedError):
        wm.OneClassSVM().predict(blocks)
    assert wm.OneClassSVM().fit(blocks).score_samples(blocks).shape == (300,)


def test_a_local_table_stays_local_whatever_its_columns_are_called(client):
    X, y = clouds(features=2)
    table = pd.DataFrame(X, columns=["shards", "is_spread"])
    assert_array_equal(wm.SVC().fit(table, y).predict(table), wm.SVC().fit(X, y).predict(X))


def test_bad_input_is_refused_and_leaves_nothing_on_the_workers(client):
    X, y = clouds(300)
    for model, rows, labels, message in [
        (wm.SVC(), np.where(X > 2, np.nan, X), y, "NaN"),
        (wm.SVC(), X, y[1:], "inconsistent numbers"),
        (wm.SVC(), X[:0], y[:0], "0 sample"),
        (wm.SVC(kernel="precomputed"), X, y, "named kernel"),
        (wm.LinearSVC(penalty="l1"), X, y, "cannot train on a cluster"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(spread(rows, (99,)), labels)
    assert held(client) == 0


def at_call(monkeypatch, wanted, number, action):
    """Do `action` just before the shards' `number`th call of a function."""
    call, seen = SpreadRows.call, []

    def counting(rows, function, arguments):
        seen.append(function)
        if function is wanted and seen.count(wanted) == number:
            action()
        return call(rows, function, arguments)

    monkeypatch.setattr(SpreadRows, "call", counting)
    return seen


def test_ctrl_c_frees_the_workers(client, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    at_call(monkeypatch, part.update, 2, interrupt)
    X, y = clouds(ROWS)
    with pytest.raises(KeyboardInterrupt) as caught:
        wm.SVC().fit(spread(X), y)
    assert held(client) == 0 and caught.traceback


def test_a_killed_worker_costs_only_time(client, monkeypatch):
    X, y = clouds(4000)
    victim = min(client.run(os.getpid).values())
    seen = at_call(monkeypatch, part.update, 3, lambda: os.kill(victim, 9))
    ours = wm.SVC(tol=1e-8).fit(spread(X), y)
    assert seen.count(part.update) > 3 and victim not in client.run(os.getpid).values()
    assert_allclose(
        ours.decision_function(X), wm.SVC(tol=1e-8).fit(X, y).decision_function(X), atol=1e-5
    )
    assert held(client) == 0


def test_without_a_client_rows_are_computed_here_and_without_rows_dask_is_not_imported():
    run_python(
        """
        import sys, numpy as np, widemargin
        X, y = np.eye(4), [0, 0, 1, 1]
        widemargin.SVC().fit(X, y).predict(X)
        assert "dask" not in sys.modules
        import dask.array
        X = dask.array.from_array(X, chunks=2)
        assert widemargin.SVC().fit(X, y).predict(X).tolist() == y
        """
    )
