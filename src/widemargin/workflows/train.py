"""Training a classifier on a file, and measuring it on rows that it has not seen."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from widemargin.estimators.classifiers import SVC
from widemargin.formats.dataset import DataError, Dataset
from widemargin.formats.reading import read_data

FOLDS = 5
MOST_ROWS_FOR_FOLDS = 10_000  # Past this, one fold measures well enough.
MOST_CLASSES = 1000  # The machines, one to a pair, grow with the square.


@dataclass(frozen=True)
class TrainingReport:
    model: SVC
    data: Dataset
    error_rate: float | None  # on unseen rows; None if no class has a row to spare
    method: str  # how `error_rate` was measured
    training_error_rate: float
    picture: Path | None


def _check_classes(data: Dataset, path: Any) -> None:
    classes = len(np.unique(data.y))
    if data.y.dtype.kind == "f":
        fault = f"the labels include {data.y[np.argmax(data.y % 1 != 0)]:g}, which is no class"
    elif classes < 2:
        fault = f"every row has the label {data.y[0]}, and training needs two classes"
    elif classes > MOST_CLASSES or 2 * classes > len(data.y) > 20:
        fault = f"there are {classes} different labels in {len(data.y)} rows, too many for classes"
    else:
        return
    raise DataError(f"{path}: {fault}. If the labels are in another column, give --target.")


def _widen(data: Dataset, first_index: int, width: int) -> Dataset:
    columns = data.X.indices + (data.first_index - first_index)
    X = sparse.csr_array((data.X.data, columns, data.X.indptr), (len(data.y), width))
    return replace(data, X=X, first_index=first_index)


def _match(test: Dataset, data: Dataset, path: Any) -> tuple[Dataset, Dataset]:
    """Both with the same columns, and the test labels spelled as in training."""
    if (test.y.dtype.kind == "U") != (data.y.dtype.kind == "U") or test.y.dtype.kind == "f":
        raise DataError(f"{path}: its labels, such as {test.y[0]}, are not like {data.y[0]}.")
    if data.y.dtype.kind == "U":
        spellings = {label.casefold(): label for label in np.unique(data.y)}
        test = replace(test, y=np.array([spellings.get(each.casefold(), each) for each in test.y]))
    if sparse.issparse(test.X) and sparse.issparse(data.X):
        # This format does not state its width, and a feature that a file lacks is zero.
        first = min(test.first_index, data.first_index)
        width = max(each.first_index + each.X.shape[1] for each in (test, data)) - first
        test, data = _widen(test, first, width), _widen(data, first, width)
    elif test.feature_names and data.feature_names and test.feature_names != data.feature_names:
        names = [name.casefold() for name in test.feature_names]
        for name in data.feature_names:
            if names.count(name.casefold()) != 1:
                raise DataError(f"{path}: it needs one column named {name!r}, as in training.")
        columns = [names.index(name.casefold()) for name in data.feature_names]
        test = replace(test, X=test.X[:, columns])
    if test.X.shape[1] != data.X.shape[1]:
        raise DataError(f"{path}: it has {test.X.shape[1]} features, not {data.X.shape[1]}.")
    return test, data


def _cross_validate(model: SVC, data: Dataset) -> tuple[float | None, str]:
    """Each class is dealt out evenly over the folds; one with a single row is never held out."""
    rows = len(data.y)
    order = np.random.default_rng(0).permutation(rows)
    order = order[np.argsort(data.y[order], kind="stable")]
    _, classes, sizes = np.unique(data.y, return_inverse=True, return_counts=True)
    folds = np.where(sizes[classes] > 1, np.argsort(order) % FOLDS, -1)
    is_large, errors, tested = rows > MOST_ROWS_FOR_FOLDS, 0, 0
    for fold in range(1 if is_large else FOLDS):
        held, kept = (folds == fold).nonzero()[0], (folds != fold).nonzero()[0]
        if len(held):
            predicted = clone(model).fit(data.X[kept], data.y[kept]).predict(data.X[held])
            errors += int(np.count_nonzero(predicted != data.y[held]))
            tested += len(held)
    method = f"on {tested:,} held-out rows" if is_large else f"by {FOLDS}-fold cross-validation"
    return (errors / tested, method) if tested else (None, "too few rows to hold any out")


def train(
    path: str | PathLike[str],
    model: SVC | None = None,
    *,
    target: str | None = None,
    test: str | PathLike[str] | None = None,
    plot: str | PathLike[str] | None = None,
) -> TrainingReport:
    """Fit a copy of `model` to all of a file. `plot` is drawn only if there are two features."""
    picture = None if plot is None else Path(plot)
    if picture:
        from widemargin.workflows import picture as pictures  # matplotlib is slow to import.

        pictures.check_picture_path(picture)
    data, model = read_data(path, target), clone(model or SVC())
    _check_classes(data, path)
    test_data = None
    if test is not None:
        test_data, data = _match(read_data(test, target), data, test)

    model.fit(data.X, data.y)
    if test_data:
        error_rate, method = 1 - model.score(test_data.X, test_data.y), f"on {test}"
    else:
        error_rate, method = _cross_validate(clone(model).set_params(verbose=False), data)
    if picture and data.X.shape[1] == 2:
        title = f"{Path(path).name}: {model.kernel} kernel, C={model.C:g}"
        pictures.save_boundary(model, data, title, picture)
    else:
        picture = None
    return TrainingReport(model, data, error_rate, method, 1 - model.score(data.X, data.y), picture)
