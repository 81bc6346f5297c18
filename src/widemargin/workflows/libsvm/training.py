"""svm-train's job: our estimators under LIBSVM's settings, and their results as its model."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from widemargin.estimators.classifiers import SVC, NuSVC
from widemargin.estimators.novelty import OneClassSVM
from widemargin.estimators.regressors import SVR, NuSVR
from widemargin.formats.dataset import DataError
from widemargin.formats.libsvm.model import CLASSIFIERS, REGRESSORS, Model
from widemargin.formats.libsvm.pairs import Pairs
from widemargin.workflows.libsvm.folds import deal_folds
from widemargin.workflows.libsvm.prediction import as_matrices, predict, predict_chances
from widemargin.workflows.libsvm.settings import Settings

MOST_CLASSES = 2000  # The machines, one to a pair, grow with the square.
RESIDUAL_FOLDS, OUTLIER_DEVIATIONS = 5, 5


@dataclass(frozen=True)
class Trained:
    model: Model
    support: np.ndarray  # the vectors' row numbers
    steps: np.ndarray  # of each machine


def _refuse(rows: Pairs, is_bad: np.ndarray, fault: str) -> None:
    if is_bad.any():
        raise DataError(f"line {rows.lines[is_bad.argmax()]}: {fault}")


def _serials(rows: Pairs) -> np.ndarray:
    fault = "with -t 4, the first pair must be 0:the row's serial number, from 1 to the last index."
    _refuse(rows, rows.counts == 0, fault)
    firsts = rows.starts[:-1]
    serials = rows.values[firsts]
    is_serial = (serials >= 1) & (serials <= rows.indices.max()) & (serials % 1 == 0)
    _refuse(rows, (rows.indices[firsts] != 0) | ~is_serial, fault)
    return serials.astype(np.int32)


def check(settings: Settings, rows: Pairs) -> Settings:
    """Refuse rows that do not suit the settings. Returns these with gamma as a number."""
    y = rows.leading[:, 0]
    if settings.svm_type in CLASSIFIERS:
        fault = "a class's label must be a whole number below 2^31. For regression, give -s 3."
        _refuse(rows, (y % 1 != 0) | (np.abs(y) >= 2**31), fault)
        if (classes := len(np.unique(y))) > MOST_CLASSES:
            raise DataError(
                f"it has {classes} classes, and the limit is {MOST_CLASSES}. For regression, "
                "give -s 3."
            )
        for label in settings.weights.keys() - set(y.tolist()):
            warnings.warn(f"no row has the label {label} of -w{label}.", stacklevel=2)
    return replace(settings, gamma=settings.gamma or 1 / int(rows.indices.max(initial=1)))


def order_labels(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The labels as first met, except that +1 goes before -1; and each row's place among them."""
    labels, firsts, places = np.unique(y.astype(np.int64), return_index=True, return_inverse=True)
    order = np.array([1, 0]) if labels.tolist() == [-1, 1] else np.argsort(firsts)
    return labels[order], np.argsort(order)[places]


def _estimator(settings: Settings, labels: np.ndarray) -> Any:
    weights = {place: settings.weights.get(label, 1.0) for place, label in enumerate(labels)}
    cost, nu, probability = settings.cost, settings.nu, settings.probability
    estimator = {
        "c_svc": SVC(
            C=cost, class_weight=weights if settings.weights else None, probability=probability
        ),
        "nu_svc": NuSVC(nu=nu, probability=probability),
        "one_class": OneClassSVM(nu=nu),
        "epsilon_svr": SVR(C=cost, epsilon=settings.epsilon),
        "nu_svr": NuSVR(C=cost, nu=nu),
    }[settings.svm_type]
    return estimator.set_params(
        kernel="poly" if settings.kernel_type == "polynomial" else settings.kernel_type,
        degree=settings.degree,
        gamma=settings.gamma,
        coef0=settings.coef0,
        tol=settings.tolerance,
        shrinking=settings.shrinking,
        cache_size=settings.cache_size,
    )


def _inputs(settings: Settings, rows: Pairs) -> tuple[Any, Pairs]:
    """What the estimator is given, and the rows as a model file holds them."""
    if settings.kernel_type != "precomputed":
        return as_matrices(rows)[0], rows
    serials = _serials(rows)
    X = rows.matrix(rows.indices, serials.max() + 1)[:, serials].toarray()
    ones = np.ones(len(serials), np.intp)
    return X, replace(rows, counts=ones, indices=0 * ones, values=serials.astype(float))


def _residual_scale(settings: Settings, rows: Pairs) -> float:
    """The scale of a Laplace distribution of held-out errors, without the wildest of them."""
    predicted = cross_validate(replace(settings, probability=False), rows, RESIDUAL_FOLDS)
    errors = np.abs(rows.leading[:, 0] - predicted)
    return float(errors[errors <= OUTLIER_DEVIATIONS * 2**0.5 * errors.mean()].mean())


def train(settings: Settings, rows: Pairs) -> Trained:
    """Given settings that have passed `check`."""
    y, (X, stored) = rows.leading[:, 0], _inputs(settings, rows)
    none = np.empty(0, np.intp)
    kernel = settings.kernel_type, settings.degree, settings.gamma, settings.coef0
    model = Model(settings.svm_type, *kernel, rho=none, vectors=stored.take(none))
    if settings.svm_type in CLASSIFIERS:
        labels, y = order_labels(y)
        model = replace(model, labels=labels, counts=np.zeros(len(labels), np.intp))
        if len(labels) == 1:
            warnings.warn("all rows have one label, which will always be predicted.", stacklevel=2)
            return Trained(model, none, none)

    fitted = _estimator(settings, model.labels).fit(X, y)
    sign = -1 if len(model.labels) == 2 else 1  # Of two classes, ours score for the second.
    dual = fitted.dual_coef_.toarray() if sparse.issparse(fitted.dual_coef_) else fitted.dual_coef_
    vectors = replace(stored.take(fitted.support_), leading=sign * dual.T + 0.0)
    model = replace(model, rho=-sign * fitted.intercept_, vectors=vectors)
    if settings.svm_type in CLASSIFIERS:
        model = replace(model, counts=fitted.n_support_, prob_a=fitted.probA_, prob_b=fitted.probB_)
    elif settings.svm_type in REGRESSORS and settings.probability:
        model = replace(model, prob_a=np.array([_residual_scale(settings, rows)]))
    return Trained(model, fitted.support_, np.atleast_1d(fitted.n_iter_))


def cross_validate(settings: Settings, rows: Pairs, count: int) -> np.ndarray:
    """Each row's prediction by the model of the other folds, or of all the other rows."""
    y = rows.leading[:, 0]
    if len(y) < 2:
        raise DataError("it has one row, and cross-validation needs at least two.")
    is_classifier, count = settings.svm_type in CLASSIFIERS, min(count, len(y))
    groups = order_labels(y)[1] if is_classifier and count < len(y) else np.zeros(len(y), np.intp)
    folds, predicted = deal_folds(groups, count), np.empty(len(y))
    settings = replace(settings, probability=settings.probability and is_classifier)
    for fold in np.unique(folds):
        is_held = folds == fold
        if is_held.all():
            raise DataError("each class has one row, too few for folds. For regression, give -s 3.")
        model = train(settings, rows.take(np.flatnonzero(~is_held))).model
        held = rows.take(np.flatnonzero(is_held))
        is_by_chance = settings.probability
        predicted[is_held] = (
            predict_chances(model, held)[0] if is_by_chance else predict(model, held)
        )
    return predicted
