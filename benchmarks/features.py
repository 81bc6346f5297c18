"""Time tuning, incremental learning, multiple kernels and bagging against their yardsticks.

python benchmarks/features.py --data FOLDER [--only tuning incremental kernels bagging]
"""

import argparse
import copy
import importlib
import importlib.util
import statistics
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import exactness
import numpy as np
import workloads
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import load_svmlight_file
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import MinMaxScaler

import widemargin as wm
from widemargin.kernels import RBF, Linear, Sum

GRID = {"C": 2.0 ** np.arange(-1, 10, 2), "gamma": 2.0 ** np.arange(-7, 4, 2)}
PEERS = {"scikit-learn": "sklearn.svm", "intelex": "sklearnex.svm"}


def timed(call: Callable[..., Any], *arguments: Any, repeats: int = 1) -> tuple[float, Any]:
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = call(*arguments)
        seconds.append(time.perf_counter() - started)
    return min(seconds), result


def peers(X: np.ndarray, **parameters: Any) -> dict[str, tuple[Any, np.ndarray]]:
    """Each installed peer's SVC, with the rows in the type that it is fastest on."""
    return {
        name: (
            importlib.import_module(module).SVC(cache_size=2000, **parameters),
            X.astype(np.float32 if name == "intelex" else np.float64),
        )
        for name, module in PEERS.items()
        if importlib.util.find_spec(module.partition(".")[0])
    }


def svmguide1(folder: Path) -> workloads.Split:
    X, y = load_svmlight_file(folder / "files" / "svmguide1")
    X_test, y_test = load_svmlight_file(folder / "files" / "svmguide1.t")
    scaler = MinMaxScaler((-1, 1)).fit(X.toarray())
    return scaler.transform(X.toarray()), y, scaler.transform(X_test.toarray()), y_test


def tuning(folder: Path) -> None:
    loaded = {
        "svmguide1": svmguide1(folder),
        "ijcnn1": workloads.plain("ijcnn1", 8000, folder),
        "letter": workloads.letter(folder),
    }
    for name, (X, y, X_test, y_test) in loaded.items():
        X, y = X[:8000], y[:8000]
        wm.SVCCV(Cs=[1e4], gammas=[0.01], cv=2).fit(X, y)  # compiles
        searches = {}
        for peer, (model, rows) in peers(X).items():
            # One point starts the workers, and shows which peer is the faster.
            trial = GridSearchCV(model, {"C": [8], "gamma": [0.125, 2]}, n_jobs=-1, refit=False)
            trial.fit(rows[::20], y[::20])
            searches[timed(trial.fit, rows, y)[0]] = peer, model, rows
        peer, model, rows = searches[min(searches)]
        theirs, reference = timed(GridSearchCV(model, GRID, n_jobs=-1).fit, rows, y)
        search = wm.SVCCV(Cs=GRID["C"], gammas=GRID["gamma"])
        ours, _ = timed(search.fit, X, y, repeats=1 if theirs > 100 else 3)
        means = (each.cv_results_["mean_test_score"] for each in (search, reference))
        alone, free = timed(wm.SVCCV().fit, X, y)
        print(
            f"{name}: {ours:.2f} s, {peer} {theirs:.1f} s, {theirs / ours:.1f}x; scores within "
            f"{np.abs(np.subtract(*means)).max():.4f}. With no grid: {alone:.1f} s for "
            f"{len(free.cv_results_['params'])} points, test score {free.score(X_test, y_test):.4f}"
        )


def incremental(folder: Path) -> None:
    for name in "ijcnn1", "cod-rna":
        workload = workloads.PUBLIC[name]
        X, y, _, _ = workload.load(folder)
        fresh, _ = timed(wm.SVC(**workload.parameters).fit, X, y, repeats=5)
        batches = np.arange(len(y)).reshape(100, -1)
        held = batches[:95].ravel()
        model = wm.SVC(**workload.parameters).partial_fit(X[held], y[held])
        times: dict[str, list[float]] = {"adding": [], "removing": []}
        for kind, rows in [*(("adding", each) for each in batches[95:])] + [
            ("removing", each) for each in batches[:5]
        ]:
            tries = []
            for _ in range(3):
                trial = copy.copy(model)
                call = (trial.partial_fit, X[rows], y[rows])
                tries.append(timed(*(call if kind == "adding" else (trial.forget, rows)))[0])
            model = trial
            times[kind].append(min(tries))
        kept = np.isin(np.arange(len(y)), model.row_numbers_)
        print(
            f"{name}: a fresh fit {fresh:.2f} s;",
            *(f"{kind} 1% {fresh / statistics.mean(each):.1f}x;" for kind, each in times.items()),
            f"gap {exactness.kkt_gap(model, X, y, 1.0 * kept):.2g}",
        )


def kernels(folder: Path) -> None:
    for name in "ijcnn1", "cod-rna", "casp-svr", "covtype-50k":
        workload = workloads.PUBLIC[name]
        X, y, _, _ = workload.load(folder)
        X, y, width = X[:20_000], y[:20_000], X.shape[1]
        gamma, real, half = 1 / width / X.var(), slice(width), width // 2
        X = np.hstack([X, np.random.default_rng(0).normal(size=(len(y), 6))])
        groups = slice(half), slice(half, width), slice(width, -3), slice(-3, None)
        parts = [RBF(gamma * each, real) for each in (0.1, 0.3, 1, 3, 10)]
        parts += [Linear(real), *(RBF(columns=each) for each in groups)]
        learner = getattr(wm, f"MultipleKernel{workload.estimator}")
        learner(parts, p=1).fit(X[:3000], y[:3000])  # compiles
        plain, _ = timed(getattr(wm, workload.estimator)(kernel=Sum(parts)).fit, X, y)
        report = [f"{name}: one fit on the sum {plain:.1f} s"]
        for options in {"p": 1}, {"p": 2}, {"method": "alignment"}:
            seconds, model = timed(learner(parts, **options).fit, X, y)
            noise = model.kernel_weights_[-2:].max()
            report.append(f"{options} {seconds / plain:.1f} fits, noise weight {noise:.3f}")
        print(*report, sep="; ")


class Unweighted(ClassifierMixin, BaseEstimator):
    """Hides `sample_weight`, which would have scikit-learn give each member all the rows."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Unweighted":
        self.model_, self.classes_ = clone(self.model).fit(X, y), np.unique(y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict(X)


def bagging(folder: Path) -> None:
    X, y, X_test, y_test = workloads.covtype(200_000, folder)
    parameters, size = workloads.PUBLIC["covtype-50k"].parameters, {"max_samples": 20_000}
    wm.BaggedSVC(max_samples=3000, n_estimators=2, **parameters).fit(X, y).predict(X_test)
    peer, (model, rows) = list(peers(X, **parameters).items())[-1]
    ours = wm.BaggedSVC(**size, **parameters)
    theirs = BaggingClassifier(Unweighted(model), bootstrap=False, random_state=0, **size)
    for name, ensemble, data in [
        ("widemargin", ours, X),
        (f"{peer}, members in turn", theirs, rows),
        (f"{peer}, members at once", clone(theirs).set_params(n_jobs=-1), rows),
    ]:
        fit, _ = timed(ensemble.fit, data, y)
        predict, labels = timed(ensemble.predict, X_test.astype(data.dtype), repeats=3)
        print(f"{name}: fit {fit:.1f} s, predict {predict:.2f} s, {np.mean(labels == y_test):.4f}")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (tuning, incremental, kernels, bagging)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    warnings.simplefilter("ignore", FutureWarning)
    for part in options.only:
        parts[part](options.data)
