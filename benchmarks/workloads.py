"""The benchmark's problems: public data sets from a folder, or generated stand-ins."""

import tarfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import MinMaxScaler, normalize, scale

TEST_ROWS = 10_000
Split = tuple[Any, np.ndarray, Any, np.ndarray]


@dataclass(frozen=True)
class Workload:
    """An estimator's name, its parameters, and how to get training and test rows."""

    load: Callable[[Path], Split]
    estimator: str = "SVC"
    parameters: dict[str, Any] = field(default_factory=dict)
    grid: dict[str, list[Any]] | None = None  # to search with `GridSearchCV(n_jobs=2)`
    environment: dict[str, str] = field(default_factory=dict)
    has_one_core: bool = False
    is_alone: bool = False  # No peer would finish.


def split(X: Any, y: np.ndarray, rows: int, shuffle: bool = True) -> Split:
    order = np.random.default_rng(0).permutation(len(y)) if shuffle else np.arange(len(y))
    train, test = order[:rows], order[rows : rows + TEST_ROWS]
    return X[train], y[train], X[test], y[test]


def table(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    with np.load(folder / "tables" / f"{name}.npz") as arrays:
        return arrays["X"].astype(np.float64), arrays["y"]


def plain(name: str, rows: int, folder: Path) -> Split:
    return split(*table(folder, name), rows)


def libsvm_file(name: str, rows: int, folder: Path) -> Split:
    X, y = datasets.load_svmlight_file(folder / "files" / name)
    # scikit-learn's SVC refuses 64-bit indices.
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return split(X, y, rows)


def heart(folder: Path) -> Split:
    X, y = datasets.load_svmlight_file(folder / "files" / "heart_scale")
    return split(X.toarray(), y, 200)


def letter(folder: Path) -> Split:
    X, y = table(folder, "letter")
    return split(MinMaxScaler((-1, 1)).fit_transform(X), y, 15_000, shuffle=False)


def mnist(rows: int, odd: bool, folder: Path) -> Split:
    X, y = table(folder, "mnist")
    y = y % 2 if odd else y
    return X[:rows] / 255, y[:rows], X[60_000:] / 255, y[60_000:]


def covtype(rows: int, folder: Path) -> Split:
    X, y = table(folder, "covtype")
    return split(MinMaxScaler().fit_transform(X), (y == 2).astype(int), rows)


def casp(rows: int, folder: Path) -> Split:
    X, y = table(folder, "casp")
    return split(scale(X), scale(y), rows)


def shuttle(folder: Path) -> Split:
    X, y = table(folder, "shuttle-outliers")
    return split(scale(X), y, 40_000)


def news(binary: bool, folder: Path) -> Split:
    texts: dict[str, list[str]] = {"train": [], "test": []}
    labels: dict[str, list[Any]] = {"train": [], "test": []}
    with tarfile.open(folder / "text" / "20news-bydate.tar.xz") as archive:
        for member in archive:
            if member.isfile() and (content := archive.extractfile(member)):
                part, group, _ = member.name.removeprefix("20news-bydate-").split("/")
                texts[part].append(content.read().decode("latin-1"))
                labels[part].append(int(group.startswith(("talk", "sci"))) if binary else group)
    vectorizer = TfidfVectorizer(sublinear_tf=True)
    X, y, _, _ = split(
        vectorizer.fit_transform(texts["train"]), np.array(labels["train"]), len(texts["train"])
    )
    return X, y, vectorizer.transform(texts["test"]), np.array(labels["test"])


def clouds(rows: int, features: int, classes: int, noise: float, _: Path) -> Split:
    X, y = datasets.make_classification(
        rows + TEST_ROWS // 2,
        features,
        n_informative=min(features, 12),
        n_redundant=0,
        n_classes=classes,
        flip_y=noise,
        class_sep=1.5,
        random_state=0,
    )
    return split(scale(X), y, rows)


def hills(rows: int, features: int, _: Path) -> Split:
    X, y = datasets.make_friedman1(rows + TEST_ROWS // 2, features, noise=1.0, random_state=0)
    return split(scale(X), scale(y), rows)


def words(rows: int, features: int, per_row: int, _: Path) -> Split:
    """Rows of Zipf-distributed words, labelled by a noisy linear rule."""
    random = np.random.default_rng(0)
    total = rows + TEST_ROWS // 2
    frequency = 1 / np.arange(1, features + 1)
    columns = random.choice(features, total * per_row, p=frequency / frequency.sum())
    starts = np.arange(0, len(columns) + 1, per_row, dtype=np.int32)
    X = sparse.csr_matrix(
        (np.ones(len(columns)), columns.astype(np.int32), starts), shape=(total, features)
    )
    X.sum_duplicates()
    X = normalize(X.sign())
    score = scale(X @ random.normal(size=features)) + 0.3 * random.normal(size=total)
    return split(X, (score > 0).astype(int), rows)


def machine(estimator: str, load: Callable[[Path], Split], **parameters: Any) -> Workload:
    return Workload(load, estimator, parameters)


svc = partial(machine, "SVC")

PUBLIC = {
    "heart": svc(heart, C=1, gamma=1 / 13),
    "a9a": svc(partial(libsvm_file, "a9a", 26_000), C=1, gamma=0.05),
    "w8a": svc(partial(libsvm_file, "w8a", 40_000), C=8, gamma=0.05),
    "ijcnn1": svc(partial(plain, "ijcnn1", 40_000), C=32, gamma=2),
    "cod-rna": svc(partial(plain, "cod-rna", 50_000), C=8, gamma=0.125),
    "letter": svc(letter, C=16, gamma=4),
    "mnist-20k": svc(partial(mnist, 20_000, False), C=10, gamma=0.02),
    "mnist-odd-poly": svc(
        partial(mnist, 20_000, True), kernel="poly", degree=3, coef0=1, C=10, gamma=0.02
    ),
    "covtype-50k": svc(partial(covtype, 50_000), C=32, gamma=32),
    "news-rbf": svc(partial(news, True), C=4, gamma=0.5),
    "a9a-linear": svc(partial(libsvm_file, "a9a", 26_000), kernel="linear", C=1),
    "cod-rna-nu": machine("NuSVC", partial(plain, "cod-rna", 30_000), nu=0.2, gamma=0.125),
    "casp-svr": machine("SVR", partial(casp, 30_000), C=10, gamma=0.5, epsilon=0.1),
    "casp-nusvr": machine("NuSVR", partial(casp, 20_000), C=1, gamma=0.5, nu=0.5),
    "shuttle-one": machine("OneClassSVM", shuttle, nu=0.1, gamma=0.1),
    "shuttle-svdd": machine("SVDD", shuttle, nu=0.1, gamma=0.1),
    "ijcnn1-proba": svc(partial(plain, "ijcnn1", 40_000), C=32, gamma=2, probability=True),
    "letter-proba": svc(letter, C=16, gamma=4, probability=True),
    "news-linearsvc": machine("LinearSVC", partial(news, False), C=1),
    "covtype-linearsvc": machine("LinearSVC", partial(covtype, 500_000), C=1),
    "casp-linearsvr": machine("LinearSVR", partial(casp, 30_000), C=1),
}

# These take many minutes, so they run only when named.
FULL = {
    "mnist-60k": replace(PUBLIC["mnist-20k"], load=partial(mnist, 60_000, False)),
    "covtype-500k": replace(PUBLIC["covtype-50k"], load=partial(covtype, 500_000), is_alone=True),
}
