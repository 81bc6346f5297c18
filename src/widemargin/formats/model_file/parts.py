"""The stored things that are no public attribute. Only this file knows where models keep them.

Compiled code checks no bounds, so whatever it will index is checked here.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from widemargin.estimators.multiclass import OneVsRest, make_scheme
from widemargin.estimators.stream import Standing, Stream
from widemargin.kernels.expansion import Expansion
from widemargin.kernels.functions import Kernel
from widemargin.kernels.hyperplanes import Hyperplanes
from widemargin.kernels.passes import Weights

_SETTINGS = "kernel", "gamma", "degree", "coef0"


class Part(NamedTuple):
    """A part that is None is not stored, and one that a file lacks is restored from None."""

    name: str
    take: Callable[[Any], Any]
    restore: Callable[[Any, Any], None]
    needs_fit: bool = True


def _require(is_sound: Any, what: str) -> None:
    if not is_sound:
        raise ValueError(f"its {what} do not fit the rest")


def _indices(numbers: np.ndarray, count: int, what: str) -> np.ndarray:
    _require(numbers.dtype.kind in "iu" and numbers.ndim == 1, what)
    _require(((numbers >= 0) & (numbers < count)).all(), what)
    return numbers


def _matrix(rows: Any, width: int) -> Any:
    is_sound = rows.ndim == 2 and rows.shape[1] == width and rows.dtype.kind in "biuf"
    _require(is_sound and (not sparse.issparse(rows) or rows.has_canonical_format), "vectors")
    return rows


def _take_terms(weights: Weights) -> dict[str, np.ndarray]:
    return {"rows": weights.vectors, "outputs": weights.outputs, "values": weights.values}


def _terms(stored: dict[str, np.ndarray], rows: int, width: int) -> Weights:
    values = stored["values"]
    _require(values.shape == stored["rows"].shape == stored["outputs"].shape, "coefficients")
    places = _indices(stored["rows"], rows, "coefficients")
    return Weights(places, _indices(stored["outputs"], width, "coefficients"), values, width)


def _take_sums(expansion: Expansion | Hyperplanes) -> dict[str, Any]:
    if isinstance(expansion, Hyperplanes):
        return {"normals": expansion.normals}
    _, vectors, weights, tolerance = expansion._definition
    return {"vectors": vectors, "terms": _take_terms(weights), "tolerance": tolerance}


def _sums(model: Any, stored: dict[str, Any], outputs: int) -> Expansion | Hyperplanes:
    if "normals" in stored:
        _require(stored["normals"].shape == (outputs, model.n_features_in_), "normals")
        return Hyperplanes(stored["normals"])
    kernel, vectors = model.kernel_, stored["vectors"]
    if isinstance(kernel, Kernel):
        kernel = kernel.resolved(_matrix(vectors, model.n_features_in_))  # It checks parameters.
    else:
        _indices(vectors, model.n_features_in_, "vectors")
    weights = _terms(stored["terms"], vectors.shape[0], outputs)
    return Expansion(kernel, vectors, weights, stored["tolerance"])


def _restore_expansion(model: Any, stored: dict[str, Any]) -> None:
    model._expansion = _sums(model, stored, len(model.intercept_))


def _restore_members(model: Any, stored: dict[str, Any]) -> None:
    model._members = _sums(model, stored, len(model.member_intercepts_))


def _take_start(model: Any) -> dict[str, np.ndarray] | None:
    return _take_terms(model._dealt) if model.warm_start and model._dealt else None


def _restore_start(model: Any, stored: dict[str, np.ndarray] | None) -> None:
    model._dealt = stored and _terms(stored, model.shape_fit_[0], len(model.intercept_))


def _take_scheme(model: Any) -> str:
    return "ovr" if isinstance(model._scheme, OneVsRest) else "ovo"


def _restore_scheme(model: Any, stored: str) -> None:
    classes = len(model.classes_)
    machines = classes if stored == "ovr" else classes * (classes - 1) // 2
    _require(machines == len(model.intercept_), "classes")
    model._scheme = make_scheme(classes, stored)


def _restore_diagonal(model: Any, stored: float | None) -> None:
    model._constant_diagonal = stored


def _take_stream(model: Any) -> dict[str, Any] | None:
    if (stream := model._stream) is None:
        return None
    return {
        **{name: getattr(stream, name) for name in ("X", "y", "weights", "numbers", "arrived")},
        "feature_names": getattr(model, "feature_names_in_", None),
        "kernel": stream.kernel,
        "settings": dict(zip(_SETTINGS, stream.settings, strict=True)) if stream.settings else {},
        "starts": {
            name: {"rows": each.rows[each.weights != 0], "values": each.weights[each.weights != 0]}
            for name, each in stream.standings.items()
        },
    }


def _restore_stream(model: Any, stored: dict[str, Any] | None) -> None:
    if stored is None:
        return
    model.n_features_in_ = getattr(model, "n_features_in_", stored["X"].shape[1])
    if stored["feature_names"] is not None:
        model.feature_names_in_ = stored["feature_names"]
    X, kernel = _matrix(stored["X"], model.n_features_in_), stored["kernel"]
    columns = [stored[name] for name in ("y", "weights", "numbers")]
    _require(all(each.shape == X.shape[:1] for each in columns), "kept rows")
    standings = {
        name: Standing(_indices(each["rows"], X.shape[0], "coefficients"), each["values"], None, 0)
        for name, each in stored["starts"].items()
    }
    settings = tuple(stored["settings"][name] for name in _SETTINGS if stored["settings"])
    y, weights, numbers = columns
    kernel = kernel and kernel.resolved(X)
    model._stream = Stream(X, y, weights, numbers, stored["arrived"], kernel, settings, standings)


EXPANSION = Part("expansion", lambda model: _take_sums(model._expansion), _restore_expansion)
MEMBERS = Part("members", lambda model: _take_sums(model._members), _restore_members)
START = Part("start", _take_start, _restore_start)
SCHEME = Part("multiclass", _take_scheme, _restore_scheme)
DIAGONAL = Part("diagonal", lambda model: model._constant_diagonal, _restore_diagonal)
STREAM = Part("stream", _take_stream, _restore_stream, needs_fit=False)
