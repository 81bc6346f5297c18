"""The stored things that are no public attribute. Only this file knows where models keep them.

Compiled code checks no bounds, so whatever it will index is checked here.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from widemargin.estimators.multiclass import OneVsRest, make_scheme
from widemargin.kernels.expansion import Expansion, Hyperplanes, Weights
from widemargin.kernels.functions import Kernel


class Part(NamedTuple):
    name: str
    take: Callable[[Any], Any]
    restore: Callable[[Any, Any], None]


def _require(is_sound: Any, what: str) -> None:
    if not is_sound:
        raise ValueError(f"its {what} do not fit the rest")


def _indices(numbers: np.ndarray, count: int, what: str) -> np.ndarray:
    _require(numbers.dtype.kind in "iu" and numbers.ndim == 1, what)
    _require(((numbers >= 0) & (numbers < count)).all(), what)
    return numbers


def _matrix(rows: Any, model: Any) -> Any:
    is_sound = rows.ndim == 2 and rows.shape[1] == model.n_features_in_ and rows.dtype == np.float64
    _require(is_sound and (not sparse.issparse(rows) or rows.has_canonical_format), "vectors")
    return rows


def _take_terms(weights: Weights) -> dict[str, np.ndarray]:
    return {"rows": weights.vectors, "outputs": weights.outputs, "values": weights.values}


def _terms(stored: dict[str, np.ndarray], rows: int, model: Any) -> Weights:
    width, values = len(model.intercept_), stored["values"]
    _require(values.shape == stored["rows"].shape == stored["outputs"].shape, "coefficients")
    places = _indices(stored["rows"], rows, "coefficients")
    return Weights(places, _indices(stored["outputs"], width, "coefficients"), values, width)


def _take_expansion(model: Any) -> dict[str, Any]:
    if isinstance(model._expansion, Hyperplanes):
        return {"normals": model._normals}
    _, vectors, weights, tolerance = model._expansion._definition
    return {"vectors": vectors, "terms": _take_terms(weights), "tolerance": tolerance}


def _restore_expansion(model: Any, stored: dict[str, Any]) -> None:
    if "normals" in stored:
        model._normals = stored["normals"]
        _require(model._normals.shape == (len(model.intercept_), model.n_features_in_), "normals")
        model._expansion = Hyperplanes(model._normals)
        return
    kernel, vectors = model.kernel_, stored["vectors"]
    if isinstance(kernel, Kernel):
        kernel = kernel.resolved(_matrix(vectors, model))  # which checks its parameters
    else:
        _indices(vectors, model.n_features_in_, "vectors")
    weights = _terms(stored["terms"], vectors.shape[0], model)
    model._expansion = Expansion(kernel, vectors, weights, stored["tolerance"])


def _take_start(model: Any) -> dict[str, np.ndarray] | None:
    return _take_terms(model._dealt) if model.warm_start and model._dealt else None


def _restore_start(model: Any, stored: dict[str, np.ndarray] | None) -> None:
    model._dealt = stored and _terms(stored, model.shape_fit_[0], model)


def _take_scheme(model: Any) -> str:
    return "ovr" if isinstance(model._scheme, OneVsRest) else "ovo"


def _restore_scheme(model: Any, stored: str) -> None:
    classes = len(model.classes_)
    machines = classes if stored == "ovr" else classes * (classes - 1) // 2
    _require(machines == len(model.intercept_), "classes")
    model._scheme = make_scheme(classes, stored)


def _plain(name: str, attribute: str) -> Part:
    return Part(
        name,
        lambda model: getattr(model, attribute),
        lambda model, stored: setattr(model, attribute, stored),
    )


EXPANSION = Part("expansion", _take_expansion, _restore_expansion)
START = Part("start", _take_start, _restore_start)
SCHEME = Part("multiclass", _take_scheme, _restore_scheme)
DIAGONAL = _plain("diagonal", "_constant_diagonal")
