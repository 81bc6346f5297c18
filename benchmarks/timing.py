"""Times one library on one workload, in a process of its own."""

import multiprocessing
import os
import pickle
import time
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import exactness
import limits
import numpy as np
import psutil
from contenders import OURS, prepare
from sklearn.metrics import accuracy_score, log_loss, r2_score
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits
from workloads import Split, Workload

Result = dict[str, float]

LONG_ENOUGH = 10  # seconds of fitting after which no repeat is started
SHORT = 0.25  # seconds that are filled with repeats, however many were asked for
WARMING_ROWS = 60_000  # enough to reach all the code that a larger fit compiles

# A fork server imports what all contenders share only once.
_CAN_FORK = "forkserver" in multiprocessing.get_all_start_methods()
_processes = multiprocessing.get_context("forkserver" if _CAN_FORK else "spawn")
if _CAN_FORK:
    _processes.set_forkserver_preload(["pandas", "sklearn.svm", "sklearn.model_selection"])


def _timed(call: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - started, result


def _score(estimator: str, y: np.ndarray, predicted: np.ndarray) -> float:
    if predicted.ndim == 2:
        return -log_loss(y, predicted)
    if estimator.endswith(("SVC", "SVR")):
        return (accuracy_score if estimator.endswith("SVC") else r2_score)(y, predicted)
    return np.mean(predicted > 0)


def _gap(model: Any, X: Any, y: np.ndarray, workload: Workload) -> float:
    if workload.is_alone:  # Every kernel value would take far longer than the fit.
        add_up = partial(exactness.sums_by_category, model.gamma)
        return exactness.kkt_gap(model, X, y, add_up=add_up)
    kernel = workload.parameters.get("kernel")
    if kernel != "precomputed":
        return exactness.kkt_gap(model, X, y, kernel=exactness.reference_kernel(model, X, kernel))
    numbers = np.arange(len(X))[:, None]
    return exactness.kkt_gap(model, numbers, y, kernel=lambda A, B: X[np.intp(A), np.intp(B.T)])


def _measure(
    library: str, workload: Workload, data: Split, repeats: int, tell: Callable[[None], None]
) -> Result:
    """`tell` is called before the first timed fit and after it."""
    model, (X, y, X_test, y_test) = prepare(library, workload, data)
    if workload.grid:
        model = GridSearchCV(model, workload.grid, n_jobs=2)
    predict = "predict_proba" if workload.parameters.get("probability") else "predict"
    is_linear = workload.estimator.startswith("Linear")
    if library == OURS or workload.grid:  # Compiling and starting workers are left out.
        rows = WARMING_ROWS if workload.is_alone else None
        getattr(model.fit(X[:rows], y[:rows]), predict)(X_test)
    tell(None)
    fits, predictions, result = [], [], {}
    while sum(fits) < SHORT or (len(fits) < repeats and sum(fits) < LONG_ENOUGH):
        is_watched = library == OURS and not (fits or is_linear or workload.grid)
        with limits.watching(result) if is_watched else nullcontext():
            fits.append(_timed(model.fit, X, y)[0])
        if len(fits) == 1:
            tell(None)
        if sum(predictions) < (LONG_ENOUGH / 4 if len(predictions) < repeats else SHORT):
            seconds, predicted = _timed(getattr(model, predict), X_test)
            predictions.append(seconds)
    result |= {"fit": min(fits), "predict": min(predictions)}
    result["score"] = _score(workload.estimator, y_test, predicted)

    if library in (OURS, "scikit-learn"):
        row = X_test[:1]
        result["row"] = min(_timed(getattr(model, predict), row)[0] for _ in range(30))
        model, X = getattr(model, "best_estimator_", model), getattr(X, "values", X)
        if is_linear:
            result["objective"] = exactness.primal_objective(model, X, y)
        elif library == OURS:
            result["gap"] = _gap(model, X, y, workload)
            result |= {"needed": limits.needed(model, X, y), "depth": limits.depth(X)}
    return {name: float(value) for name, value in result.items()}


def _contend(library: str, workload: Workload, data: Path, repeats: int, pipe: Connection) -> None:
    os.environ.update(workload.environment)
    if workload.has_one_core:
        psutil.Process().cpu_affinity(psutil.Process().cpu_affinity()[:1])
        threadpool_limits(1)
    if library != OURS:
        warnings.simplefilter("ignore")
    pipe.send(_measure(library, workload, pickle.loads(data.read_bytes()), repeats, pipe.send))


def contend(
    library: str, workload: Workload, data: Path, repeats: int, patience: float | None
) -> Result | None:
    """`data` holds a pickled `Split`. None if the first fit outlasts `patience` seconds."""
    ours, theirs = _processes.Pipe()
    arguments = library, replace(workload, load=print), data, repeats, theirs
    process = _processes.Process(target=_contend, args=arguments)
    process.start()
    theirs.close()
    try:
        ours.recv()
        if not ours.poll(patience):
            return None
        ours.recv()
        return ours.recv()
    finally:
        for each in [*psutil.Process(process.pid).children(True)] if process.is_alive() else []:
            each.kill()
        process.kill()
        process.join()
