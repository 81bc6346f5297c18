"""Each library's model for a workload, and the data in the form that it is fastest on."""

import importlib
import importlib.util
import os
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import PAIRWISE_KERNEL_FUNCTIONS
from sklearn.multiclass import OneVsRestClassifier
from workloads import Split, Workload

OURS = "widemargin"
MODULES = {
    OURS: "widemargin",
    "intelex": "sklearnex.svm",
    "LIBLINEAR": "liblinear.liblinearutil",
    "Snap ML": "snapml",
    "scikit-learn": "sklearn.svm",
}
WIDEST_DENSE = 1000  # Kernel peers are faster on narrower sparse data when it is made dense.
# Our kernel objects that peers can take only as functions, by scikit-learn's names for them.
OBJECTS = {"laplacian": "Laplacian", "chi2": "ChiSquared"}


def peers_of(workload: Workload) -> list[str]:
    """Those that are installed. The likeliest to be fastest is first, since its time limits the
    others'."""
    if workload.is_alone:
        return []
    peers = []
    if workload.estimator.startswith("Linear"):
        peers = ["LIBLINEAR", *["Snap ML"] * (_linear_solver(workload) in (1, 3))]
    elif workload.estimator in ("SVC", "NuSVC", "SVR", "NuSVR"):
        peers = ["intelex"] * (workload.parameters.get("kernel") not in (*OBJECTS, "precomputed"))
    peers = [each for each in peers if importlib.util.find_spec(MODULES[each].partition(".")[0])]
    return [*peers, "scikit-learn"]


def _linear_solver(workload: Workload) -> int:
    """LIBLINEAR's `-s` for this objective: the dual solver, where it has two."""
    parameters = workload.parameters
    if workload.estimator == "LinearSVR":
        return 12 if parameters.get("loss", "").startswith("squared") else 13
    if parameters.get("multi_class") == "crammer_singer":
        return 4
    return 5 if parameters.get("penalty") == "l1" else 3 if parameters.get("loss") == "hinge" else 1


class Liblinear:
    """With its input converted ahead of the clock."""

    def __init__(self, module: Any, X: Any, y: np.ndarray, workload: Workload) -> None:
        self.module, self.classes, parameters = module, None, workload.parameters
        self.options = (
            f"-s {_linear_solver(workload)} -c {parameters.get('C', 1)} "
            f"-p {parameters.get('epsilon', 0)} -B 1 -q"
        )
        if workload.estimator == "LinearSVC":
            self.classes, y = np.unique(y, return_inverse=True)
        self.problem = module.problem(y, sparse.csr_matrix(X), bias=1)

    def fit(self, X: Any, y: np.ndarray) -> None:
        self.model = self.module.train(self.problem, self.options)

    def predict(self, X: Any) -> np.ndarray:
        chosen, _, _ = self.module.predict([], sparse.csr_matrix(X), self.model, "-q")
        return np.array(chosen) if self.classes is None else self.classes[np.array(chosen, int)]


def _ours(module: Any, workload: Workload) -> Any:
    parameters = dict(workload.parameters)
    if name := OBJECTS.get(parameters.get("kernel", "")):
        kernels = importlib.import_module("widemargin.kernels")
        parameters["kernel"] = getattr(kernels, name)(parameters["gamma"])
    return getattr(module, workload.estimator)(**parameters)


def _kernel_peer(module: Any, workload: Workload) -> Any:
    parameters = {**workload.parameters, "cache_size": 2000}
    if parameters.get("kernel") in OBJECTS:
        function = PAIRWISE_KERNEL_FUNCTIONS[parameters["kernel"]]
        parameters["kernel"] = partial(function, gamma=parameters["gamma"])
    is_against_rest = parameters.pop("multiclass", "ovo") == "ovr"
    # No peer has SVDD, which under RBF is the one-class machine.
    model = getattr(module, workload.estimator.replace("SVDD", "OneClassSVM"))(**parameters)
    return OneVsRestClassifier(model) if is_against_rest else model


def prepare(library: str, workload: Workload, data: Split) -> tuple[Any, Split]:
    module, (X, y, X_test, y_test) = importlib.import_module(MODULES[library]), data
    parameters, is_linear = workload.parameters, workload.estimator.startswith("Linear")
    if library == OURS:
        return _ours(module, workload), data
    if library == "LIBLINEAR":
        return Liblinear(module, X, y, workload), data
    if not is_linear and sparse.issparse(X) and X.shape[1] <= WIDEST_DENSE:
        X, X_test = X.toarray(), X_test.toarray()
    if library != "scikit-learn":
        X, X_test = (
            each.astype(np.float32) if sparse.issparse(X) else np.array(each, np.float32, order="C")
            for each in (X, X_test)
        )
    if library == "Snap ML":
        options = {"fit_intercept": True, "n_jobs": os.cpu_count()}
        options["loss"] = parameters.get("loss", "squared_hinge")
        model = module.SupportVectorMachine(regularizer=1 / parameters.get("C", 1), **options)
        y, y_test = (np.searchsorted(np.unique(y), each) for each in (y, y_test))
    elif is_linear:
        model = getattr(module, workload.estimator)(**parameters)
    else:
        model = _kernel_peer(module, workload)
    return model, (X, y, X_test, y_test)
