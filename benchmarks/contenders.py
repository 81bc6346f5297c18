"""Times one library on one workload, in a process of its own.

    python contenders.py LIBRARY WORKLOAD.pickle RESULT.json REPEATS PATIENCE

A peer whose first fit outlasts PATIENCE seconds is stopped, and leaves no result.
"""

import faulthandler
import importlib
import json
import os
import pickle
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import exactness
import numpy as np
from scipy import sparse
from sklearn.metrics import accuracy_score, log_loss, r2_score

OURS = "widemargin"
MODULES = {
    OURS: "widemargin",
    "intelex": "sklearnex.svm",
    "LIBLINEAR": "liblinear.liblinearutil",
    "Snap ML": "snapml",
    "scikit-learn": "sklearn.svm",
}
WIDEST_DENSE = 1000  # Kernel peers are faster on narrower sparse data when it is made dense.
LONG_ENOUGH = 10  # seconds of fitting after which no repeat is started
SHORT = 0.5  # seconds that are filled with repeats, however many were asked for


def peers_of(estimator: str) -> list[str]:
    """The likeliest to be fastest first, since its time limits the others'."""
    if estimator == "LinearSVC":
        return ["LIBLINEAR", "Snap ML", "scikit-learn"]
    has_intelex = estimator in ("SVC", "NuSVC", "SVR", "NuSVR")
    return ["intelex", "scikit-learn"] if has_intelex else ["scikit-learn"]


class Liblinear:
    """`-s 1`, with its input converted ahead of the clock."""

    def __init__(self, module: Any, X: Any, y: np.ndarray, C: float) -> None:
        self.module, self.options = module, f"-s 1 -c {C} -B 1 -q"
        self.classes, numbers = np.unique(y, return_inverse=True)
        self.problem = module.problem(numbers, sparse.csr_matrix(X), bias=1)

    def fit(self, X: Any, y: np.ndarray) -> None:
        self.model = self.module.train(self.problem, self.options)

    def predict(self, X: Any) -> np.ndarray:
        chosen, _, _ = self.module.predict([], sparse.csr_matrix(X), self.model, "-q")
        return self.classes[np.array(chosen, int)]


def prepare(
    library: str, estimator: str, parameters: dict[str, Any], data: tuple
) -> tuple[Any, tuple]:
    """The model, and the data in the form that this library is fastest on."""
    module, (X, y, X_test, y_test) = importlib.import_module(MODULES[library]), data
    if library == OURS:
        return getattr(module, estimator)(**parameters), data
    if library == "LIBLINEAR":
        return Liblinear(module, X, y, parameters["C"]), data
    if not estimator.startswith("Linear"):
        parameters = {**parameters, "cache_size": 2000}
        if sparse.issparse(X) and X.shape[1] <= WIDEST_DENSE:
            X, X_test = X.toarray(), X_test.toarray()
    if library != "scikit-learn":
        X, X_test = X.astype(np.float32), X_test.astype(np.float32)
    if library == "Snap ML":
        options = {"loss": "squared_hinge", "fit_intercept": True, "n_jobs": os.cpu_count()}
        model = module.SupportVectorMachine(regularizer=1 / parameters["C"], **options)
        y, y_test = (np.searchsorted(np.unique(y), each) for each in (y, y_test))
    else:  # No peer has SVDD, which under RBF is the one-class machine.
        model = getattr(module, "OneClassSVM" if estimator == "SVDD" else estimator)(**parameters)
    return model, (X, y, X_test, y_test)


def _timed(call: Any, *arguments: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - started, result


def measure(library: str, path: Path, repeats: int, patience: float) -> dict[str, float]:
    estimator, parameters, data = pickle.loads(path.read_bytes())
    model, (X, y, X_test, y_test) = prepare(library, estimator, parameters, data)
    predict = "predict_proba" if parameters.get("probability") else "predict"
    if library == OURS:  # Compilation is timed on its own.
        model.fit(X, y)
        getattr(model, predict)(X_test)
    else:
        faulthandler.dump_traceback_later(patience, exit=True)
    fits, predictions = [], []
    while sum(fits) < SHORT or (len(fits) < repeats and sum(fits) < LONG_ENOUGH):
        fits.append(_timed(model.fit, X, y)[0])
        faulthandler.cancel_dump_traceback_later()
        seconds, predicted = _timed(getattr(model, predict), X_test)
        predictions.append(seconds)

    result = {"fit": min(fits), "predict": min(predictions)}
    if predict == "predict_proba":
        result["score"] = -log_loss(y_test, predicted)
    elif estimator.endswith(("SVC", "SVR")):
        result["score"] = (accuracy_score if estimator.endswith("SVC") else r2_score)(
            y_test, predicted
        )
    else:
        result["score"] = np.mean(predicted > 0)
    if estimator.startswith("Linear") and library in (OURS, "scikit-learn"):
        result["objective"] = exactness.primal_objective(model, X, y)
    elif library == OURS:
        result["gap"] = exactness.kkt_gap(model, X, y)
    return {name: float(value) for name, value in result.items()}


if __name__ == "__main__":
    library, workload, output, repeats, patience = sys.argv[1:]
    if library != OURS:
        warnings.simplefilter("ignore")
    Path(output).write_text(
        json.dumps(measure(library, Path(workload), int(repeats), float(patience)))
    )
