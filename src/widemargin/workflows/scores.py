"""What a model answered on some rows, and the figures that follow from that."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from widemargin.preparation.cells import Cells
from widemargin.preparation.model import PreparedModel


def usual_answer(task: str, y: np.ndarray | None) -> Any:
    """What one would say without looking at the row: the commonest class, or the mean."""
    if y is None or task == "novelty":
        return None
    return float(y.mean()) if task == "regress" else pd.Series(y).value_counts().index.tolist()[0]


@dataclass(frozen=True)
class Answers:
    actual: Any  # None for novelty without labels
    predicted: np.ndarray
    usual: np.ndarray
    scores: Any  # a column for each class, if they were asked for

    @classmethod
    def of(cls, model: PreparedModel, cells: Cells, y: Any, usual: Any, classes: Any) -> Self:
        """Give `classes` to have scores. The model of a fold may lack some of them."""
        scores = None
        if classes is not None and is_classifier(model):
            own = np.asarray(model.decision_function(cells))
            if own.ndim == 1:
                own = np.column_stack([-own, own])
            scores = np.full((len(own), len(classes)), own.min() - 1)
            scores[:, pd.Index(classes).get_indexer(model.classes_)] = own
        return cls(y, np.asarray(model.predict(cells)), np.full(len(cells), usual, object), scores)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        columns = ([getattr(part, each.name) for part in parts] for each in fields(cls))
        joined: list[Any] = [None if own[0] is None else np.concatenate(own) for own in columns]
        return cls(*joined)


def all_classes(classes: np.ndarray, actual: np.ndarray) -> list[Any]:
    """The model's, then any that only the data has."""
    return list(dict.fromkeys([*classes.tolist(), *pd.unique(actual).tolist()]))


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _class_figures(answers: Answers, model_classes: np.ndarray) -> dict[str, Any]:
    classes = all_classes(model_classes, answers.actual)
    index, count = pd.Index(classes, object), len(classes)
    actual, predicted, usual = (
        index.get_indexer(each.astype(object))
        for each in (answers.actual, answers.predicted, answers.usual)
    )
    matrix = np.bincount(actual * count + predicted, minlength=count**2).reshape(count, count)
    hits, totals, claims = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    return {
        "error_rate": float(np.mean(actual != predicted)),
        "accuracy": float(np.mean(actual == predicted)),
        "balanced_accuracy": float(np.mean(hits[totals > 0] / totals[totals > 0])),
        "baseline": {
            "error_rate": float(np.mean(actual != usual)),
            "accuracy": float(np.mean(actual == usual)),
        },
        "per_class": [
            {
                "class": label,
                "rows": int(total),
                "precision": _share(hit, claim),
                "recall": _share(hit, total),
            }
            for label, hit, total, claim in zip(classes, hits, totals, claims, strict=True)
        ],
        "confusion_matrix": matrix.tolist(),
    }


def _errors(actual: np.ndarray, predicted: np.ndarray) -> dict[str, float | None]:
    unit = max(np.abs(actual).max(), np.abs(predicted).max()) or 1.0  # Squares could overflow.
    actual, errors = actual / unit, (predicted - actual) / unit
    squared = np.mean(errors**2)
    return {
        "r2": float(1 - squared / actual.var()) if np.ptp(actual) else None,
        "rmse": float(unit * np.sqrt(squared)),
        "mae": float(unit * np.abs(errors).mean()),
    }


def _novelty_figures(answers: Answers) -> dict[str, Any]:
    is_flagged = pd.Series(answers.predicted < 0)
    figures: dict[str, Any] = {"share_flagged": float(is_flagged.mean())}
    if answers.actual is not None:
        shares = is_flagged.groupby(answers.actual).agg(["size", "mean"])
        figures["per_class"] = [
            {"class": label, "rows": size, "share_flagged": share}
            for label, size, share in shares.itertuples()
        ]
    return figures


def score(task: str, answers: Answers, classes: Any) -> dict[str, Any]:
    if task == "classify":
        figures = _class_figures(answers, classes)
    elif task == "regress":
        baseline = _errors(answers.actual, answers.usual.astype(np.float64))
        figures = {**_errors(answers.actual, answers.predicted), "baseline": baseline}
    else:
        figures = _novelty_figures(answers)
    return {"measured_rows": len(answers.predicted)} | figures
