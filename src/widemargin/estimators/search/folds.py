"""Dividing rows into folds."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray


def _tests(count: int, rows: int, labels: np.ndarray | None, groups: Any) -> list[np.ndarray]:
    """The held-out rows of scikit-learn's splitters, which refuse or warn of small classes."""
    places = np.arange(rows)
    count = min(count, rows if groups is None else len(np.unique(groups)))
    if count < 2:
        raise ValueError("Cross-validation needs two rows and two groups; got 1 sample or group.")
    if labels is None:
        splitter = KFold(count) if groups is None else GroupKFold(count)
        return [test for _, test in splitter.split(places, None, groups)]
    is_rare = np.bincount(labels)[labels] < count
    if groups is not None:
        splitter = (GroupKFold if is_rare.any() else StratifiedGroupKFold)(count)
        return [test for _, test in splitter.split(places, labels, groups)]
    rare, common = places[is_rare], places[~is_rare]
    rare = rare[np.argsort(labels[rare], kind="stable")]
    tests = [rare[number::count] for number in range(count)]
    if len(common):
        for number, (_, test) in enumerate(StratifiedKFold(count).split(common, labels[common])):
            tests[number] = np.union1d(tests[number], common[test])
    return tests


def make_folds(cv: Any, X: Any, y: np.ndarray, is_classes: bool, groups: Any) -> list[Fold]:
    places = np.arange(len(y))
    if cv is None or isinstance(cv, Integral):
        labels = np.unique(y, return_inverse=True)[1] if is_classes else None
        tests = _tests(int(cv or 5), len(y), labels, groups)
        return [Fold(np.delete(places, test), test) for test in tests]
    splits = check_cv(cv, y, classifier=is_classes).split(X, y, groups)
    folds = [Fold(places[train], places[test]) for train, test in splits]
    if not folds or not all(len(fold.train) and len(fold.test) for fold in folds):
        raise ValueError("cv must give at least one split, and rows on both sides of each.")
    return folds
