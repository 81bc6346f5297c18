"""What can be said of a fitted model without any data."""

import math
from numbers import Real
from typing import Any

import numpy as np

from widemargin.preparation.columns import USED
from widemargin.preparation.model import PreparedModel
from widemargin.workflows.opening import machine_of, open_model, task_of
from widemargin.workflows.report import Report


def _parameters(machine: Any) -> dict[str, Any]:
    """Those that shape this model, with gamma as a number."""
    found = {name: getattr(machine, name, None) for name in ("C", "nu", "epsilon")}
    if isinstance(getattr(machine, "kernel", None), str):
        kernel = getattr(machine, "kernel_", None)
        found |= {name: getattr(kernel, name, None) for name in ("gamma", "degree", "coef0")}
    numbers = {name: float(value) for name, value in found.items() if isinstance(value, Real)}
    found = {name: each if math.isfinite(each) else str(each) for name, each in numbers.items()}
    if weights := getattr(machine, "class_weight", None):
        found["class_weight"] = str(weights)
    return found | ({"probability": True} if hasattr(machine, "predict_proba") else {})


def _machine(model: PreparedModel) -> dict[str, Any]:
    machine = machine_of(model)
    facts: dict[str, Any] = {"estimator": type(machine).__name__}
    if hasattr(machine, "kernel"):
        facts["kernel"] = " ".join(str(machine.kernel).split())
    facts["parameters"] = _parameters(machine)
    facts["features"] = int(machine.n_features_in_)
    facts["scaled"] = bool(model.scale)
    if hasattr(machine, "support_"):
        facts["support_vectors"] = len(machine.support_)
    if hasattr(machine, "margin_"):
        facts["margin_widths"] = machine.margin_[np.isfinite(machine.margin_)].tolist()
    return facts


def summarise_search(search: Any) -> dict[str, Any]:
    """All that a report and the heat map need, without the folds."""
    results = search.cv_results_
    trials = {name: results[name] for name in ("params", "mean_test_score")}
    return trials | {"best": search.best_params_}


def search_of(model: PreparedModel) -> dict[str, Any] | None:
    if hasattr(model.estimator_, "cv_results_"):
        return summarise_search(model.estimator_)
    return model.origin_.tuning if model.origin_ else None


def model_facts(model: PreparedModel) -> dict[str, Any]:
    facts: dict[str, Any] = {
        "task": task_of(model),
        "target": model.origin_ and model.origin_.target,
    }
    if facts["task"] == "classify":
        facts["classes"] = model.classes_.tolist()
    facts["model"] = _machine(model)
    if search := search_of(model):
        facts["tuning"] = {"trials": len(search["params"]), "best": search["best"]}
    return facts


def column_facts(model: PreparedModel) -> dict[str, Any]:
    columns = model.columns_ or []
    names = {kind: [each.name for each in columns if each.kind == kind] for kind in USED}
    return {
        "columns": {kind: own for kind, own in names.items() if own},
        "date_orders": {each.name: each.date_order for each in columns if each.date_order},
        "left_out": {each.name: each.kind for each in columns if not each.is_used},
    }


def info(model: Any) -> Report:
    """Describe a model, or a model file: its columns, its parameters and how well it did."""
    model = open_model(model)
    recorded = model.origin_.report if model.origin_ else {}
    return Report(recorded | model_facts(model) | column_facts(model), model)
